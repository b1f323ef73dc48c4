"""The incidents of a simulated life: those listed in the settings, the programme, and random ones."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from daqd.config.settings import Settings
from daqd.config.simulator import Incident
from daqd.errors import ConfigError

MINUTES_PER_STOP = 500
MINUTES_PER_SPEED = 400
MINUTES_PER_KNOCK = 15
EARLY_KNOCKS = 0.3
"""The share of knocks placed in the first 0.7 s of a minute, so that short snapshots contain some."""


def incidents(settings: Settings) -> list[Incident]:
    """All of them, in order of time."""
    found, process = list(settings.simulator.incidents), [each.name for each in settings.process_channels]
    for incident in found:
        if incident.channel not in process:
            channel_rows(settings, incident.channel)
    found += _programme(settings)
    if settings.simulator.eventful:
        found += _random(settings)
    return sorted(found, key=lambda incident: incident.minute)


def channel_rows(settings: Settings, name: str | None) -> slice:
    """The rows of samples that belong to an accelerometer, or to all."""
    names = [channel.name for channel in settings.accelerometers]
    if name is None:
        return slice(0, len(names))
    if name not in names:
        raise ConfigError(f"simulator: there is no channel {name}; the accelerometers are {', '.join(names)}")
    return slice(names.index(name), names.index(name) + 1)


def _programme(settings: Settings) -> Iterator[Incident]:
    minute = 0.0
    for step in cycle(settings.simulator.programme):
        if minute >= settings.simulator.minutes:
            return
        if step.rpm == 0:
            yield Incident(kind="stop", minute=minute, minutes=step.minutes)
        elif step.rpm:
            yield Incident(kind="speed", minute=minute, rpm=step.rpm)
        if step.load is not None:
            yield Incident(kind="load", minute=minute, load=step.load)
        minute += step.minutes


def _random(settings: Settings) -> Iterator[Incident]:
    def moments(mean_minutes: int) -> Iterator[tuple[float, np.random.Generator]]:
        generator, minute = np.random.default_rng([settings.simulator.seed, mean_minutes]), 0.0
        while (minute := minute + generator.exponential(mean_minutes)) < settings.simulator.minutes:
            yield minute, generator

    for minute, generator in moments(MINUTES_PER_STOP):
        yield Incident(kind="stop", minute=minute, minutes=1 + generator.exponential(20))
    speeds, now = settings.machine.rpm, 0
    if len(speeds) > 1 and not settings.simulator.programme:
        for minute, generator in moments(MINUTES_PER_SPEED):
            now = (now + int(generator.integers(1, len(speeds)))) % len(speeds)
            yield Incident(kind="speed", minute=minute, rpm=speeds[now])
    for minute, generator in moments(MINUTES_PER_KNOCK):
        channel = settings.accelerometers[generator.integers(len(settings.accelerometers))].name
        struck = minute // 1 + generator.uniform(0, 0.7 / 60) if generator.random() < EARLY_KNOCKS else minute
        yield Incident(kind="knock", minute=struck, channel=channel, factor=generator.uniform(3, 20))
