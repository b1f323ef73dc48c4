"""Defect lines through a run: what the baseline held, and what has risen since."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from daqd.bearings import PART_NAMES
from daqd.diagnosis.accumulation import AccumulatedScores
from daqd.diagnosis.evidence import Evidence, HarmonicFamily, leaders

PLAIN_STRENGTH = 2.0
"""From this strength a family is named at once, even if the baseline already had it."""
LEAST_SNAPSHOTS = 3
REMEMBERED = 4
"""Snapshots within which a second sighting confirms the first."""


class Diagnosis(NamedTuple):
    fault: str
    sentence: str
    rise_db: float = 0.0
    """How far a confirmed family stands above its baseline; 0 when there is none."""
    family: HarmonicFamily | None = None
    """That family."""


class LineTracker(BaseModel):
    """One sensor's defect lines at one operating point. Both `learn` and `judge` change it."""

    snapshots: int = 0
    sums: list[int] = Field(default_factory=list)
    """Of the squares of `Evidence.depths` in the baseline, in millionths."""
    deepest: list[int] = Field(default_factory=list)
    """The greatest of those squares."""
    sightings: dict[str, int] = Field(default_factory=dict)
    """By part, the baseline's snapshots in which its family led."""
    obstructed: bool = False
    """The baseline already had shaft or mains lines where a part's would be."""
    recent: list[tuple[str, str]] = Field(default_factory=list)
    """For the latest snapshots, the part whose family had risen and the evidence; empty for none."""
    latest: tuple[float, ...] = ()
    """The depths of the snapshot that was last judged."""
    latest_strength: float = 0.0
    accepted_strength: float = 0.0
    """The strength of a family that the engineer has declared normal."""
    scores: AccumulatedScores = Field(default_factory=AccumulatedScores)

    def learn(self, evidence: Evidence) -> None:
        if not evidence.depths:
            return
        squares = _squares(evidence.depths)
        if len(self.sums) == len(squares):
            self.sums = list(map(operator.add, self.sums, squares))
            self.deepest = list(map(max, self.deepest, squares))
        else:
            self.snapshots, self.sums, self.deepest = 0, squares, squares
        self.snapshots += 1
        self.scores.learn(evidence.scores)
        self.obstructed |= evidence.obstacle is not None
        if first := leaders(evidence.families)[0]:
            self.sightings[first.part] = self.sightings.get(first.part, 0) + 1

    def accept_latest(self) -> None:
        """Take the lines of the latest snapshot as part of the baseline."""
        if len(self.sums) == len(self.latest):
            squares = _squares(self.latest)
            self.sums = [max(old, new * self.snapshots) for old, new in zip(self.sums, squares, strict=True)]
            self.deepest = list(map(max, self.deepest, squares))
        self.scores = AccumulatedScores()
        self.accepted_strength, self.recent = max(self.accepted_strength, self.latest_strength), []

    def judge(self, evidence: Evidence, least_rise_db: float) -> Diagnosis:
        """Name a part whose family has risen over the baseline: at once if it is deep, else when seen twice.

        A family that is plain to see is named whether it has risen or not.
        """
        diagnosis = self._judge(evidence, least_rise_db)
        if evidence.observation:
            return diagnosis._replace(sentence=f"{diagnosis.sentence} {evidence.observation}")
        return diagnosis

    def _judge(self, evidence: Evidence, least_rise_db: float) -> Diagnosis:
        self.scores.update(evidence.scores)
        self.latest = evidence.depths
        self.latest_strength = max((family.strength for family in evidence.families), default=0.0)
        if self.snapshots < LEAST_SNAPSHOTS or len(self.sums) != len(evidence.depths):
            return Diagnosis(*evidence.conclusion()[:2])
        risen = [family for family in evidence.families if self._rise_db(family) >= least_rise_db]
        first, rival = leaders(risen)
        fault, sentence, leader = evidence.conclusion()
        plain = leader and leader.strength >= PLAIN_STRENGTH
        if plain and not (first and first.part == fault and first.strength >= PLAIN_STRENGTH):
            return Diagnosis(fault, sentence)
        earlier = [sighting for sighting in self.recent if sighting[0]]
        self.recent = [*self.recent, (first.part, str(first)) if first else ("", "")][1 - REMEMBERED :]
        if first is None:
            return self._without_rise(evidence, earlier)
        rise_db = max(self._rise_db(family) for family in risen if family.part == first.part)
        sentence = f"Impacts show as {first}, and up to {rise_db:.0f} dB above the baseline."
        parts = [part for part, _ in earlier]
        if first.part not in parts and first.strength < PLAIN_STRENGTH:
            return Diagnosis("unclear", f"Not yet confirmed: {first}.")
        if rival:
            return Diagnosis("unclear", f"Two parts fit: {first}; and {rival}.", rise_db, first)
        return Diagnosis(first.part, sentence, rise_db, first)

    def note(self) -> str | None:
        """What the baseline already held, which a rise cannot reveal."""
        if not self.sightings:
            return None
        part, count = max(self.sightings.items(), key=lambda sighting: sighting[1])
        if count < max(3, self.snapshots / 20):
            return None
        return (
            f"Lines at the rate of the {PART_NAMES[part]} were there from the start, in {count} of the "
            f"baseline's {self.snapshots} snapshots. While faint, they warn only if they grow."
        )

    def _rise_db(self, family: HarmonicFamily) -> float:
        """The rise over the baseline's RMS depth, or 0 unless it is clearly deeper than any baseline
        snapshot.
        """
        if 1e6 * (family.depth - family.noise) ** 2 <= self.deepest[family.place]:
            return 0.0
        return 10 * math.log10(1e6 * family.depth**2 * self.snapshots / self.sums[family.place])

    def _without_rise(self, evidence: Evidence, earlier: list[tuple[str, str]]) -> Diagnosis:
        if len(earlier) >= 2 and len({part for part, _ in earlier}) == 1:
            return Diagnosis(
                earlier[-1][0], f"Impacts showed in the snapshots just before as {earlier[-1][1]}."
            )
        if evidence.bursts:
            return Diagnosis("ball", f"Impacts show as {evidence.bursts}.")
        if part := self.scores.persistent_part():
            sentence = f"Faint lines at the rate of the {PART_NAMES[part]} persist over many snapshots."
            return Diagnosis(part, sentence)
        family = leaders(evidence.families)[0]
        if evidence.obstacle and not self.obstructed:
            return Diagnosis("unclear", evidence.obstacle)
        if family and family.strength >= 1:
            return Diagnosis("unclear", f"No deeper than in the baseline: {family}.")
        return Diagnosis("none", "No defect lines stand above the baseline.")


def _squares(depths: Sequence[float]) -> list[int]:
    return [math.ceil(1e6 * depth**2) for depth in depths]
