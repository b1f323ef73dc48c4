"""Naming the damaged part: in one record, in a run against its baseline, and beside a trained model."""

import math
import operator
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from daqd.arrays import checked_rate, real_array
from daqd.bearings import PART_NAMES, Bearing, parse_bearing
from daqd.errors import InputError
from daqd.features.envelope import Band
from daqd.features.shaft import find_shaft
from daqd.features.spectrum import spectrum
from daqd.models.classifier import Classifier, Verdict
from daqd.monitor.evidence import SPEED_DOUBT, Comb, Evidence, examine, leaders
from daqd.signals import Floats

__all__ = ["Diagnosis", "Evidence", "Finding", "LineTracker", "combine", "diagnose", "examine"]

LEAST_RISE_DB = 6.0
PLAIN_TO_SEE = 2.0
"""Strength from which a comb needs neither a second sighting nor a baseline without it."""
REMEMBERED = 4
"""Snapshots within which a second sighting confirms the first."""
LONGEST_S = 60.0
LEAST_SAMPLES = 256


class Diagnosis(NamedTuple):
    fault: str
    sentence: str
    rise_db: float = 0.0
    """How far a confirmed comb stands above its baseline; 0 when there is none."""


class LineTracker(BaseModel):
    """One sensor's defect lines at one operating point. Both `learn` and `judge` change it."""

    snapshots: int = 0
    sums: list[int] = Field(default_factory=list)
    """Of the squares of `Evidence.depths` in the baseline, in millionths."""
    deepest: list[int] = Field(default_factory=list)
    """The greatest of those squares."""
    sightings: dict[str, int] = Field(default_factory=dict)
    """By part, the baseline's snapshots in which its comb led."""
    obstructed: bool = False
    """The baseline already had shaft or mains lines where a part's would be."""
    recent: list[tuple[str, str]] = Field(default_factory=list)
    """For the latest snapshots, the part whose comb had risen and the evidence; empty for none."""

    def learn(self, evidence: Evidence) -> None:
        if not evidence.depths:
            return
        squares = [math.ceil(1e6 * depth**2) for depth in evidence.depths]
        if len(self.sums) == len(squares):
            self.sums = list(map(operator.add, self.sums, squares))
            self.deepest = list(map(max, self.deepest, squares))
        else:
            self.snapshots, self.sums, self.deepest = 0, squares, squares
        self.snapshots += 1
        self.obstructed |= evidence.obstacle is not None
        if first := leaders(evidence.combs)[0]:
            self.sightings[first.part] = self.sightings.get(first.part, 0) + 1

    def judge(self, evidence: Evidence) -> Diagnosis:
        """Name a part whose comb has risen over the baseline: at once if it is deep, else when seen twice."""
        if not evidence.depths or len(self.sums) != len(evidence.depths):
            return Diagnosis(*evidence.conclusion()[:2])
        risen = [comb for comb in evidence.combs if self._rise_db(comb) >= LEAST_RISE_DB]
        first, rival = leaders(risen)
        earlier = [sighting for sighting in self.recent if sighting[0]]
        self.recent = [*self.recent, (first.part, str(first)) if first else ("", "")][1 - REMEMBERED :]
        if first is None:
            return self._without_rise(evidence, earlier)
        rise_db = max(self._rise_db(comb) for comb in risen if comb.part == first.part)
        sentence = f"Impacts show as {first}, and up to {rise_db:.0f} dB above the baseline."
        parts = [part for part, _ in earlier]
        if first.part not in parts and first.strength < PLAIN_TO_SEE:
            return Diagnosis("unclear", f"Not yet confirmed: {first}.")
        if rival:
            return Diagnosis("unclear", f"Two parts fit: {first}; and {rival}.", rise_db)
        return Diagnosis(first.part, sentence, rise_db)

    def note(self) -> str | None:
        """What the baseline already held, which a rise cannot reveal."""
        if not self.sightings:
            return None
        part, count = max(self.sightings.items(), key=lambda sighting: sighting[1])
        if count < max(3, self.snapshots / 20):
            return None
        return (
            f"Lines at the rate of the {PART_NAMES[part]} were there from the start, in {count} of the "
            f"baseline's {self.snapshots} snapshots. Only their growth will raise a warning."
        )

    def _rise_db(self, comb: Comb) -> float:
        """Over the baseline's RMS depth; 0 unless it is clearly deeper than in any of its snapshots."""
        if 1e6 * (comb.depth - comb.noise) ** 2 <= self.deepest[comb.place]:
            return 0.0
        return 10 * math.log10(1e6 * comb.depth**2 * self.snapshots / self.sums[comb.place])

    def _without_rise(self, evidence: Evidence, earlier: list[tuple[str, str]]) -> Diagnosis:
        if len(earlier) >= 2 and len({part for part, _ in earlier}) == 1:
            return Diagnosis(
                earlier[-1][0], f"Impacts showed in the snapshots just before as {earlier[-1][1]}."
            )
        fault, sentence, comb = evidence.conclusion()
        if comb and comb.strength >= PLAIN_TO_SEE and self.sightings.get(fault, 0) > self.snapshots / 2:
            return Diagnosis(fault, f"{sentence} They were there from the start.")
        if evidence.obstacle and not self.obstructed:
            return Diagnosis("unclear", evidence.obstacle)
        if comb and comb.strength >= 1:
            return Diagnosis("unclear", f"No deeper than in the baseline: {comb}.")
        return Diagnosis("none", "No comb of defect lines stands above the baseline.")


