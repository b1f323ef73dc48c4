"""The interface that the NI device, the simulator and replay all implement."""

from dataclasses import dataclass
from typing import Protocol

from daqd.errors import UnavailableError
from daqd.signals import Block, Stream


class StillStartingError(UnavailableError):
    """The device is still being set up. Another `open` goes on waiting for it."""


@dataclass(frozen=True)
class Position:
    """How far a run has come, so that a source with its own clock can resume there."""

    snapshots: int = 0
    end_time: float | None = None
    """The end of the period of the last snapshot; None in a new run."""


class Source(Protocol):
    """Used from one thread only."""

    live: bool
    """True when samples arrive whether or not they are read. Other sources wait for the consumer."""
    problem: str | None
    """Why there are no samples just now, with the remedy. Any thread may read it."""

    def open(self, position: Position) -> Stream:
        """Start delivering. Raises `UnavailableError` when it is worth trying again, else `ConfigError`."""

    def read(self) -> Block | None:
        """The next samples, which the next read may overwrite; None when none came in about a second.

        The source recovers from faults by itself and reports what they cost in the next block's `gap`.
        Raises `EOFError` after the last block of a finite source.
        """

    def close(self) -> None:
        """Release the device. Never raises."""
