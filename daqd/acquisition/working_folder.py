"""Changes to the root folder for a moment, for a library that searches the working folder on import."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def in_root_folder() -> Iterator[None]:
    """Work in `/` within the block. If the user may not open the old working folder, `/` stays in effect."""
    with ExitStack() as leaving:
        with suppress(OSError):
            folder = os.open(".", os.O_PATH)
            leaving.callback(os.close, folder)
            leaving.callback(os.fchdir, folder)
        os.chdir("/")
        yield
