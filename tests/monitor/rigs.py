"""Small rigs for the monitor's tests: the simulator, and a bench of plain synthetic signals."""

from copy import deepcopy
from functools import cache

import numpy as np
from scipy import signal

from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey
from daqd.signals import Snapshot, Stream

RATE_HZ = 25_600
RUN = RunKey("run", "rig", "replay")


class Recorder:
    """A monitor with what it has said, and the state and measurements that a journal would hold."""

    def __init__(self, settings, stream, monitor=None):
        self.settings, self.stream = settings, stream
        self.monitor = monitor or Monitor(settings, RUN, stream)
        self.results, self.events, self.state, self.abnormal = [], [], {}, []
        self.measurements = []

    def step(self, snapshot):
        outcome = self.monitor.step(snapshot)
        self.results += outcome.results
        self.events += outcome.events
        self.abnormal.append(outcome.abnormal)
        self.measurements.append((outcome.results[0].seq, outcome.measurement))
        self.store(outcome.state)
        return outcome

    def store(self, changes):
        self.state = {key: value for key, value in (self.state | changes).items() if value is not None}

    def restart(self, **options):
        self.monitor = Monitor(self.settings, RUN, self.stream, self.state, **options)

    def column(self, field, channel="ch1"):
        return [getattr(result, field) for result in self.results if result.channel == channel]

    def said(self, kind):
        return [event for event in self.events if event.kind == kind]


def simulated(minutes, baseline=40, machine=None, channels=3, **scenario):
    settings = Settings(
        channels=[{"name": f"ch{number + 1}"} for number in range(channels)],
        snapshot={"samples": 20_480},
        baseline={"snapshots": baseline},
        machine=machine or {"bearing": None},
        simulator={"minutes": minutes, "fault": {"part": "none"}, **scenario},
    )
    stream, life = snapshots(settings)
    recorder = Recorder(settings, stream)
    for snapshot in life:
        recorder.step(snapshot)
    return recorder


class Bench(Recorder):
    """Two channels of coloured noise and shaft harmonics, which owe nothing to the simulator."""

    def __init__(self, baseline=30, rpm=(), samples=8_192, period_s=60.0, bearing=None):
        settings = Settings(baseline={"snapshots": baseline}, machine={"rpm": rpm, "bearing": bearing})
        self.period_s = period_s
        super().__init__(settings, Stream("replay", RATE_HZ, ("ch1", "ch2"), (50.0, 50.0)))
        self.random, self.count, self.seq = np.random.default_rng(0), samples, 0

    def signal(self, gain=1.0, hiss=0.0, rpm=1_770, tone=0.0):
        """`gain` scales everything and `hiss` adds high frequencies; each may be one per channel.

        `tone` is the amplitude of a neighbour's 5,230 Hz.
        """
        white = self.random.standard_normal((2, 2, self.count))
        turns = np.arange(self.count) / RATE_HZ * rpm / 60
        shaft = sum(0.1 / h * np.sin(2 * np.pi * h * turns + h) for h in range(1, 5))
        rumble = signal.lfilter([0.1], [1, -1.2, 0.6], white[0])
        rough = np.diff(white[1], prepend=0) * np.reshape(hiss, (-1, 1))
        neighbour = tone * np.sin(2 * np.pi * 5_230 * np.arange(self.count) / RATE_HZ)
        return (np.reshape(gain, (-1, 1)) * (rumble + shaft) + rough + neighbour).astype(np.float32)

    def stand(self, count, hum_g=0.0):
        """The noise of the electronics alone."""
        hum = hum_g * np.sin(2 * np.pi * 50 * np.arange(self.count) / RATE_HZ)
        for _ in range(count):
            self.feed((self.random.normal(0, 0.005, (2, self.count)) + hum).astype(np.float32))
        return self

    def feed(self, samples, **details):
        self.seq += 1
        return self.step(Snapshot(samples, self.period_s * (self.seq - 1), self.period_s, **details))

    def run(self, count, **shape):
        for _ in range(count):
            self.feed(self.signal(**shape))
        return self


@cache
def _healthy(count, **options):
    return Bench(**options).run(count)


def healthy(count, **options):
    """A bench after `count` healthy snapshots. They are scored once, and each test gets a copy."""
    return deepcopy(_healthy(count, **options))
