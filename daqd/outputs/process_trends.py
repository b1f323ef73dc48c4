"""A run's process values thinned for plotting."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from daqd.outputs.trends import BUCKETS
from daqd.outputs.words import SENSOR_FAULTS, counted, quantity
from daqd.payloads import Process, Reading
from daqd.signals import Doubles
from daqd.storage.run import Run, Span

_TITLES = {"tacho": "Speed", "load": "Load", "temperature": "Temperature", "voltage": "Voltage"}


@dataclass
class ProcessTrend:
    """One channel: the least and the greatest of its snapshots' means, in each bucket of them."""

    latest: Reading
    buckets: dict[int, tuple[float, float]] = field(default_factory=dict)
    sensors: Counter[str] = field(default_factory=Counter)
    """How many snapshots had each state."""

    @property
    def range_text(self) -> str:
        values = [value for bucket in self.buckets.values() for value in bucket]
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

    def add(self, bucket: int, *values: float) -> None:
        values += self.buckets.get(bucket, ())
        self.buckets[bucket] = min(values), max(values)


class ProcessTrends:
    """Its buckets are those of `Trends`, so that both are drawn against one axis."""

    def __init__(self, run: Run, first_seq: int = 0) -> None:
        self.channels: dict[str, ProcessTrend] = {}
        self._run, self._first_seq, self._next_seq, self._width = run, first_seq, first_seq, 1

    def extend(self, end_seq: int) -> None:
        """Take in the snapshots before `end_seq` that are not yet in."""
        if end_seq <= self._next_seq:
            return
        while end_seq - self._first_seq > BUCKETS * self._width:
            self._width *= 2
            for trend in self.channels.values():
                narrow, trend.buckets = trend.buckets, {}
                for bucket, values in narrow.items():
                    trend.add(bucket // 2, *values)
        for payload in self._run.process(Span(self._next_seq, end_seq - 1)):
            process = Process.model_validate_json(payload)
            for name, reading in process.readings.items():
                trend = self.channels.setdefault(name, ProcessTrend(reading))
                trend.latest = reading
                trend.sensors[reading.sensor] += 1
                if reading.value is not None:
                    trend.add((process.seq - self._first_seq) // self._width, reading.value)
        self._next_seq = end_seq

    def plots(self, seqs: Doubles) -> dict[tuple[str, str], dict[str, Doubles]]:
        """By title and unit, each channel's value at the points of `Trends.axis("seq")`; NaN for none."""
        buckets = ((seqs - self._first_seq) // self._width).astype(int).tolist()
        plots: dict[tuple[str, str], dict[str, Doubles]] = {}
        for name, trend in self.channels.items():
            # A wide bucket has two points, which take its least and its greatest value.
            values = [
                trend.buckets.get(bucket, (np.nan, np.nan))[point % 2] for point, bucket in enumerate(buckets)
            ]
            plots.setdefault((_TITLES[trend.latest.kind], trend.latest.unit), {})[name] = np.array(values)
        return plots
