"""One bearing's life as Python sees it, whether it was stored, replayed or simulated."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import cached_property
from typing import Any, Protocol

import pandas as pd

from daqd.api.arguments import checked
from daqd.api.tables import payload_table
from daqd.errors import InputError
from daqd.outcome import Outcome, RunKey
from daqd.payloads import Event, Process, Result
from daqd.recordings.reader import Recording
from daqd.training.record import Record
from daqd.training.time_ranges import Candidate, TimeRange, Waveforms, range_records


class Payloads(Protocol):
    """Where a run's payloads come from. `storage.run.Run` is one such place."""

    def results(self) -> Iterable[bytes]: ...
    def process(self) -> Iterable[bytes]: ...
    def events(self) -> Iterable[Event]: ...


class CollectedPayloads:
    """The payloads of a life that is scored in this process."""

    def __init__(self) -> None:
        self._results: list[bytes] = []
        self._process: list[bytes] = []
        self._events: list[Event] = []

    def add(self, outcome: Outcome) -> Outcome:
        self._results += [result.model_dump_json().encode() for result in outcome.results]
        self._process += [outcome.process.model_dump_json().encode()] if outcome.process else []
        self._events += outcome.events
        return outcome

    def results(self) -> list[bytes]:
        return self._results

    def process(self) -> list[bytes]:
        return self._process

    def events(self) -> list[Event]:
        return self._events


class ScoredRun:
    """What `daqd.replay`, `daqd.simulate` and `daqd.open_run` return. Each table is made on first use."""

    def __init__(
        self,
        key: RunKey,
        settings: dict[str, Any],
        payloads: Callable[[], Payloads],
        waveforms: Waveforms,
        kept: Callable[[], Iterable[int]] | None = None,
    ) -> None:
        self.name = key.name
        self.source = key.source
        """`ni`, `replay` or `simulated`."""
        self.settings = settings
        """The settings that it was scored with, as plain values."""
        self._payloads, self._waveforms, self._kept = payloads, waveforms, kept

    def __repr__(self) -> str:
        return f"<ScoredRun {self.name}, source {self.source}>"

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row for each accelerometer in each snapshot."""
        return payload_table(self._payloads().results(), Result)

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each event."""
        return payload_table((event.model_dump_json().encode() for event in self._payloads().events()), Event)

    @cached_property
    def process(self) -> pd.DataFrame:
        """One row for each channel of speed, load, temperature or voltage in each snapshot."""
        return payload_table(self._payloads().process(), Process)

    @checked
    def waveform(self, seq: int) -> Recording:
        """The accelerometers' samples in snapshot `seq`, as far as they were kept."""
        if seq < 0 or not (found := self._waveforms(seq)):
            raise InputError(
                f"run {self.name} has no waveform of snapshot {seq}: snapshots count from 0 to the last "
                "`seq` of the results, and an archive keeps only some of the old ones"
            )
        stream, snapshot = found
        return Recording(stream.split(snapshot.samples)[0], stream.rate_hz, stream.channels, snapshot.time)

    @checked
    def records(
        self,
        fault: str,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        *,
        channel: str | int | None = None,
        severity: str | None = None,
        bearing_id: str | None = None,
    ) -> list[Record]:
        """Label the waveforms between two times, for `daqd.train`. The bearing is named after the run."""
        wanted = TimeRange(self.name, list(self.results["channel"].unique()), channel, since, until)
        own = self.results[self.results["channel"] == wanted.channel]
        if self._kept:
            own = own[own["seq"].isin(list(self._kept()))]
        rows = own[list(Candidate._fields)].assign(time=[time.timestamp() for time in own["time"]])
        candidates = map(Candidate._make, rows.astype(object).where(rows.notna(), None).to_numpy())
        labels = Record((), 0, fault=fault, severity=severity, bearing_id=bearing_id or self.name)
        return range_records(wanted, candidates, self._waveforms, labels)
