"""What each file format tells the reader: its columns, and how to read some of them piece by piece."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[Any]

HEAD = 32_768
"""How many of a column's first values are examined to tell a signal from an axis."""
PIECE = 1 << 20
"""About how many values are read at once."""


@dataclass(frozen=True)
class Column:
    """A column of a table, a channel or a variable."""

    title: str = ""
    unit: str = ""
    head: Numbers | None = None
    """Its first values, where the format leaves open whether it is a time axis."""
    length: int = 0
    """Number of samples; an estimate for text."""
    rate_hz: float | None = None
    time: float | None = None
    """When its first sample was taken."""
    refusal: str | None = None
    """Why it is no waveform, as the end of the sentence "It holds ..."."""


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
    notes: tuple[str, ...] = ()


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
