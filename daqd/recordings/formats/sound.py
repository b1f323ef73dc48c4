"""WAV, FLAC and the other sound files that libsndfile reads. They state a rate, but no calibration."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from daqd.recordings.contents import PIECE, Column, Contents, Fact, Piece
from daqd.recordings.unpacking import Scratch, check_shrinkage

_CUT_SHORT = "The file is cut short; what is there was read."
_UNKNOWN_LENGTH = 2**63 - 1


class _Sound:
    def __init__(self, path: Path) -> None:
        self._path, self._scratch = path, Scratch()
        self.notes: list[str] = []
        self.info = soundfile.info(path)
        if not self.info.frames and self.info.format in ("WAV", "WAVEX"):
            self._mend_length()
        elif re.search(r"^ *(?:data|SSND) : \d+ \(should be", self.info.extra_info, re.M):
            self.notes.append(_CUT_SHORT)
        if self.info.format in ("OGG", "MP3"):
            self.notes.append(
                "Its compression is lossy, which blurs impacts and drops the highest frequencies."
            )
        if self.info.frames != _UNKNOWN_LENGTH:
            check_shrinkage(self.info.frames * self.info.channels, path.stat().st_size)

    def pieces(self, wanted: Sequence[int]) -> Iterator[Piece]:
        with soundfile.SoundFile(self._path) as file:
            for block in file.blocks(PIECE // file.channels, dtype="float32", always_2d=True):
                yield Piece(block.T[list(wanted)])

    def _mend_length(self) -> None:
        """A recorder that loses power leaves the length at 0. In a copy it is set to "up to the end"."""
        with self._path.open("rb") as file:
            place = file.read(65_536).find(b"data\0\0\0\0")
        if 0 < place < self._path.stat().st_size - 8:
            self._path = Path(shutil.copyfile(self._path, self._scratch.new_file()))
            with self._path.open("r+b") as file:
                file.seek(place + 4)
                file.write(b"\xff" * 4)
            self.info = soundfile.info(self._path)
            self.notes.append(
                "Its header gives a length of 0, so it was never closed. It was read to its end."
            )


def contents(path: Path) -> Contents:
    sound = _Sound(path)
    facts = [Fact("rate", float(sound.info.samplerate), "its header")]
    if sound.info.subtype not in ("FLOAT", "DOUBLE"):
        facts.append(Fact("unit", "full scale", "its format"))
    column = Column(length=sound.info.frames, facts=tuple(facts))
    return Contents([column] * sound.info.channels, sound.pieces, sound.notes)
