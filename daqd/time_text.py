"""Times and durations as text, for events, the page, reports and commands."""

from datetime import UTC, datetime

from daqd.payloads import moment


def utc(time: datetime | float) -> str:
    when = time if isinstance(time, datetime) else moment(time)
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 100 * 3600 else f"{seconds / 86_400:.1f} days"
