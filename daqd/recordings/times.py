"""Dates and times in the names of files, in headers and in columns, with every reading that they allow."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

MONTHS = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
HALF_DAY = r"(?<![a-z])[ap]\.?m(?![a-z])|[上下]午"
TIME_OF_DAY = "time of day"

_YEAR, _SHORT_YEAR = r"(?P<Y>(?:19|20)\d\d)", r"(?P<y>\d\d)"
_MONTH, _DAY, _NAMED = r"(?P<m>\d\d?)", r"(?P<d>\d\d?)", rf"(?P<b>{MONTHS})"
_MM, _DD = r"(?P<m>\d\d)", r"(?P<d>\d\d)"
_CLOCKS = (
    r"(?P<H>\d\d?)(?:(?P<mark>[-_.: ])|[h时])(?P<M>\d\d?)"
    r"(?:(?:(?P=mark)|min|[m分])(?P<S>\d\d?)(?:[.,:](?P<f>\d{1,9}))?)?",
    r"(?P<H>\d\d)(?P<M>\d\d)(?:(?P<S>\d\d)(?:[.,]?(?P<f>\d{3,9}))?)?",
    r"(?P<H>\d\d?)(?=[ _-]?[ap]m)",
)
_FULL_CLOCK = (
    r"(?P<H>\d\d?)(?:(?P<mark>[-_.:])|h)(?P<M>\d\d)(?:(?P=mark)|m)(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?"
)
_BETWEEN = r"(?:[-_ .,t@日]|at|[上下]午|[ap]m){0,5}"
_ZONE = r"(?!\d)(?P<z>\+\d\d:?\d\d(?!\d)|-\d\d:\d\d)?"
_DATES = (
    ("year first", rf"{_YEAR}\D{_MONTH}\D{_DAY}"),
    ("year first", rf"{_YEAR}{_MM}{_DD}"),
    ("day first", rf"{_DAY}\D{_MONTH}\D{_YEAR}"),
    ("month first", rf"{_MONTH}\D{_DAY}\D{_YEAR}"),
    ("day first", rf"{_DD}{_MM}{_YEAR}"),
    ("month first", rf"{_MM}{_DD}{_YEAR}"),
    ("year first", rf"{_YEAR}\D?{_NAMED}\D?{_DAY}"),
    ("day first", rf"{_DAY}(?:st|nd|rd|th)?\W{{0,2}}_?{_NAMED}\D{{0,2}}(?:{_YEAR}|{_SHORT_YEAR})"),
    ("month first", rf"{_NAMED}\D?{_DAY}(?:st|nd|rd|th)?\D{{1,2}}{_YEAR}"),
    ("year first", rf"{_SHORT_YEAR}[-_./]{_MM}[-_./]{_DD}"),
    ("day first", rf"{_DD}[-_./]{_MM}[-_./]{_SHORT_YEAR}"),
    ("month first", rf"{_MM}[-_./]{_DD}[-_./]{_SHORT_YEAR}"),
)
_SIX_DIGIT_DATES = (
    ("year first", rf"{_SHORT_YEAR}{_MM}{_DD}"),
    ("day first", rf"{_DD}{_MM}{_SHORT_YEAR}"),
    ("month first", rf"{_MM}{_DD}{_SHORT_YEAR}"),
)
"""Alone, six digits are more often a count than a date, so a time of day must follow these."""
_LAYOUTS = (
    *((order, rf"{date}{_BETWEEN}{clock}{_ZONE}") for order, date in _DATES for clock in _CLOCKS),
    *((order, rf"{date}[-_ t]?{_CLOCKS[1]}{_ZONE}") for order, date in _SIX_DIGIT_DATES),
    *((order, rf"{_FULL_CLOCK}{_BETWEEN}{date}(?!\d)") for order, date in _DATES[:9]),
    ("month first", rf"{_NAMED}\D{{1,2}}{_DAY}\D{_FULL_CLOCK}\D{_YEAR}(?!\d)"),
    *((order, rf"{date}(?!\d)") for order, date in _DATES),
    (TIME_OF_DAY, rf"{_FULL_CLOCK}(?!\d)"),
)
_SINCE_1970 = re.compile(r"(?<!\d)((?:1\d|2[01])\d{8})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?(?!\d)")
_LONGEST_LIFE_S = 5 * 365 * 86_400


class Stamp(NamedTuple):
    time: float
    """Seconds since 1970. A time with no zone counts as UTC."""
    rest: str
    """The text with `@` in place of the date and time."""
    has_clock: bool


class Reading(NamedTuple):
    order: str
    """Such as "day first"."""
    stamps: list[Stamp]

    @property
    def span_s(self) -> float:
        times = [stamp.time for stamp in self.stamps]
        return max(times) - min(times)


def readings(texts: Sequence[str]) -> list[Reading]:
    """The ways to read a valid date in every text that explain most of their digits, shortest span first."""
    texts = [text.lower() for text in texts]
    tried = [(order, layout, _stamp(layout, texts[0])) for order, layout in _likely_layouts(texts[0])]
    found: list[Reading] = []
    fitting = sorted(((_digits(stamp.rest), number) for number, (_, _, stamp) in enumerate(tried) if stamp))
    for unexplained, number in fitting:
        if found and unexplained > _digits(found[0].stamps[0].rest):
            break
        order, layout, _ = tried[number]
        stamps = _all(_stamp(layout, text) for text in texts)
        if stamps and all(stamps != other.stamps for other in found):
            found.append(Reading(order, stamps))
    if not found and (stamps := _all(map(_since_1970, texts))):
        return [Reading("seconds since 1970", stamps)]
    found.sort(key=lambda reading: reading.span_s)
    return [reading for reading in found if reading.span_s < _LONGEST_LIFE_S] or found


def certain_time(text: str) -> float | None:
    """The date and time of day in a text, where it has just one reading."""
    found = readings([text[:80]])
    if len(found) == 1 and found[0].order != TIME_OF_DAY and found[0].stamps[0].has_clock:
        return found[0].stamps[0].time
    return None


def _likely_layouts(text: str) -> Sequence[tuple[str, str]]:
    """Compiling them all takes longer than reading a file, so those that cannot match are passed over."""
    if _digits(text) < 4 or (_digits(text) < 6 and not re.search(MONTHS, text)):
        return ()
    named, year = bool(re.search(MONTHS, text)), bool(re.search(r"(?:19|20)\d\d", text))
    if _digits(text) == 14 and re.search(rf"(?<!\d){_YEAR}(?:\D\d\d){{5}}", text) and not named:
        return _LAYOUTS[:1]
    return [
        each
        for each in _LAYOUTS
        if (named or "<b>" not in each[1]) and (year or "<y>" in each[1] or each[0] == TIME_OF_DAY)
    ]


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _all(stamps: Iterator[Stamp | None]) -> list[Stamp]:
    """Empty as soon as one is missing."""
    found = []
    for stamp in stamps:
        if stamp is None:
            return []
        found.append(stamp)
    return found


def _stamp(layout: str, text: str) -> Stamp | None:
    match = re.search(rf"(?<!\d){layout}", text, re.ASCII)
    if not match:
        return None
    fields = {code: value for code, value in match.groupdict().items() if value and code != "mark"}
    fields = {"z": "+0000"} | fields | ({} if "d" in fields else {"Y": "1970"})
    for code, longest in (("b", 3), ("f", 6)):
        if code in fields:
            fields[code] = fields[code][:longest]
    half_day = re.search(HALF_DAY, text)
    if half_day and 1 <= int(fields.get("H", 0)) <= 12:
        fields |= {"I": fields.pop("H"), "p": "am" if half_day[0][0] in "a上" else "pm"}
    try:
        time = datetime.strptime(" ".join(fields.values()), " ".join(f"%{code}" for code in fields))
    except ValueError:
        return None
    return Stamp(
        time.timestamp(), f"{text[: match.start()]}@{text[match.end() :]}", "H" in match.re.groupindex
    )


def _since_1970(text: str) -> Stamp | None:
    match = _SINCE_1970.search(text)
    if not match:
        return None
    seconds = float(f"{match[1]}.{match[2] or match[3] or 0}")
    return Stamp(seconds, f"{text[: match.start()]}@{text[match.end() :]}", True)
