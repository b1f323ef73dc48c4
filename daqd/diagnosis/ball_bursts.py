"""The rule that names a ball from the interval between its impacts, where they make no lines."""

import numpy as np
from numpy.typing import NDArray

from daqd.bearings import Orders
from daqd.diagnosis.evidence import NAMING_DEPTH, Bursts
from daqd.dsp.bursts import repetition
from daqd.dsp.envelope import Envelopes
from daqd.dsp.lines import Lines

TOLERANCE = 0.05
"""How far the interval may lie from the geometry's."""
LEAST_KURTOSIS = 2.0
LEAST_TURNS = 20
"""In a shorter record, three stray knocks fall at the ball's interval too often."""
CAGE_SIGNIFICANCE = 20.0
WITH_CAGE_LINE = (2 * NAMING_DEPTH, 0.05)
WITHOUT_CAGE_LINE = (3 * NAMING_DEPTH, 0.1)
"""The least depth and correlation. A line at the cage's rate shows that the source goes round with it."""


def ball_bursts(
    lines: Lines, locked: NDArray[np.bool_], found: Envelopes, speed_hz: float, orders: Orders
) -> Bursts | None:
    """An interval is less sharp than a line, so the ball's rate must be far from the races'.

    Without a line at the cage's rate, it must also be far from the shaft's harmonics.
    """
    nearest_race = min(abs(orders.ball / race - 1) for race in (orders.outer, orders.inner))
    if found.kurtosis < LEAST_KURTOSIS or nearest_race < 2 * TOLERANCE:
        return None
    if speed_hz < LEAST_TURNS * found.step_hz:
        return None
    at_cage = np.abs(lines.hz / (orders.cage * speed_hz) - 1) < TOLERANCE
    cage_rows = set(lines.row[at_cage & ~locked & (lines.significance > CAGE_SIGNIFICANCE)].tolist())
    off_shaft = abs(round(orders.ball) / orders.ball - 1) > TOLERANCE
    expected_hz, best, best_depth = orders.ball * speed_hz, None, 0.0
    for row, band in enumerate(found.bands):
        if band.whitened and (row in cage_rows or off_shaft):
            hz, correlation, depth = repetition(found.power[row], found.averages, found.step_hz, expected_hz)
            least_depth, least_correlation = WITH_CAGE_LINE if row in cage_rows else WITHOUT_CAGE_LINE
            fits = correlation >= least_correlation and abs(hz / expected_hz - 1) <= TOLERANCE
            if fits and depth >= max(least_depth, best_depth):
                best, best_depth = Bursts(round(hz, 2), round(expected_hz, 4), band), depth
    return best
