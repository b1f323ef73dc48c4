"""One file of a series, cut into snapshots. No file depends on another, so any process can read it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from daqd.errors import InputError
from daqd.recordings.cutting import cut
from daqd.recordings.reader import WaveformFile
from daqd.signals import Samples

T = TypeVar("T")


@dataclass
class Cut(Generic[T]):
    content: T
    """The samples of one snapshot, or what has been made of them."""
    length: int
    pause_s: float
    """The time without samples before it."""


@dataclass
class CutFile(Generic[T]):
    """`notes` and `error` are known once the cuts have been read."""

    cuts: Iterable[Cut[T]] = ()
    time: float | None = None
    rpm: float | None = None
    notes: tuple[str, ...] = ()
    error: InputError | None = None

    def checked_cuts(self) -> Iterator[Cut[T]]:
        """The cuts, and then the error that ended them, if any."""
        yield from self.cuts
        if self.error:
            raise self.error


class FileCutter:
    """Reads files that are like `model` into cuts of `size` samples. It can be pickled."""

    def __init__(
        self, open_file: Callable[[Path], WaveformFile], model: WaveformFile | Path, size: int
    ) -> None:
        self._open, self._size = open_file, size
        self._model = open_file(model) if isinstance(model, Path) else model

    def __reduce__(self) -> tuple[Any, ...]:
        return FileCutter, (self._open, self._model.path, self._size)

    def read(self, path: Path, process: Callable[[Samples], T]) -> CutFile[T]:
        """The samples are read, and given to `process`, only as the cuts are taken."""
        try:
            file = self._model if path == self._model.path else WaveformFile(path, like=self._model)
        except InputError as error:
            return CutFile(error=error)
        result: CutFile[T] = CutFile(time=file.time, rpm=file.rpm)

        def cuts() -> Iterator[Cut[T]]:
            try:
                for piece in cut(file.pieces(), self._size):
                    yield Cut(process(piece.samples), piece.samples.shape[1], piece.pause_s)
            except InputError as error:
                result.error = error
            result.notes = file.notes

        result.cuts = cuts()
        return result
