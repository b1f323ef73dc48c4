"""Raises, renews and withdraws each channel's alarm.

A detector's score is 1 at its threshold. The detector "holds" once the score has stayed at 1 or more for its
persistence time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from daqd.monitor.detectors import (
    FAILURE_DETECTOR,
    LINE_DETECTORS,
    WARNING_DETECTORS,
    Detector,
    persistence,
)
from daqd.monitor.windows import NO_TIME, Elapsed, Window
from daqd.payloads import STAGE_CODES, Stage

START_SCORE = 0.6
"""A snapshot that first passes this score counts as a step's first, since the step may begin within it."""
CALM = Window(1200, 20)
"""How long its evidence must have been gone before a warning or a failure is withdrawn."""
CALM_SCORE = 0.5
"""Evidence counts as gone while its score is below this."""
ONE_WARNING = Window(1800, 20)
"""Evidence that comes within this time of a warning is part of it, and raises no other."""
HEALTH_DEGRADED = 70.0
HEALTH_FAILURE = 30.0
FULL_EVIDENCE_DB = 40.0
"""A rise of a band or of envelope lines by this much lowers a degraded bearing's `health` to 30."""


@dataclass(slots=True)
class Streak:
    """One detector's latest scores."""

    elapsed: Elapsed = NO_TIME
    """For how long it has been past its threshold."""
    first_seq: int = 0
    scores: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def sustained(self) -> float:
        """The lowest of the last three scores, so that a single knock has no effect."""
        return min(self.scores)


@dataclass(slots=True)
class Debouncer:
    """Turns one channel's scores into the detectors that hold."""

    streaks: dict[str, Streak] = field(default_factory=dict)

    def holds(self, detector: Detector, score: float, seq: int, period_s: float) -> bool:
        streak = self.streaks.get(detector.name) or self.streaks.setdefault(detector.name, Streak())
        streak.scores = (streak.scores[1], streak.scores[2], score)
        if score >= 1 and streak.elapsed.snapshots:
            streak.elapsed = streak.elapsed.plus(period_s)
            return persistence(detector).has_passed(streak.elapsed)
        if score >= 1 or streak.scores[1] < START_SCORE <= score:
            streak.elapsed, streak.first_seq = NO_TIME.plus(period_s), seq
        else:
            streak.elapsed = NO_TIME
        return False

    def sustained(self, name: str) -> float:
        return self.streaks[name].sustained if name in self.streaks else 0.0

    def begun(self, name: str) -> bool:
        """Whether the latest snapshot would count towards this detector holding."""
        return name in self.streaks and self.streaks[name].elapsed.snapshots > 0


@dataclass(slots=True)
class AlarmTimers:
    since_warning: Elapsed = NO_TIME
    calm: Elapsed = NO_TIME
    steps: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """The latest scores of the steps from the level before the warning."""


class Transition(NamedTuple):
    code: Literal["warning", "new_evidence", "failure", "withdrawn"]
    detector: str | None = None
    calm_s: float = 0.0


@dataclass(slots=True)
class Alarm:
    """What has been concluded about one channel. It carries across operating points."""

    stage: Stage = "normal"
    worst: Stage = "unknown"
    onset_seq: int | None = None
    """The first abnormal snapshot of the warning in force."""
    baseline: str | None = None
    """The key of the baseline that it was raised against. Only there can it be withdrawn."""
    evidence: list[str] = field(default_factory=list)
    """The detectors that have held during it."""
    reported: list[str] = field(default_factory=list)
    """Detectors that have been reported, and so raise no new event. A step detector leaves after its step."""

    @property
    def warned(self) -> bool:
        return self.stage != "normal"

    def update(
        self, holding: list[str], debouncer: Debouncer, timers: AlarmTimers, calm: bool, period_s: float
    ) -> Transition | None:
        """Take in the detectors that hold in a snapshot. `calm` says that the warning's evidence has gone."""
        if not (holding or self.warned):
            return None
        timers.since_warning = timers.since_warning.plus(period_s)
        past = [d.name for d in WARNING_DETECTORS if d.sudden and debouncer.sustained(d.name) < CALM_SCORE]
        news = [name for name in holding if name not in self.reported and name != FAILURE_DETECTOR.name]
        self.reported = [name for name in self.reported if name not in past] + news
        self.evidence += [name for name in holding if name not in self.evidence]
        if transition := self._rise(holding, news, timers):
            if self.onset_seq is None:
                self.onset_seq = min(debouncer.streaks[name].first_seq for name in holding)
            timers.since_warning = timers.calm = NO_TIME
            return transition
        if self.stage == "failure":
            calm = debouncer.sustained(FAILURE_DETECTOR.name) < CALM_SCORE
        timers.calm = timers.calm.plus(period_s) if calm else NO_TIME
        if not CALM.has_passed(timers.calm):
            return None
        calm_s, timers.calm = timers.calm.seconds, NO_TIME
        if self.stage == "failure":
            self.stage = "degraded"
        else:
            self.clear()
        return Transition("withdrawn", calm_s=calm_s)

    def clear(self) -> None:
        self.stage, self.onset_seq, self.baseline, self.evidence, self.reported = "normal", None, None, [], []

    def is_calm(self, scores: Mapping[str, float], debouncer: Debouncer) -> bool:
        """No defect lines show, nothing is past its threshold, and what raised the alarm is far below it."""
        if any(debouncer.begun(name) for name in LINE_DETECTORS):
            return False
        return all(score < (CALM_SCORE if name in self.evidence else 1) for name, score in scores.items())

    def shown(self, learning: bool) -> Stage:
        """The stage to publish for a judged snapshot. This also updates `worst`."""
        stage: Stage = "learning" if learning and not self.warned else self.stage
        if STAGE_CODES[stage] > STAGE_CODES[self.worst]:
            self.worst = stage
        return stage

    def health(self, debouncer: Debouncer, evidence_db: float) -> float:
        """From 100 to 70 while normal, from 70 to 30 while degraded, and from 30 to 0 in failure."""
        failure = debouncer.sustained(FAILURE_DETECTOR.name)
        if self.stage == "normal":
            return _between(
                100, HEALTH_DEGRADED, max((s.sustained for s in debouncer.streaks.values()), default=0)
            )
        if self.stage == "degraded":
            return _between(HEALTH_DEGRADED, HEALTH_FAILURE, max(failure, evidence_db / FULL_EVIDENCE_DB))
        return _between(HEALTH_FAILURE, 0, failure - 1)

    def _rise(self, holding: list[str], news: list[str], timers: AlarmTimers) -> Transition | None:
        if FAILURE_DETECTOR.name in holding and self.stage != "failure":
            self.stage = "failure"
            return Transition("failure", FAILURE_DETECTOR.name)
        if self.stage == "normal":
            self.stage = "degraded"
            return Transition("warning", holding[0])
        if news and self.stage == "degraded" and ONE_WARNING.has_passed(timers.since_warning):
            return Transition("new_evidence", news[0])
        return None


def _between(start: float, end: float, share: float) -> float:
    return round(start + (end - start) * min(max(share, 0), 1), 1)
