"""The monitor's events: each is typed data, and this module alone puts them into words."""

from typing import Any, NamedTuple

from daqd.bearings import PART_NAMES
from daqd.outcome import RunKey
from daqd.payloads import Event, EventKind, Level
from daqd.time_text import duration


class Wording(NamedTuple):
    kind: EventKind
    level: Level
    template: str
    """It may use the event's fields, `reason`, and further words that the caller supplies."""


WORDINGS = {
    "warning": Wording("stage", "warning", "Degraded at {channel}: {reason}. {seen}"),
    "new_evidence": Wording(
        "stage", "warning", "New evidence at {channel}, which had warned before: {reason}. {seen}"
    ),
    "failure": Wording("stage", "alarm", "Failure at {channel}: {reason}. {seen}"),
    "withdrawn": Wording(
        "stage", "info", "Sensor {channel} is back to {stage}: the evidence has been gone for {calm}."
    ),
    "part_named": Wording("fault", "warning", "Fault at {channel}: {fault}. {evidence}"),
    "run_in": Wording(
        "note",
        "info",
        "Advisory: a change during run-in at {channel}: {reason}. The new level is taken as normal.",
    ),
    "load": Wording(
        "note",
        "info",
        "Advisory: all bands at {channel} have {moved} by about {size:.1f} dB at once, as they do when the "
        "load or the gain changes. Levels are now judged net of it.",
    ),
    "tone": Wording(
        "note",
        "info",
        "Advisory: a tone has appeared at {channel}, as from a neighbouring machine: {reason}, "
        "but only at single frequencies.",
    ),
    "shape": Wording(
        "note",
        "info",
        "Advisory: the spectrum at {channel} has changed in a way that does not look like damage: {reason}, "
        "while other bands have fallen or risen with it.",
    ),
    "learned": Wording(
        "baseline", "info", "The baseline of {channel}{at} is learned from {snapshots} snapshots."
    ),
    "late": Wording(
        "baseline",
        "warning",
        "A baseline{at}{unlisted} is being learned for {channels} after {hours:.1f} running hours. "
        "Any wear so far will count as normal in it.",
    ),
    "history_lost": Wording(
        "baseline",
        "warning",
        "Some of this run's history is lost. Baselines that survive still apply. Any that is learned again "
        "may be of a worn bearing, and is flagged as late. For a new bearing use daqd new-run.",
    ),
    "setup_changed": Wording(
        "baseline",
        "warning",
        "The way that {channel} is measured has changed: {changes}. Its old baseline is kept but not used, "
        "and {sequel}. Its stage carries on.",
    ),
    "renamed": Wording(
        "baseline",
        "info",
        "Sensor {old} on {physical} is now called {channel}, and keeps its baseline and stage.",
    ),
    "bearing_changed": Wording(
        "baseline",
        "warning",
        "{setting} has changed from {old} to {new}, so the envelope lines of {channel} are learned "
        "anew. Its levels keep their baseline. If the bearing was replaced, use daqd new-run.",
    ),
    "stopped": Wording("machine", "warning", "The machine has stopped: RMS is at most {value:.2g} g."),
    "not_running": Wording(
        "machine", "info", "The machine is not running yet: RMS is at most {value:.2g} g."
    ),
    "was_idle": Wording(
        "machine",
        "warning",
        "The machine seems to have started only now{at}: until here it was faint and no shaft showed. "
        "The baseline is begun again. If it was running, this is a sudden failure.",
    ),
    "steady": Wording("machine", "info", "The machine is running steadily{at}."),
    "sensor": Wording("sensor", "warning", "Sensor {channel}: {explanation}."),
    "process_sensor": Wording("sensor", "warning", "Sensor {channel}: {explanation}."),
    "load_unsteady": Wording(
        "machine",
        "warning",
        "The load does not settle, so scoring goes on with the baselines of the last steady load. "
        "If it is meant to vary this much, raise machine.load_tolerance.",
    ),
    "unscored": Wording(
        "unscored", "warning", "Sensor {channel} has not been scored for {snapshots} snapshots: {cause}."
    ),
    "not_steady": Wording(
        "unscored", "warning", "Nothing has been scored for {snapshots} snapshots: the machine is {machine}."
    ),
    "gap": Wording("gap", "warning", "No samples for {duration_s:,.2f} s: {cause}"),
    "absent": Wording(
        "sensor", "warning", "No samples have come since the start, so nothing is being watched: {cause}"
    ),
    "clock_step": Wording(
        "note",
        "warning",
        "The host's clock was set {direction} by {size}. Times follow the clock, and seq keeps the order.",
    ),
    "hum": Wording("note", "info", "Sensor {channel} carries {value:.2g} g of {hz} Hz hum."),
    "lines_from_start": Wording("note", "info", "Sensor {channel}: {note}"),
    "dismissed": Wording(
        "stage",
        "info",
        "{user} dismissed the warning at {channel} and declared its present level normal: {text}",
    ),
    "condition": Wording("run", "info", "{user} declared the operating condition {text}."),
    "remark": Wording("note", "info", "Note by {user}: {text}"),
    "rescored": Wording("run", "info", "{user} scored the run again with {text}, and it goes on from there."),
    "stage_rescored": Wording("stage", "info", "Scored again, {channel} is {stage}{since}. It was {before}."),
    "settings_changed": Wording("run", "info", "{user} started daqd with other settings: {text}."),
}

