"""Cutting a file of any length into snapshots."""

from collections.abc import Iterable, Iterator

import numpy as np

from daqd.recordings.contents import Piece
from daqd.signals import Samples

LARGEST_SNAPSHOT = 6_400_000
"""Samples over all channels: four channels of a minute at 25.6 kHz."""
_SHORTEST_SNAPSHOT = 4_096
_ENOUGH_SNAPSHOTS = 600


def default_interval_s(length: int, rate_hz: float) -> float:
    """The longest of a minute, ten seconds and a second that gives enough snapshots to learn and judge."""
    fitting = (seconds for seconds in (60.0, 10.0) if length / rate_hz / seconds >= _ENOUGH_SNAPSHOTS)
    return max(next(fitting, 1.0), float(np.ceil(_SHORTEST_SNAPSHOT / rate_hz)))


def count_cuts(length: int, size: int) -> int:
    return max(1, length // size + (length % size > size // 10))


def cut(pieces: Iterable[Piece], size: int) -> Iterator[Piece]:
    """Stretches of `size` samples. A pause ends one, and a remnant of up to a tenth joins the one before."""
    parts: list[Samples] = []
    count, pause_s = 0, 0.0
    for piece in pieces:
        if piece.pause_s and count:
            yield Piece(_take(parts, count), pause_s)
            count = 0
        if piece.pause_s:
            pause_s = piece.pause_s
        parts.append(piece.samples)
        count += piece.samples.shape[1]
        while count > size + size // 10:
            yield Piece(_take(parts, size), pause_s)
            count, pause_s = count - size, 0.0
    if count:
        yield Piece(_take(parts, count), pause_s)


def _take(parts: list[Samples], count: int) -> Samples:
    taken = []
    while count:
        part = parts.pop(0)
        if part.shape[1] > count:
            parts.insert(0, part[:, count:])
        taken.append(part[:, :count])
        count -= taken[-1].shape[1]
    return np.ascontiguousarray(taken[0]) if len(taken) == 1 else np.concatenate(taken, axis=1)
