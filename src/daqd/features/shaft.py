"""The shaft's speed, from its family of harmonics in the spectrum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daqd.features.spectrum import Spectrum


class Shaft(NamedTuple):
    hz: float
    prominence_db: float


def find_shaft(spectra: Sequence[Spectrum], low_hz: float, high_hz: float) -> Shaft | None:
    """The speed in a range whose harmonics stand out most, or None when none do or the record is too short."""
    if not spectra or low_hz < 3 * spectra[0].step_hz:
        return None
    step_hz = spectra[0].step_hz
    top = int(6 * high_hz / step_hz) + 2
    if top > len(spectra[0].power):
        return None
    ratio = np.mean([s.power[:top] / (np.median(s.power[:top]) + 1e-30) for s in spectra], axis=0)
    speeds = np.arange(low_hz, high_hz, step_hz / 12)
    lines = ratio[np.rint(np.outer(speeds / step_hz, np.arange(1, 7))).astype(int)]
    levels = 10 * np.log10(np.maximum(lines, 1)).mean(axis=1)
    best = int(levels.argmax())
    return Shaft(float(speeds[best]), float(levels[best])) if levels[best] > 7 else None
