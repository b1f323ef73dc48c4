"""A life that is stored as a series of files, or as one long file."""

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar

import numpy as np

from daqd.errors import InputError
from daqd.recordings.cutting import LARGEST_SNAPSHOT, count_cuts, default_interval_s
from daqd.recordings.folder import Entry, Listing, list_life
from daqd.recordings.prefetch import prefetched
from daqd.recordings.process_columns import NO_COLUMNS, ProcessColumns
from daqd.recordings.rates import SPEED_AGREEMENT
from daqd.recordings.reader import WaveformFile, blaming
from daqd.recordings.series_files import CutFile, FileCutter
from daqd.recordings.unpacking import is_folder
from daqd.signals import Gap, Snapshot, Stream

_FILES_EXAMINED = 5
_BAD_FILES_AT_FIRST = 50
_LATEST_TIME = 7e9
_MOST_NOTES = 20
_PROCESS = ("tacho", "speed", "load", "temperature")
_OUT_OF_ORDER = "Its time is not after that of the file before it, which it follows by its name."
T = TypeVar("T")


class Timing(NamedTuple):
    """The fields of a snapshot that depend on the files before it."""

    time: float
    period_s: float
    gaps: tuple[Gap, ...]


@dataclass(frozen=True)
class _Place:
    """Where reading stands between two files."""

    file: int = 0
    snapshots: int = 0
    due: float = 0.0
    """When the next file should begin."""
    latest: float = -np.inf
    """The time of the last snapshot."""
    gaps: tuple[Gap, ...] = ()


