"""How fast and how large: the pace of a backlog, and the size limit of a broker that does not state one."""

import math
import time

from daqd.config.settings import Settings

USUAL_PER_S = 100.0
"""A subscriber that acknowledges only what it has stored keeps up with this, so its queue stays short."""
FASTEST_PER_S = 2_000.0
STRIKES = 3
RETRY_S = 600.0
"""How long a guessed limit holds. Each test of it costs a connection."""


def backlog_per_s(settings: Settings) -> float:
    """The daemon's pace. By default a backlog always shrinks, however fast the results are made."""
    speeds = {"simulated": settings.simulator.speed, "replay": math.inf}
    made_per_s = speeds.get(settings.source, 1) * len(settings.channels) / settings.snapshot.interval_s
    return settings.mqtt.messages_per_s or min(max(USUAL_PER_S, 2 * made_per_s), FASTEST_PER_S)


class Pace:
    """A token bucket that lets a tenth of a second's messages go at once."""

    def __init__(self, per_s: float) -> None:
        self._step_s = 1 / per_s
        self._due = 0.0

    def wait_s(self) -> float:
        return max(0.0, self._due - time.monotonic())

    def spend(self) -> None:
        self._due = max(self._due, time.monotonic() - 0.1) + self._step_s


class SizeGuess:
    """Some brokers just hang up on a large message, and would do so for ever as it is sent again.

    A message larger than any that a connection has carried travels alone. If several connections
    in a row end that way, its size is taken to be past the limit.
    """

    def __init__(self) -> None:
        self._fatal: list[int] = []
        self._until = 0.0

    @property
    def limit(self) -> float:
        return max(self._fatal) - 1 if time.monotonic() < self._until else math.inf

    def connection_ended(self, fatal_size: int | None) -> None:
        """`fatal_size` is that of the lone message on which a working broker hung up, if there was one."""
        if fatal_size is None:
            self._fatal, self._until = [], 0.0
        elif self._until or len(self._fatal) + 1 == STRIKES:
            self._fatal = [fatal_size] if self._until else [*self._fatal, fatal_size]
            self._until = time.monotonic() + RETRY_S
        else:
            self._fatal.append(fatal_size)
