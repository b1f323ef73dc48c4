"""A run's process values thinned for plotting."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from daqd.outputs.buckets import BUCKETS, CHUNK, Buckets, Extremes
from daqd.outputs.words import SENSOR_FAULTS, counted, quantity
from daqd.payloads import Process, Reading
from daqd.signals import Doubles
from daqd.storage.run import Run, Span

_TITLES = {"tacho": "Speed", "load": "Load", "temperature": "Temperature", "voltage": "Voltage"}


@dataclass
class ProcessTrend:
    """One channel: the least and the greatest of its snapshots' means, in each bucket of them."""

    latest: Reading
    extremes: Extremes = field(default_factory=Extremes)
    sensors: Counter[str] = field(default_factory=Counter)
    """How many snapshots had each state."""

    @property
    def range_text(self) -> str:
        values = self.extremes.points[2].tolist()
        return (
            f"{quantity(min(values))} to {quantity(max(values), self.latest.unit)}" if values else "no values"
        )

    @property
    def faults_text(self) -> str:
        faults = [
            f"{SENSOR_FAULTS[sensor]} in {counted(count, 'snapshot')}"
            for sensor, count in self.sensors.items()
            if sensor != "ok"
        ]
        return ", ".join(faults) or "no sensor fault"


class ProcessTrends:
    """Its buckets are those of `Trends`, so that both are drawn against one axis."""

    def __init__(self, run: Run, first_seq: int = 0, bucket_count: int = BUCKETS) -> None:
        self.channels: dict[str, ProcessTrend] = {}
        self._run, self._first_seq, self._next_seq, self._count = run, first_seq, first_seq, bucket_count
        self._buckets = Buckets(first_seq, first_seq, ())

    def extend(self, end_seq: int) -> None:
        """Take in the snapshots before `end_seq` that are not yet in."""
        if end_seq <= self._next_seq:
            return
        self._buckets = Buckets(self._first_seq, end_seq, self._run.events(), self._count)
        for first in range(self._next_seq, end_seq, CHUNK):
            points = defaultdict(list)
            for payload in self._run.process(Span(first, min(first + CHUNK, end_seq) - 1)):
                process = Process.model_validate_json(payload)
                for name, reading in process.readings.items():
                    trend = self.channels.get(name) or self.channels.setdefault(name, ProcessTrend(reading))
                    trend.latest = reading
                    trend.sensors[reading.sensor] += 1
                    points[name].append((process.seq, process.time.timestamp(), reading.value))
            for name, rows in points.items():
                self.channels[name].extremes.add(self._buckets, *np.array(rows, np.float64).T)
        self._next_seq = end_seq

    def points(self, name: str, seqs: Doubles) -> Doubles:
        """For each point of `Trends.axis("seq")`, the `seq`, the time and the value that it shows."""
        return self.channels[name].extremes.along(self._buckets, seqs)

    def plots(self, seqs: Doubles) -> dict[tuple[str, str], dict[str, Doubles]]:
        """By title and unit, each channel's value at the points of `Trends.axis("seq")`; NaN for none."""
        plots: dict[tuple[str, str], dict[str, Doubles]] = defaultdict(dict)
        for name, trend in self.channels.items():
            plots[_TITLES[trend.latest.kind], trend.latest.unit][name] = self.points(name, seqs)[2]
        return dict(plots)
