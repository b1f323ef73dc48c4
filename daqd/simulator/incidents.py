"""What befalls a rig in a life: the incidents of the settings, and random ones in an eventful life."""

from collections.abc import Iterator

import numpy as np

from daqd.config.settings import Settings
from daqd.config.simulator import Incident
from daqd.errors import ConfigError

MINUTES_PER_STOP = 500
MINUTES_PER_SPEED = 400
MINUTES_PER_KNOCK = 15
EARLY_KNOCKS = 0.3
"""Share of the knocks that come in the first 0.7 s of a minute. Short snapshots would otherwise hear none."""


def incidents(settings: Settings) -> list[Incident]:
    """All of them, in order of time."""
    found = list(settings.simulator.incidents)
    for incident in found:
        channel_rows(settings, incident.channel)
    if settings.simulator.eventful:
        found += _random(settings)
    return sorted(found, key=lambda incident: incident.minute)


def channel_rows(settings: Settings, name: str | None) -> slice:
    """The rows of samples that belong to a channel, or to all."""
    names = [channel.name for channel in settings.channels]
    if name is None:
        return slice(0, len(names))
    if name not in names:
        raise ConfigError(f"simulator: there is no channel {name}; the channels are {', '.join(names)}")
    return slice(names.index(name), names.index(name) + 1)


def _random(settings: Settings) -> Iterator[Incident]:
    def moments(mean_minutes: int) -> Iterator[tuple[float, np.random.Generator]]:
        draw, minute = np.random.default_rng([settings.simulator.seed, mean_minutes]), 0.0
        while (minute := minute + draw.exponential(mean_minutes)) < settings.simulator.minutes:
            yield minute, draw

    for minute, draw in moments(MINUTES_PER_STOP):
        yield Incident(kind="stop", minute=minute, minutes=1 + draw.exponential(20))
    speeds, now = settings.machine.rpm, 0
    if len(speeds) > 1:
        for minute, draw in moments(MINUTES_PER_SPEED):
            now = (now + int(draw.integers(1, len(speeds)))) % len(speeds)
            yield Incident(kind="speed", minute=minute, rpm=speeds[now])
    for minute, draw in moments(MINUTES_PER_KNOCK):
        channel = settings.channels[draw.integers(len(settings.channels))].name
        struck = minute // 1 + draw.uniform(0, 0.7 / 60) if draw.random() < EARLY_KNOCKS else minute
        yield Incident(kind="knock", minute=struck, channel=channel, factor=draw.uniform(3, 20))
