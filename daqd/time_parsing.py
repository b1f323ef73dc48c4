"""Parses times as people type them. A time that could mean two things is refused."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser, tz

from daqd.errors import InputError
from daqd.time_text import utc

_EXAMPLES = "such as 2026-03-04, '2026-03-04 14:30', 2026-03-04T14:30+01:00 or '2 hours ago'"
_UNITS_S = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_UNITS_S |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}
_TICK = timedelta(milliseconds=1)
"""The resolution of published times."""


def parse_range(
    since: str | None, until: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """Both ends are included. One that is not given is None."""
    start = None if since is None else parse_time(since, now)[0]
    end = None if until is None else parse_time(until, now)[1]
    if start and end and start > end:
        raise InputError(f"the range ends ({utc(end)} UTC) before it begins ({utc(start)} UTC)")
    return start, end


def parse_time(text: str, now: datetime) -> tuple[datetime, datetime]:
    """The first and last moment that `text` names: its whole day, minute or second. UTC is the default."""
    words = " ".join(text[:80].lower().split())
    try:
        if len(text) > 80:
            raise ValueError(text)
        if words == "now":
            return now, now
        day, _, rest = words.partition(" ")
        if day in ("today", "yesterday"):
            return _calendar_time(f"{now - timedelta(day == 'yesterday'):%Y-%m-%d} {rest}")
        ago = re.fullmatch(r"-?(\d+(?:\.\d+)?) ?([a-z]+?)s?(?: ago)?", words)
        if ago and ago[2] in _UNITS_S:
            time = now - timedelta(seconds=float(ago[1]) * _UNITS_S[ago[2]])
            return time, time
        if ago and ago[2] == "m":
            raise InputError(f"{text!r} could be minutes or months: write {ago[1]}min, or a number of days")
        return _calendar_time(text.strip())
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        raise InputError(f"{text[:80]!r} is not a time. Give one {_EXAMPLES}") from None


def _calendar_time(text: str) -> tuple[datetime, datetime]:
    """Parse a date with an optional time.

    dateutil fills in missing fields from a default. Parsing again with other defaults shows which fields the
    text really gave.
    """
    # dateutil follows POSIX, where UTC+2 is two hours behind UTC. People mean two hours ahead.
    plain = re.sub(r"(?i)\s*(?:UTC|GMT)(?=[+-]\d)", " ", text).upper()

    def read(default: datetime, day_first: bool = False) -> datetime:
        time = parser.parse(plain, default=default, dayfirst=day_first, tzinfos=zone)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)

    def zone(name: str | None, offset_s: int | None) -> tzinfo | None:
        if name and offset_s is None:
            raise InputError(
                f"zone names such as {name} mean different things: give an offset, such as +01:00"
            )
        return None if offset_s is None else tz.tzoffset(None, offset_s)

    time = read(datetime(2000, 1, 1))
    if time != read(datetime(2004, 3, 2)) or not re.search(r"(?<![+\d])(19|2\d)\d\d", plain):
        raise InputError(f"{text!r} needs a day, a month and a four-digit year, {_EXAMPLES}")
    year_first = re.match(r"\d{4}[-/.]?(\d\d?)", plain)
    if year_first and int(year_first[1]) > 12:
        raise ValueError(text)
    other = time if year_first else read(datetime(2000, 1, 1), day_first=True)
    if other != time:
        raise InputError(
            f"{text!r} could be {other.day} {other:%B} or {time.day} {time:%B}: "
            f"write {other:%Y-%m-%d} or {time:%Y-%m-%d}"
        )
    fraction = re.search(r"(?::\d\d|T\d{6})[.,](\d+)", plain)
    length = timedelta(seconds=10.0 ** -len(fraction[1]) if fraction else 1)
    for field, unit in (("second", "minutes"), ("minute", "hours"), ("hour", "days")):
        if time != read(datetime(2000, 1, 1).replace(**{field: 1})):  # type: ignore[arg-type]
            length = timedelta(**{unit: 1})
    return time, max(time, time + length - _TICK)
