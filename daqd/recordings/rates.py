"""Chooses the sample rate and the shaft's speed from what the user gives and what the file states."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daqd.errors import InputError
from daqd.recordings.contents import Fact
from daqd.recordings.kinds import Described

AGREEMENT = 0.01
"""Two statements agree within this share, or within their rounding if that is more."""
SPEED_AGREEMENT = 0.03


class ShaftSpeed(NamedTuple):
    rpm: float | None
    column: str | None = None
    """The column to take as the tachometer."""
    notes: tuple[str, ...] = ()


class NoRateError(InputError):
    """Neither the file nor the user gives the sample rate."""


def sample_rate(column: Described, given: float | None) -> Fact:
    if given is not None:
        return Fact("rate", float(given), "--rate")
    if not column.rates:
        why = ""
        if column.axis and column.axis.kind == "time":
            why = (
                ", and its times are not evenly spaced"
                if column.axis.uneven
                else ", nor do its times give one"
            )
        raise NoRateError(f"it does not state its sample rate{why}. Add --rate HZ")
    best = _agreed(column.rates, "sample rate", "Hz", "--rate")
    if not 1 <= best.value <= 1e8:
        raise InputError(
            f"by {best.source} its samples are {1 / best.value:g} s apart, which is no vibration waveform. "
            "If that is wrong, add --rate HZ"
        )
    return best


def rate_notes(column: Described, rate: Fact) -> Iterator[str]:
    if rate.source == "--rate":
        others = [fact for fact in column.rates if not agree(fact, rate, 1e-3)]
        if others:
            stated = " and ".join(dict.fromkeys(f"{fact.source} gives {fact.value:g} Hz" for fact in others))
            yield f"--rate {rate.value:g} is used, although {stated}."
    elif all(fact.assumption for fact in column.rates):
        yield f"The rate is {rate.value:g} Hz, from {rate.source}, {rate.assumption}. --rate sets another."
    if column.axis and column.axis.uneven:
        yield f"Its times are not evenly spaced, but its samples are taken to be, at {rate.value:g} Hz."


def stated_speed(column: Described) -> Fact | None:
    """The shaft speed that the file states, if any. Raises `InputError` if it states two that disagree."""
    facts = [fact for fact in column.column.stated("rpm") if 1 <= fact.value <= 1e6]
    facts = [fact for fact in facts if not fact.assumption] or facts
    return _agreed(facts, "shaft speed", "rpm", "--rpm", SPEED_AGREEMENT) if facts else None


def shaft_speed(stated: Fact | None, given: float | None) -> ShaftSpeed:
    if stated and given is None:
        because = f", {stated.assumption}" if stated.assumption else ""
        note = f"The shaft speed is {stated.value:g} rpm, from {stated.source}{because}. --rpm sets another."
        return ShaftSpeed(stated.value, notes=(note,))
    if stated and given and not math.isclose(given, stated.value, rel_tol=SPEED_AGREEMENT):
        note = f"--rpm {given:g} is used, although {stated.source} gives {stated.value:g} rpm."
        return ShaftSpeed(given, notes=(note,))
    return ShaftSpeed(given)


def agree(one: Fact, other: Fact, within: float = AGREEMENT) -> bool:
    return math.isclose(one.value, other.value, rel_tol=max(within, one.doubt + other.doubt))


def _agreed(facts: Sequence[Fact], what: str, unit: str, option: str, within: float = AGREEMENT) -> Fact:
    best = facts[0]
    for other in facts[1:]:
        if not agree(best, other, within):
            raise InputError(
                f"{best.source} gives the {what} as {best.value:g} {unit}, but {other.source} as "
                f"{other.value:g} {unit}. Say which holds with {option}"
            )
    return best
