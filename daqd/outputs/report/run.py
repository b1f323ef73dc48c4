"""The report of one run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.report.conclusion import remarks, sentence, when
from daqd.outputs.report.document import embedded, plot_style, write_document
from daqd.outputs.report.life_plots import channel_figure, process_figure, trends_figure
from daqd.outputs.report.signal_plots import (
    components_figure,
    condition_colour,
    share_scales,
    signal_figure,
    singular_spectra_figure,
)
from daqd.outputs.report.story import Row, Story, leading, stories
from daqd.outputs.traces import defect_lines, impact_band, is_plottable
from daqd.outputs.trends import Trends
from daqd.payloads import Result, Stage
from daqd.signals import Floats, Snapshot, Stream
from daqd.storage.run import Run

Waveforms = Callable[[int], tuple[Stream, Snapshot] | None]

_SECTIONS = {
    "ni": ("rate_hz", "channels", "ni", "snapshot", "trip"),
    "simulated": ("rate_hz", "channels", "simulator", "snapshot", "trip"),
    "replay": ("replay",),
}
_ANALYSIS_SECTIONS = ("machine", "baseline", "stages", "diagnosis")
"""Only settings that shape the results are printed, so a report can be passed on: it names no broker."""


class Example(NamedTuple):
    """One waveform that stands for a condition."""

    name: str
    row: Row
    result: Result
    signal: Floats
    rate_hz: float

    @property
    def rpm(self) -> float | None:
        return self.result.rpm or self.result.point_rpm


def write_run_report(path: Path, run: Run, waveform: Waveforms, features: bool = False) -> str:
    """Returns the conclusion.

    `waveform(seq)` gives a snapshot's samples, if they were kept. `features` adds the aids to choosing them.
    """
    record, events = run.record, run.events()
    channels = stories(run, events)
    settings = run.settings
    lead = leading(channels) or max(channels, key=lambda story: len(story.judged), default=None)
    trends, process = Trends(run), ProcessTrends(run)
    for each in (trends, process):
        each.extend(record.snapshots)
    figures: dict[str, Any] = {"trends": None, "process": None, "channels": [], "examples": []}
    aids = rate_hz = None
    if lead and len(trends.axis()):
        examples = _examples(run, lead, waveform)
        with plot_style():
            if trends.axis()[-1] > trends.axis()[0]:
                figures["trends"] = embedded(trends_figure(trends, trends.marks(events), lead.channel))
                if process.channels:
                    figures["process"] = embedded(process_figure(trends, process, trends.marks(events)))
            for story in channels:
                spectra = run.spectra(story.channel)
                rate_hz = 2 * spectra.top_hz[-1] if spectra.top_hz else rate_hz
                if figure := channel_figure(story, spectra):
                    figures["channels"].append((story.channel, embedded(figure)))
            figures["examples"] = _drawn(examples, _bearing(settings, lead.channel))
            if features and examples:
                aids = {
                    "spectra": embedded(singular_spectra_figure({e.name: e.signal for e in examples})),
                    "components": [
                        (e.name, embedded(components_figure(e.signal, e.rate_hz))) for e in examples
                    ],
                }
    conclusion = sentence(record, channels, events)
    write_document(
        path,
        "run.html",
        {key: settings.get(key) for key in (*_SECTIONS[record.source], *_ANALYSIS_SECTIONS)},
        run=record,
        conclusion=conclusion,
        remarks=remarks(channels, events),
        channels=channels,
        process=process.channels,
        lead=lead,
        tone=_tone(channels),
        rate_hz=rate_hz,
        times=trends.axis(),
        when=when,
        figures=figures,
        features=features,
        aids=aids,
        gaps=[event for event in events if event.kind == "gap"],
        events=[event for event in events if event.kind != "gap"],
    )
    return conclusion


def _bearing(settings: dict[str, Any], name: str) -> str | None:
    """The first that this channel hears."""
    own = [channel.get("bearing") for channel in settings.get("channels", ()) if channel["name"] == name]
    bearing: str | None = own[0][0] if any(own) else settings.get("machine", {}).get("bearing")
    return bearing


def _tone(channels: list[Story]) -> Stage:
    """The colour of the conclusion: green only if every sensor is normal and none names a part."""
    stages = {"degraded" if story.fault and not story.warned else story.stage for story in channels}
    gravity: tuple[Stage, ...] = ("failure", "degraded", "unknown", "learning", "normal")
    return min(stages, key=gravity.index, default="unknown")


def _examples(run: Run, story: Story, waveform: Waveforms) -> list[Example]:
    """For each condition, the first of its snapshots whose waveform is still there."""
    examples = []
    for name, rows in story.conditions(count=64).items():
        for row in rows:
            kept = waveform(row.seq)
            if kept is None or story.channel not in kept[0].channels:
                continue
            signal = kept[1].samples[kept[0].channels.index(story.channel)]
            if is_plottable(signal) and (result := run.result(story.channel, row.seq)):
                examples.append(Example(name, row, result, signal, kept[0].rate_hz))
                break
    return examples


def _drawn(examples: list[Example], bearing: str | None) -> list[tuple[Example, str]]:
    """The baseline is demodulated in the band of the example after it, and shares its scales."""
    figures = []
    for example in examples:
        after = examples[:2][-1]
        guide = after if example.name == "baseline" and example.rate_hz == after.rate_hz else example
        band = impact_band(guide.signal, guide.rate_hz, guide.rpm, bearing)
        lines_hz, colour = defect_lines(example.rpm, bearing), condition_colour(example.name)
        figures.append(signal_figure(example.signal, example.rate_hz, band, lines_hz, colour))
    share_scales(figures[:2])
    return list(zip(examples, map(embedded, figures), strict=True))
