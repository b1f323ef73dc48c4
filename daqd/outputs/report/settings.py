"""The settings that a run's report lists, and when they changed.

Only those that shape the results are shown, so a report can be passed on: it names no broker.
"""

from typing import Any

from daqd.monitor.state import RUN_KEY, RunState
from daqd.monitor.stored import load
from daqd.payloads import Event
from daqd.storage.run import Run

_RIG = ("rate_hz", "channels", "snapshot", "trip")
_OF_SOURCE = {"ni": (*_RIG, "ni"), "simulated": (*_RIG, "simulator"), "replay": ("replay",)}
_ANALYSIS = ("machine", "baseline", "stages", "diagnosis")


def final_settings(run: Run, events: list[Event]) -> dict[str, Any]:
    """The settings of the daemon's latest start, with any values from `daqd rescore --apply` on top."""
    stored = run.settings
    sections = (*_OF_SOURCE[stored.get("source", run.record.source)], *_ANALYSIS)
    shown = {name: stored.get(name) for name in sections}
    # Only a run that was scored again is sure to have its state in the present format.
    was_rescored = any(event.code == "rescored" for event in events)
    state = load(RunState, run.state().get(RUN_KEY)) if was_rescored else None
    applied = state.applied.applied if state and state.applied else {}
    return shown | {name: (shown[name] or {}) | values for name, values in applied.items()}


def changes(event: Event, settings: dict[str, Any]) -> list[str]:
    """Of the changes that an event records, those in the sections shown."""
    if event.code not in ("settings_changed", "rescored"):
        return []
    sections = tuple(f"{name}{end}" for name in settings for end in ". ")
    return [change for change in (event.text or "").split("; ") if change.startswith(sections)]