class Series:
    def __init__(
        self,
        path: Path,
        rate_hz: float | None,
        channels: str | None,
        interval_s: float | None,
        process: ProcessColumns = NO_COLUMNS,
        unit: str | None = None,
    ):
        self._open = partial(WaveformFile, rate_hz=rate_hz, channels=channels, process=process, unit=unit)
        with blaming(path):
            self._in_folder = is_folder(path)
            self.listing = list_life(path, self._time_in) if self._in_folder else Listing([Entry(path)])
        self._entries = self.listing.entries
        self.notes = self.listing.notes
        self.settings: Mapping[str, Mapping[str, Any]] = {}
        opened = self._open_first()
        # The most usual layout among the first files is the life's, since the very first may be the bad one.
        usual = Counter(file.shape for file in opened.values()).most_common(1)[0][0]
        first, self.model = next(item for item in opened.items() if item[1].shape == usual)
        model = self.model
        self.notes += model.notes
        if not model.process and any(model.columns[number].kind in _PROCESS for number in model.left_out):
            self.notes += ("--tach, --load and --temperature take a speed, a load and temperatures.",)
        self.stream = Stream(
            "replay", model.rate_hz, model.channels, (None,) * len(model.channels), process=model.process
        )

        self.interval_s = interval_s or self._find_interval(opened)
        wanted = max(1, round(self.interval_s * model.rate_hz))
        self._size = min(wanted, LARGEST_SNAPSHOT // self.stream.rows)
        if self._size < min(wanted, model.length):
            self._size = min(self._size, round(60 * model.rate_hz))
            self.notes += (f"Snapshots are cut to {self._size / model.rate_hz:.3g} s to bound the memory.",)
        self.count: int | None = len(self._entries) * count_cuts(model.length, self._size)
        start = self._entries[0].time
        if start is None:
            start = 0.0 if model.time is None else model.time - first * self.interval_s
        self._places = {0: _Place(due=start)}
        self._rpm = model.rpm
        self.cutter = FileCutter(self._open, model, self._size)
        self.no_samples = np.empty((self.stream.rows, 0), np.float32)

    def snapshots(self, start: int = 0) -> Generator[Snapshot, None, None]:
        place = self._places[max(number for number in list(self._places) if number <= start)]
        return prefetched(islice(self._read(place), start - place.snapshots, None))

    def _time_in(self, path: Path) -> float | None:
        try:
            return self._open(path).time
        except InputError:
            return None

    def _open_first(self) -> dict[int, WaveformFile]:
        opened, errors, causes = {}, [], []
        for number, entry in enumerate(self._entries[:_BAD_FILES_AT_FIRST]):
            try:
                opened[number] = self._open(entry.path)
            except InputError as error:
                errors.append(error)
                causes.append(str(error).removeprefix(f"{entry.path}: "))
            if len(opened) == _FILES_EXAMINED or sum(f.length for f in opened.values()) > LARGEST_SNAPSHOT:
                break
        if not opened:
            raise errors[causes.index(Counter(causes).most_common(1)[0][0])]
        return opened

    def _find_interval(self, opened: dict[int, WaveformFile]) -> float:
        model = self.model
        if len(self._entries) == 1:
            interval_s = default_interval_s(model.length, model.rate_hz)
            if count_cuts(model.length, round(interval_s * model.rate_hz)) > 1:
                self.notes += (f"Cut into snapshots of {interval_s:g} s; --interval sets another length.",)
            return interval_s
        for times in (
            {number: entry.time for number, entry in enumerate(self._entries)},
            {number: file.time for number, file in opened.items()},
            {number: file.time_of_day_s for number, file in opened.items()},
        ):
            known = [(number, time) for number, time in times.items() if time is not None]
            steps = [(after - before) / (m - n) for (n, before), (m, after) in pairwise(known)]
            if steps and median(steps) >= 1e-3:
                return round(median(steps), 3)
        self.notes += ("The files carry no times, so they count as a minute apart; --interval changes that.",)
        return 60.0

    def _read(self, place: _Place) -> Iterator[Snapshot]:
        files = (self.cutter.read(entry.path, np.asarray) for entry in self._entries[place.file :])
        for samples, timing in self.timed(files, place):
            yield Snapshot(self.no_samples if samples is None else samples, *timing)

    def timed(
        self, files: Iterable[CutFile[T]], place: _Place | None = None
    ) -> Iterator[tuple[T | None, Timing]]:
        """The content of each cut, with its time. Gaps at the life's end come last, without content."""
        place = place or self._places[0]
        for file in files:
            self._places.setdefault(place.snapshots, place)
            place = yield from self._timed_file(file, place)
        if place.gaps:
            yield None, Timing(place.due, 0.0, place.gaps)

    def _timed_file(self, file: CutFile[T], place: _Place) -> Generator[tuple[T, Timing], None, _Place]:
        entry, rate_hz = self._entries[place.file], self.stream.rate_hz
        count, time, latest, gaps = place.snapshots, place.due, place.latest, place.gaps
        if entry.missing_before:
            cause = f"the series lacks {entry.missing_before} of its files before {entry.path.name}"
            gaps += (Gap(time, entry.missing_before * self.interval_s, cause),)
            time += gaps[-1].duration_s
        stated = file.time if entry.time is None else entry.time
        if stated is not None and self._is_dated:
            if latest < stated < _LATEST_TIME:
                if stated - time > self.interval_s / 2:
                    gaps += (Gap(time, stated - time, f"nothing was recorded before {entry.path.name}"),)
                time = stated
            elif stated <= latest:
                self._note(entry, _OUT_OF_ORDER)
        if file.rpm and self._rpm and not math.isclose(file.rpm, self._rpm, rel_tol=SPEED_AGREEMENT):
            self._note(entry, f"It states {file.rpm:g} rpm, but {self.model.path.name} {self._rpm:g}.")
        end = time + self.interval_s
        try:
            for cut, following in pairwise(chain(file.checked_cuts(), [None])):
                assert cut
                period_s, pause_s = cut.length / rate_hz, following.pause_s if following else 0.0
                if following is None and len(self._entries) > 1:
                    period_s = max(period_s, end - time)
                # A file of bursts, one per interval, pauses by design.
                if period_s < pause_s < 1.5 * self.interval_s - period_s:
                    period_s, pause_s = period_s + pause_s, 0.0
                yield cut.content, Timing(time, period_s, gaps)
                count, time, latest, gaps = count + 1, time + period_s, time, ()
                if 0 < pause_s < _LATEST_TIME - time:
                    cause = f"the time in {entry.path.name} jumps"
                    gaps, time = (Gap(time, pause_s, cause, round(pause_s * rate_hz)),), time + pause_s
            for note in file.notes:
                if entry.path != self.model.path or note not in self.notes:
                    self._note(entry, note)
        except InputError as error:
            if not self._in_folder:
                raise
            cause = str(error).replace(str(entry.path), f"skipped {entry.path.name}", 1)
            gaps += (Gap(time, max(end - time, 0.0), cause),)
            time += gaps[-1].duration_s
        return _Place(place.file + 1, count, time, latest, gaps)

    def _note(self, entry: Entry, text: str) -> None:
        note = f"{entry.path.name}: {text}" if self._in_folder else text
        if len(self.notes) >= _MOST_NOTES:
            note = "More files have notes like these; `daqd inspect FILE` shows those of one."
        if note not in self.notes:
            self.notes += (note,)

    @property
    def _is_dated(self) -> bool:
        return self._entries[0].time is not None or self.model.time is not None
