"""The fast limits of a temperature, a load or a voltage, checked on every window beside the vibration's."""

import math
from collections import deque

from daqd.config.trip import ChannelTripSettings
from daqd.monitor.breach import Breach
from daqd.monitor.readings import believable
from daqd.signals import ProcessChannel, Samples

RISE_S = 60.0
"""A rate of rise is the change over this time, since a shorter one would magnify the noise."""
RISE_STEP_S = 1.0


class ProcessCheck:
    """One process channel's recent windows. A broken thermocouple reads high, and is no overheating."""

    def __init__(self, channel: ProcessChannel, limits: ChannelTripSettings, persistence: int) -> None:
        self.channel, self.limits = channel, limits
        self.over = False
        """Whether the latest window was past a limit."""
        self.silent_windows = 0
        """Windows in a row without a reading."""
        self._persistence = persistence
        self._count = 0
        self._past: deque[tuple[float, float]] = deque()
        """The time and the value, once a second over the last minute."""

    def update(self, samples: Samples, time: float) -> Breach | None:
        """Take in the next window. Returns the breach if it calls for a trip."""
        value = float(samples.mean(dtype=float))
        if self.channel.kind == "temperature" and not believable(self.channel, samples).all():
            value = math.nan
        if not math.isfinite(value):
            self.over, self._count, self.silent_windows = False, 0, self.silent_windows + 1
            self._past.clear()
            return None
        breach = self._breach(value, self._rise(value, time))
        self.over, self.silent_windows = breach is not None, 0
        self._count = min(self._count + 1, self._persistence) if breach else max(self._count - 1, 0)
        return breach if self._count == self._persistence else None

    def _rise(self, value: float, time: float) -> float:
        past = self._past
        while past and not -RISE_STEP_S <= time - past[0][0] <= RISE_S + RISE_STEP_S / 2:
            past.popleft()
        if not past or abs(time - past[-1][0]) >= RISE_STEP_S:
            past.append((time, value))
        return value - past[0][1]

    def _breach(self, value: float, rise: float) -> Breach | None:
        limits, name, unit = self.limits, self.channel.name, self.channel.unit
        if limits.max is not None and value > limits.max:
            reason = f"{name} reached {value:.4g} {unit}, over the limit of {limits.max:g} {unit}"
            return Breach(name, reason, "max", value, limits.max, unit)
        if limits.min is not None and value < limits.min:
            reason = f"{name} fell to {value:.4g} {unit}, under the limit of {limits.min:g} {unit}"
            return Breach(name, reason, "min", value, limits.min, unit)
        if limits.rise_c_per_min and rise > limits.rise_c_per_min:
            limit = f"{limits.rise_c_per_min:g} {unit}"
            reason = f"{name} rose by {rise:.3g} {unit} within a minute, over the limit of {limit}"
            return Breach(name, reason, "rise", rise, limits.rise_c_per_min, f"{unit}/min")
        return None
