"""Writes the output files that a user names.

A file is written completely or not at all, and never replaces a file of another kind.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from daqd.errors import InputError
from daqd.storage.durable import replacing

OPENING_BYTES = 4_096
KNOWN_SUFFIXES = {
    *(".csv", ".htm", ".html", ".json", ".jsonl", ".model", ".ndjson", ".tdms"),
    *(".h5", ".lvm", ".mat", ".npy", ".npz", ".parquet", ".uff", ".uff58", ".unv", ".wav"),
    *(".doc", ".docx", ".jpeg", ".jpg", ".md", ".ods", ".odt", ".pdf", ".png", ".pptx", ".svg", ".xls"),
    *(".xlsx", ".db", ".gz", ".py", ".sqlite", ".xml", ".xz", ".yaml", ".yml", ".zip"),
}
"""Suffixes that imply a format, and so are refused for any other. Other suffixes are always accepted."""


class FileKind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    opening: bytes
    """A pattern for how daqd's own files of this kind begin."""


REPORT = FileKind("an HTML report", (".html", ".htm"), rb"(?i)\s*<!doctype html>")
MODEL = FileKind("a model", (".model", ".json"), rb'(?s)\s*\{.*"(?:format":\s*"daqd model|sha256)"')
TABLES = {
    "csv": FileKind("a CSV export of results or events", (".csv",), rb"time,seq,channel,"),
    "jsonl": FileKind("a JSON Lines export", (".jsonl", ".ndjson", ".json"), rb'\{"schema":\d+,"rig":'),
}
WAVEFORMS = {
    "csv": FileKind(
        "a CSV export of waveforms", (".csv",), rb"time [^,\n]*\(s\)(?:,\S+ \(\S*\))+\n\d+\.\d{7},"
    ),
    "tdms": FileKind("a TDMS export of waveforms", (".tdms",), rb"(?s)TDSm.*period_s.*gaps_before"),
    "wav": FileKind("a WAV export of waveforms", (".wav",), rb"(?s)RIFF....WAVE.*ISFT....daqd export"),
}


def check_destination(path: Path, kind: FileKind, inputs: Iterable[Path] = ()) -> None:
    """Raises `InputError` if the file cannot be written, would be misnamed or would destroy something."""
    with _explained(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if not path.absolute().parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_file():
            _check_replacement(path, kind, inputs)
    if path.suffix.lower() in KNOWN_SUFFIXES.difference(kind.suffixes):
        raise InputError(
            f"{path} would hold {kind.name}, which is not what its name says. "
            f"Name it {path.with_suffix(kind.suffixes[0])}"
        )


@contextmanager
def replacing_file(path: Path, kind: FileKind) -> Iterator[Path]:
    """Give the name to write to. A device or a pipe, such as /dev/stdout, is written to as it is."""
    check_destination(path, kind)
    with _explained(path):
        if path.exists() and not path.is_file():
            yield path
        else:
            with replacing(path.resolve()) as partial:
                yield partial


def _check_replacement(path: Path, kind: FileKind, inputs: Iterable[Path]) -> None:
    for each in inputs:
        with suppress(OSError):
            if path.samefile(each):
                raise InputError(f"{path} is also an input, so it is not replaced. Name another file")
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    if opening and not re.match(kind.opening, opening):
        raise InputError(
            f"{path} exists and is not {kind.name}, so it is not replaced. "
            "Name another file to write to, or delete this one first"
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
