"""Wording that the page, the reports and the commands share. Templates get this module as `words`."""

import re

from daqd.bearings import PART_NAMES
from daqd.payloads import SourceKind, moment
from daqd.time_text import duration as duration
from daqd.time_text import utc as utc

SOURCE_LABELS: dict[SourceKind, str | None] = {
    "ni": None,
    "simulated": "Simulated data: no real bearing is being measured",
    "replay": "Replayed recording: not a live measurement",
}
SENSOR_FAULTS = {
    "flat": "flat line",
    "open": "open circuit",
    "short": "short circuit",
    "clipping": "clipping",
    "erratic": "lost or doubled pulses",
    "settling": "settling",
    "nonfinite": "samples that are not numbers",
    "missing": "samples missing",
}


def is_named(fault: str | None) -> bool:
    return fault not in (None, "none", "unclear")


def fault_name(fault: str | None, severity: str | None = None) -> str:
    """Such as `outer race fault (L2)`. A model's own label stays as it is."""
    if fault is None or not is_named(fault):
        return {None: "not assessed", "none": "no fault found"}.get(fault, "unclear")
    return f"{PART_NAMES.get(fault, fault)} fault" + (f" ({severity})" if severity else "")


def a_fault(fault: str) -> str:
    return f"{'an' if fault[:1] in 'aeiou' else 'a'} {fault_name(fault)}"


def as_clause(sentences: str) -> str:
    """Sentences reworded to stand inside another."""
    parts = [part.removesuffix(".") for part in re.split(r"[.;] ", sentences)]
    return ", and ".join(re.sub(r"^[A-Z](?=[a-z ])", lambda first: first[0].lower(), part) for part in parts)


def quoted(message: str) -> str:
    """An event's message as a clause, for an event of format 1, which lacks the fields to word it from."""
    return f'daqd reported "{message.removesuffix(".")}"'


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quantity(value: float, unit: str = "") -> str:
    """To five digits, and with no exponent where a reading would not have one."""
    return f"{float(f'{value:.5g}'):,.12g} {unit}".rstrip()


def elapsed(seconds: float) -> str:
    """As hours, minutes and seconds, such as 26:05:30."""
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def is_dated(seconds: float) -> bool:
    """Whether a time is a real date. The times of a recording without dates count from 1970."""
    return moment(seconds).year > 1979
