"""A test for harmonics that are too faint to be seen one by one."""

import math
from collections.abc import Sequence

import numpy as np

from daqd.dsp.lines import log_bias, significance
from daqd.dsp.shaft import LEAST_TURNS
from daqd.dsp.spectrum import Spectrum

HARMONICS = np.arange(1, 4)
FLOOR_BINS = 40
MOST_RATIO = 10.0
"""One strong tone, such as mains hum, counts for no more than this many times the floor."""


def harmonics_significance(spectra: Sequence[Spectrum], hz: float, tolerance: float) -> float:
    """Minus the log of the chance that noise gives three harmonics as strong, anywhere within the tolerance.

    The channels are pooled. It is 0 for a record too short to resolve the harmonics.
    """
    first, averages = hz / spectra[0].step_hz, spectra[0].averages
    reach = max(FLOOR_BINS // 2, round(first / 3))
    if first < LEAST_TURNS or HARMONICS[-1] * first * (1 + tolerance) + reach >= len(spectra[0].power):
        return 0.0
    power = np.stack(
        [spectrum.power[: int(HARMONICS[-1] * first * (1 + tolerance)) + reach + 1] for spectrum in spectra]
    )
    around = np.abs(np.rint(HARMONICS * first).astype(int)[:, None] + np.arange(-reach, reach + 1))
    floor = np.exp(np.log(power[:, around] + 1e-30).mean(axis=2) + log_bias(averages))
    speeds = np.arange(first * (1 - tolerance), first * (1 + tolerance), 1 / (2 * HARMONICS[-1]))
    ratios = power[:, np.rint(np.outer(speeds, HARMONICS)).astype(int)] / floor[:, None]
    total = np.minimum(ratios, MOST_RATIO).sum(axis=(0, 2)).max()
    count = len(spectra) * len(HARMONICS) * averages
    return significance(count, float(total * averages)) - math.log(len(speeds))
