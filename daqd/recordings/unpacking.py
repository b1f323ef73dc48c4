"""Compressed files and zip archives. A path may lead into an archive, as `life.zip/day1/3.csv` does."""

import os
import shutil
import tempfile
import weakref
from functools import lru_cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZipFile

from daqd.errors import InputError

COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
"""Python's modules, by the bytes with which their files begin."""
LARGEST_UNPACKED_GB = 20
MOST_SHRINKAGE = 200
"""The highest compression ratio accepted above `SMALL_BYTES`. Real recordings reach 2 to 10."""
SMALL_BYTES = 100_000_000
LARGEST_ARCHIVE_INDEX = 200_000


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._files = 0

    def new_file(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="daqd-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._files += 1
        return self._folder / str(self._files)


def is_folder(path: Path) -> bool:
    """Also true of a zip archive and of a folder in one."""
    if path.is_dir():
        return True
    inside = _in_archive(path)
    return inside is not None and inside[1] not in inside[0].NameToInfo


def children(folder: Path) -> dict[Path, int | None]:
    """What a folder holds, each file with its size. An archive of one folder stands for that folder."""
    if folder.is_dir():
        return {
            folder / entry.name: None if entry.is_dir() else entry.stat(follow_symlinks=False).st_size
            for entry in os.scandir(folder)
        }
    inside = _in_archive(folder)
    assert inside is not None
    found: dict[Path, int | None] = {}
    for member in inside[0].infolist():
        parts = PurePosixPath(member.filename).parts
        depth = len(PurePosixPath(inside[1]).parts)
        if "/".join(parts[:depth]) == inside[1] and len(parts) > depth and parts[0] not in ("__MACOSX", "/"):
            is_file = len(parts) == depth + 1 and not member.is_dir()
            found[folder / parts[depth]] = member.file_size if is_file else None
    if not found:
        raise InputError("the archive holds no such file or folder")
    found = {path: size for path, size in found.items() if not path.name.startswith(".")}
    if list(found.values()) == [None] and len(folder.parts) < 100:
        return children(next(iter(found)))
    return found


def out_of_archive(path: Path, scratch: Scratch) -> Path:
    """The file on the disk: itself, or a copy of it if it lies in an archive or is an archive's only file."""
    inside = _in_archive(path)
    if inside is None:
        return path
    if is_folder(path):
        files = children(path)
        if len(files) != 1:
            example = f", such as {min(files)}" if files else ""
            raise InputError(
                f"the zip archive holds {len(files)} files: name one{example}, or use daqd replay"
            )
        return out_of_archive(next(iter(files)), scratch)
    member = inside[0].getinfo(inside[1])
    if member.flag_bits & 1:
        raise InputError("the zip archive has a password. Unpack it first")
    _check_size(member.file_size, member.compress_size)
    try:
        with inside[0].open(member) as packed:
            return _copied(packed, member.compress_size, scratch, [])
    except NotImplementedError:
        raise InputError(
            "the zip archive is packed in a way that Python cannot read. Unpack it first"
        ) from None


def decompressed(path: Path, module: str, scratch: Scratch, notes: list[str]) -> Path:
    with import_module(module).open(path) as packed:
        return _copied(packed, path.stat().st_size, scratch, notes)


def _copied(packed: IO[bytes], packed_size: int, scratch: Scratch, notes: list[str]) -> Path:
    copy = scratch.new_file()
    with copy.open("wb") as file:
        try:
            while data := packed.read1(1 << 20):  # type: ignore[attr-defined]
                file.write(data)
                _check_size(file.tell(), packed_size)
        except EOFError:
            notes.append("The compressed file is cut short; what is there was read.")
    return copy


def check_shrinkage(size: int, packed_size: int) -> None:
    if size > max(SMALL_BYTES, MOST_SHRINKAGE * packed_size):
        raise InputError(
            f"it unpacks to more than the limit of {MOST_SHRINKAGE} times its size, as no vibration does. "
            "Store it without compression"
        )


def _check_size(size: int, packed_size: int) -> None:
    check_shrinkage(size, packed_size)
    if size > LARGEST_UNPACKED_GB * 1e9:
        raise InputError(f"it unpacks to more than the limit of {LARGEST_UNPACKED_GB} GB. Unpack it first")


def _in_archive(path: Path) -> tuple[ZipFile, str] | None:
    """The archive that a path leads into, and the name within it; an empty one for the archive itself."""
    if ".zip" not in str(path).lower():
        return None
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            name = "/".join(path.relative_to(archive).parts)
            return _archive(archive.absolute(), archive.stat().st_mtime_ns, os.getpid()), name
    return None


@lru_cache(maxsize=1)
def _archive(path: Path, changed: int, process: int) -> ZipFile:
    """Open a zip archive and keep it, because reading its index is slow.

    `changed` and `process` are only keys of the cache: a changed file is opened again, and processes cannot
    share one.
    """
    archive = ZipFile(path)
    if len(archive.filelist) > LARGEST_ARCHIVE_INDEX:
        raise InputError(f"the zip archive holds more than {LARGEST_ARCHIVE_INDEX:,} files. Unpack it first")
    return archive
