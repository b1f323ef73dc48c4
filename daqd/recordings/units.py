"""Units as files and users spell them. Pint does the arithmetic, on a registry of this field's units.

Pint's own registry would not do: it takes `g` for a gram, and needs the letter case that files often lack.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

from daqd.gravity import G_M_S2

_DEFINITIONS = {
    "m metre meter": "[length]",
    "s sec second sekunden": "[time]",
    "v volt": "[voltage]",
    "n newton": "[force]",
    "a amp ampere": "[current]",
    "count lsb raw digit": "[count]",
    "rev turn": "[turn]",
    "degc c celsius degf fahrenheit kelvin": "[temperature]",
    "deg degree rad": "[angle]",
    "percent": "[share]",
    "strain microstrain ue ustrain": "[strain]",
    "db dba dbv": "[level]",
    "pc": "[charge]",
    "g gs gn": f"{G_M_S2} * m / s ** 2",
    "mg millig": "g / 1e3",
    "ug": "g / 1e6",
    "gal": "0.01 * m / s ** 2",
    "cm": "m / 100",
    "mm": "m / 1e3",
    "um micron": "m / 1e6",
    "inch in inches": "0.0254 * m",
    "mil": "inch / 1e3",
    "ft": "12 * inch",
    "ips": "inch / s",
    "ms msec millis millisecond": "s / 1e3",
    "us usec micros microsecond": "s / 1e6",
    "ns nsec nanos nanosecond": "s / 1e9",
    "minute min": "60 * s",
    "hour hr": "3600 * s",
    "hz hertz sps": "1 / s",
    "khz ksps": "1e3 * hz",
    "mhz": "1e6 * hz",
    "cpm": "1 / minute",
    "rpm": "rev / minute",
    "rps": "rev / s",
    "mv millivolt": "v / 1e3",
    "uv": "v / 1e6",
    "ma": "a / 1e3",
    "kn": "1e3 * n",
    "lbf lb": "4.448222 * n",
    "kgf kg": f"{G_M_S2} * n",
    "nm": "n * m",
    "watt kw": "n * m / s",
    "pa pascal": "n / m ** 2",
    "kpa": "1e3 * pa",
    "mpa": "1e6 * pa",
    "bar": "1e5 * pa",
    "mbar": "100 * pa",
    "psi": "lbf / inch ** 2",
}
"""The first spelling of each is its name. Only the sizes of what daqd converts matter."""
_NAMES = {spelling: words.split()[0] for words in _DEFINITIONS for spelling in words.split()}
_NAMES |= {f"{spelling}s": name for spelling, name in _NAMES.items() if len(spelling) > 2 or name == "lbf"}

_KINDS = {
    "g": "acceleration",
    "s": "time",
    "v": "voltage",
    "hz": "frequency",
    "rpm": "speed",
    "deg / s": "rotation",
    "count": "counts",
    "m / s": "velocity",
    "m": "displacement",
    "n": "load",
    "nm": "torque",
    "watt": "power",
    "pa": "pressure",
    "a": "current",
    "degc": "temperature",
    "deg": "angle",
    "percent": "percentage",
    "strain": "strain",
    "db": "level",
    "pc": "charge",
    "g ** 2 / hz": "spectrum",
    "v ** 2 / hz": "spectrum",
    "v / g": "volts per g",
    "count / g": "counts per g",
    "g / v": "g per volt",
    "g / count": "g per count",
}
"""By the unit in which a size of that kind is given."""

_LENGTH = r"(m|cm|mm|um|in|ft)"
_RESPELLINGS = [
    (r"[\s_]*\(?(?:0-)?(?:rms|pk|peak)\)?$|['\u2019]", ""),
    (r"(?:°|º|\ufffd|deg(?:rees?)?[. ]*)([cf])$", r"deg\1"),
    (r"^(?:1|u|r)/min$|^min\^?-1$", "rpm"),
    (r"[\s_]per[\s_]", "/"),
    (r"^milli[- ]", "milli"),
    (r"/s 2$", "/s2"),
    ("\u03b5", "e"),
    # U+FFFD is what is left of a "²" that some program could not decode.
    (
        rf"\b{_LENGTH}(?:\s*/\s*|_|p|per|)s(?:ec)?(?:\^|\*\*|_)?[2\ufffd]_?(?!\d)|\b{_LENGTH}/ss\b",
        r"(\1\2/s^2)",
    ),
    (rf"\b{_LENGTH}[ .*·]?s\^?-([12])", r"(\1/s^\2)"),
    (rf"^{_LENGTH}_s$", r"\1/s"),
    (r"(?<=[a-z])2", "^2"),
    (r"%", "percent"),
    (r"°", "deg"),
    (r"[·.]", "*"),
]
_WITH_NUMBER = re.compile(r"\s*(\d*[.,]?\d+(?:e[-+]?\d{1,3})?)\s*([^\d\s/].*)", re.I)
_BRACKETS = re.compile(r"\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\]|<([^<>]*)>|\{([^{}]*)\}")
_NEED_BRACKETS = ("displacement", "angle", "current", "power", "pressure", "charge", "level", "counts")
"""Without brackets `bearing_a` is not in amperes, nor `analog_in` in inches, nor `acc_raw` in counts."""


class Unit(NamedTuple):
    kind: str
    size: float
    """In g, seconds, volts, Hz or rpm, by its kind."""


_COMMON = {"g": Unit("acceleration", 1.0), "s": Unit("time", 1.0), "v": Unit("voltage", 1.0)}
"""The commonest units, which are known without the slow import of Pint."""


@cache
def _registry() -> tuple[Any, dict[Any, str]]:
    from pint import UnitRegistry

    registry: Any = UnitRegistry(None)
    for words, definition in _DEFINITIONS.items():
        registry.define(f"{words.split()[0]} = {definition}")
    return registry, {registry(base).dimensionality: base for base in _KINDS}


@lru_cache(maxsize=4_096)
def parse_unit(text: str) -> Unit | None:
    """None for anything but a known unit. Brackets around it and its letter case do not matter."""
    text = unicodedata.normalize("NFKC", text[:40]).lower().replace("\u03bc", "u").replace("\u2212", "-")
    text = text.strip()
    if _BRACKETS.fullmatch(text):
        text = text[1:-1].strip()
    for spelling, plain in _RESPELLINGS:
        text = re.sub(spelling, plain, text)
    words = re.findall(r"[a-z]+", text)
    if not words or not set(words) <= _NAMES.keys():
        return None
    if not re.fullmatch(r"\(*[a-z]+\)*(?:\^-?\d\)*)?(?:\s*[*/]\s*\(*[a-z]+\)*(?:\^-?\d\)*)?)*", text):
        return None
    if text.count("(") != text.count(")"):
        return None
    text = re.sub(r"[a-z]+", lambda word: _NAMES[word[0]], text)
    if text in _COMMON:
        return _COMMON[text]
    registry, bases = _registry()
    quantity = registry(text)
    base = bases.get(quantity.dimensionality)
    return Unit(_KINDS[base], float(quantity.m_as(base))) if base else None


def parse_quantity(text: str) -> Unit | None:
    """A unit that may follow a number, such as `100 mV/g`."""
    match = _WITH_NUMBER.fullmatch(text)
    unit = parse_unit(match[2] if match else text)
    return Unit(unit.kind, unit.size * float(match[1].replace(",", "."))) if match and unit else unit


def kind_of(text: str) -> str | None:
    unit = parse_unit(text)
    return unit.kind if unit else None


@lru_cache(maxsize=4_096)
def split_title(title: str) -> tuple[str, str]:
    """The name and the unit in a title such as `Acc (m/s^2) X`, `Time [ms]` or `acc_g`.

    A unit that is not in brackets stays part of the name.
    """
    title = unicodedata.normalize("NFKC", title[:200]).strip()
    for match in reversed(list(_BRACKETS.finditer(title))):
        unit = match[0][1:-1].strip().removeprefix("in ")
        if parse_unit(unit):
            return f"{title[: match.start()].strip()} {title[match.end() :].strip()}".strip(), unit
    marks = [mark.start() for mark in re.finditer(r"[_ /,:]", title)][-8:]
    stretches = [
        (start + 1, end) for start in (-1, *marks) for end in (*marks, len(title)) if 0 < end - start - 1 < 16
    ]
    for start, end in sorted(stretches, key=lambda stretch: (stretch[0] - stretch[1], -stretch[0])):
        unit, kind = title[start:end], kind_of(title[start:end])
        if not kind or re.search(r"(?<![^\W\d])\d ?$", title[:start]):  # `Range 16 g` names no unit.
            continue
        if " per " in kind:
            break
        last, whole = end == len(title), unit == title
        if len(unit) == 1 and unit not in (("g", "G", "s", "V") if last else ("g",)):
            continue
        if kind not in _NEED_BRACKETS and (last or kind == "acceleration") and not (whole and unit == "V"):
            return title, unit
    return title, ""
