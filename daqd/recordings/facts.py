"""What keys and values mean, whether they are lines of a header, variables, attributes or properties."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from daqd.recordings.contents import Fact
from daqd.recordings.times import certain_time
from daqd.recordings.units import Unit, kind_of, parse_quantity, parse_unit

LOWEST_RATE_HZ = 100.0
"""The lowest sample rate accepted without a unit. A smaller number is more likely to be in kHz."""
LOWEST_BARE_RATE_HZ = 500.0
"""The lowest sample rate accepted under the plain key `rate`. A lower one may be the shaft's."""
MOST_ROUNDING = 0.03
"""The largest relative error allowed for a printed interval. It lets `0.000020` stand for 51.2 kHz."""

_KEYS = {
    "rate": r"sampl\w* ?(?:rate|freq\w*)|samples per sec\w*|(?:scan|acq\w*) ?(?:rate|freq\w*)"
    r"|sampling(?! [a-z])"
    r"|f ?s(?:amp\w*)?|s ?rate|s ?freq|odr|abtast(?:rate|frequenz)|messrate|\w*chantillonnage"
    r"|采样率|采样频率",
    "bare rate": r"sr|(?:data |output data )?rate",
    "step": r"dt|delta ?[tx]|sampl\w* ?(?:interval|period|time|step)|t(?:ime)? ?(?:step|interval|incr\w*)"
    r"|(?:time|h) ?resolution|x ?(?:incr\w*|delta|step)|abtastintervall|采样间隔",
    "bare step": r"ts|interval|increment|period",
    "rpm": r"rpm|(?:shaft|motor|rotor|spindle|running|rotat\w*) ?(?:speed|rate|freq\w*)|drehzahl|转速",
    "bare rpm": r"speed",
    "unit": r"[vh]?units?(?: ?(?:string|label|name|description))?|einheit|单位",
    "sensitivity": r"sensitivity|empfindlichkeit|灵敏度",
    "bare scale": r"(?:scal\w* ?)?factor|scale",
    "bare start": r"(?:start|trigger|record\w*)(?: ?(?:date|time|at|on))*|t0|date(?: ?/? ?time)?|time ?stamp",
}
"""A bare key counts only where no other word stands before it: a baud rate is no sample rate."""
_KEY = re.compile(
    r"(?<![^\W\d])(?<!/)(?:"
    + "|".join(f"(?P<key{number}>{key})" for number, key in enumerate(_KEYS.values()))
    + r")(?![^\W\d])(?: ?[(\[](?P<unit>(?:[^()\[\]]|\([^()]*\))*)[)\]]"
    r"|[ /](?:in )?(?P<word>k?hz|[mun]?s|rpm)\b)?"
    r"(?P<gap>[\s:=,;|\"]*)"
)
_NUMBER = re.compile(
    r"\+?(\d{1,3}(?:[ ']\d{3})+(?![\d.,])|\d{1,3}(?:,\d{3})+\.\d+|\d*[.,]?\d+)([eE][-+]?\d{1,3})?\.?(?![\d:])"
    r"[\s,;|\"]*[(\[]?([^\s\d,;|\"\]][^\s,;|\"\]]*)?"
)
_OTHER_SUBJECT = re.compile(r"\b(?:max|min|rated|limit|tach|temp|load|force|torque|display|cage)")
_AXIS = re.compile(r"\b(?:x|horizontal|abscissa|time)\b")
_SIGNAL = re.compile(
    r"(?:\b(?:y|vertical|ordinate|ch(?:annel)?|signal|data|engineering|physical|axis)|[\W\d])*"
)


def facts_in(line: str, source: str) -> list[Fact]:
    """What a line such as `Sample rate: 25.6 kHz` or `# fs=25600, unit=g` states."""
    line = unicodedata.normalize("NFKC", line[:400])
    words = "".join(letter.lower()[0] for letter in line).replace("_", " ")
    words = re.sub(r"(?<=[a-z])[-.](?=[a-z]{2})", " ", words)
    found = []
    for match in _KEY.finditer(words):
        key = next(key for number, key in enumerate(_KEYS) if match[f"key{number}"])
        subject = re.split(r"[\t;,|:=\"]|\s{2}", words[: match.start()])[-1].strip("#%*/[ ")
        if key.startswith("bare") and subject and not re.search(r"\d$|hz$", subject):
            continue
        if key != "unit" and _OTHER_SUBJECT.search(subject):
            continue
        value = line[match.end() :]
        if key == "unit":
            found += _unit(subject, re.split(r"[\t;,|\"]|\s+\w+\s*[:=]", value)[0].strip(), source)
        elif key == "bare start":
            found += [Fact("start", time, source)] if ":" in value and (time := certain_time(value)) else []
        elif number := _NUMBER.match(value):
            found += _measure(key, match[0], number, match["unit"] or match["word"] or "", source)
    return found


