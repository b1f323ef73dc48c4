"""The present state for Prometheus. The record goes by MQTT, since a scrape cannot fill in an outage."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from daqd.payloads import STAGE_CODES, Process, Result, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# These are listed even at 0: an alert needs a series to watch, and `increase()` a value to start from.
_PARTS = ("source", "lines", "trip", "journal", "archive", "mqtt", "notify", "web", "control")
_LOSSES = ("samples", "results", "events", "unsent", "waveforms", "whole_waveforms", "damaged_waveforms")
_LEVELS = (
    ("health", "health", 1, "100 at the baseline, 70 at the threshold of degraded, 30 at that of failure."),
    ("rms_g", "rms_g", 1, "RMS of the acceleration about its mean."),
    ("peak_g", "peak_g", 1, "Largest distance of the acceleration from its mean."),
    ("crest_factor", "crest_factor", 1, "Peak over RMS."),
    ("kurtosis", "kurtosis", 1, "Fourth standardised moment; 3 for Gaussian noise."),
    ("velocity_meters_per_second", "velocity_mm_s", 1e-3, "Velocity RMS through the filter of ISO 2954."),
)
"""The end of each metric's name, the result's field, the factor between their units, and the meaning."""


@dataclass
class _StatusCollector(Collector):
    status: Status
    results: Collection[Result]
    process: Process | None

    def collect(self) -> Iterator[Metric]:
        status = self.status
        info = GaugeMetricFamily("daqd_info", "Always 1.", labels=["rig", "run", "source", "version"])
        info.add_metric([status.rig, status.run, status.source, status.version or ""], 1)
        yield info
        last_sample = status.last_sample_time.timestamp() if status.last_sample_time else 0
        for name, meaning, value in (
            ("last_sample_timestamp_seconds", "When the latest sample was taken; 0 before any.", last_sample),
            ("no_data", "1 while no samples arrive.", status.no_data_since is not None),
            ("tripped", "1 while the rig is tripped.", status.trip is not None),
            ("worst_stage", "Worst stage of the run, as its code.", STAGE_CODES[status.worst_stage]),
            ("running_seconds", "How long the machine has run in this run.", 3600 * status.running_hours),
            ("open_events", "Warnings and alarms that nobody has acknowledged.", status.open_events),
            ("backlog_messages", "Messages that the broker has not yet accepted.", status.backlog),
        ):
            gauge = GaugeMetricFamily(f"daqd_{name}", meaning, labels=["rig"])
            gauge.add_metric([status.rig], float(value))
            yield gauge
        problems = GaugeMetricFamily(
            "daqd_problem", "1 while this part has a problem.", labels=["rig", "part"]
        )
        for part in sorted({*_PARTS, *status.problems}):
            problems.add_metric([status.rig, part], float(part in status.problems))
        yield problems
        losses = CounterMetricFamily("daqd_lost", "What was lost since the start.", labels=["rig", "kind"])
        for kind, count in sorted((dict.fromkeys(_LOSSES, 0) | status.losses).items()):
            losses.add_metric([status.rig, kind], count)
        yield losses
        yield from self._channel_metrics()
        labels = ["rig", "channel", "kind", "unit"]
        values = GaugeMetricFamily(
            "daqd_process_value", "Latest reading of a sound process channel.", labels=labels
        )
        for name, reading in (
            self.process.readings.items() if self.process and not status.no_data_since else ()
        ):
            if reading.sensor == "ok" and reading.value is not None:
                values.add_metric([status.rig, name, reading.kind, reading.unit], reading.value)
        yield values

    def _channel_metrics(self) -> Iterator[Metric]:
        """The metrics of each channel.

        Levels are left out while no samples arrive, since they would be stale.
        """
        results = {result.channel: result for result in self.results}
        present = {} if self.status.no_data_since else results
        stages = {name: present[name].stage_code if present else STAGE_CODES["unknown"] for name in results}
        yield self._by_channel("stage", "Present stage, as its code.", stages)
        worst = {name: STAGE_CODES[result.worst_stage] for name, result in results.items()}
        yield self._by_channel("worst_stage", "Worst stage of the run, as its code.", worst)
        sound = {name: bool(present) and result.sensor == "ok" for name, result in results.items()}
        yield self._by_channel("sensor_ok", "1 while the sensor gives a usable signal.", sound)
        times = {name: result.time.timestamp() for name, result in results.items() if result.samples}
        yield self._by_channel("result_timestamp_seconds", "When the latest result was measured.", times)
        for metric, field, factor, meaning in _LEVELS:
            levels = {name: getattr(result, field) for name, result in present.items()}
            scaled = {name: factor * level for name, level in levels.items() if level is not None}
            yield self._by_channel(metric, meaning, scaled)

    def _by_channel(self, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
        gauge = GaugeMetricFamily(f"daqd_channel_{name}", meaning, labels=["rig", "channel"])
        for channel, value in values.items():
            gauge.add_metric([self.status.rig, channel], float(value))
        return gauge


def render(status: Status, results: Collection[Result] = (), process: Process | None = None) -> bytes:
    return generate_latest(_StatusCollector(status, results, process))
