"""Finds the order of a life's files from their names. Names that leave it uncertain are refused."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from daqd.errors import InputError
from daqd.recordings.times import HALF_DAY, MONTHS, TIME_OF_DAY, Reading, readings

NUMBER = r"\d+(?:(?<!\.\d)(?<!\.\d\d)\.\d+(?![.\d]))?"
"""It may have decimals, as in `1.25h`, unless it is one of a chain, as in `1.2.3`."""

_DAY_S = 86_400
_CHANNEL = re.compile(r"(?<![a-z])(?:ch|chan|channel|sensor|ai|axis)[ _-]?$")
_PERIOD = re.compile(r"(?<![a-z])(?:day|d|week|hour|h|part|session|shift)[ _-]?$")
_PERIOD_AFTER = re.compile(r"(?:d|days?|h|hrs?|m|min)(?![a-z])")
_REMEDY = "Begin each name with its number, or with its date and time, the year first"


class Order(NamedTuple):
    places: list[int]
    """The names' 0-based places, earliest first."""
    source: str
    """What it is known from."""
    times: list[float] | None = None
    numbers: list[float] | None = None
    """Where the files are counted. Both lists are in the order of the names given."""
    note: str = ""


class _Numbers:
    """The numbers that differ from name to name."""

    def __init__(self, texts: Sequence[str]) -> None:
        matches = [list(re.finditer(NUMBER, text)) for text in texts]
        columns = [[float(match[0]) for match in column] for column in zip(*matches, strict=False)]
        varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
        self.columns = [columns[place] for place in varying]
        self.before = [texts[0][: matches[0][place].start()] for place in varying]
        self.after = [texts[0][matches[0][place].end() :] for place in varying]
        self.rows = list(zip(*self.columns, strict=True)) if varying else [()] * len(texts)
        if any(map(_CHANNEL.search, self.before)):
            raise InputError(
                "its files are numbered by channel, so they are several series. Give each its own folder"
            )

    @property
    def counter(self) -> list[float] | None:
        """The one number that counts the files. One with a unit, as in `1800rpm`, describes them."""
        bare = [
            column for column, after in zip(self.columns, self.after, strict=True) if not after[:1].isalpha()
        ]
        return bare[0] if len(bare) == 1 and _distinct(bare[0]) else None


def order_of(names: Sequence[str]) -> Order:
    """For names without their suffixes. Raises `InputError` where they leave the order open."""
    texts = [name.lower() for name in names]
    if found := readings(texts):
        return _by_dates(names, found)
    if len({tuple(re.findall(f"{MONTHS}|{HALF_DAY}", text)) for text in texts}) > 1:
        raise InputError(f"the dates in names such as {names[0]} cannot be read. {_REMEDY}")
    numbers = _Numbers(texts)
    places = _sorted(numbers.rows)
    agreeing = all(_rises(column, places) for column in numbers.columns)
    periods = zip(numbers.before[:-1], numbers.after, strict=False)
    nested = all(_PERIOD.search(before) or _PERIOD_AFTER.match(after) for before, after in periods)
    if not numbers.columns:
        raise InputError(f"names such as {names[0]} and {names[1]} do not show the files' order. {_REMEDY}")
    if not (agreeing or nested):
        if numbers.counter is None:
            raise InputError(
                f"more than one number varies in names such as {names[places[0]]} and {names[places[-1]]}, "
                f"so the order is not certain. Give each series its own folder. {_REMEDY}"
            )
        return Order(_sorted(numbers.counter), "the numbers in their names", numbers=numbers.counter)
    _refuse_ties(names, numbers.rows, places)
    if all(re.search(r"(?<!\d)(?:[01]\d|2[0-3])[0-5]\d[0-5]\d(?!\d)", text) for text in texts):
        clocks = [number // 10_000 * 3_600 + number // 100 % 100 * 60 for number in numbers.columns[-1]]
        _refuse_midnight(clocks if len(numbers.columns) == 1 else [])
    return Order(places, "the numbers in their names", numbers=numbers.columns[-1])


def _by_dates(names: Sequence[str], found: list[Reading]) -> Order:
    best = found[0]
    numbers = _Numbers([stamp.rest for stamp in best.stamps])
    keys = [
        [(stamp.time, *row) for stamp, row in zip(each.stamps, numbers.rows, strict=True)] for each in found
    ]
    orders = [_sorted(key) for key in keys]
    times, counter = [stamp.time for stamp in best.stamps], numbers.counter
    if counter and max(counter) - min(counter) < 2 * len(counter) and best.stamps[0].has_clock:
        # A counter stays in order when the clock is set back, and shows how ambiguous dates are to be read.
        places = _sorted(counter)
        best = next((each for each, order in zip(found, orders, strict=True) if order == places), best)
        return Order(places, "the numbers in their names", [stamp.time for stamp in best.stamps])
    if other := next((each for each, order in zip(found, orders, strict=True) if order != orders[0]), None):
        raise InputError(
            f"the date order of names such as {names[0]} is not certain: they can be read {best.order} or "
            f"{other.order}, which puts the files in different orders. {_REMEDY}"
        )
    _refuse_ties(names, keys[0], orders[0])
    if best.order == TIME_OF_DAY:
        _refuse_midnight(times)
    source = f"the dates in their names ({best.order})"
    if not _distinct(times):
        if best.stamps[0].has_clock and not _distinct(numbers.rows):
            _refuse_ties(names, times, orders[0])
        return Order(orders[0], f"{source}, then their numbers")
    note = ""
    if len(found) > 1:
        note = (
            f"The dates in the names are read {best.order}, which makes the shortest life. "
            f"Read {found[1].order}, they give the same order. Names that begin with the year leave no doubt."
        )
    return Order(orders[0], source, times, note=note)


def _sorted(keys: Sequence[float] | Sequence[tuple[float, ...]]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _distinct(keys: Sequence[object]) -> bool:
    return len(set(keys)) == len(keys)


def _rises(column: list[float], places: list[int]) -> bool:
    return all(column[one] <= column[other] for one, other in pairwise(places))


def _refuse_ties(names: Sequence[str], keys: Sequence[object], places: list[int]) -> None:
    for one, other in pairwise(places):
        if keys[one] == keys[other]:
            raise InputError(
                f"{names[one]} and {names[other]} have the same place in the series, so its order is "
                "not certain. Give each series its own folder"
            )


def _refuse_midnight(seconds: Sequence[float]) -> None:
    """Refuse times of day that seem to cross midnight: their longest pause is not the overnight one."""
    times = sorted(seconds)
    if times and max(after - before for before, after in pairwise(times)) > times[0] + _DAY_S - times[-1]:
        raise InputError(f"the names hold times of day that run past midnight, but no dates. {_REMEDY}")
