"""Units as files spell them, and their size in g."""

import re
import unicodedata
from functools import lru_cache

from daqd.gravity import G_M_S2

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
_IN_G = {"g": 1.0, "gs": 1.0, "g's": 1.0, "gn": 1.0, "mg": 0.001}
# U+FFFD is what is left of "²" in a file saved in a Windows code page.
_PER_SECOND_SQUARED = re.compile(
    r"(m|cm|mm|um|in|ft)(?:(?:/|_|_?per_?|p)?s(?:ec)?(?:\^|\*\*)?[2²\ufffd]|/s/s|/ss|[.·*]?s(?:\^?[-\u2212]2|⁻²))"
)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "ns": 1e-9}
_OTHER = re.compile(
    r"m?v|volts?|k?n|newtons|k?pa|bar|(?:m|mm|um|in)(?:/s|_s)?|ips|rpm|1/min|hz|(?:°|\ufffd|deg)?c|nm|m?a|%|db"
    r"|counts?|lsb"
)


def _plain(unit: str) -> str:
    return re.sub(r"[\s()\[\]]", "", unit.lower()).replace("µ", "u").replace("\u03bc", "u")


@lru_cache(maxsize=256)
def size_in_g(unit: str) -> float | None:
    """None for a unit that is not one of acceleration."""
    match = _PER_SECOND_SQUARED.fullmatch(_plain(unit))
    return _METRES[match[1]] / G_M_S2 if match else _IN_G.get(_plain(unit))


def size_in_seconds(unit: str) -> float | None:
    return _SECONDS.get(_plain(unit))


def is_unit(text: str) -> bool:
    return bool(size_in_g(text) or size_in_seconds(text) or _OTHER.fullmatch(_plain(text)))


@lru_cache(maxsize=256)
def split_title(title: str) -> tuple[str, str]:
    """The name and the unit in a title such as `acc (m/s^2)`, `Time [ms]` or `acc_g`."""
    title = unicodedata.normalize("NFKC", title)
    if (match := re.search(r"[(\[]([^(\[]*)[)\]]$", title)) and is_unit(match[1]):
        return title[: match.start()].strip(), match[1].strip()
    for mark in re.finditer(r"[_ /,]", title[:200]):
        # Without brackets only the units that change the reading count: `bearing_a` is not in amperes.
        unit = title[mark.end() :]
        if size_in_g(unit) or size_in_seconds(unit) or unit in ("V", "mV", "mm/s", "mm_s"):
            return title, unit
    return title, title if size_in_g(title) else ""
