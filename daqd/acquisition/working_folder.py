"""Keeping a library out of the working folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def in_root_folder() -> Iterator[None]:
    """Work in `/` for a moment. A folder that is closed to this user cannot be returned to, and is left."""
    with ExitStack() as leaving:
        with suppress(OSError):
            folder = os.open(".", os.O_PATH)
            leaving.callback(os.close, folder)
            leaving.callback(os.fchdir, folder)
        os.chdir("/")
        yield
