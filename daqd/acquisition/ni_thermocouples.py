"""When to ask a module for its open thermocouples. Over gRPC, asking costs as much CPU as a read."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

from daqd.config.channels import THERMOCOUPLES, ChannelSettings

INTERVAL_S = 2.0
MOVE_C = 1.0


class OpenThermocouples:
    """Calls `ask` every `INTERVAL_S`, at once when a value has moved by `MOVE_C`, and while one is open.

    So a broken thermocouple that drifts towards its rail is found before it can look like overheating.
    """

    def __init__(self, channels: Sequence[ChannelSettings], ask: Callable[[], list[ChannelSettings]]) -> None:
        self._names = [channel.name for channel in channels if channel.sensor in THERMOCOUPLES]
        self._ask = ask
        self._open: list[ChannelSettings] = []
        self._due = -math.inf
        self._values: Mapping[str, float] = {}
        """The values when the module was last asked."""

    def find(self, values: Mapping[str, float]) -> list[ChannelSettings]:
        """The open ones, given the latest value of each channel."""
        steady = (abs(values[name] - self._values[name]) < MOVE_C for name in self._names)
        if self._open or time.monotonic() > self._due or not all(steady):
            self._open, self._due, self._values = self._ask(), time.monotonic() + INTERVAL_S, values
        return self._open
