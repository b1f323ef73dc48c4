"""Bearing geometry, and the rates at which damage to each part is struck."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from daqd.errors import InputError

PART_NAMES = {"outer": "outer race", "inner": "inner race", "ball": "ball", "cage": "cage"}


class Orders(NamedTuple):
    """Impacts per turn of the shaft, with the outer ring fixed and no slip."""

    outer: float
    inner: float
    ball: float
    """Twice the ball's spin: a flaw strikes both races in each turn of the ball."""
    cage: float


@dataclass(frozen=True)
class Bearing:
    """One row of rolling elements: their number, their diameter, their circle and the contact angle."""

    count: int
    element_mm: float
    pitch_mm: float
    angle_deg: float = 0.0

    def __post_init__(self) -> None:
        if not 3 <= self.count <= 200:
            raise InputError(f"a bearing has 3 to 200 rolling elements in a row, not {self.count}")
        if not 0 < self.element_mm < self.pitch_mm < math.inf:
            raise InputError(
                f"the element diameter ({self.element_mm:g} mm) must be above 0 "
                f"and below the pitch diameter ({self.pitch_mm:g} mm)"
            )
        if not 0 <= self.angle_deg <= 90:
            raise InputError(f"the contact angle must be 0 to 90 degrees, not {self.angle_deg:g}")

    @property
    def orders(self) -> Orders:
        ratio = self.element_mm / self.pitch_mm * math.cos(math.radians(self.angle_deg))
        cage = (1 - ratio) / 2
        ball = self.pitch_mm / self.element_mm * (1 - ratio**2)
        return Orders(outer=self.count * cage, inner=self.count * (1 - cage), ball=ball, cage=cage)


CATALOGUE = {
    "6203": Bearing(8, 6.746, 28.499),
    "6205": Bearing(9, 7.94, 39.04),
    "6307": Bearing(8, 13.494, 58.5),
    "UER204": Bearing(8, 7.92, 34.55),
    "ZA-2115": Bearing(16, 8.407, 71.5, 15.17),
}
"""docs/diagnosis.md gives the source of each. Makers differ inside the same outer dimensions."""


def parse_bearing(text: str) -> Bearing:
    """A catalogue name, or `count,element_mm,pitch_mm,angle_deg`."""
    if known := CATALOGUE.get(text.strip().upper()):
        return known
    try:
        count, element_mm, pitch_mm, angle_deg = text.split(",")
        figures = int(count), float(element_mm), float(pitch_mm), float(angle_deg)
    except ValueError:
        raise InputError(
            f"{text[:80]!r} is not a bearing: name one of {', '.join(CATALOGUE)}, "
            "or give count,element_mm,pitch_mm,angle_deg, such as 9,7.94,39.04,0"
        ) from None
    return Bearing(*figures)
