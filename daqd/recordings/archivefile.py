"""One file of the waveform archive: a snapshot as TDMS, with all that is needed to score it again."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypeAlias, cast

import numpy as np
from pydantic import BaseModel, ConfigDict

from daqd.errors import InputError
from daqd.payloads import moment
from daqd.recordings.reader import blaming
from daqd.recordings.writers import tdms_channels
from daqd.signals import DriverFlag, Gap, Samples, Snapshot, Stream

VERSION = 2
VIBRATION_ONLY_VERSION = 1
"""Format 2 adds process channels. A file without any keeps the format that earlier versions read."""
ROUTINE_SAMPLES = 20_480

Kind: TypeAlias = Literal["routine", "whole", "baseline", "capture"]

_GROUP = "vibration"
_CHECKSUM_SAMPLES = 1 << 16
"""Samples added to the checksum at a time, so that no copy of a whole row is made."""
_NAME = re.compile(r"(\d{7,})_(\d{8}T\d{6}\.\d{3}Z)_(routine|whole|baseline|capture)\.tdms")
_UNSCORED = re.compile(r"\.unscored-\d+")


class NewerFormatError(InputError):
    """A file that is sound, but that only a later daqd can read."""


@dataclass(frozen=True, order=True, slots=True)
class ArchiveEntry:
    """What a file's name says, so that a folder can be searched without opening its files."""

    seq: int
    time: float
    kind: Kind
    folder: Path

    @property
    def path(self) -> Path:
        stamp = f"{moment(self.time):%Y%m%dT%H%M%S.%f}"[:-3]
        return self.folder / f"{self.seq:07d}_{stamp}Z_{self.kind}.tdms"

    @classmethod
    def from_name(cls, folder: Path, name: str) -> Self | None:
        if match := _NAME.fullmatch(name):
            with suppress(ValueError):
                time = datetime.fromisoformat(match[2]).timestamp()
                return cls(int(match[1]), time, cast(Kind, match[3]), folder)
        return None


def is_archive_file(name: str) -> bool:
    """Also true of a file that was renamed as unscored or damaged."""
    return bool(_NAME.match(_UNSCORED.sub("", name)))


def unscored_files(folder: Path) -> list[tuple[ArchiveEntry, Path]]:
    """The files whose samples got no result, each with what its name says."""
    named = (
        (ArchiveEntry.from_name(folder, _UNSCORED.sub("", path.name)), path)
        for path in folder.glob("*.unscored-*")
    )
    return [(entry, path) for entry, path in named if entry]


class Label(BaseModel):
    """The metadata of an archived snapshot. It is stored as JSON in the file's property `daqd`."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, revalidate_instances="always", ser_json_inf_nan="constants"
    )

    rig: str
    run: str
    seq: int
    stream: Stream
    time: float
    period_s: float
    gaps: tuple[Gap, ...]
    flags: dict[str, DriverFlag]
    settings: dict[str, dict[str, Any]]
    """The sections of the settings with which the run was scored."""

    def snapshot(self, samples: Samples) -> Snapshot:
        return Snapshot(samples, self.time, self.period_s, self.gaps, self.flags)


def write_waveform(file: BinaryIO, label: Label, samples: Samples) -> None:
    from nptdms import RootObject, TdmsWriter

    text = label.model_dump_json()
    properties = {
        "name": f"{label.rig} {label.run} {label.seq} ({label.stream.source})",
        "daqd_format": VERSION if label.stream.process else VIBRATION_ONLY_VERSION,
        "daqd": text,
        "daqd_crc32": f"{reduce(_extend_checksum, samples, zlib.crc32(text.encode())):08x}",
    }
    packed = samples.shape[1] > ROUTINE_SAMPLES
    with TdmsWriter(file) as writer:
        channels = tdms_channels(_GROUP, label.stream, label.snapshot(samples), packed)
        writer.write_segment([RootObject(properties), *channels])


def read_waveform(path: Path) -> tuple[Label, Samples]:
    """Read a whole file. Raises `InputError` if it is damaged in any way."""
    with verified_rows(path) as (label, length, rows):
        samples = np.empty((label.stream.rows, length), np.float32)
        for target, row in zip(samples, rows, strict=True):
            target[:] = row
    return label, samples


@contextmanager
def verified_rows(path: Path) -> Iterator[tuple[Label, int, Iterator[Samples]]]:
    """Open a file, and yield its label, the length of a row, and its rows, which are read one at a time.

    Read every row within the block. At its end the checksum is verified, which raises `InputError` if wrong.
    """
    from daqd.recordings.formats.tdms import opened

    with blaming(path), opened(path) as file:
        version = int(file.properties["daqd_format"])
        if version <= VERSION:
            text = file.properties["daqd"]
            label, checksum = Label.model_validate_json(text), zlib.crc32(text.encode())
            channels = [file[_GROUP][name] for name in label.stream.units]
            if sum(map(len, channels)) > path.stat().st_size:
                raise InputError("it is damaged: it claims more samples than it can hold")

            def read_row(channel: Any) -> Samples:
                nonlocal checksum
                with np.errstate(all="ignore"):
                    row: Samples = channel[:].astype(np.float32, copy=False)
                checksum = _extend_checksum(checksum, row)
                return row

            yield label, len(channels[0]), map(read_row, channels)
            if f"{checksum:08x}" != file.properties["daqd_crc32"]:
                raise InputError("it is damaged: its checksum is wrong")
            return
    raise NewerFormatError(f"{path}: archive format {version} is newer than this daqd reads. Upgrade daqd")


def _extend_checksum(checksum: int, row: Samples) -> int:
    """Adding zero turns -0.0 into 0.0, as storing the samples as integer codes does."""
    with np.errstate(invalid="ignore"):
        for start in range(0, len(row), _CHECKSUM_SAMPLES):
            checksum = zlib.crc32((row[start : start + _CHECKSUM_SAMPLES] + np.float32(0)).data, checksum)
    return checksum
