"""The page's plots and lists. All are made on request, so an unwatched page costs nothing."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from daqd.errors import InputError
from daqd.outputs.latest import concerns_bearing
from daqd.outputs.summary import RunSummary, summarise
from daqd.outputs.traces import Limits
from daqd.outputs.web.snapshot_view import SnapshotView
from daqd.outputs.web.tiles import channel_tile, event_row, summary_card, worst_tiles_first
from daqd.outputs.web.trend_view import TrendView
from daqd.outputs.web.waveforms import Waveforms
from daqd.outputs.words import SOURCE_LABELS, is_dated
from daqd.payloads import Result
from daqd.storage.run import Run, RunRecord, list_runs

T = TypeVar("T")

EVENTS_SHOWN = 500
"""Of the routine ones. The bearing's own are all shown."""


class Views:
    """Call its methods through `submit`. `revision()` changes when what was read before is out of date."""

    def __init__(self, state_dir: Path, waveforms: Waveforms, revision: Callable[[], int] = int) -> None:
        self._state_dir, self._revision = state_dir, revision
        self._thread = ThreadPoolExecutor(1, "web-views")
        """One thread, which bounds the memory and the share of the processor that browsers can take."""
        self._snapshot = SnapshotView(waveforms)
        self._whole_run = lru_cache(2)(lambda run, _revision: TrendView(run))
        self._about = lru_cache(4096)(self._describe)
        self._summary: tuple[object, RunSummary] | None = None

    def submit(self, method: Callable[..., T], *arguments: object) -> Future[T]:
        return self._thread.submit(method, *arguments)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def summary(self, name: str | None) -> RunSummary:
        return self._summarise(Run.open(self._state_dir, name))

    def runs(self) -> dict[str, Any]:
        runs = reversed(list_runs(self._state_dir))
        return {"runs": [self._about(run, run.record, self._revision()) for run in runs]}

    def run(self, name: str | None) -> dict[str, Any]:
        """What every view of a run needs, and the tiles of its last snapshot."""
        run = Run.open(self._state_dir, name)
        summary = self._summarise(run)
        tiles = (
            channel_tile(each.latest, each, "Removed" if each.is_removed else None)
            for each in summary.channels
        )
        return _about(summary) | {"channels": run.channels(), "tiles": worst_tiles_first(tiles, summary)}

    def events(self, name: str | None) -> dict[str, Any]:
        events = Run.open(self._state_dir, name).events()[::-1]
        shown = [each for age, each in enumerate(events) if age < EVENTS_SHOWN or concerns_bearing(each)]
        return {"count": len(events), "events": [event_row(event) for event in shown]}

    def trends(self, name: str | None, channel: str | None, seqs: tuple[int, int] | None) -> dict[str, Any]:
        """Of the whole run, or from one snapshot to another."""
        run = Run.open(self._state_dir, name)
        first, last = (min(max(seq, 0), run.record.snapshots) for seq in seqs or (0, run.record.snapshots))
        view = TrendView(run, first) if seqs else self._whole_run(run, self._revision())
        end_seq = min(last + 1, run.record.snapshots)
        return view.answer(run, channel if channel in run.channels() else None, end_seq)

    def snapshot(
        self,
        name: str | None,
        channel: str | None,
        seq: int | None,
        bearing: str | None,
        zoom: Mapping[str, Limits],
    ) -> dict[str, Any]:
        return self._snapshot.answer(*self._result(name, channel, seq), bearing, zoom)

    def sound(self, name: str | None, channel: str | None, seq: int | None) -> bytes:
        return self._snapshot.sound(*self._result(name, channel, seq))

    def _result(self, name: str | None, channel: str | None, seq: int | None) -> tuple[Run, Result]:
        """An event may belong to the snapshot in progress, so a later number gives the latest result."""
        run = Run.open(self._state_dir, name)
        latest = next((result for result in run.latest() if channel in (None, result.channel)), None)
        if latest is None:
            raise InputError(f"run {run.name} has no snapshot{f' of {channel}' * bool(channel)} yet")
        result = latest if seq is None or seq >= latest.seq else run.result(latest.channel, max(seq, 0))
        if result is None:
            raise InputError(f"snapshot {seq} has no result of {latest.channel}")
        return run, result

    def _summarise(self, run: Run) -> RunSummary:
        """The overview and the views both ask after each snapshot, and the second finds it made."""
        key = run, run.record, self._revision(), len(run.events())
        if self._summary is None or self._summary[0] != key:
            self._summary = key, summarise(run)
        return self._summary[1]

    def _describe(self, run: Run, _record: RunRecord, _revision: int) -> dict[str, Any]:
        return _about(self._summarise(run))


def _about(summary: RunSummary) -> dict[str, Any]:
    record, start, end = summary.record, summary.start, summary.end
    started = start.time if start else record.started
    return {
        "name": record.name,
        "rig": record.rig,
        "source": record.source,
        "source_label": SOURCE_LABELS[record.source],
        "started": started,
        "ended": end.time if end else None,
        "is_dated": is_dated(started),
        "snapshots": record.snapshots,
        "running_hours": (end and end.running_hours) or 0,
        "revolutions": end and end.revolutions,
        "summary": summary_card(summary),
    }
