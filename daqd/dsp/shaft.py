"""The shaft's speed, from its family of harmonics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.compiled import kernel
from daqd.dsp.lines import Lines, find_lines
from daqd.dsp.spectrum import Spectrum
from daqd.signals import Doubles

SPEED_TOLERANCE = 0.06
"""How far from a stated speed the shaft is looked for."""
HARMONICS = 8
LEAST_TURNS = 8
"""With fewer turns in a segment there is no floor to be seen between the harmonics."""
MOST_LINES = 40
LINE_SIGNIFICANCE = 6.5
FAMILY_SIGNIFICANCE = 16.0
"""What a family's lines must add up to, beyond LINE_SIGNIFICANCE each."""
LONE_DB = 20.0
"""A tone without harmonics is taken for the shaft if it is this high and no other tone competes."""
MAINS_HZ = (50.0, 60.0)
MAINS_DRIFT = 0.002


class Shaft(NamedTuple):
    hz: float
    prominence_db: float
    """Heights of its harmonics above the floor, each over its number, summed."""
    harmonics: int


class _Tone(NamedTuple):
    hz: float
    power: float
    height_db: float
    significance: float

    @property
    def velocity_power(self) -> float:
        """Power of the velocity, which is greatest at a shaft's own speed and not at a bearing's rates."""
        return self.power / self.hz**2


class _Family(NamedTuple):
    shaft: Shaft
    tones: dict[int, _Tone]
    like_mains: bool

    @property
    def velocity_power(self) -> float:
        """Higher harmonics count for less, so that half the speed never ties with the speed itself."""
        return sum(tone.velocity_power / h**0.25 for h, tone in self.tones.items())


def find_shaft(spectra: Sequence[Spectrum], low_hz: float, high_hz: float) -> Shaft | None:
    """The shaft's speed within a range, from channels sampled together.

    None when no family of harmonics shows, when only the mains does, or when the record is too short.
    """
    if not spectra:
        return None
    step_hz = spectra[0].step_hz
    top = int((HARMONICS + 1) * high_hz / step_hz)
    power = np.array([spectrum.power[:top] for spectrum in spectra])
    if high_hz < LEAST_TURNS * step_hz or power.shape[1] < 2 * LEAST_TURNS:
        return None
    floor_bins = max(36, int(math.sqrt(low_hz * high_hz) / step_hz))
    lines = find_lines(power, spectra[0].averages, step_hz, floor_bins)
    return shaft_among(lines, step_hz, low_hz, high_hz)


def shaft_among(lines: Lines, step_hz: float, low_hz: float, high_hz: float) -> Shaft | None:
    """The family of harmonics among these lines that is most like a shaft's."""
    low_hz = max(low_hz, LEAST_TURNS * step_hz)
    tones = _tones(lines, step_hz, 0.98 * low_hz, HARMONICS * high_hz)
    speeds = [tone.hz / h for tone in tones for h in (1, 2) if 0.99 * low_hz <= tone.hz / h <= 1.01 * high_hz]
    families = [family for hz in speeds if (family := _family(tones, hz, step_hz))]
    families = [family for family in families if low_hz <= family.shaft.hz <= high_hz]
    if several := [family for family in families if len(family.tones) > 1]:
        families = several
    elif len(families) != 1:
        return None
    most_db = max(family.shaft.prominence_db for family in families)
    rivals = [family for family in families if family.shaft.prominence_db >= most_db / 3]
    rivals = [family for family in rivals if not family.like_mains] or rivals
    # The family with the most velocity says roughly where the shaft is, and the most prominent says exactly.
    strongest = max(rivals, key=lambda family: family.velocity_power)

    def near(hz: float) -> bool:
        return abs(hz / strongest.shaft.hz - 1) < 0.15

    # A stronger tone elsewhere, unless it is the mains, may be the true shaft's only line.
    others = [
        tone
        for tone in tones
        if low_hz <= tone.hz <= high_hz and tone.velocity_power > strongest.velocity_power
    ]
    if any(not (near(t.hz) or t in strongest.tones.values() or _is_mains(t.hz, step_hz)) for t in others):
        return None
    return max((f.shaft for f in rivals if near(f.shaft.hz)), key=lambda shaft: shaft.prominence_db)


def _is_mains(hz: float, step_hz: float) -> bool:
    return any(abs(hz - mains_hz) <= MAINS_DRIFT * mains_hz + 0.1 * step_hz for mains_hz in MAINS_HZ)


def _tones(lines: Lines, step_hz: float, low_hz: float, high_hz: float) -> list[_Tone]:
    """The highest lines in order of frequency, each once though several rows show it."""
    rows = int(lines.row[-1]) + 1 if len(lines.row) else 1
    least = LINE_SIGNIFICANCE + math.log(rows)
    keep = np.flatnonzero((lines.significance > least) & (lines.hz > low_hz) & (lines.hz < high_hz))
    keep = _highest_of_neighbours(keep[lines.hz[keep].argsort()], lines.hz, lines.height, step_hz)
    if len(keep) > MOST_LINES:
        keep = keep[np.sort(lines.height[keep].argsort()[-MOST_LINES:])]
    columns = (column[keep].tolist() for column in lines[1:])
    return [
        _Tone(hz, power, 10 * math.log10(height), significance - math.log(rows))
        for hz, power, height, significance in zip(*columns, strict=True)
    ]


@kernel
def _highest_of_neighbours(
    ordered: NDArray[np.intp], hz: Doubles, height: Doubles, step_hz: float
) -> NDArray[np.intp]:
    """Overwrites `ordered`, which has the numbers of lines in order of frequency."""
    count = 0
    for line in ordered:
        if not count or hz[line] - hz[ordered[count - 1]] > step_hz / 2 + 0.002 * hz[line]:
            ordered[count] = line
            count += 1
        elif height[line] > height[ordered[count - 1]]:
            ordered[count - 1] = line
    return ordered[:count]


def _family(tones: list[_Tone], hz: float, step_hz: float) -> _Family | None:
    """Follow a speed's harmonics upward, refining the speed at each, until three in a row are missing."""
    found: dict[int, _Tone] = {}
    last, moment, weight = 0, 0.0, 0.0
    for tone in tones:
        h = round(tone.hz / hz)
        if h > min(last + 3, HARMONICS):
            break
        doubt_hz = 0.15 * step_hz * (1 + h / max(last, 1)) + 0.0015 * tone.hz
        if h > last and abs(tone.hz - h * hz) <= doubt_hz:
            found[h], last = tone, h
            moment, weight = moment + h * tone.hz, weight + h * h
            hz = moment / weight
    # High harmonics alone belong to a faster source, such as a damaged bearing, or to chance.
    if 1 not in found and not found.keys() >= {2, 3, 4}:
        return None
    if math.gcd(*found.keys() - {1}) > 2:
        found, hz, last = {1: found[1]}, found[1].hz, 1
    if sum(tone.significance - LINE_SIGNIFICANCE for tone in found.values()) < FAMILY_SIGNIFICANCE:
        return None
    if 2 not in found and len(found) < 3 and found[1].height_db < LONE_DB:
        return None
    like_mains = _is_mains(hz, step_hz / last)
    # Hum is rich in odd harmonics, and a shaft that turns as fast as the mains has even ones too.
    if like_mains and all(h % 2 for h in found):
        return None
    prominence_db = sum(tone.height_db / h for h, tone in found.items())
    return _Family(Shaft(hz, prominence_db, len(found)), found, like_mains)
