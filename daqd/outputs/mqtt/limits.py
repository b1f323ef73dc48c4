"""The rate limit for sending a backlog, and the size limit of a broker that does not announce one."""

import math
import time

from daqd.config.settings import Settings

USUAL_PER_S = 100.0
"""Messages per second. A subscriber that stores each message before acknowledging it keeps up with this."""
FASTEST_PER_S = 2_000.0
DISCONNECTS_TO_INFER = 3
RETRY_S = 600.0
"""How long an inferred limit holds before it is tested again. Each test may cost a connection."""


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
    """The size limit of a broker that closes the connection on a large message without saying why.

    MQTT 3.1.1 cannot announce a limit, and sending the same message again would block every later one for
    ever. So a message larger than any yet answered on a connection is sent alone. If `DISCONNECTS_TO_INFER`
    connections in a row close on such a message, its size is taken to be over the limit.
    """

    def __init__(self) -> None:
        self._suspect_sizes: list[int] = []
        self._until = 0.0

    @property
    def limit(self) -> float:
        return max(self._suspect_sizes) - 1 if time.monotonic() < self._until else math.inf

    def connection_ended(self, suspect_size: int | None) -> None:
        """`suspect_size` is that of the only unanswered message if a working broker closed the connection."""
        if suspect_size is None:
            self._suspect_sizes, self._until = [], 0.0
        elif self._until or len(self._suspect_sizes) + 1 == DISCONNECTS_TO_INFER:
            self._suspect_sizes = [suspect_size] if self._until else [*self._suspect_sizes, suspect_size]
            self._until = time.monotonic() + RETRY_S
        else:
            self._suspect_sizes.append(suspect_size)
