"""Envelope lines that come from the shaft or the mains, and could pass for a bearing's."""

import numpy as np
from numpy.typing import NDArray

from daqd.features.lines import Lines
from daqd.features.shaft import LINE_SURPRISE, MAINS_DRIFT, MAINS_HZ
from daqd.features.spectrum import Spectrum
from daqd.signals import Doubles

SHAFT_WANDER = 0.004
"""Lines within this share of a shaft harmonic are always put down to the shaft."""
MOST_WANDER = 0.05
_MAINS_BASES_HZ = np.outer(MAINS_HZ, (1, 2, 6)).reshape(-1, 1)
"""Hum, a motor's magnetic pull, and a three-phase rectifier."""


def from_shaft_or_mains(lines: Lines, shaft_hz: float, step_hz: float) -> NDArray[np.bool_]:
    """Harmonics of the shaft, and of the mains where their fundamental shows."""
    foreign = _near_multiple(lines.hz, shaft_hz, step_hz, SHAFT_WANDER)
    clear_hz = lines.hz[lines.surprise > LINE_SURPRISE + 2]
    shown = np.abs(clear_hz - _MAINS_BASES_HZ) <= step_hz / 4 + MAINS_DRIFT * _MAINS_BASES_HZ
    for base_hz in _MAINS_BASES_HZ[shown.any(axis=1), 0]:
        foreign |= _near_multiple(lines.hz, base_hz, step_hz, MAINS_DRIFT)
    return foreign


def shaft_strayed_to(hz: float, spectrum: Spectrum, shaft_hz: float) -> bool:
    """Whether the shaft, for part of the record, turned at a speed of which `hz` is a harmonic.

    Its other low harmonics then show in the spectrum at that speed too.
    """
    order = round(hz / shaft_hz)
    if not order or abs(hz / order / shaft_hz - 1) > MOST_WANDER:
        return False
    shown = []
    for h in (h for h in range(1, 5) if h % order):
        usual, strayed = (round(h * speed_hz / spectrum.step_hz) for speed_hz in (shaft_hz, hz / order))
        if abs(strayed - usual) > 2:
            power, reach = spectrum.power, usual // (2 * h)
            least = max(
                power[usual - 1 : usual + 2].max() / 30, 10 * np.median(power[usual - reach : usual + reach])
            )
            shown.append(power[strayed - 1 : strayed + 2].max() > least)
    return bool(2 * sum(shown) > len(shown))


def _near_multiple(hz: Doubles, base_hz: float, step_hz: float, share: float) -> NDArray[np.bool_]:
    near: NDArray[np.bool_] = np.abs(hz - np.rint(hz / base_hz) * base_hz) <= step_hz / 2 + share * hz
    return near
