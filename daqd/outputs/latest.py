"""Chooses the result that the status, the page and the retained topics show for each channel."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from daqd.outcome import RunKey
from daqd.payloads import STAGE_CODES, Event, Result, moment
from daqd.storage.run import list_runs

RUNS_SEARCHED = 2
_BEARING_KINDS = ("trip", "stage", "fault")


def current_results(stored: Mapping[str, Result]) -> dict[str, Result]:
    """Keep the results of the newest snapshot. A channel with only older results has been removed."""
    newest = max((result.seq for result in stored.values()), default=0)
    return {name: result for name, result in stored.items() if result.seq == newest}


def missing_results(
    run: RunKey, channels: Iterable[str], stored: Mapping[str, Result], time: float
) -> dict[str, Result]:
    """Results which say that the snapshot now due has no samples. They are shown, and never recorded."""
    seq = max((result.seq + 1 for result in stored.values()), default=0)
    hours = max((result.running_hours for result in stored.values()), default=0.0)
    results = {}
    for name in channels:
        last = stored.get(name)
        results[name] = Result(
            rig=run.rig,
            run=run.name,
            source=run.source,
            seq=seq,
            time=moment(time),
            channel=name,
            location=last.location if last else None,
            samples=0,
            machine="unknown",
            sensor="missing",
            stage="unknown",
            stage_code=STAGE_CODES["unknown"],
            worst_stage=last.worst_stage if last else "unknown",
            running_hours=hours,
            baseline_progress=last.baseline_progress if last else 0.0,
        ).sealed()
    return results


def recent_channels(state_dir: Path) -> set[str]:
    """The channels of the last two runs that have results. The broker may still retain a result of each."""
    runs = [run for run in list_runs(state_dir) if run.record.snapshots][-RUNS_SEARCHED:]
    return {name for run in runs for name in run.channels()}


def concerns_bearing(event: Event) -> bool:
    """Whether it is a trip, a change of stage or a named part, which routine events must never hide."""
    return event.kind in _BEARING_KINDS


def worst_first(events: Iterable[Event]) -> list[Event]:
    """Sort events about the bearing before routine ones, and alarms before warnings.

    Among equal events about the bearing the earliest comes first, since its sensor is nearest the damage.
    Among equal routine events the latest comes first.
    """

    def rank(event: Event) -> tuple[bool, bool, int]:
        if concerns_bearing(event):
            return False, event.level != "alarm", _BEARING_KINDS.index(event.kind)
        return True, event.level != "alarm", -event.seq

    return sorted(events, key=rank)
