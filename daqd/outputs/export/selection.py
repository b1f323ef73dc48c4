"""The part of the record that an export asks for."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from daqd.errors import InputError
from daqd.outputs.words import listed, utc
from daqd.storage.run import Run, Span, list_runs

if TYPE_CHECKING:
    from daqd.signals import Snapshot, Stream

T = TypeVar("T")
_KINDS = {"ni": "", "simulated": "simulated", "replay": "replayed"}


class Selection:
    """The run named; else every run that has something between the times; else the current run."""

    def __init__(
        self, state_dir: Path, run: str | None, since: datetime | None, until: datetime | None
    ) -> None:
        self._start, self._end = (time.timestamp() if time else None for time in (since, until))
        self._runs = [Run.open(state_dir, run)]
        if run is None and (since or until):
            self._runs = list_runs(state_dir)
        self._found: list[str] = []

    def results(self) -> Iterator[bytes]:
        span = Span(start=self._start, end=self._end)
        return self._some("results", lambda run: run.results(span))

    def process(self) -> Iterator[bytes]:
        span = Span(start=self._start, end=self._end)
        return self._some("process values", lambda run: run.process(span))

    def events(self) -> Iterator[bytes]:
        """The events. Unlike with results and waveforms, it is no error if there are none."""
        for run in self._runs:
            events = [event for event in run.events() if self._covers(event.time)]
            self._found += [run.name] * bool(events)
            yield from (event.model_dump_json().encode() for event in events)

    def waveforms(self) -> "tuple[Iterator[tuple[Stream, Snapshot]], str]":
        """The waveforms, and their origin in words, such as "simulated run 17 of rig a"."""

        def read(run: Run) -> "Iterator[tuple[Stream, Snapshot]]":
            return run.waveforms().between(self._start, self._end)

        if not (runs := [run for run in self._runs if next(read(run), None)]):
            raise self._nothing("waveforms", ", but of most snapshots only the first samples are kept")
        self._found = names = [run.name for run in runs]
        kinds = listed(sorted({_KINDS[run.record.source] for run in runs} - {""}))
        rigs = listed(sorted({run.record.rig for run in runs}))
        which = f"run {names[0]}" if len(names) == 1 else f"runs {names[0]} to {names[-1]}"
        return chain.from_iterable(map(read, runs)), f"{kinds} {which} of rig {rigs}".lstrip()

    def __str__(self) -> str:
        names = self._found or [run.name for run in self._runs]
        runs = f"run{'s' * (len(names) > 1)} {listed(names)}" if len(names) < 4 else f"{len(names)} runs"
        since = f" from {utc(self._start)} UTC" if self._start is not None else ""
        return runs + since + (f" until {utc(self._end)} UTC" if self._end is not None else "")

    def _covers(self, time: datetime) -> bool:
        seconds = time.timestamp()
        return (self._start is None or self._start <= seconds) and (self._end is None or seconds <= self._end)

    def _some(self, what: str, read: Callable[[Run], Iterator[T]]) -> Iterator[T]:
        """Chain the items of all runs. If there are none, raise at once, before the caller opens its file."""

        def each() -> Iterator[T]:
            for run in self._runs:
                items = read(run)
                for first in items:
                    self._found.append(run.name)
                    yield first
                    yield from items

        items = each()
        for first in items:
            return chain([first], items)
        raise self._nothing(what)

    def _nothing(self, what: str, remark: str = "") -> InputError:
        ends = [run.record.last_time for run in self._runs if run.record.last_time is not None]
        held = f"; there are results up to {utc(max(ends))} UTC{remark}" if ends else ""
        return InputError(f"there are no {what} in {self}{held}")
