"""Random numbers that are looked up instead of drawn, so that any moment of a life can be made first."""

import numpy as np
from numpy.typing import NDArray

from daqd.signals import Doubles

TABLE = 65_521
Tracks = NDArray[np.int64]


class Chance:
    """A table of normal deviates. A track is a place in it at which one random process begins."""

    def __init__(self, seed: int) -> None:
        self.draw = np.random.default_rng(seed)
        """For what is chosen once, when the rig is built."""
        self._table = self.draw.standard_normal(TABLE)

    def tracks(self, *shape: int) -> Tracks:
        return self.draw.integers(TABLE, size=shape)

    def at(self, tracks: Tracks, index: NDArray[np.int64]) -> Doubles:
        """Independent values, one for each index."""
        return self._table[(tracks + index) % TABLE]

    def smooth(self, tracks: Tracks, x: Doubles) -> Doubles:
        """A curve that passes smoothly through an independent value at each whole `x`."""
        whole = np.floor(x)
        part, index = x - whole, whole.astype(np.int64)
        before = self.at(tracks, index)
        return before + (self.at(tracks, index + 1) - before) * (part * part * (3 - 2 * part))
