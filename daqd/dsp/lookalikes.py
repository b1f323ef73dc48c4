"""Envelope lines that come from the shaft, the mains or another machine, and could pass for a bearing's."""

import numpy as np
from numpy.typing import NDArray

from daqd.dsp.lines import Lines
from daqd.dsp.shaft import HARMONICS, LINE_SURPRISE, MAINS_DRIFT, MAINS_HZ
from daqd.dsp.spectrum import Spectrum
from daqd.signals import Doubles, Floats

SHAFT_WANDER = 0.004
"""Lines within this share of a shaft harmonic are always put down to the shaft."""
MOST_WANDER = 0.05
_FIRST_THREE = np.arange(1.0, 4.0)
MOST_OVER_FUNDAMENTAL = 10.0
_MAINS_BASES_HZ = np.outer(MAINS_HZ, (1, 2, 6)).reshape(-1, 1)
"""Hum, a motor's magnetic pull, and a three-phase rectifier."""


def from_shaft_or_mains(lines: Lines, shaft_hz: float, step_hz: float) -> NDArray[np.bool_]:
    """Harmonics of the shaft, and of the mains where its fundamental shows about as deep in the same row."""
    foreign = _near_multiple(lines.hz, shaft_hz, step_hz, SHAFT_WANDER)
    shown = np.abs(lines.hz - _MAINS_BASES_HZ) <= step_hz / 4 + MAINS_DRIFT * _MAINS_BASES_HZ
    shown &= lines.surprise > LINE_SURPRISE
    for base in np.flatnonzero(shown.any(axis=1)):
        base_power = np.bincount(lines.row, lines.power * shown[base])[lines.row]
        near = _near_multiple(lines.hz, _MAINS_BASES_HZ.item(base), step_hz, MAINS_DRIFT)
        foreign |= near & (lines.power <= MOST_OVER_FUNDAMENTAL * base_power)
    return foreign


def is_mirrored(hz: float, power: Floats, step_hz: float, shaft_hz: float) -> bool:
    """Whether a comb has a twin on the other side of the shaft's or the mains' harmonics.

    Whatever modulates those spreads them to both sides, while a bearing's lines lie on one.
    """
    own = _power_at(hz * _FIRST_THREE, power, step_hz).sum()
    for base_hz in (shaft_hz, *MAINS_HZ):
        offset_hz = hz - round(hz / base_hz) * base_hz
        if step_hz / 2 < abs(offset_hz) < MOST_WANDER * hz:
            twin = _power_at((hz - 2 * offset_hz) * _FIRST_THREE, power, step_hz)
            if twin.sum() > own / 2:
                return True
    return False


def is_overtone(hz: float, depth: float, power: Floats, step_hz: float) -> bool:
    """Whether a comb is every second or third line of a slower one, in this envelope spectrum."""
    between = (_power_at(hz * (_FIRST_THREE - 1 + 1 / every), power, step_hz) for every in (2, 3))
    return any(lines.min() > depth**2 / 2 for lines in between)


def _power_at(hz: Floats, power: Floats, step_hz: float) -> Floats:
    below = np.minimum(hz / step_hz, len(power) - 2).astype(np.intp)
    pairs: Floats = power[below] + power[below + 1]
    return pairs


def shaft_strayed_to(hz: float, spectrum: Spectrum, shaft_hz: float) -> bool:
    """Whether the shaft, for part of the record, turned at a speed of which `hz` is a harmonic.

    Its other low harmonics then show in the spectrum at that speed too, wherever the two can be told apart.
    """
    order = round(hz / shaft_hz)
    if not order or abs(hz / order / shaft_hz - 1) > MOST_WANDER:
        return False
    power, reach, shown = spectrum.power, int(shaft_hz / spectrum.step_hz / 2), {}
    for h in (h for h in range(1, HARMONICS + 1) if h % order):
        usual, strayed = (round(h * speed_hz / spectrum.step_hz) for speed_hz in (shaft_hz, hz / order))
        on_mains = any(_near_multiple(np.array(h * hz / order), f, 3 * spectrum.step_hz, 0) for f in MAINS_HZ)
        if abs(strayed - usual) <= 2 or on_mains or usual + reach >= len(power):
            continue
        least = 10 * np.median(power[usual - reach : usual + reach + 1])
        if (peak := power[usual - 1 : usual + 2].max()) > least:
            shown[h] = power[strayed - 1 : strayed + 2].max() > max(peak / 30, least)
    # An inner race's sidebands can stand in for the higher ones, so the lowest must all be there.
    lowest = all(shown[h] for h in shown if h <= 4)
    return lowest and bool(sum(shown.values()) >= max(2, len(shown) / 2))


def _near_multiple(hz: Doubles, base_hz: float, step_hz: float, share: float) -> NDArray[np.bool_]:
    near: NDArray[np.bool_] = np.abs(hz - np.rint(hz / base_hz) * base_hz) <= step_hz / 2 + share * hz
    return near
