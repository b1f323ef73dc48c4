"""What a healthy bearing is like at one sensor and one operating point."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from daqd.diagnosis.finding import LineTracker
from daqd.dsp.levels import decibels
from daqd.models.chmm import CHMM, standardisation
from daqd.monitor.readings import RMS, Reading
from daqd.monitor.stored import Array, Stored
from daqd.signals import Doubles

HEALTH_FEATURES = [0, 1, 2, 3, 5]
"""SF1, SF2, SF3, SF4 and SF6, as the paper chooses."""
LESSON_FRAMES = 20
"""Frames kept from each snapshot for training: the paper's 20,480 samples."""
SIGMAS = 3.0


class Lesson(Stored):
    """What the baseline keeps of one snapshot while it learns."""

    profile_db: Array
    frames: Array

    @classmethod
    def of(cls, reading: Reading) -> "Lesson":
        return cls(profile_db=reading.profile_db, frames=reading.features[:LESSON_FRAMES, HEALTH_FEATURES])


class Baseline(Stored):
    snapshots: int
    complete: bool
    profile_db: Array
    """Median of the singular features and the RMS."""
    usual_rms_db: float
    """Mean RMS plus three standard deviations."""
    centre: Array
    scale: Array
    model: dict[str, Any]
    usual_pi: float
    """A performance index below this is unlike the baseline."""
    lines: LineTracker
    """The envelope lines as they stood when it was fitted."""

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], lines: LineTracker, complete: bool) -> "Baseline":
        centre, scale = standardisation(np.concatenate([lesson.frames for lesson in lessons]))
        sequences = [(lesson.frames - centre) / scale for lesson in lessons]
        chmm = CHMM.fit(sequences, states=3, mixtures=2, floor=1e-3)
        indices = np.array([chmm.log_likelihood(sequence) / len(sequence) for sequence in sequences])
        profiles = np.array([lesson.profile_db for lesson in lessons])
        rms_g = 10 ** (profiles[:, RMS] / 20)
        return cls(
            snapshots=len(lessons),
            complete=complete,
            profile_db=np.median(profiles, axis=0),
            usual_rms_db=decibels(rms_g.mean() + SIGMAS * rms_g.std()),
            centre=centre,
            scale=scale,
            model=chmm.to_dict(),
            usual_pi=float(indices.mean() - SIGMAS * indices.std()),
            lines=lines.model_copy(deep=True),
        )

    @cached_property
    def chmm(self) -> CHMM:
        return CHMM.from_dict(self.model)

    def performance_index(self, features: Doubles) -> float:
        """log P(O | model) / T of a snapshot's singular features."""
        observations = (features[:, HEALTH_FEATURES] - self.centre) / self.scale
        return self.chmm.log_likelihood(observations) / len(observations)
