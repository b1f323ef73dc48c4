"""Writing files so that a crash leaves each complete or absent, and setting damaged files aside."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from daqd.storage.disk import RESERVE_BYTES


def has_room(folder: Path, size: int) -> bool:
    """Whether a copy of this size fits, and leaves as much again or else the reserve for recording.

    Unlike routine waveforms, a small copy of the journal may use the reserve.
    """
    return shutil.disk_usage(folder).free >= size + min(size, RESERVE_BYTES)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk.

    Windows cannot open a folder, and flushes a file only if it is open for writing.
    """
    opens_folders = hasattr(os, "O_DIRECTORY")
    if not opens_folders and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if opens_folders else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name to write to. If the block ends well, that file durably becomes `path`."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
    sync(path.parent)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def set_aside(path: Path, companions: tuple[str, ...] = ()) -> Path:
    """Rename a damaged file to an unused `NAME.damaged-N`, along with any `NAME<companion>`."""
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
    suffixes = ("", *companions)
    aside = next(name for name in names if not any(Path(f"{name}{suffix}").exists() for suffix in suffixes))
    for suffix in suffixes:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    sync(path.parent)
    return aside
