"""What `daqd replay` tells a person: the conclusion, each sensor, the events and, if asked, the report."""

import shutil
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from daqd.cli.terminal import table
from daqd.config.settings import Settings
from daqd.outcome import Outcome
from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.summary import ChannelSummary, RunSummary, wording
from daqd.outputs.summary import summarise as summarise_run
from daqd.outputs.words import counted
from daqd.payloads import Event
from daqd.service.replay import Replay
from daqd.storage.run import Run

MOST_EVENTS = 30


def summarise(
    replay: Replay, outcomes: Iterable[Outcome], report: Path | None, features: bool, out: TextIO
) -> None:
    """The outcomes pass through a temporary journal, so that a replay is told exactly as a live run is."""
    with tempfile.TemporaryDirectory(prefix="daqd-") as folder:
        stored = replay.store(outcomes, Path(folder))
        summary = summarise_run(stored)
        width = min(shutil.get_terminal_size().columns, 110)
        print(textwrap.fill(wording.conclusion(summary), width), file=out)
        print(
            f"\n{counted(stored.record.snapshots, 'snapshot')} at {replay.life.stream.rate_hz:,g} Hz",
            file=out,
        )
        print(
            *_table(summary),
            *_process_lines(stored),
            "",
            *_event_lines(summary.events, width),
            *_advice(summary.channels, replay.settings),
            sep="\n",
            file=out,
        )
        if report:
            from daqd.outputs.report.run import write_run_report

            write_run_report(report, stored, replay.waveform, features)
            print(f"The report is in {report}.", file=out)


def _table(summary: RunSummary) -> list[str]:
    rows = [
        (
            channel.name,
            channel.stage,
            *(str(at.seq) if at else "-" for at in (channel.first_warning, channel.first_failure)),
            channel.fault or "-",
            wording.sensor_faults(channel) or "-",
        )
        for channel in summary.channels
    ]
    return table(("sensor", "last stage", "warned at", "failure at", "part", "sensor faults"), rows)


def _process_lines(run: Run) -> Iterator[str]:
    trends = ProcessTrends(run)
    trends.extend(run.record.snapshots)
    for name, trend in trends.channels.items():
        yield f"{name}: {trend.range_text}; {trend.faults_text}"


def _event_lines(events: list[Event], width: int) -> Iterator[str]:
    """Changes of stage are always shown; the others as far as there is room."""
    told = [event for event in events if event.level != "info" or event.kind in ("stage", "note", "fault")]
    others = [event.id for event in told if event.kind != "stage"]
    left_out = set(others[MOST_EVENTS:])
    for event in told:
        if event.id not in left_out:
            yield textwrap.fill(
                event.message, width, initial_indent=f"{event.seq:>6}  ", subsequent_indent=" " * 8
            )
    if left_out:
        yield f"{counted(len(left_out), 'more event')}: see them with --report."


def _advice(channels: list[ChannelSummary], settings: Settings) -> Iterator[str]:
    if not any(channel.judged for channel in channels) and channels[0].latest.machine == "stopped":
        yield (
            f"Every RMS is below {settings.machine.stopped_g:g} g, as on a standing machine. "
            "If it was running, check the unit or add --set machine.stopped_g=0."
        )
    if any(channel.stage == "learning" for channel in channels):
        yield f"The life is shorter than its baseline of {settings.baseline.snapshots}: set --baseline lower."
    if any(channel.warning for channel in channels) and not (
        settings.machine.bearing or settings.diagnosis.model
    ):
        yield "To name the damaged part, add --rpm and --bearing."
