"""What notifications say: a notice for each thing that happened, and one message for several notices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from daqd.outputs.summary import ChannelSummary, RunSummary, wording
from daqd.outputs.words import SOURCE_LABELS, counted, duration, fault_name, is_dated, is_named, utc
from daqd.payloads import Event, Level, Result, SourceKind, Status

NOTICES_SHOWN = 10
_LEVELS = ("alarm", "warning", "info")
_KINDS = ("trip", "stage", "no_data", "fault")
"""Within a level, these come first and in this order."""
_HEADLINES = {
    "fault": "damaged part named",
    "stopped": "machine stopped",
    "sensor": "sensor fault",
    "unscored": "not scored",
    "gap": "gap in the samples",
}
"""By an event's code or kind. Any other event is headed by its stage or its kind."""


class Message(NamedTuple):
    title: str
    body: str
    level: Level


@dataclass(frozen=True)
class Notice:
    rig: str
    source: SourceKind
    kind: str
    """An event's kind, or `no_data`, `data_again`, `summary` or `test`."""
    level: Level
    headline: str
    """Made of fixed words and checked names only, since it becomes a subject or a header."""
    text: str


def by_importance(notices: Iterable[Notice]) -> list[Notice]:
    """Notices of equal importance keep their order."""

    def rank(notice: Notice) -> tuple[int, int]:
        return _LEVELS.index(notice.level), (*_KINDS, notice.kind).index(notice.kind)

    return sorted(notices, key=rank)


def compose(notices: Sequence[Notice], omitted: int = 0, summary: RunSummary | None = None) -> Message:
    """One message, with the most important notice first so that no service's limit cuts it off.

    It ends with the run's worst state, if that is bad, so that no routine notice hides a damaged bearing.
    """
    shown = by_importance(notices)[:NOTICES_SHOWN]
    first, total = shown[0], len(notices) + omitted
    title = f"{first.rig}: {first.headline}" + f", and {total - 1:,} more" * (total > 1)
    paragraphs = [notice.text for notice in shown]
    if total > len(shown):
        paragraphs.append(f"Not shown: {total - len(shown):,} more. `daqd report` lists every event.")
    if summary and summary.worst.state not in ("normal", "learning", "unjudged"):
        heading = f"Run {summary.record.name} now. {wording.headline(summary)}."
        paragraphs.append(_text(heading, wording.reason(summary)))
    if label := SOURCE_LABELS[first.source]:
        title, paragraphs = f"[{first.source.upper()}] {title}", [f"{label}.", *paragraphs]
    return Message(title, "\n\n".join(paragraphs), first.level)


def event_notice(event: Event) -> Notice:
    subject = _HEADLINES.get(event.code or "") or _HEADLINES.get(event.kind) or event.stage or event.kind
    headline = f"{event.level.upper()}, {subject}" + f" at {event.channel}" * bool(event.channel)
    when = f"{utc(event.time)} UTC" if is_dated(event.time.timestamp()) else f"Snapshot {event.seq}"
    text = _text(event.message, f"{when}, run {event.run}")
    return Notice(event.rig, event.source, event.kind, event.level, headline, text)


def no_data_notice(status: Status) -> Notice:
    cause = [f"Cause: {status.problems['source']}"] if "source" in status.problems else []
    return _status_notice(
        status,
        "no_data",
        "alarm",
        "ALARM, no data",
        f"{_samples(status)} The bearing is not watched.",
        *cause,
    )


def data_again_notice(status: Status) -> Notice:
    return _status_notice(status, "data_again", "info", "samples are arriving again", _samples(status))


def summary_notice(status: Status, results: Iterable[Result], summary: RunSummary | None) -> Notice:
    results = list(results)
    concerns = {
        "TRIPPED": status.trip,
        "NO DATA": status.no_data_since,
        f"worst stage {status.worst_stage}": True,
        "sensor fault": not status.no_data_since and any(result.sensor != "ok" for result in results),
        counted(len(status.problems), "problem"): status.problems,
    }
    lines = [f"Tripped: {status.trip}."] if status.trip else []
    lines.append(_samples(status))
    lines.append(f"Machine: {status.machine}. Running time: {duration(3600 * status.running_hours)}.")
    if not status.no_data_since:
        lines += (
            _channel_line(result, summary.channel(result.channel) if summary else None) for result in results
        )
    if summary:
        lines.append(f"Not observed: {wording.unobserved(summary)}.")
    lines.append(f"Warnings and alarms not acknowledged: {status.open_events:,}.")
    lines += [f"Problem with {part}: {problem}" for part, problem in status.problems.items()]
    lines += [f"Lost since the start: {count:,} {kind}." for kind, count in status.losses.items()]
    headline = ", ".join(["daily summary", *(words for words, applies in concerns.items() if applies)])
    return _status_notice(status, "summary", "info", headline, *lines)


def trial_notice(rig: str, source: SourceKind) -> Notice:
    text = "This is a test from `daqd notify --test`. It says nothing about the state of the rig."
    return Notice(rig, source, "test", "info", "test message", text)


def _samples(status: Status) -> str:
    if status.no_data_since:
        return f"No samples have arrived since {utc(status.no_data_since)} UTC."
    return "Samples are arriving."


def _channel_line(result: Result, known: ChannelSummary | None) -> str:
    facts: list[str] = [result.stage]
    if known and result.stage == "unknown" != known.stage:
        facts = [f"{known.stage} when last judged"]
    if result.health is not None:
        facts.append(f"health {result.health:.0f}")
    if result.rms_g is not None:
        facts.append(f"{result.rms_g:.3g} g RMS")
    if is_named(result.fault):
        facts.append(fault_name(result.fault, result.severity))
    elif known and known.fault:
        facts.append(fault_name(known.fault))
    if result.sensor != "ok":
        facts.append(f"sensor {result.sensor}")
    if known and (faults := wording.sensor_faults(known)):
        facts.append(f"in this run {faults}")
    return f"{result.channel}: {', '.join(facts)}."


def _status_notice(status: Status, kind: str, level: Level, headline: str, *lines: str) -> Notice:
    when = f"{utc(status.time)} UTC, " if status.time else ""
    return Notice(status.rig, status.source, kind, level, headline, _text(*lines, f"{when}run {status.run}"))


def _text(*lines: str) -> str:
    """Control characters become spaces, so that text from a user or a driver stays on its own line."""
    return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)
