"""The whole simulated rig: any stretch of its life, as samples."""

import numpy as np

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.signals import DriverFlag, Samples
from daqd.simulator import sensors
from daqd.simulator.housing import FULL_RATE_HZ, Housing
from daqd.simulator.impacts import KNOCK, Damage, Dirt
from daqd.simulator.incidents import channel_rows, incidents
from daqd.simulator.process import Process
from daqd.simulator.rng import RandomTable
from daqd.simulator.rolling import Rolling
from daqd.simulator.shaft import Shaft

CROSS_TALK = 0.15
"""Share of a housing's vibration that reaches the next sensor along the shaft."""
STEP = 1_024
"""Samples at 25.6 kHz for which speed and level are held. The lowest mode rings out within one step."""


class Rig:
    def __init__(self, settings: Settings, rate_hz: float) -> None:
        scenario, speeds, self._sensors = settings.simulator, settings.machine.rpm, settings.accelerometers
        channels = len(self._sensors)
        self.rate_hz = rate_hz
        self.incidents = incidents(settings)
        self._settings = settings
        self._step = round(STEP * max(1, rate_hz / FULL_RATE_HZ))
        self._range_g = np.array([[channel.range_g] for channel in self._sensors], np.float32)
        names = (None, *(channel.name for channel in self._sensors))
        self._vibration_incidents = [each for each in self.incidents if each.channel in names]
        self._spans_s = np.array([(each.start_s, each.end_s) for each in self._vibration_incidents]).reshape(
            -1, 2
        )
        apart = np.abs(np.arange(channels) - np.arange(channels)[:, None])
        self._cross_talk = np.where(apart < 6, CROSS_TALK**apart, 0).astype(np.float32)

        rng = RandomTable(scenario.seed)
        rpm = speeds[0] if speeds else 3_000
        self.shaft = Shaft(rpm, scenario.speed_error_percent / 100, self.incidents, rng)
        self._rolling = Rolling(channels, self.incidents, rng)
        self.process = Process(settings, self.incidents, self.shaft)
        self._damaged = channel_rows(settings, scenario.fault.channel).start
        bearing = parse_bearing(next(iter(settings.bearings_of(self._sensors[self._damaged].name)), "6307"))
        self._damage = Damage(scenario.fault, bearing, self.shaft.reference_hz, rng)
        self._dirt = Dirt(channels, rng)
        top_hz = max([rpm, *(each.rpm or 0 for each in self.incidents)]) / 60
        self._housings = [Housing(rate_hz, top_hz, scenario.shaft_harmonics, rng) for _ in range(channels)]

    def samples(self, first: int, count: int) -> Samples:
        """What the converter delivers from sample number `first` on. Quickest in pieces of some seconds."""
        samples = self._cross_talk @ self._vibration(first, count)
        samples += sensors.hum(first, count, self.rate_hz)
        for index in self._during(first, count):
            incident = self._vibration_incidents[index]
            start, end = (round(edge_s * self.rate_hz) - first for edge_s in self._spans_s[index])
            rows, since_s = channel_rows(self._settings, incident.channel), max(-start, 0) / self.rate_hz
            part = samples[rows, max(start, 0) : max(end, 0)]
            sensors.apply_incident(part, incident, since_s, self.rate_hz, self._range_g[rows])
        sensors.convert(samples, self._range_g)
        if not (channels := self._settings.process_channels):
            return samples
        seconds = np.arange(first, first + count) / self.rate_hz
        return np.vstack(
            [samples, *(self.process.values(each, seconds) for each in channels)], dtype=np.float32
        )

    def flags(self, first: int, count: int) -> dict[str, DriverFlag]:
        """What a device that detects open and shorted sensors would say of these samples."""
        flags: dict[str, DriverFlag] = {}
        for index in self._during(first, count):
            incident = self._vibration_incidents[index]
            if incident.kind == "open" or incident.kind == "short":
                for channel in self._sensors[channel_rows(self._settings, incident.channel)]:
                    flags[channel.name] = incident.kind
        return flags

    def _during(self, first: int, count: int) -> list[int]:
        starts, ends = np.rint(self._spans_s.T * self.rate_hz)
        indices: list[int] = np.flatnonzero((starts < first + count) & (ends > first)).tolist()
        return indices

    def _vibration(self, first: int, count: int) -> Samples:
        """Each housing's own motion. It is begun a step early, so that it is ringing by `first`."""
        edges = np.arange(first // self._step - 1, (first + count - 1) // self._step + 2) * self._step
        begin, seconds = int(edges[0]), edges / self.rate_hz
        turns, speed = self.shaft.motion(seconds)
        rolling_g = self._rolling.levels_g(seconds[1:], speed[1:], self.process.effects(seconds[1:]))
        stiffness, tones = self._rolling.stiffness(seconds[1]), speed[1:] ** 2
        dirt_s, dirt_g = self._dirt.impacts(seconds, turns, speed)
        nearby = (self._vibration_incidents[index] for index in self._during(begin, first + count - begin))
        knocks = [each for each in nearby if each.kind == "knock" and each.start_s >= seconds[0]]

        out = np.empty((len(self._housings), edges[-1] - begin), np.float32)
        for row, housing in enumerate(self._housings):
            times, peaks = [dirt_s[row]], [dirt_g[row]]
            if row == self._damaged:
                damage_s, energies = self._damage.impacts(seconds, turns, speed)
                times.append(damage_s)
                peaks.append(energies * housing.peak_per_energy)
            for knock in knocks:
                if knock.channel in (None, self._sensors[row].name):
                    times.append(np.array([knock.start_s]))
                    peaks.append(knock.factor * KNOCK[None])
            places = np.rint(np.concatenate(times) * self.rate_hz).astype(np.int64) - begin
            order = np.argsort(places)
            impacts = places[order], np.concatenate(peaks)[order]
            noise_g = float(self._range_g[row, 0]) * sensors.NOISE_COUNTS / sensors.COUNTS
            housing.vibrate(out[row], begin, turns, tones, rolling_g[row], impacts, stiffness, noise_g)
        return out[:, first - begin : first - begin + count]
