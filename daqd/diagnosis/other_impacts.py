"""Impacts that name no part but forbid the answer `none`.

Single lines of the shaft, of gears and of the mains are normal in an envelope. Only impacts give a series of
deep harmonics.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from daqd.bearings import PART_NAMES, Orders
from daqd.diagnosis.evidence import SUSPECT, HarmonicFamily, naming_depth
from daqd.dsp.envelope import Envelopes
from daqd.dsp.families import SMEAR, slip_range
from daqd.dsp.lines import Lines
from daqd.dsp.rejection import is_overtone, power_at

LEAST_SIGNIFICANCE = 12.0
LOWEST_ORDER = 1.5
"""Slower lines belong to the shaft, the cage or a belt."""
MOST_TRIED = 12
ABOVE_NOISE = 6.0
"""Times the median power of its spectrum, for each harmonic of a series."""
IMPULSIVE_KURTOSIS = 5.0
"""The envelope's kurtosis from which a signal is impulsive. Dirt in a healthy bearing gives less."""


def other_impacts(
    lines: Lines,
    locked: NDArray[np.bool_],
    found: Envelopes,
    speed_hz: float,
    orders: Orders,
    families: Sequence[HarmonicFamily],
    shaft_found: bool,
) -> tuple[str | None, str | None]:
    """`Evidence.obstacle` and `Evidence.oddity`. `locked` marks the lines of the shaft and the mains."""
    obstacle = oddity = None
    known_hz = [family.hz for family in families]
    for line in _fundamentals(lines, found, speed_hz):
        hz = float(lines.hz[line])
        part = _part_at(hz, speed_hz, orders, shaft_found)
        # A ball under the shaft's or the mains' lines would still show its sidebands.
        if locked[line] and part and part != "ball":
            obstacle = obstacle or (
                f"Impacts repeat at {hz:.1f} Hz. That fits the {PART_NAMES[part]}, "
                "but they keep step with the shaft or the mains, which a bearing's seldom do."
            )
        elif not locked[line] and not any(abs(hz - round(hz / f) * f) < SMEAR * hz for f in known_hz):
            fit = "which fits no part. Are the bearing and the speed right?"
            if part:
                fit = f"near the rate of the {PART_NAMES[part]}, but their lines do not make its pattern."
            oddity = oddity or f"Impacts repeat at {hz:.1f} Hz, {hz / speed_hz:.2f} times a turn, {fit}"
    if not oddity and found.kurtosis > IMPULSIVE_KURTOSIS:
        oddity = "There are strong impacts, but they do not repeat at the rate of a race, a ball or the cage."
    return obstacle, oddity


def _fundamentals(lines: Lines, found: Envelopes, speed_hz: float) -> Iterator[int]:
    """The deepest lines that begin a series: of three harmonics, or of five in a plain band."""
    least = [SUSPECT * naming_depth(band) for band in found.bands]
    deep = np.flatnonzero((lines.significance > LEAST_SIGNIFICANCE) & (lines.power > min(least) ** 2))
    columns = (column[deep].tolist() for column in (lines.row, lines.hz, lines.power))
    candidates = [
        (own / least[row] ** 2, line, row, hz, own)
        for line, row, hz, own in zip(deep.tolist(), *columns, strict=True)
        if own > least[row] ** 2 and hz > LOWEST_ORDER * speed_hz
    ]
    for _, line, row, hz, own in sorted(candidates, reverse=True)[:MOST_TRIED]:
        power, count = found.power[row], 3 if found.bands[row].whitened else 5
        if count * hz >= len(power) * found.step_hz:
            continue
        harmonics = [own]
        while len(harmonics) < count and harmonics[-1] >= least[row] ** 2 / 2:
            harmonics.append(_power_near((len(harmonics) + 1) * hz, power, found.step_hz))
        depth = median(harmonics) ** 0.5
        if depth < least[row] or harmonics[-1] < least[row] ** 2 / 2:
            continue
        if min(harmonics) < ABOVE_NOISE * np.partition(power, len(power) // 2)[len(power) // 2]:
            continue
        # Shallow harmonics under a deep first line are a smooth swell, as from a motor's drive.
        if depth < min(least[row] / SUSPECT, 0.6 * harmonics[0] ** 0.5):
            continue
        # Every harmonic of a knock once a turn begins a series too, but its neighbours are as deep.
        beside = min(power_at(hz + side * speed_hz, power, found.step_hz) for side in (-1, 1))
        of_shaft = abs(hz / speed_hz - round(hz / speed_hz)) < 0.02 and beside > depth**2 / 2
        if not (of_shaft or is_overtone(hz, depth, power, found.step_hz)):
            yield line


def _power_near(hz: float, power: NDArray[np.float32], step_hz: float) -> float:
    """Of the strongest pair of bins within one bin of a frequency."""
    below = int(hz / step_hz)
    return float(max(map(sum, pairwise(power[below - 1 : below + 3].tolist()))))


def _part_at(hz: float, speed_hz: float, orders: Orders, shaft_found: bool) -> str | None:
    for part, order in zip(Orders._fields[:-1], orders, strict=False):
        low, high = slip_range(orders, part, shaft_found)
        if low <= hz / (order * speed_hz) - 1 <= high:
            return part
    return None
