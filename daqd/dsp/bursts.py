"""The interval between impacts that come in short bursts, and so make humps in a spectrum but no lines.

A ball's flaw strikes the races only while it lies on the ball's running track. Each burst begins at a random
phase, but within it the impacts keep their interval, which shows in the autocorrelation of the envelope.
"""

from typing import NamedTuple

import numpy as np

from daqd.dsp.lines import noise_floor
from daqd.signals import Floats

SHARES = np.linspace(0.5, 2.5, 161)
"""The lags that are examined, as shares of the expected interval."""


class Repetition(NamedTuple):
    hz: float
    correlation: float
    """How far the peak at that interval stands above the troughs beside it, as a share of the variance."""
    depth: float
    """The modulation depth that three steady harmonics would need for the same peak."""


def repetition(power: Floats, averages: int, step_hz: float, expected_hz: float) -> Repetition:
    """The highest peak of an envelope's autocorrelation within a quarter of the expected interval.

    `power` is the envelope's spectrum. Only its floor is used, so that the shaft's lines have no effect.
    The peak counts only as far as there is also one at twice the interval.
    """
    width = max(9, int(expected_hz / 6 / step_hz))
    floor = noise_floor(power[None], averages, width)[0, width // 18 :: width // 9].astype(np.float64)
    hz = (np.arange(len(floor)) * (width // 9) + width // 18) * step_hz
    floor *= 2 * (width // 9)
    covariance = np.cos(2 * np.pi * np.outer(SHARES / expected_hz, hz)) @ floor
    share = SHARES[np.where(np.abs(SHARES - 1) <= 0.25, covariance, -np.inf).argmax()]
    before, peak, between, second = np.interp(share * np.array([0.6, 1, 1.5, 2]), SHARES, covariance)
    height = max(0.0, min(peak - max(before, between), 4 * (second - between)))
    return Repetition(float(expected_hz / share), float(height / floor.sum()), float(height / 6) ** 0.5)