def combine(diagnosis: Diagnosis, verdict: Verdict | None) -> tuple[str, str | None, str]:
    """One fault, severity and sentence from the envelope and a model. A disagreement is told, not settled."""
    fault, sentence = diagnosis.fault, diagnosis.sentence
    if verdict is None:
        return fault, None, sentence
    if verdict.fault == "unclear":
        return fault, None, f"{sentence} The model does not recognise the signal."
    if verdict.fault == fault:
        return fault, verdict.severity, f"{sentence} The model agrees."
    says = verdict.fault + (f" ({verdict.severity})" if verdict.severity else "")
    if fault in PART_NAMES and verdict.fault in (*PART_NAMES, "none"):
        # The envelope rests on geometry, and a model on bearings other than this one.
        return fault, None, f"{sentence} The model disagrees: it says {says}."
    return verdict.fault, verdict.severity, f"The model says {says}. {sentence}"


@dataclass(frozen=True)
class Finding:
    """The diagnosis of one channel of one record."""

    fault: str
    """`none`, `inner`, `outer`, `ball`, `cage`, `unclear` or a model's label."""
    severity: str | None
    evidence: str
    rms_g: float
    envelope_fault: str | None = None
    model_fault: str | None = None
    rpm: float | None = None
    """The shaft speed found in the signal; None when it does not show."""
    comb: Comb | None = None
    """The strongest comb of defect lines."""

    @property
    def band(self) -> Band | None:
        return self.comb and self.comb.band


def diagnose(
    signal: ArrayLike,
    rate_hz: float,
    rpm: float | None = None,
    bearing: Bearing | str | None = None,
    model: Classifier | None = None,
) -> Finding:
    """Name the damaged part from one channel of acceleration in g; of a long record, its last minute.

    Envelope analysis needs `rpm`, to within a few percent, and `bearing`: a Bearing, a catalogue name or
    `count,element_mm,pitch_mm,angle_deg`. With a `model` both may be left out.
    """
    rate_hz = checked_rate(rate_hz)
    samples = _checked_signal(signal, rate_hz)
    rms_g = float(samples.std(dtype=np.float64))
    if not (rpm is None and bearing is None and model):
        rpm, bearing = checked_machine(rpm, bearing)
    if samples.min() == samples.max():
        return Finding("unclear", None, "The signal is flat: check the sensor and the channel.", 0.0)
    verdict = model and model.classify(samples, rate_hz, rpm)
    if rpm is None or not isinstance(bearing, Bearing):
        assert verdict
        sentence = (
            f"The model alone was asked, and {verdict.confidence:.0%} of the signal spoke for its answer."
        )
        return Finding(verdict.fault, verdict.severity, sentence, rms_g, model_fault=verdict.fault)

    transform = spectrum((samples - samples.mean()) / rms_g, rate_hz)
    shaft = find_shaft([transform], (1 - SPEED_DOUBT) * rpm / 60, (1 + SPEED_DOUBT) * rpm / 60)
    evidence = examine(transform, shaft and shaft.hz, rpm / 60, bearing)
    fault, sentence, comb = evidence.conclusion()
    return Finding(
        *combine(Diagnosis(fault, sentence), verdict),
        rms_g,
        envelope_fault=fault,
        model_fault=verdict.fault if verdict else None,
        rpm=60 * shaft.hz if shaft else None,
        comb=comb,
    )


def checked_machine(rpm: float | None, bearing: Bearing | str | None) -> tuple[float, Bearing]:
    if rpm is None:
        raise InputError("envelope diagnosis needs the shaft speed: give rpm, to within a few percent")
    if not isinstance(rpm, Real) or not 1 <= rpm <= 1e6:
        raise InputError(f"the shaft speed must be 1 to 1,000,000 rpm, not {rpm!r}")
    if bearing is None:
        raise InputError("envelope diagnosis needs the bearing: give its name or its geometry")
    return float(rpm), bearing if isinstance(bearing, Bearing) else parse_bearing(str(bearing))


def _checked_signal(signal: ArrayLike, rate_hz: float) -> Floats:
    samples = np.squeeze(real_array(signal, "the signal"))
    if samples.ndim != 1 or len(samples) < LEAST_SAMPLES:
        raise InputError(
            f"the signal must be one channel of {LEAST_SAMPLES} samples or more, not {samples.shape}"
        )
    samples = samples[-max(LEAST_SAMPLES, round(LONGEST_S * rate_hz)) :]
    if not np.isfinite(samples).all():
        raise InputError("the signal holds NaN or infinity")
    return samples
