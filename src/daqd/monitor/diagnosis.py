"""Envelope diagnosis: which part of the bearing is struck, from geometry and speed alone."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel

from daqd.bearings import Bearing
from daqd.features.envelope import envelope_spectrum
from daqd.features.spectrum import Spectrum

if TYPE_CHECKING:
    from daqd.models.classifier import Verdict


class Diagnosis(NamedTuple):
    fault: str
    sentence: str
    rise_db: float = 0.0


@dataclass(frozen=True)
class Evidence:
    fault: str
    sentence: str
    level_db: float = 0.0


def examine(spectrum: Spectrum, shaft_hz: float | None, nominal_hz: float, bearing: Bearing) -> Evidence:
    hz, depth = envelope_spectrum(spectrum)
    levels = {}
    for part, order in bearing.orders._asdict().items():
        lines = np.outer(np.linspace(0.99, 1.01, 21) * order * (shaft_hz or nominal_hz), [1, 2, 3])
        ratio = np.interp(lines, hz, depth).min(axis=1).max() / (np.median(depth) + 1e-30)
        levels[part] = float(20 * np.log10(ratio + 1e-9))
    part = max(levels, key=lambda name: levels[name])
    if levels[part] < 14:
        return Evidence("none", "No defect lines stand out.")
    return Evidence(part, f"Three {part} lines stand {levels[part]:.0f} dB above the floor.", levels[part])


class LineTracker(BaseModel):
    baseline_db: float = 0.0

    def learn(self, evidence: Evidence) -> None:
        self.baseline_db = max(self.baseline_db, evidence.level_db)

    def judge(self, evidence: Evidence) -> Diagnosis:
        if evidence.level_db <= self.baseline_db:
            return Diagnosis("none", "No defect line stands above the baseline.")
        return Diagnosis(evidence.fault, evidence.sentence, evidence.level_db - max(self.baseline_db, 8))

    def note(self) -> str | None:
        return "Defect lines were there from the start." if self.baseline_db else None


def combine(diagnosis: Diagnosis, verdict: "Verdict | None") -> tuple[str, str | None, str]:
    if verdict is None:
        return diagnosis.fault, None, diagnosis.sentence
    severity = verdict.severity if verdict.fault == diagnosis.fault else None
    return diagnosis.fault, severity, f"{diagnosis.sentence} The model says {verdict.fault}."
