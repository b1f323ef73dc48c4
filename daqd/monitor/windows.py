"""Lengths of running time that mean the same whether snapshots come every second or every ten minutes."""

from typing import NamedTuple


class Elapsed(NamedTuple):
    """How long something has lasted."""

    seconds: float = 0.0
    snapshots: int = 0

    def plus(self, period_s: float) -> "Elapsed":
        return Elapsed(self.seconds + period_s, self.snapshots + 1)


NO_TIME = Elapsed()


class Window(NamedTuple):
    """A length of running time. It has passed once both its seconds and its snapshots have."""

    seconds: float
    snapshots: int

    def has_passed(self, elapsed: Elapsed) -> bool:
        return elapsed.snapshots >= self.snapshots and elapsed.seconds >= self.seconds * (1 - 1e-6)

    def share(self, period_s: float) -> float:
        """How much of the window one snapshot takes up."""
        return min(period_s / self.seconds, 1 / self.snapshots)
