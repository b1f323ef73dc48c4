"""Bearing geometry, and the defect frequencies (BPFO, BPFI, BSF and FTF) that follow from it."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from daqd.errors import InputError

PART_NAMES = {"outer": "outer race", "inner": "inner race", "ball": "ball", "cage": "cage"}
Ring: TypeAlias = Literal["inner", "outer"]


class Orders(NamedTuple):
    """Impacts per turn of the shaft, without slip."""

    outer: float
    inner: float
    ball: float
    """Twice the ball's spin: a flaw strikes both races in each turn of the ball."""
    cage: float

    @property
    def rotating(self) -> Ring:
        """The cage turns at more than half the shaft's speed only when the outer ring drives it."""
        return "outer" if self.cage > 0.5 else "inner"


@dataclass(frozen=True)
class Bearing:
    """One row of rolling elements: their number, their diameter, their circle and the contact angle."""

    count: int
    element_mm: float
    pitch_mm: float
    angle_deg: float = 0.0
    rotating: Ring = "inner"
    """The ring that turns with the shaft."""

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
        if self.rotating not in ("inner", "outer"):
            raise InputError(f"the rotating ring is inner or outer, not {self.rotating!r}")

    @classmethod
    def from_rates(
        cls, outer: float, inner: float, ball: float | None = None, cage: float | None = None
    ) -> "Bearing":
        """The geometry, at a pitch diameter of 100 mm, that has a maker's defect rates per turn.

        The races' rates give the number of elements and the cage's rate. The ball's rate gives the contact
        angle, which is taken as 0 without it.
        """
        count = round(outer + inner) if 0 < outer < inner < 1e6 else 0
        if not count or abs(outer + inner - count) > 0.11:
            raise InputError(
                f"outer={outer:g} and inner={inner:g} cannot be a bearing's rates: give them per turn of the "
                "shaft, where inner is the larger and the two add up to the number of rolling elements"
            )
        ratio = (inner - outer) / (inner + outer)
        if cage is not None and not min(abs(cage / (1 + sign * ratio) - 0.5) for sign in (-1, 1)) < 0.02:
            raise InputError(f"cage={cage:g} does not fit the races' rates, which give {(1 - ratio) / 2:.3f}")
        radial_ball = (1 - ratio**2) / ratio
        cosine = 1.0 if ball is None else ball / radial_ball
        if not 0.55 < cosine < 1.1:
            raise InputError(
                f"ball={ball:g} does not fit the races' rates, which give about {radial_ball:.3f}: "
                "ball counts two impacts for each turn of the ball, so give half of that as spin="
            )
        cosine = min(cosine, 1.0)
        rotating: Ring = "outer" if cage and cage > 0.5 else "inner"
        return cls(count, 100 * ratio / cosine, 100.0, math.degrees(math.acos(cosine)), rotating)

    @property
    def orders(self) -> Orders:
        ratio = self.element_mm / self.pitch_mm * math.cos(math.radians(self.angle_deg))
        slow, fast = (1 - ratio) / 2, (1 + ratio) / 2
        ball = self.pitch_mm / self.element_mm * (1 - ratio**2)
        return Orders(self.count * slow, self.count * fast, ball, slow if self.rotating == "inner" else fast)


CATALOGUE = {
    "6203": Bearing(8, 6.746, 28.499),
    "6205": Bearing(9, 7.94, 39.04),
    "6206": Bearing(9, 9.525, 46.0),
    "6306": Bearing.from_rates(3.054, 4.946),
    "6307": Bearing(8, 13.494, 58.5),
    "ER-16K": Bearing(9, 7.94, 38.52),
    "UER204": Bearing(8, 7.92, 34.55),
    "ZA-2115": Bearing(16, 8.407, 71.5, 15.17),
}
"""docs/reference/bearings.md gives the source of each. Makers differ inside the same outer dimensions."""

_MAKERS = "SKF|FAG|INA|NSK|NTN|SNR|KOYO|NACHI|TIMKEN|LDK|REXNORD|MB"
_SUFFIX = r"(?!E(?!E))(?:2[A-Z]|[A-Z])[A-Z0-9]*"
"""Matches the suffixes for seals, shields, clearances and greases.

It does not match one such as ETN9, which stands for different rolling elements and so for another geometry.
"""
_RATE_NAMES = {"bpfo": "outer", "bpfi": "inner", "ftf": "cage", "bsf": "spin"}
_ROTATING = re.compile(r"[\s,;]*rotating\s*=\s*(\w*)", re.IGNORECASE)
_RATE = re.compile(r"[\s,;]*([a-z]+)\s*[=:]\s*(\d+(?:[.,]\d+)?|\.\d+)", re.IGNORECASE)
MOST_CHARACTERS = 200


@lru_cache(maxsize=64)
def parse_bearing(text: str) -> Bearing:
    """A catalogue name, `count,element_mm,pitch_mm,angle_deg`, or rates such as `outer=3.585,inner=5.415`.

    Any of them may be followed by `rotating=outer`.
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a bearing is described in at most {MOST_CHARACTERS} characters")
    if rotating := _ROTATING.search(text):
        rest = text[: rotating.start()] + text[rotating.end() :]
        return replace(parse_bearing(rest), rotating=rotating[1].lower())  # type: ignore[arg-type]
    if bearing := _named(text) or _from_rates(text):
        return bearing
    try:
        count, element_mm, pitch_mm, angle_deg = text.split(",")
        figures = int(count), float(element_mm), float(pitch_mm), float(angle_deg)
    except ValueError:
        raise InputError(
            f"{text[:80]!r} is not a bearing: name one of {', '.join(CATALOGUE)}; "
            "or give count,element_mm,pitch_mm,angle_deg, such as 9,7.94,39.04,0; "
            "or its maker's rates per turn, such as outer=3.585,inner=5.415"
        ) from None
    return Bearing(*figures)


def designation(text: str) -> str:
    """A bearing's name without the case and the punctuation in which its spellings differ."""
    return re.sub(r"[\s\-/._]", "", text).upper()


def _named(text: str) -> Bearing | None:
    for name, bearing in CATALOGUE.items():
        if re.fullmatch(f"(?:{_MAKERS})?{designation(name)}(?:{_SUFFIX})?", designation(text)):
            return bearing
    return None


def _from_rates(text: str) -> Bearing | None:
    pairs = _RATE.findall(text)
    if not pairs or _RATE.sub("", text).strip(" ,;"):
        return None
    rates = {_RATE_NAMES.get(name.lower(), name.lower()): float(n.replace(",", ".")) for name, n in pairs}
    if "spin" in rates and "ball" not in rates:
        rates["ball"] = 2 * rates.pop("spin")
    if len(rates) < len(pairs) or not {"outer", "inner"} <= rates.keys() <= PART_NAMES.keys():
        raise InputError(
            f"{text[:80]!r} must give outer= and inner=, and may give cage= and ball= or spin=, each once"
        )
    return Bearing.from_rates(**rates)
