"""The report of one run."""

from pathlib import Path
from typing import Any

from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.report.document import embedded, embedded_twice, plot_style, write_document
from daqd.outputs.report.examples import Example, Waveforms, choose_examples, first_showing
from daqd.outputs.report.life_plots import (
    CHANNEL_COLOURS,
    MARK_COLOURS,
    OTHER_COLOUR,
    PLOTTED,
    process_figure,
    trends_figure,
)
from daqd.outputs.report.settings import changes, final_settings
from daqd.outputs.report.signal_plots import (
    components_figure,
    condition_colour,
    share_scales,
    signal_figure,
    singular_spectra_figure,
)
from daqd.outputs.report.spectra_plots import spectra_figure
from daqd.outputs.summary import ChannelSummary, RunSummary, State, summarise, wording
from daqd.outputs.trends import FEATURES, Mark, Trends
from daqd.storage.run import Run


def write_run_report(path: Path, run: Run, waveform: Waveforms, features: bool = False) -> str:
    """Returns the conclusion. `features` adds the aids to choosing singular features."""
    summary = summarise(run)
    settings = final_settings(run, summary.events)
    figures: dict[str, Any] = {"trends": None, "process": None, "spectra": [], "examples": []}
    process, lead, examples = ProcessTrends(run), _shown_channel(summary), []
    with plot_style():
        if lead and summary.end:
            process.extend(summary.end.seq + 1)
            examples = choose_examples(run, summary, lead, waveform)
            figures |= _life_figures(run, summary, lead, process, summary.end.seq + 1)
            figures["examples"] = _example_figures(summary, examples)
        aids = _aids(examples) if features and examples else None
    first = summary.start and summary.channels and run.result(summary.channels[0].name, summary.start.seq)
    conclusion = wording.conclusion(summary)
    write_document(
        path,
        "run.html",
        settings,
        run=summary.record,
        summary=summary,
        wording=wording,
        conclusion=conclusion,
        tone=_tone(summary),
        lead=lead,
        process=process.channels,
        rate_hz=examples[-1].rate_hz if examples else None,
        figures=figures,
        features=features,
        aids=aids,
        changes=[(event, each) for event in summary.events if (each := changes(event, settings))],
        began_in_format_1=bool(first and first.condition is None),
    )
    return conclusion


def _shown_channel(summary: RunSummary) -> ChannelSummary | None:
    """The channel whose features and waveforms are drawn."""
    tripped = summary.channel(summary.trip.channel) if summary.trip else None
    return summary.lead or tripped or max(summary.channels, key=lambda each: each.judged, default=None)


def _tone(summary: RunSummary) -> State:
    """The colour of the conclusion: green only if every sensor is normal and has seldom been faulty."""
    state, most_s = summary.worst.state, wording.NOTABLE_SHARE * summary.elapsed_s
    was_blind = any(channel.sensor_fault_s > most_s for channel in summary.channels)
    return "sensor_fault" if state == "normal" and was_blind else state


def _life_figures(
    run: Run, summary: RunSummary, lead: ChannelSummary, process: ProcessTrends, end_seq: int
) -> dict[str, Any]:
    trends, features = Trends(run, columns=PLOTTED), Trends(run, columns=FEATURES, only_channel=lead.name)
    for each in (trends, features):
        each.extend(end_seq)
    times = trends.axis()
    figures: dict[str, Any] = {}
    ranked = [lead, *(channel for channel in summary.worst_first if channel is not lead)]
    if times[-1] > times[0]:
        are_few = len(ranked) <= len(CHANNEL_COLOURS)
        coloured = [c for c in ranked if are_few or c is lead or c.state not in ("normal", "learning")]
        colours = {channel.name: colour for channel, colour in zip(coloured, CHANNEL_COLOURS, strict=False)}
        marks = _marks(summary, trends)
        figures["trends"] = embedded_twice(trends_figure(trends, features, colours, marks)) | {
            "colours": colours,
            "other_colour": OTHER_COLOUR,
            "marks": {kind: hue for kind, hue in MARK_COLOURS.items() if any(m.kind == kind for m in marks)},
        }
        if process.channels:
            figures["process"] = embedded_twice(process_figure(trends, process, marks))
    drawn = ((channel, spectra_figure(run, channel, times)) for channel in ranked)
    return figures | {"spectra": [(channel, embedded(figure)) for channel, figure in drawn if figure]}


def _marks(summary: RunSummary, trends: Trends) -> list[Mark]:
    """The marks on the trends. Of the events, only gaps, changes of stage and trips are marked."""
    inherited = summary.inherited_trip
    events = [
        event
        for event in summary.events
        if event.kind in ("gap", "stage", "trip") and event.code != "new_evidence"
        if not (inherited and event.time.timestamp() == inherited.at.time)
    ]
    faults = {(fault.time, fault.end_time) for each in summary.channels for fault in each.sensor_faults}
    return [*trends.marks(events), *(Mark("sensor", *times) for times in sorted(faults))]


def _example_figures(summary: RunSummary, examples: list[Example]) -> list[tuple[Example, dict[str, str]]]:
    """A figure for each example. Those up to the first that shows the part share their scales.

    So noise does not look as tall as a fault's lines, and the final failure does not dwarf a weak fault.
    """
    part = next((each.fault for each in summary.worst_first if each.fault), summary.worst.fault)
    figures = []
    for example in examples:
        channel = summary.channel(example.channel)
        named = [each.fault for each in channel.parts] if channel else []
        own = max(named, key=example.prominence, default=part)
        colour = condition_colour(example.name)
        figures.append(signal_figure(example.signal, example.rate_hz, example.envelope, colour, own))
    share_scales(figures[: first_showing(examples, part) + 1])
    return [(e, embedded_twice(figure, stack=True)) for e, figure in zip(examples, figures, strict=True)]


def _aids(examples: list[Example]) -> dict[str, Any]:
    return {
        "spectra": embedded(singular_spectra_figure({each.name: each.signal for each in examples})),
        "components": [(e.name, embedded(components_figure(e.signal, e.rate_hz))) for e in examples],
    }
