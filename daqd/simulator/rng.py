"""Random numbers that are looked up by index, so that any moment of a life can be simulated on its own."""

import numpy as np
from numpy.typing import NDArray

from daqd.signals import Doubles

TABLE_SIZE = 65_521
Streams = NDArray[np.int64]


class RandomTable:
    """A seeded table of normal deviates.

    Each random process has a stream, which is its offset in the table.
    """

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)
        """For values that are drawn only once, when the rig is built."""
        self._table = self.generator.standard_normal(TABLE_SIZE)

    def streams(self, *shape: int) -> Streams:
        return self.generator.integers(TABLE_SIZE, size=shape)

    def at(self, streams: Streams, index: NDArray[np.int64]) -> Doubles:
        """Independent values, one for each index."""
        return self._table[(streams + index) % TABLE_SIZE]

    def smooth(self, streams: Streams, x: Doubles) -> Doubles:
        """A curve that passes smoothly through an independent value at each whole `x`."""
        whole = np.floor(x)
        part, index = x - whole, whole.astype(np.int64)
        before = self.at(streams, index)
        return before + (self.at(streams, index + 1) - before) * (part * part * (3 - 2 * part))