def facts_of(key: str, value: Any, source: str) -> list[Fact]:
    """What a named value states, such as the variable `SampleRate` or the attribute `units`."""
    key = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", key)
    if isinstance(value, str):
        facts = facts_in(f"{key}={value}", source)
        # Under this very key, text is a unit even if it is none that daqd knows.
        if not facts and re.fullmatch(r"units?", key, re.I) and re.search(r"[^\W\d]", value):
            return [Fact("unit", value.strip()[:40], source)]
        return facts
    return facts_in(f"{key}={float(value):.9e}", source)


def for_all(facts: list[Fact]) -> list[Fact]:
    return [replace(fact, shared=True) for fact in facts]


def rate_of_step(step_s: float, doubt: float, source: str) -> Fact:
    """The rate for an interval that may be wrong by the share `doubt`, as printed numbers are."""
    coarse = 0.01 < doubt < 0.04
    doubt = min(doubt, MOST_ROUNDING)
    assumption = "which gives the interval to only two digits" if coarse else ""
    return Fact("rate", roundest(1 / step_s, doubt), source, doubt, assumption)


def rounding(number: str) -> float:
    """Half of the last digit printed, as a share of the number. It is at least that of 32-bit floats."""
    digits = "".join(map(str, Decimal(number).as_tuple().digits))
    return max(0.51 / int(digits), 1e-7)


def roundest(rate_hz: float, doubt: float) -> float:
    """The number with the fewest digits that lies within the relative error `doubt` of this rate."""
    candidates = (round(rate_hz, digits) for digits in range(-2, 9))
    return next((rounded for rounded in candidates if abs(rounded - rate_hz) <= doubt * rate_hz), rate_hz)


def _unit(subject: str, text: str, source: str) -> list[Fact]:
    text = text if parse_unit(text) else text.partition(" ")[0]
    kind = kind_of(text)
    text = text[1:-1] if text[:1] in "([" else text
    if kind == "time" or (kind == "frequency" and _AXIS.search(subject)):
        return [Fact("axis_unit", text, source)]
    if kind == "acceleration" or (kind and _SIGNAL.fullmatch(subject)):
        return [Fact("unit", text, source)]
    return []


def _measure(key: str, spelled: str, match: re.Match[str], in_key: str, source: str) -> Iterator[Fact]:
    digits = re.sub(r"[ ']|,(?=.*\.)", "", match[1]).replace(",", ".") + (match[2] or "")
    value = float(digits)
    if not 0 < value < 1e12:
        return
    after = (match[3] or "").rstrip(".")
    after = after.rstrip(")") if after.count(")") > after.count("(") else after
    unit_text = next((text for text in (after, in_key) if _unit_after_number(text)), "")
    unit = _unit_after_number(unit_text)
    # Without kHz, `25,600` and `1.800` have two readings.
    ambiguous = bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits)) and (unit is None or unit.size == 1)
    meaning = key.removeprefix("bare ")
    if meaning in ("rate", "step") and unit and unit.kind == "time":
        if value * unit.size <= 1 / LOWEST_RATE_HZ:
            yield rate_of_step(value * unit.size, rounding(digits), source)
    elif meaning == "step" and not unit:
        yield Fact("step", value, source, rounding(digits))
    elif meaning == "rate" and not ambiguous and (unit is None or unit.kind == "frequency"):
        rate_hz = value * (unit.size if unit else 1)
        lowest = LOWEST_BARE_RATE_HZ if key == "bare rate" else 1 if unit else LOWEST_RATE_HZ
        if rate_hz >= lowest:
            yield Fact("rate", rate_hz, source)
    elif meaning == "rpm" and not ambiguous:
        yield from _speed(value, unit, spelled, source)
    elif meaning == "sensitivity":
        if (sensitivity := parse_quantity(f"{digits} {unit_text}")) and sensitivity.kind == "volts per g":
            yield Fact("sensitivity", f"{value:g} {unit_text}", source)
    elif meaning == "scale" and value != 1 and not unit:
        yield Fact("scale", value, source)


def _unit_after_number(text: str) -> Unit | None:
    if not text:
        return None
    if samples := re.fullmatch(r"([km]?)(?:hz|(?:s|sa|samples?)/s(?:ec)?|(?<=k))", text.lower()):
        return Unit("frequency", {"": 1.0, "k": 1e3, "m": 1e6}[samples[1]])
    return parse_unit(text)


def _speed(value: float, unit: Unit | None, key: str, source: str) -> Iterator[Fact]:
    if unit and unit.kind in ("speed", "frequency"):
        yield Fact("rpm", value * unit.size * (60 if unit.kind == "frequency" else 1), source)
    elif unit:
        return
    elif "rpm" in key:
        yield Fact("rpm", value, source)
    elif re.search("rate|freq", key) and value < LOWEST_BARE_RATE_HZ:
        yield Fact("rpm", 60 * value, source, assumption="taken to be in Hz")
    elif value >= 200:  # A lower one could as well be in Hz.
        yield Fact("rpm", value, source, assumption="taken to be in rpm")
