"""One reader for every waveform file: samples in g, with their rate, names and time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from daqd.errors import InputError
from daqd.recordings import channels as choice
from daqd.recordings import rates
from daqd.recordings.axes import split_at_pauses
from daqd.recordings.calibration import Calibration, calibrate, given_units, is_sensitivity
from daqd.recordings.contents import Fact, Piece
from daqd.recordings.facts import MOST_ROUNDING
from daqd.recordings.formats import OpenedFile
from daqd.recordings.kinds import Described, describe
from daqd.recordings.process_columns import (
    NO_COLUMNS,
    HeldColumn,
    ProcessColumn,
    ProcessColumns,
    Timing,
    process_column,
)
from daqd.recordings.units import kind_of
from daqd.signals import Doubles, ProcessChannel, Samples

MOST_SAMPLES_AT_ONCE = 100_000_000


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

    With `like`, an earlier file of the same life, it gives that file's channels or is refused. It only reads
    from `like`, so the files of a life can be opened in any order and in several threads.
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
        self._like = like
        self._asked: ProcessColumns = like._asked if like else process
        self._units: list[str] = like._units if like else given_units(unit)
        with blaming(path):
            self._file = OpenedFile(path)
            self.format: str = self._file.format
            self._contents = self._file.contents
            columns = self._contents.columns
            self.names: list[str] = choice.names_of(columns)
            """Of all its columns."""
            self._kinds = self._asked.find(columns, self.names)
            named = self._same_as(like) if like else self._named(channels)
            titled = [number for number in named if columns[number].title]
            self.columns: list[Described] = describe(columns, [*titled, *self._kinds])
            self.chosen: list[int] = named or self._choose()
            """The 0-based columns that are scored."""
            self._check_choice()
            self.calibrations: list[Calibration] = self._calibrate(like)
            self._first: Described = self.columns[self.chosen[0]]
            self.rate: Fact = self._rate_like(like) if like else rates.sample_rate(self._first, rate_hz)
            self.rate_hz: float = self.rate.value
            self.length = min(columns[number].length for number in self.chosen)
            self._timing = Timing(self.rate_hz, self.length, self._first)
            self._process: list[ProcessColumn] = list(self._process_columns(like))
        self.process: tuple[ProcessChannel, ...] = tuple(each.channel for each in self._process)
        self.channels = tuple(self.names[number] for number in self.chosen)
        self.time = self._first.time
        self.time_of_day_s = self._first.axis.time_of_day_s if self._first.axis else None
        self.shape = (len(columns), len(self.channels), round(self.rate_hz, -2))
        """What the files of one life have in common."""
        self.left_out = [] if named else [n for n in self._usable() if n not in self.chosen]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, left out or found amiss. Reading the samples may add to them."""
        return (*self._contents.notes, *(() if self._like else self._remarks()))

    @property
    def stated_speed(self) -> Fact | None:
        """The shaft speed, where the file states one and no other."""
        with suppress(InputError):
            return rates.stated_speed(self._first)
        return None

    @property
    def rpm(self) -> float | None:
        return float(speed.value) if (speed := self.stated_speed) else None

    def shaft_speed(self, given: float | None, needed: bool) -> rates.ShaftSpeed:
        """The user's speed, else the file's. Only if `needed` is a column taken or a conflict refused."""
        columns = [
            n for n in self._usable() if n not in self.chosen and kind_of(self.columns[n].unit) == "speed"
        ]
        if given is None and needed and len(columns) == 1:
            name = self.names[columns[0]]
            note = f"The shaft speed is taken from column {name}. --rpm or --tach sets another."
            return rates.ShaftSpeed(None, name, (note,))
        if given is None and columns:  # What its first values say may not hold throughout.
            return rates.ShaftSpeed(None)
        with blaming(self.path):
            stated = rates.stated_speed(self._first) if given is None and needed else self.stated_speed
        return rates.shaft_speed(stated, given)

    @property
    def pulse_times_s(self) -> Doubles | None:
        """From the first sample, where the tachometer's column lists the times of its pulses."""
        return next((each.pulse_times_s for each in self._process if each.channel.kind == "tacho"), None)

    def pieces(self) -> Iterator[Piece]:
        """The samples as float32, in at least one piece: the channels in g, then the process columns."""
        in_step = [each for each in self._process if each.in_step]
        wanted = [*self.chosen, *(each.number for each in in_step)]
        sizes = np.array([[each.size] for each in self.calibrations] + [[each.size] for each in in_step])
        axis = self._first.axis
        if axis and axis.rate and axis.unit_s:
            pieces = split_at_pauses(
                self._contents.read([*wanted, axis.number]), axis.unit_s, axis.rate.value
            )
        else:
            pieces = self._contents.read(wanted)
        count = 0
        with blaming(self.path):
            held = {
                each.number: HeldColumn(self._contents, each, self.columns[each.number], self._timing)
                for each in self._process
                if not each.in_step
            }
            for piece in pieces:
                with np.errstate(over="ignore", invalid="ignore"):
                    scaled = piece.samples if (sizes == 1).all() else piece.samples * sizes
                    samples = np.ascontiguousarray(scaled, dtype=np.float32)
                if held:
                    rows = dict(zip(wanted, samples, strict=True))
                    rows |= {number: column.row(count, samples.shape[1]) for number, column in held.items()}
                    samples = np.array([rows[number] for number in (*self.chosen, *self._kinds)])
                if samples.size:
                    count += samples.shape[1]
                    yield Piece(samples, piece.pause_s)
            if not count:
                raise InputError("it holds no samples")

    def use_of(self, number: int) -> str:
        """What becomes of a column, in a few words."""
        if number in self.chosen:
            return "scored"
        if number in self._kinds:
            return f"the {self._kinds[number]} channel"
        column = self.columns[number]
        if column.refusal:
            return f"holds {column.refusal}"
        if not self.left_out:
            return "not named in --channels"
        if column.kind == "empty":
            return "is empty, or mostly so"
        if not choice.fits(column, self._first):
            return "differs in rate or length"
        return (
            f"is in {column.unit}"
            if column.kind_source == "its unit"
            else f"is {column.kind} by {column.kind_source}"
        )

    def _refusal(self, number: int) -> str | None:
        return f"the {self._kinds[number]} channel" if number in self._kinds else self.columns[number].refusal

    def _usable(self) -> list[int]:
        return [number for number in range(len(self.names)) if not self._refusal(number)]

    def _named(self, channels: str | None) -> list[int]:
        return [] if channels is None else choice.asked_for(channels, self._contents.columns, self.names)

    def _choose(self) -> list[int]:
        usable = self._usable()
        if not usable:
            reasons = dict.fromkeys(str(self._refusal(number)) for number in range(len(self.names)))
            raise InputError("it holds no waveform" + (f", only {' and '.join(reasons)}" if reasons else ""))
        if chosen := choice.likely_vibration(self.columns, usable, any(map(is_sensitivity, self._units))):
            return chosen
        kinds = "; ".join(
            f"{choice.listed(self.names, [n])} is {self.columns[n].kind}, by {self.columns[n].kind_source}"
            for n in usable[:6]
        )
        raise InputError(f"it holds no vibration: column {kinds}. To score one anyway, name it in --channels")

    def _same_as(self, like: "WaveformFile") -> list[int]:
        titled = all(like.columns[number].column.title for number in like.chosen)
        if titled and set(like.channels) <= set(self.names):
            return [self.names.index(name) for name in like.channels]
        if len(self.names) != len(like.names):
            raise InputError(f"it has {len(self.names)} columns, but {like.path.name} has {len(like.names)}")
        for number in like.chosen:  # MATLAB variables are often named after their file.
            if self.names[number] != like.names[number] and self.names[number] in like.names:
                raise InputError(f"its channels are not those of {like.path.name}")
        return like.chosen

    def _check_choice(self) -> None:
        if len(self.chosen) > choice.MOST_CHANNELS:
            raise InputError(
                f"it has {len(self.chosen)} channels: choose up to {choice.MOST_CHANNELS} with --channels. "
                "Samples must run down the rows, one column per channel"
            )
        longest = max((self.columns[number] for number in self.chosen), key=lambda each: each.column.length)
        for number in self.chosen:
            if reason := self._refusal(number):
                raise InputError(
                    f"column {choice.listed(self.names, [number])} holds {reason}, not vibration. "
                    f"Its waveforms: {choice.listed(self.names, self._usable()) or 'none'}"
                )
        if not all(choice.fits(self.columns[number], longest) for number in self.chosen):
            raise InputError("these channels differ in rate or length: choose one with --channels")

    def _calibrate(self, like: "WaveformFile | None") -> list[Calibration]:
        if len(self._units) not in (0, 1, len(self.chosen)):
            raise InputError(
                f"--unit lists {len(self._units)} units for {len(self.chosen)} channels: "
                f"{choice.listed(self.names, self.chosen)}"
            )
        found = []
        for place, number in enumerate(self.chosen):
            column = self.columns[number]
            own = calibrate(column, self._units[place % len(self._units)] if self._units else None)
            if like:
                earlier = like.calibrations[place]
                if (
                    not column.units and not column.column.title
                ):  # Of a split file, only the first has a header.
                    own = earlier
                lost = own.source == "assumed" and own.size != earlier.size
                if lost or own.in_g != earlier.in_g or (not own.in_g and own.unit != earlier.unit):
                    raise InputError(f"its units are not those of {like.path.name}")
            found.append(own)
        return found

    def _rate_like(self, like: "WaveformFile") -> Fact:
        stated, earlier = self._first.rate_hz, like._first.rate_hz
        same = [
            math.isclose(stated or 0, rate, rel_tol=MOST_ROUNDING) for rate in (earlier or 0, like.rate_hz)
        ]
        if stated and not any(same):
            raise InputError(
                f"it is sampled at {stated:g} Hz, but {like.path.name} at {earlier or like.rate_hz:g} Hz"
            )
        return like.rate

    def _process_columns(self, like: "WaveformFile | None") -> Iterator[ProcessColumn]:
        for place, (number, kind) in enumerate(self._kinds.items()):
            yield process_column(
                self._contents,
                number,
                self.names[number],
                kind,
                self.columns[number],
                self._asked.pulses,
                self._timing,
                like._process[place] if like else None,
            )

    def _remarks(self) -> Iterator[str]:
        if self.left_out:
            reasons = [f"{choice.listed(self.names, [n])} {self.use_of(n)}" for n in self.left_out[:12]]
            more = f"; and {len(self.left_out) - 12} more" if len(self.left_out) > 12 else ""
            yield f"Left out, unless named in --channels: column {'; '.join(reasons)}{more}."
        by_note = defaultdict(list)
        for number, calibration in zip(self.chosen, self.calibrations, strict=True):
            column = self.columns[number]
            if (
                column.kind not in (*choice.ACCELERATION, *choice.UNCALIBRATED)
                and column.kind_source != "its unit"
            ):
                by_note[f"scored as vibration, although it is {column.kind} by {column.kind_source}"].append(
                    number
                )
            head = column.column.head
            if head is not None and len(head) > 100 and 0 <= head.min() < head.mean() / 20:
                by_note[
                    "its values are never negative, which suits a spectrum or a level, not a waveform"
                ].append(number)
            if calibration.note:
                by_note[calibration.note].append(number)
        for note, numbers in by_note.items():
            yield f"{', '.join(self.names[number] for number in numbers)}: {note}."
        yield from rates.rate_notes(self._first, self.rate)
        yield from (each.note for each in self._process if each.note)
        if len({self.columns[number].column.length for number in self.chosen}) > 1:
            yield f"The channels differ in length; all are cut to {self.length:,} samples."


def agreed_rate(recorded: float, given: float | None) -> None:
    """daqd's own archive holds the exact rate, so a --rate that differs from it is a mistake."""
    if given and not math.isclose(recorded, given, rel_tol=MOST_ROUNDING):
        raise InputError(f"it states a rate of {recorded:g} Hz, not the {given:g} Hz given. Leave out --rate")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in every error. The formats' libraries raise all kinds for a damaged file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except MemoryError:
        raise InputError(
            f"{path}: there is not enough memory to load it. Save it as TDMS, WAV or .npy"
        ) from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, or not what its name says ({error})"
        raise InputError(f"{path}: {reason}") from error
