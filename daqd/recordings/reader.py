"""One reader for every waveform file: samples in g, with their rate, names and time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from daqd.errors import InputError
from daqd.recordings import channels as choice
from daqd.recordings.axes import Axis, find_axis, split_at_pauses
from daqd.recordings.contents import Column, Contents, Piece
from daqd.recordings.formats import open_contents
from daqd.recordings.process_columns import NO_COLUMNS, HeldColumn, ProcessColumns, is_held
from daqd.recordings.units import size_in_g
from daqd.signals import ProcessChannel, Samples

MOST_SAMPLES_AT_ONCE = 100_000_000
RATE_TOLERANCE = 0.03
"""Files round their sample interval: `0.000020` stands for 51.2 kHz."""


@dataclass(frozen=True)
class Recording:
    samples: Samples
    rate_hz: float
    channels: tuple[str, ...]
    time: float | None = None
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read, such as a unit that is not g."""
    rpm: float | None = None
    """The shaft speed that the file states."""


def read_recording(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    channels: str | None = None,
    unit: str | None = None,
) -> Recording:
    """Read a whole file. `channels` lists names or 1-based column numbers, separated by commas."""
    file = WaveformFile(Path(path), rate_hz, channels, unit=unit)
    if file.length * len(file.channels) > MOST_SAMPLES_AT_ONCE:
        raise InputError(
            f"{path}: more than {MOST_SAMPLES_AT_ONCE:,} samples are too many to take at once. "
            "Choose fewer with --channels, or use daqd replay"
        )
    pieces = list(file.pieces())
    notes = file.notes
    if pauses := sum(1 for piece in pieces if piece.pause_s):
        notes += (f"Its time jumps, so its {pauses + 1} parts were joined.",)
    samples = np.concatenate([piece.samples for piece in pieces], axis=1)
    return Recording(samples, file.rate_hz, file.channels, file.time, notes, file.rpm)


