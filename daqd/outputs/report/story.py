"""What a run's results say about each sensor: whether, since when and in which part it saw damage."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from daqd.outputs.words import is_named
from daqd.payloads import STAGE_CODES, Event, Result, Stage
from daqd.storage.run import Run

_STAGES = {code: stage for stage, code in STAGE_CODES.items()}
_WARNED = STAGE_CODES["degraded"]
LEAST_NAMINGS = 3
"""A part counts once it is named in this many snapshots, and in more than all other parts together."""


class Row(NamedTuple):
    """The columns of a result that a story needs."""

    seq: int
    time: float
    stage_code: int
    fault: str | None
    running_hours: float
    point_rpm: float | None
    condition: str | None
    baseline_progress: float


@dataclass(frozen=True)
class Story:
    latest: Result
    snapshots: int
    judged: list[Row]
    warned: list[Row]
    """The end of `judged`, from the warning that is still in force."""
    onset: Row | None
    """The first abnormal snapshot of that warning."""
    warning: Event | None
    fault: str | None
    """The part named since the warning or, without one, in the whole run."""
    namings: list[Row]

    @property
    def channel(self) -> str:
        return self.latest.channel

    @property
    def stage(self) -> Stage:
        """When it was last judged."""
        return _STAGES[self.judged[-1].stage_code] if self.judged else "unknown"

    @property
    def failure(self) -> Row | None:
        return next((row for row in self.warned if row.stage_code > _WARNED), None)

    def conditions(self, count: int = 9) -> dict[str, list[Row]]:
        """Snapshots to compare, at one point if possible: the baseline's, the warning's and the latest."""
        if not self.judged:
            return {}
        at = self.warned[0] if self.warned else self.judged[-1]
        sound = [row for row in self.judged if self.onset is None or row.seq < self.onset.seq]
        sound = [row for row in sound if row.point_rpm == at.point_rpm] or sound
        if at.condition:  # Results of format 1 have none.
            sound = [row for row in sound if row.condition in (at.condition, None)] or sound
        learned = [row for row in sound if row.baseline_progress < 1] or sound[:count]
        first = [row for row in self.warned[:count] if row.stage_code == self.warned[0].stage_code]
        chosen = {"baseline": learned[len(learned) // 2 :][:count], "first warning": first}
        after = max((rows[0].seq for rows in chosen.values() if rows), default=-1)
        latest = [row for row in self.judged[-count:] if row.stage_code == self.judged[-1].stage_code]
        chosen[f"latest, {self.stage}"] = [row for row in reversed(latest) if row.seq > after]
        return {name: rows for name, rows in chosen.items() if rows}


def stories(run: Run, events: list[Event]) -> list[Story]:
    """In the order of the channels."""
    return [_story(run.trend(r.channel, Row._fields), r, events) for r in run.latest()]


def leading(stories: list[Story]) -> Story | None:
    """The sensor that saw the damage first, else one that names a part; None if all is well."""
    warned = [story for story in stories if story.warned]
    warnings = [story.warning for story in warned if story.warning]
    first = max(warnings, key=lambda event: event.seq).first_channel if warnings else None
    if warned:
        return min(warned, key=lambda story: (story.channel != first, story.warned[0].seq))
    return max(
        (story for story in stories if story.fault), key=lambda story: len(story.namings), default=None
    )


def _story(columns: dict[str, tuple[Any, ...]], latest: Result, events: list[Event]) -> Story:
    judged = [row for row in map(Row._make, zip(*columns.values(), strict=True)) if row.stage_code >= 0]
    start = len(judged)
    while start and judged[start - 1].stage_code >= _WARNED:
        start -= 1
    warned, onset, warning = judged[start:], None, None
    if warned:
        place = ("stage", latest.channel, warned[0].seq)
        warning = next((e for e in reversed(events) if (e.kind, e.channel, e.seq) == place), None)
        onset_seq = warning.onset_seq if warning and warning.onset_seq is not None else warned[0].seq
        onset = next(row for row in judged if row.seq >= onset_seq)

    # Without a warning, scattered namings over a long run are chance unless the monitor announced one.
    announced = any(event.kind == "fault" and event.channel == latest.channel for event in events)
    named = [row for row in warned or (judged if announced else []) if is_named(row.fault)]
    fault, count = next(iter(Counter(row.fault for row in named).most_common(1)), (None, 0))
    if count < min(LEAST_NAMINGS, len(warned or judged)) or 2 * count <= len(named):
        fault = None
    namings = [row for row in named if row.fault == fault]
    return Story(latest, len(columns["seq"]), judged, warned, onset, warning, fault, namings)
