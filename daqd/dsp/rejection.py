"""Rules that reject lines of the shaft, the mains or another machine, which could pass for a part's."""

import numpy as np
from numpy.typing import NDArray

from daqd.compiled import kernel
from daqd.dsp.lines import Lines
from daqd.dsp.shaft import LINE_SIGNIFICANCE, MAINS_DRIFT, MAINS_HZ
from daqd.signals import Doubles, Floats

SHAFT_WANDER = 0.003
"""Lines within half a bin and this share of a shaft harmonic are locked to the shaft."""
MOST_WANDER = 0.06
MOST_OVER_FUNDAMENTAL = 10.0
_MAINS_BASES_HZ = np.outer(MAINS_HZ, (1, 2, 6)).ravel()
"""Hum, a motor's magnetic pull, and a three-phase rectifier."""


def from_shaft_or_mains(lines: Lines, shaft_hz: float, step_hz: float) -> NDArray[np.bool_]:
    """Harmonics of the shaft, and of the mains where its fundamental shows about as deep in the same row."""
    return _locked(lines.row, lines.hz, lines.power, lines.significance, shaft_hz, step_hz, _MAINS_BASES_HZ)


def is_mirrored(hz: float, power: Floats, step_hz: float, shaft_hz: float) -> bool:
    """Whether a family has a twin on the other side of the shaft's or the mains' harmonics.

    Whatever modulates those spreads them to both sides, while a bearing's lines lie on one.
    """
    own = sum(power_at(h * hz, power, step_hz) for h in (1, 2, 3))
    for base_hz in (shaft_hz, *MAINS_HZ):
        offset_hz = hz - round(hz / base_hz) * base_hz
        if step_hz / 2 < abs(offset_hz) < MOST_WANDER * hz:
            twin = sum(power_at(h * (hz - 2 * offset_hz), power, step_hz) for h in (1, 2, 3))
            if twin > own / 2:
                return True
    return False


def is_overtone(hz: float, depth: float, power: Floats, step_hz: float, harmonics: int = 3) -> bool:
    """Whether a family is every second or third line of a slower one, in this envelope spectrum."""
    return any(
        all(power_at(hz * (h + 1 / every), power, step_hz) > depth**2 / 2 for h in range(min(harmonics, 3)))
        for every in (2, 3)
    )


def power_at(hz: float, power: Floats, step_hz: float) -> float:
    """Of the two bins around a frequency."""
    below = int(min(hz / step_hz, len(power) - 2))
    return float(power.item(below) + power.item(below + 1))


@kernel
def _near_multiple(hz: float, base_hz: float, step_hz: float, share: float) -> bool:
    return bool(abs(hz - np.rint(hz / base_hz) * base_hz) <= step_hz / 2 + share * hz)


@kernel
def _locked(
    row_of: NDArray[np.intp],
    hz: Doubles,
    power: Doubles,
    significance: Doubles,
    shaft_hz: float,
    step_hz: float,
    bases_hz: Doubles,
) -> NDArray[np.bool_]:
    locked = np.empty(len(hz), np.bool_)
    base_power = np.zeros((row_of[-1] + 1 if len(hz) else 0, len(bases_hz)))
    for line in range(len(hz)):
        if significance[line] > LINE_SIGNIFICANCE:
            for base, base_hz in enumerate(bases_hz):
                if abs(hz[line] - base_hz) <= step_hz / 4 + MAINS_DRIFT * base_hz:
                    base_power[row_of[line], base] += power[line]
    for line in range(len(hz)):
        locked[line] = _near_multiple(hz[line], shaft_hz, step_hz, SHAFT_WANDER)
        for base, base_hz in enumerate(bases_hz):
            if power[line] <= MOST_OVER_FUNDAMENTAL * base_power[row_of[line], base]:
                locked[line] |= _near_multiple(hz[line], base_hz, step_hz, MAINS_DRIFT)
    return locked
