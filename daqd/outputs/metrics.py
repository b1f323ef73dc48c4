"""The daemon's own health for Prometheus. Results go by MQTT, since a scrape cannot fill in an outage."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from daqd.payloads import STAGE_CODES, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# These are listed even at 0: an alert needs a series to watch, and `increase()` a value to start from.
_PARTS = ("source", "lines", "trip", "journal", "archive", "mqtt", "web", "control")
_LOSSES = ("samples", "results", "events", "unsent", "waveforms", "whole_waveforms", "damaged_waveforms")


@dataclass
class _StatusCollector(Collector):
    status: Status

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


def render(status: Status) -> bytes:
    return generate_latest(_StatusCollector(status))
