"""What each file format tells the reader: its columns, what it states of them, and how to read them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[Any]
Meaning: TypeAlias = Literal[
    "rate", "step", "unit", "axis_unit", "kind", "sensitivity", "scale", "rpm", "start"
]

HEAD = 32_768
"""How many of a column's first values are examined to tell a signal from an axis."""
PIECE = 1 << 20
"""About how many values are read at once."""
MOST_COLUMNS = 4_096


@dataclass(frozen=True)
class Fact:
    """One thing that a file states, and where it does so."""

    meaning: Meaning
    value: Any
    """A rate is in Hz and a start in seconds since 1970. A step is one between samples that has no unit."""
    source: str
    """Such as "line 3" or "variable fs"."""
    doubt: float = 0.0
    """The relative error that rounding may have left in the value."""
    assumption: str = ""
    """What had to be assumed to read it so, as a clause for the user."""
    shared: bool = False
    """Whether it is stated for several columns at once. What is stated for one column alone overrides it."""


@dataclass(frozen=True)
class Column:
    """A column of a table, a channel or a variable."""

    title: str = ""
    head: Numbers | None = None
    """Its first values, where the format leaves open whether it is a time axis."""
    length: int = 0
    """Number of samples; an estimate for text."""
    facts: tuple[Fact, ...] = ()
    refusal: str | None = None
    """Why it is no waveform, as the end of the sentence "It holds ..."."""

    def stated(self, *meanings: Meaning) -> list[Fact]:
        facts = [fact for fact in self.facts if fact.meaning in meanings]
        return [fact for fact in facts if not fact.shared] or facts


STAMPS = "dates or times"
"""The `refusal` of a column of time stamps. Such a column can still be read, as seconds."""
STAMPS_UNIT = Fact("unit", "s", "its time stamps")


@dataclass(frozen=True)
class Piece:
    """Consecutive values of the columns asked for, shaped (columns, count)."""

    samples: Numbers
    pause_s: float = 0.0
    """The time skipped since the previous piece; negative where the clock jumps back."""


@dataclass(frozen=True)
class Contents:
    columns: Sequence[Column]
    read: Callable[[Sequence[int]], Iterator[Piece]]
    """Reads the columns with these 0-based numbers."""
    notes: list[str] = field(default_factory=list)
    """What is amiss with the file. Reading may add to them."""


def spans(length: int, width: int) -> Iterator[slice]:
    """The stretches in which `length` rows of `width` values are read."""
    step = max(PIECE // width, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def held(columns: Sequence[Column], arrays: Sequence[Numbers]) -> Contents:
    """Contents that a library has loaded whole, one array per column."""

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        for span in spans(min(len(arrays[number]) for number in wanted), len(wanted)):
            yield Piece(np.stack([arrays[number][span] for number in wanted]))

    return Contents(columns, read)


def as_seconds(values: Numbers) -> Numbers:
    """NumPy's dates and durations as seconds. Other values are returned as they are."""
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
