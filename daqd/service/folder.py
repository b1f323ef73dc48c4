"""One process at a time may write to a state folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daqd.errors import ConfigError, UnavailableError


@contextmanager
def hold_folder(folder: Path) -> Iterator[None]:
    """Lock the folder itself: that needs no free space, and ends with the process however it dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise ConfigError(f"cannot use {folder} for the state: {error.strerror}. Check state_dir") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnavailableError(
                f"another daqd is already running on {folder}. Stop it, or give this one its own state_dir"
            ) from None
        yield
    finally:
        os.close(descriptor)