ADVISORIES = ("run_in", "load", "tone", "shape")
COMMANDS = ("condition", "remark", "rescored", "settings_changed")

_SUBJECTS = {
    "singular_step": "one of the singular features",
    "rms_level": "the RMS",
    "impacts": "with impacts that keep coming, the RMS",
    "health_index": "the mean of the singular features",
}


def make_event(
    run: RunKey, seq: int, time: float, code: str, words: dict[str, Any] | None = None, **fields: Any
) -> Event:
    """The event with this code. A `level` among the fields replaces its usual one."""
    kind, level, template = WORDINGS[code]
    draft = run.event(seq, time, kind, fields.pop("level", level), "", code=code, **fields)
    message = template.format_map(fields | (words or {}) | {"reason": reason(draft)})
    return draft.model_copy(update={"message": message}).sealed()


def reason(event: Event, past: bool = False) -> str | None:
    """The evidence of an event as a clause; None if it has none."""
    if event.detector is None or event.value is None or event.reference is None:
        return None
    is_, are = ("was", "were") if past else ("is", "are")
    rise_db = event.value - event.reference
    band = f"{_kilohertz(event.band_low_hz)}-{_kilohertz(event.band_high_hz)} kHz"
    if event.detector == "broadband":
        return f"the median band of {band} {is_} {rise_db:.1f} dB above the baseline"
    if event.fault:
        lines = f"envelope lines at the rate of the {PART_NAMES[event.fault]}"
        before = (
            f", against {event.reference:.0f}% in the baseline" if event.detector == "line_growth" else ""
        )
        return f"{lines} {are} {event.value:.0f}% deep in the {band} band{before}"
    subject = _SUBJECTS.get(event.detector, f"the {band} band")
    if event.detector == "health_index":
        unlike = f"the performance index {is_} below the baseline's range"
        return f"{subject} {is_} {rise_db:.1f} dB above its quietest level, and {unlike}"
    if event.detector in ("rms_level", "impacts"):
        now_g, then_g = 10 ** (event.value / 20), 10 ** (event.reference / 20)
        return f"{subject} {is_} {rise_db:.1f} dB above the baseline: {now_g:.3g} g against {then_g:.3g} g"
    age_s = event.reference_age_s
    then = "the baseline" if age_s is None else f"its level {duration(age_s)} {'earlier' if past else 'ago'}"
    return f"{subject} {is_} {rise_db:.1f} dB above {then}"


def _kilohertz(hz: float | None) -> str:
    return f"{(hz or 0) / 1000:.1f}".removesuffix(".0")


class EventLog:
    """Collects the events of one snapshot."""

    def __init__(self, run: RunKey, seq: int, time: float) -> None:
        self.run, self.seq, self.time = run, seq, time
        self.events: list[Event] = []

    def add(
        self, code: str, words: dict[str, Any] | None = None, time: float | None = None, **fields: Any
    ) -> None:
        self.events.append(
            make_event(self.run, self.seq, self.time if time is None else time, code, words, **fields)
        )
