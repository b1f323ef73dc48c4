"""The rig's load and temperature, and the signals of its tachometer and other process sensors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from daqd.config.channels import ChannelSettings
from daqd.config.settings import Settings
from daqd.config.simulator import Incident
from daqd.signals import Doubles
from daqd.simulator.rng import RandomTable
from daqd.simulator.shaft import Shaft, set_points

AMBIENT_C = 22.0
FRICTION_C = 25.0
"""How far a healthy bearing warms at the first speed of `machine.rpm` and the first load."""
DAMAGE_C = np.array([0.0, 2.0, 20.0, 45.0])
"""What damage adds to that: none, weak, failing, collapsing."""
THERMAL_S, THERMAL_STEP_S = 600.0, 10.0
"""The housing's time constant, and the step in which its temperature is worked out."""
FILM_DB_PER_C = 0.04
"""A warmer bearing has a thinner oil film, and is louder."""
OPEN_C = 1_400.0
"""What an open thermocouple reads, as the module pulls its input to the rail."""
NOISE_C, LOAD_NOISE, NOISE_HZ = 0.03, 0.003, 10
PULSE_SHARE, DUTY, TACHO_NOISE_V = 0.8, 0.25, 0.02
FAULTY_PULSE_EVERY = 7
"""A faulty tachometer drops or doubles one pulse in this many."""


class Process:
    def __init__(self, settings: Settings, incidents: Sequence[Incident], shaft: Shaft) -> None:
        self._scenario, self._shaft = settings.simulator, shaft
        self._rng = RandomTable(settings.simulator.seed + 2**32)
        self._streams = {channel.name: self._rng.streams() for channel in settings.process_channels}
        changes = [(each.start_s, each.load) for each in incidents if each.load is not None]
        first = next(iter(settings.machine.load), changes[0][1] if changes else None)
        self._first_load, self._steps = first, bool(changes or self._scenario.programme)
        self._load_s, self._loads = set_points(1.0 if first is None else first, changes)
        self._reference = abs(self._loads[0]) or max(map(abs, self._loads)) or 1.0
        self._faults = [each for each in incidents if each.channel in self._streams or each.kind == "heat"]

    def load_ratio(self, seconds: Doubles) -> Doubles:
        """The force on the bearing as a share of that at the first load. A fifth of that is a preload."""
        ratio: Doubles = 0.2 + 0.8 * np.abs(np.interp(seconds, self._load_s, self._loads)) / self._reference
        return ratio

    def effects(self, seconds: Doubles) -> tuple[Doubles, Doubles] | None:
        """The load ratio, and the dB that the temperature adds. None without a programme or a load step."""
        if not self._steps:
            return None
        warmer_c = np.interp(seconds, *self._temperatures_c[:2]) - AMBIENT_C - FRICTION_C
        return self.load_ratio(seconds), FILM_DB_PER_C * warmer_c

    def values(self, channel: ChannelSettings, seconds: Doubles) -> Doubles:
        """What a process channel delivers at these ascending times, in its own unit."""
        faults = [
            (each, (seconds >= each.start_s) & (seconds < each.end_s))
            for each in self._faults
            if each.channel in (None, channel.name)
            and each.start_s <= seconds[-1]
            and each.end_s > seconds[0]
        ]
        stream = self._streams.get(channel.name, np.zeros((), np.int64))
        if channel.kind == "tacho":
            noise = TACHO_NOISE_V * self._rng.at(stream, (seconds * 1e6).astype(np.int64))
            values = PULSE_SHARE * channel.range_v * self._pulses(channel, seconds, faults) + noise
        else:
            values = self._slow(channel, seconds, self._rng.at(stream, (seconds * NOISE_HZ).astype(np.int64)))
        limits = channel.as_process().limits
        assert limits
        for fault, during in faults:
            if fault.kind == "heat" and channel.kind == "temperature":
                values[during] += fault.factor
            elif fault.kind == "open" and channel.kind != "tacho":
                values[during] = OPEN_C if channel.kind == "temperature" else limits[1]
            elif fault.kind in ("open", "flat", "short", "nonfinite"):
                values[during] = np.nan if fault.kind == "nonfinite" else channel.offset
        clipped: Doubles = values if channel.kind == "temperature" else values.clip(*limits)
        return clipped

    def _slow(self, channel: ChannelSettings, seconds: Doubles, noise: Doubles) -> Doubles:
        if channel.kind == "temperature":
            times_s, healthy_c, damage_c = self._temperatures_c
            temperature_c: Doubles = np.interp(seconds, times_s, healthy_c + damage_c) + NOISE_C * noise
            return temperature_c
        if channel.kind == "load" and self._first_load is not None:
            return np.interp(seconds, self._load_s, self._loads) + LOAD_NOISE * self._reference * noise
        return channel.offset + channel.scale * 0.2 * channel.input_range[1] * (1 + LOAD_NOISE * noise)

    def _pulses(
        self, channel: ChannelSettings, seconds: Doubles, faults: Sequence[tuple[Incident, np.ndarray]]
    ) -> np.ndarray:
        knots_s = np.arange(np.floor(seconds[0] * 50), np.ceil(seconds[-1] * 50) + 1) / 50
        phase = np.interp(seconds, knots_s, self._shaft.motion(knots_s)[0] * channel.pulses)
        number = phase.astype(np.int64)
        high = phase - number < DUTY
        for fault, during in faults:
            faulty = during & (number % FAULTY_PULSE_EVERY == 0)
            if fault.kind == "dropped":
                high &= ~faulty
            elif fault.kind == "doubled":
                high |= faulty & ((phase - number - 0.5) % 1 < DUTY)
        return high

    @cached_property
    def _temperatures_c(self) -> tuple[Doubles, Doubles, Doubles]:
        """Times through the life, a healthy bearing's temperature at each, and what the damage adds."""
        from scipy.signal import lfilter

        seconds = np.arange(0, 60 * self._scenario.minutes + THERMAL_STEP_S, THERMAL_STEP_S)
        speed = self._shaft.motion(seconds)[1]
        stages = np.searchsorted(self._scenario.fault.stages_minute, seconds / 60) - 1
        heat_c = speed * np.array([FRICTION_C * np.sqrt(self.load_ratio(seconds)), DAMAGE_C[stages]])
        kept = np.exp(-THERMAL_STEP_S / THERMAL_S)
        healthy_c, damage_c = lfilter([0, 1 - kept], [1, -kept], heat_c)
        return seconds, AMBIENT_C + healthy_c, damage_c
