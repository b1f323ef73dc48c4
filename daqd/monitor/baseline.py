"""The baseline: the levels and the CHMM of a healthy bearing, at one sensor and one operating point.

The CHMM and its performance index follow "Singular spectrum analysis and continuous hidden Markov model for
rolling element bearing fault diagnosis", called "the paper" below.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from daqd.diagnosis.line_tracker import LineTracker
from daqd.models.chmm import CHMM, standardisation
from daqd.monitor.measurement import RMS, Features
from daqd.monitor.stored import Array
from daqd.signals import Floats

TRAINING_FRAMES = 20
"""Frames of each snapshot that the CHMM is trained on: the paper's 20,480 samples."""
SIGMAS = 3.0
LEVEL_SHARE = 1 / 3
"""The levels come from this last share of the baseline's snapshots, since a bearing changes in run-in."""
LEAST_LEVEL_SAMPLES = 10


def observations(features: Features) -> Floats:
    """The singular features that the CHMM sees, shaped (frames, 5), in g."""
    return np.multiply(features.frames, features.rms_g, dtype=np.float64)


@dataclass(frozen=True, slots=True)
class BaselineSample:
    """What the baseline keeps of one snapshot while it learns."""

    levels_db: Array
    frames: Array


@dataclass(frozen=True)
class HealthModel:
    """The paper's CHMM of the healthy bearing."""

    centre: Array
    scale: Array
    parameters: dict[str, Any]
    usual_pi: float
    """A performance index below this is unlike the baseline."""

    @classmethod
    def fit(cls, sequences: Sequence[Floats]) -> "HealthModel":
        centre, scale = standardisation(np.concatenate(sequences))
        standardised = [(sequence - centre) / scale for sequence in sequences]
        chmm = CHMM.fit(standardised, states=3, mixtures=2, floor=1e-3)
        indices = np.array([chmm.log_likelihood(sequence) / len(sequence) for sequence in standardised])
        return cls(centre, scale, chmm.to_dict(), float(indices.mean() - SIGMAS * indices.std()))

    @cached_property
    def chmm(self) -> CHMM:
        return CHMM.from_dict(self.parameters)

    def performance_index(self, frames: Floats) -> float:
        """The log-likelihood per frame: log P(O | model) / T."""
        return self.chmm.log_likelihood((frames - self.centre) / self.scale) / len(frames)


@dataclass(frozen=True, slots=True)
class Baseline:
    snapshots: int
    levels_db: Array
    rms_limit_db: float
    """The mean RMS plus three standard deviations."""
    model: HealthModel
    lines: LineTracker
    """The envelope lines as they stood when this was stored."""
    complete: bool = False
    load_db: float = 0.0
    """The sum of the accepted changes of load or gain. It is subtracted from every level."""
    first_level_sample: int = 0
    """Samples before this one were taken before a change that has been accepted as normal."""
    lacks_bands: bool = False
    """It comes from format 1, and no spectra were left to rebuild its bands from."""


def baseline_levels(samples: Sequence[BaselineSample]) -> tuple[Floats, float]:
    """The levels that rises are measured from, and the limit of the RMS."""
    levels_db = np.array([sample.levels_db for sample in samples])
    last = levels_db[-max(round(LEVEL_SHARE * len(samples)), LEAST_LEVEL_SAMPLES) :]
    rms_g = 10 ** (levels_db[:, RMS].astype(np.float64) / 20)
    return np.median(last, axis=0), float(20 * np.log10(rms_g.mean() + SIGMAS * rms_g.std()))
