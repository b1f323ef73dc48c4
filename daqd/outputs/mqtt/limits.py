"""How fast and how large: the pace of a backlog, and the size limit of a broker that does not state one."""

import math
import time

from daqd.config.settings import Settings

USUAL_PER_S = 100.0
"""A subscriber that acknowledges only what it has stored keeps up with this, so its queue stays short."""
FASTEST_PER_S = 2_000.0
DISCONNECTS_TO_INFER = 3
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

    def count_message(self) -> None:
        self._due = max(self._due, time.monotonic() - 0.1) + self._step_s


class InferredSizeLimit:
    """Some brokers just hang up on a large message, and would do so for ever as it is sent again.

    A message larger than any that a connection has carried travels alone. If several connections
    in a row end that way, its size is taken to be past the limit.
    """

    def __init__(self) -> None:
        self._suspect_sizes: list[int] = []
        self._until = 0.0

    @property
    def limit(self) -> float:
        return max(self._suspect_sizes) - 1 if time.monotonic() < self._until else math.inf

    def connection_ended(self, suspect_size: int | None) -> None:
        """`suspect_size` is that of the lone message on which a working broker hung up, if there was one."""
        if suspect_size is None:
            self._suspect_sizes, self._until = [], 0.0
        elif self._until or len(self._suspect_sizes) + 1 == DISCONNECTS_TO_INFER:
            self._suspect_sizes = [suspect_size] if self._until else [*self._suspect_sizes, suspect_size]
            self._until = time.monotonic() + RETRY_S
        else:
            self._suspect_sizes.append(suspect_size)
