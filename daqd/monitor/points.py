"""Operating points: the speeds that a machine runs at, and which of them the signal shows."""

import math
import statistics
from collections.abc import Sequence

from daqd.dsp.faint_harmonics import comb_surprise
from daqd.dsp.shaft import Shaft, find_shaft
from daqd.dsp.spectrum import Spectrum
from daqd.monitor.stored import Part

NOMINAL_TOLERANCE = 0.06
"""How far the true speed may lie from a nominal one."""
POINT_TOLERANCE = 0.03
"""How far the speed may wander within an operating point, once it is known."""
WIDE_SEARCH = (0.3, 2.2)
"""Where, in multiples of the present speed, to look for a speed that the settings do not list."""
SPEEDS_KEPT = 9


class Point(Part):
    """One speed, with a baseline for each channel."""

    nominal_rpm: float | None
    listed: bool = True
    found_rpm: list[float] = []  # noqa: RUF012
    """The first speeds found in the signal."""
    late: bool = False

    @property
    def tracked(self) -> bool:
        """The speed has been refined from the signal."""
        return len(self.found_rpm) > SPEEDS_KEPT // 2

    @property
    def rpm(self) -> float | None:
        return statistics.median(self.found_rpm) if self.tracked else self.nominal_rpm

    def refine(self, rpm: float) -> None:
        if len(self.found_rpm) < SPEEDS_KEPT:
            self.found_rpm.append(rpm)

    def takes(self, rpm: float) -> bool:
        tolerance = POINT_TOLERANCE if self.tracked else NOMINAL_TOLERANCE
        return self.rpm is not None and abs(rpm / self.rpm - 1) <= tolerance

    def stands_for(self, nominal_rpm: float | None) -> bool:
        """Its own nominal speed, or one that the signal showed first and the settings list only now."""
        if nominal_rpm == self.nominal_rpm:
            return True
        return not self.listed and nominal_rpm is not None and self.takes(nominal_rpm)


def nearest(points: Sequence[Point], rpm: float) -> int | None:
    """The index of the point that a speed belongs to."""
    takers = [(abs(math.log(rpm / p.rpm)), i) for i, p in enumerate(points) if p.rpm and p.takes(rpm)]
    return min(takers)[1] if takers else None


def shaft_rpm(spectra: Sequence[Spectrum], points: Sequence[Point], around: Point | None) -> float | None:
    """The clearest speed near any point; failing that, the clearest in a wide range `around` one."""

    def search(point: Point | None, low: float, high: float) -> Shaft | None:
        if point is None or point.rpm is None:
            return None
        return find_shaft(spectra, low * point.rpm / 60, high * point.rpm / 60)

    near = [
        shaft for point in points if (shaft := search(point, 1 - NOMINAL_TOLERANCE, 1 + NOMINAL_TOLERANCE))
    ]
    best = max(near, key=lambda shaft: shaft.prominence_db) if near else search(around, *WIDE_SEARCH)
    return 60 * best.hz if best else None


def likeliest(spectra: Sequence[Spectrum], points: Sequence[Point], least_surprise: float) -> int | None:
    """Which of several points the machine is at, from harmonics too faint to measure a speed by."""
    surprises = {
        i: comb_surprise(spectra, p.rpm / 60, POINT_TOLERANCE) for i, p in enumerate(points) if p.rpm
    }
    if len(surprises) < 2:
        return None
    second, best = sorted(surprises, key=surprises.__getitem__)[-2:]
    return best if surprises[best] >= max(least_surprise, 2 * surprises[second]) else None
