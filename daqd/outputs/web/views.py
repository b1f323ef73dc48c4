"""The page's plots and lists. All are made on request, so an unwatched page costs nothing."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from daqd.config.settings import Settings
from daqd.dsp.spectrum import spectrum
from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.traces import (
    defect_lines,
    envelope_trace,
    impact_band,
    is_plottable,
    spectrum_trace,
    waveform_trace,
)
from daqd.outputs.trends import FEATURES, Trends
from daqd.outputs.words import SOURCE_LABELS, counted, utc
from daqd.payloads import STAGE_CODES, moment
from daqd.signals import Floats, Snapshot, Stream
from daqd.storage.journal import Journal
from daqd.storage.run import Run, RunRecord, list_runs

EVENTS_SHOWN = 500
TRANSFORMED_S = 10
"""Spectra are of this much of a snapshot's end, which spares the daemon's memory."""


class Views:
    """For one thread at a time."""

    def __init__(
        self, settings: Settings, journal: Journal, latest: Callable[[], tuple[Stream, Snapshot] | None]
    ) -> None:
        self._settings, self._journal, self._latest = settings, journal, latest
        self._state_dir = journal.path.parent
        self._whole_run = lru_cache(4)(lambda run, _revision: (Trends(run), ProcessTrends(run)))
        self._run_row = lru_cache(4096)(self._describe)
        self._signal: tuple[object, dict[str, Any]] = (None, {})

    def runs(self) -> dict[str, Any]:
        return {"runs": [self._run_row(run, run.record) for run in reversed(list_runs(self._state_dir))]}

    def run(self, name: str | None, channel: str | None, seqs: tuple[int, int] | None) -> dict[str, Any]:
        """Trends of a run or of some of its snapshots, one channel's singular features, and the events."""
        run = Run.open(self._state_dir, name)
        record, events = run.record, run.events()
        first, last = (max(seq, 0) for seq in seqs or (0, record.snapshots))
        trends, process = (
            (Trends(run, first), ProcessTrends(run, first))
            if seqs
            else self._whole_run(run, self._journal.revision)
        )
        for each in (trends, process):
            each.extend(min(last + 1, record.snapshots))
        if channel not in trends.channels:
            channel = self._worst_channel(run)
        return {
            "source_label": SOURCE_LABELS[record.source],
            "time": trends.axis().tolist(),
            "seq": trends.axis("seq").tolist(),
            "channels": [
                {"name": each} | {key: _short(trends.line(each, key)) for key in ("health", "pi", "rms_g")}
                for each in trends.channels
            ],
            "process": [
                {
                    "title": title,
                    "unit": unit,
                    "lines": [[name, _short(line, 5)] for name, line in lines.items()],
                }
                for (title, unit), lines in process.plots(trends.axis("seq")).items()
            ],
            "selected": channel,
            "features": [_short(trends.line(channel, key)) for key in FEATURES] if channel else [],
            "rms_floor": trends.floor(trends.channels, "rms_g"),
            "features_floor": trends.floor([channel] if channel else [], FEATURES[-1]),
            "marks": trends.marks(events),
            "event_count": len(events),
            "events": [
                event.model_dump(mode="json", include={"time", "level", "channel", "message"})
                for event in reversed(events[-EVENTS_SHOWN:])
            ],
        }

    def signal(self, channel: str | None) -> dict[str, Any]:
        """The latest snapshot of one channel."""
        latest = self._latest()
        if latest is None or channel not in latest[0].channels:
            return _blank(channel, "None since the daemon started.")
        stream, snapshot = latest
        if self._signal[0] != (snapshot.time, channel):
            signal = snapshot.samples[stream.channels.index(channel)]
            answer = self._traces(signal, stream.rate_hz, channel) | {"time": moment(snapshot.time)}
            self._signal = (snapshot.time, channel), answer
        return self._signal[1]

    def _traces(self, signal: Floats, rate_hz: float, channel: str) -> dict[str, Any]:
        if not is_plottable(signal):
            return _blank(channel, "Its samples are missing or are not numbers.")
        result, machine = self._journal.latest.get(channel), self._settings.machine
        rpm = (result and (result.rpm or result.point_rpm)) or next(iter(machine.rpm), None)
        bearing = next(iter(self._settings.bearings_of(channel)), None)
        end = signal[-round(TRANSFORMED_S * rate_hz) :]
        band, lines_hz = impact_band(end, rate_hz, rpm, bearing), defect_lines(rpm, bearing)
        transform = spectrum(end, rate_hz)
        traces = {
            "waveform": waveform_trace(signal, rate_hz),
            "spectrum": spectrum_trace(transform),
            "envelope": envelope_trace(transform, band, lines_hz),
        }
        return {name: [_short(x, 7), _short(y)] for name, (x, y) in traces.items()} | {
            "channel": channel,
            "note": f"Defect frequencies at {rpm:,.0f} rpm." if lines_hz else "No bearing or speed is set.",
            "band": f"% against Hz, of {band.low_hz / 1000:.1f} to {band.high_hz / 1000:.1f} kHz",
            "cursors": [{"part": part, "hz": hz} for part, hz in lines_hz.items()],
        }

    def _worst_channel(self, run: Run) -> str | None:
        """The one in the worst health among those that warn, else the first."""
        results = run.latest()
        warned = [result for result in results if result.worst_stage in ("degraded", "failure")]
        warned.sort(key=lambda result: (-STAGE_CODES[result.worst_stage], result.health or 0))
        return next((result.channel for result in warned + results), None)

    def _describe(self, stored: Run, run: RunRecord) -> dict[str, Any]:
        results = stored.latest()
        hours = max((result.running_hours for result in results), default=0)
        facts = [f"from {utc(run.started)}", counted(run.snapshots, "snapshot"), f"{hours:.1f} h running"]
        stages = [result.worst_stage for result in results]
        return {
            "name": run.name,
            "worst_stage": max(stages, key=STAGE_CODES.__getitem__, default="unknown"),
            "summary": " · ".join(facts + [run.source] * (run.source != "ni")),
        }


def _blank(channel: str | None, note: str) -> dict[str, Any]:
    traces: dict[str, Any] = dict.fromkeys(("waveform", "spectrum", "envelope"), ((), ()))
    return traces | {"channel": channel or "", "note": note, "band": "", "cursors": []}


def _short(values: Floats, digits: int = 4) -> list[float]:
    """Rounded to the digits that a plot can show, which makes the JSON a third as long."""
    values = values.astype(np.float64)
    size = np.where(np.isfinite(values) & (np.abs(values) > 1e-15), np.abs(values), 1)
    scale = 10 ** np.maximum(digits - 1 - np.floor(np.log10(size)), 0)
    return list((np.round(values * scale) / scale).tolist())
