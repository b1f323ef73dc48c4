"""WAV files, RF64 included. They state a rate, but no calibration."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from daqd.recordings.contents import PIECE, Column, Contents, Piece


def contents(path: Path) -> Contents:
    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        with soundfile.SoundFile(path) as file:
            for block in file.blocks(PIECE // file.channels, dtype="float32", always_2d=True):
                yield Piece(block.T[list(wanted)])

    info = soundfile.info(path)
    unit = "" if info.subtype in ("FLOAT", "DOUBLE") else "full scale"
    return Contents([Column(unit=unit, length=info.frames, rate_hz=info.samplerate)] * info.channels, read)
