"""The part of a long recording that is worth diagnosing, found in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from daqd.signals import Floats

STRETCH_S = 60.0
STRETCH_SAMPLES = (65_536, 4_000_000)
"""The least and the most that a stretch may hold, whatever the rate."""


class Stretch(NamedTuple):
    samples: Floats
    first: int
    """Number of its first sample in the recording."""


def stretch_length(rate_hz: float) -> int:
    """The most samples that a stretch holds at this rate."""
    return int(np.clip(STRETCH_S * rate_hz, *STRETCH_SAMPLES))


def loudest_stretches(pieces: Iterable[tuple[Floats, bool]], rate_hz: float) -> list[Stretch]:
    """For each channel, the minute with the most energy: not one at standstill, and of a life, its worst.

    `pieces` are consecutive samples shaped (channels, count), each with whether a pause comes before it.
    A stretch never spans a pause, and one that holds NaN is chosen only when all do.
    """
    best: dict[int, tuple[float, Stretch]] = {}
    first = 0
    for block in _blocks(pieces, stretch_length(rate_hz)):
        for channel, samples in enumerate(block):
            with np.errstate(invalid="ignore", over="ignore"):
                energy = float(np.nan_to_num(samples.var(dtype=np.float64) * len(samples), nan=-1))
            if channel not in best or energy > best[channel][0]:
                best[channel] = energy, Stretch(samples.copy(), first)
        first += block.shape[1]
    return [stretch for _, stretch in best.values()]


def _blocks(pieces: Iterable[tuple[Floats, bool]], length: int) -> Iterator[Floats]:
    held: list[Floats] = []
    room = length
    for samples, paused in pieces:
        while samples.shape[1]:
            if held and (paused or not room):
                yield np.concatenate(held, axis=1)
                held, room = [], length
            held.append(samples[:, :room])
            samples, room, paused = samples[:, room:], room - held[-1].shape[1], False
    if held:
        yield np.concatenate(held, axis=1)