class WaveformFile:
    """A file whose channels are chosen and whose samples can be read in bounded memory.

    With `like`, an earlier file of the same life, it gives that file's channels or is refused.
    """

    def __init__(
        self,
        path: Path,
        rate_hz: float | None = None,
        channels: str | None = None,
        like: "WaveformFile | None" = None,
        process: ProcessColumns = NO_COLUMNS,
        unit: str | None = None,
    ) -> None:
        if rate_hz is not None and not 1 <= rate_hz <= 1e8:
            raise InputError(f"{rate_hz:g} Hz cannot be a sample rate")
        self.path = path
        self.rpm: float | None = None
        """The shaft speed that the file states."""
        self._unit: str | None = like._unit if like else unit
        with blaming(path):
            self._contents: Contents = open_contents(path)
            columns = self._contents.columns
            self._names: list[str] = choice.names_of(columns)
            self._asked: ProcessColumns = like._asked if like else process
            self._process = self._asked.find(columns, self._names)
            # A temperature that climbs steadily would pass for a time axis.
            self._axis: Axis = find_axis(
                [Column() if n in self._process else it for n, it in enumerate(columns)]
            )
            self._chosen: list[int] = self._same_as(like) if like else self._choose(channels)
            self._check_choice()
            self._units: list[str] = [
                self._unit or choice.unit_of(columns[number]) for number in self._chosen
            ]
            if like and _foreign(self._units) != _foreign(like._units):
                raise InputError(f"its units are not those of {like.path.name}")
            first = columns[self._chosen[0]]
            self.rate_hz: float = agreed_rate(first.rate_hz or self._axis.rate_hz, rate_hz, like)
            self._held = {n for n in self._process if is_held(columns[n], first)}
        self.process: tuple[ProcessChannel, ...] = tuple(self._process.values())
        self.channels = tuple(self._names[number] for number in self._chosen)
        self.length = min(columns[number].length for number in self._chosen)
        self.time = self._axis.time if first.time is None else first.time
        self.time_of_day_s = self._axis.time_of_day_s
        self.shape = (len(columns), len(self.channels), round(self.rate_hz, -2))
        """What the files of one life have in common."""
        self.left_out = [] if channels else [n for n in self._usable() if n not in self._chosen]
        self.notes = () if like else (*self._contents.notes, *self._remarks())

    def pieces(self) -> Iterator[Piece]:
        """The samples as float32, in at least one piece: the channels in g, then the process columns."""
        in_step = [number for number in self._process if number not in self._held]
        wanted = [*self._chosen, *in_step]
        sizes = np.array([[size_in_g(unit) or 1.0] for unit in self._units] + [[1.0]] * len(in_step))
        if self._axis.clock and self._axis.rate_hz:
            number, unit_s = self._axis.clock
            pieces = split_at_pauses(self._contents.read([*wanted, number]), unit_s, self._axis.rate_hz)
        else:
            pieces = self._contents.read(wanted)
        count = 0
        with blaming(self.path):
            held = {
                n: HeldColumn(self._contents, n, self.rate_hz, self.length, self.time) for n in self._held
            }
            for piece in pieces:
                with np.errstate(over="ignore", invalid="ignore"):
                    scaled = piece.samples if (sizes == 1).all() else piece.samples * sizes
                    samples = np.ascontiguousarray(scaled, dtype=np.float32)
                if held:
                    rows = dict(zip(wanted, samples, strict=True))
                    rows |= {number: column.row(count, samples.shape[1]) for number, column in held.items()}
                    samples = np.array([rows[number] for number in (*self._chosen, *self._process)])
                if samples.size:
                    count += samples.shape[1]
                    yield Piece(samples, piece.pause_s)
            if not count:
                raise InputError("it holds no samples")

    def _refusal(self, number: int) -> str | None:
        column = self._contents.columns[number]
        if number in self._axis.numbers:
            return "a time or an index"
        if number in self._process:
            return f"the {self._process[number].kind} channel"
        return column.refusal or (None if column.length else "no samples")

    def _usable(self) -> list[int]:
        return [number for number in range(len(self._names)) if not self._refusal(number)]

    def _choose(self, channels: str | None) -> list[int]:
        if usable := self._usable():
            if channels is None:
                return choice.likely_vibration(self._contents.columns, usable)
            return choice.asked_for(channels, self._contents.columns, self._names)
        reasons = dict.fromkeys(str(self._refusal(number)) for number in range(len(self._names)))
        raise InputError("it holds no waveform" + (f", only {' and '.join(reasons)}" if reasons else ""))

    def _same_as(self, like: "WaveformFile") -> list[int]:
        titled = all(like._contents.columns[number].title for number in like._chosen)
        if titled and set(like.channels) <= set(self._names):
            return [self._names.index(name) for name in like.channels]
        if len(self._names) != len(like._names):
            raise InputError(
                f"it has {len(self._names)} columns, but {like.path.name} has {len(like._names)}"
            )
        for number in like._chosen:  # MATLAB variables are often named after their file.
            if self._names[number] != like._names[number] and self._names[number] in like._names:
                raise InputError(f"its channels are not those of {like.path.name}")
        return like._chosen

    def _check_choice(self) -> None:
        columns = self._contents.columns
        if len(self._chosen) > choice.MOST_CHANNELS:
            raise InputError(
                f"it has {len(self._chosen)} channels: choose up to {choice.MOST_CHANNELS} with --channels. "
                "Samples must run down the rows, one column per channel"
            )
        longest = max((columns[number] for number in self._chosen), key=lambda column: column.length)
        for number in self._chosen:
            if reason := self._refusal(number):
                raise InputError(
                    f"column {choice.listed(self._names, [number])} holds {reason}, not vibration. "
                    f"Its waveforms: {choice.listed(self._names, self._usable()) or 'none'}"
                )
            if not choice.fits(columns[number], longest):
                raise InputError("these channels differ in rate or length: choose one with --channels")

    def _remarks(self) -> Iterator[str]:
        if left_out := self.left_out:
            yield f"Left out, unless named in --channels: column {choice.listed(self._names, left_out)}."
        for unit in dict.fromkeys(_foreign(self._units)):
            if unit:
                names = [name for name, its in zip(self.channels, self._units, strict=True) if its == unit]
                yield f"{', '.join(names)}: the unit is {unit!r}, so levels shown in g are in that unit."
        columns: Sequence[Column] = self._contents.columns
        for number in self._held:
            if not columns[number].rate_hz:
                yield f"{self._names[number]} states no rate, so its values are spread over the whole file."
        if len({columns[number].length for number in self._chosen}) > 1:
            yield f"The channels differ in length; all are cut to {self.length:,} samples."


def _foreign(units: list[str]) -> list[str]:
    """The units that cannot be converted to g; empty in place of the others."""
    return ["" if size_in_g(unit) else unit for unit in units]


def agreed_rate(stated: float | None, given: float | None, like: WaveformFile | None = None) -> float:
    if stated is not None and not 1 <= stated <= 1e8:
        raise InputError(f"its samples are {1 / stated:g} s apart, which is no vibration waveform")
    rate_hz = like.rate_hz if like else given or stated
    if rate_hz is None:
        raise InputError("it does not state its sample rate. Add --rate HZ")
    if stated and not math.isclose(stated, rate_hz, rel_tol=RATE_TOLERANCE):
        if like:
            raise InputError(f"it is sampled at {stated:g} Hz, but {like.path.name} at {rate_hz:g} Hz")
        raise InputError(f"it states a rate of {stated:g} Hz, not the {rate_hz:g} Hz given. Leave out --rate")
    return float(rate_hz)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in every error. The formats' libraries raise all kinds for a damaged file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except MemoryError:
        raise InputError(
            f"{path}: there is not enough memory to load it. Save it as TDMS, WAV or .npy"
        ) from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, or not what its name says ({error})"
        raise InputError(f"{path}: {reason}") from error
