"""A run in one sentence, and what its reader should know besides."""

from daqd.monitor.events import ADVISORIES, COMMANDS, reason
from daqd.outputs.report.story import Row, Story, leading, stories
from daqd.outputs.words import (
    SENSOR_FAULTS,
    a_fault,
    capital,
    counted,
    duration,
    is_dated,
    listed,
    utc,
)
from daqd.payloads import Event
from daqd.storage.run import Run, RunRecord

_MOST_LISTED = 8
_NAMED_WITHIN = 10
"""A part that is first named more snapshots than this after the warning is not dated back to the onset."""


def conclusion(run: Run) -> str:
    """At which sensor, which part, since when and on what evidence; or why there is nothing to say."""
    events = run.events()
    return sentence(run.record, stories(run, events), events)


def sentence(run: RunRecord, channels: list[Story], events: list[Event]) -> str:
    lead = leading(channels)
    clauses = _damage(lead) if lead else _no_damage(channels)
    if lead and lead.stage != "failure" and (failed := [s for s in channels if s.stage == "failure"]):
        clauses.append(f"failure has been reached at {_sensors(failed)}")
    if trip := next((event for event in events if event.kind == "trip" and event.level == "alarm"), None):
        clauses.append(f"the rig tripped at {utc(trip.time)} UTC")
    text = "; ".join(clauses) + "."
    return f"In this simulation, {text}" if run.source == "simulated" else capital(text)


def remarks(channels: list[Story], events: list[Event]) -> list[str]:
    """What the sentence leaves out: the other sensors, and whatever limits its worth."""
    lead, said = leading(channels), []
    if others := [
        f"{s.channel} from snapshot {s.onset.seq:,}" for s in channels if s.onset and s is not lead
    ]:
        said.append(
            f"Also warning: {listed(others)}. Vibration carries along a shaft, "
            "so this may be the same damage heard from further away."
        )
    if lead:
        said += [f"{capital(clause)}." for clause in _doubts(channels)]
    said += [_withdrawal(event, events) for event in events if _is_withdrawal(event)][-_MOST_LISTED:]
    notes = [e for e in events if e.kind == "note" and e.code not in (*ADVISORIES, *COMMANDS)]
    for group in (notes, *([e for e in events if e.code in codes] for codes in (ADVISORIES, COMMANDS))):
        said += [f"Snapshot {event.seq:,}. {event.message}" for event in group[:_MOST_LISTED]]
        if len(group) > _MOST_LISTED:
            said.append(f"{len(group) - _MOST_LISTED:,} more of these are among the events.")
    if gaps := [event.duration_s or 0 for event in events if event.kind == "gap"]:
        said.append(f"Samples are missing for {duration(sum(gaps))}, in {counted(len(gaps), 'gap')}.")
    return said


def when(row: Row) -> str:
    snapshot = f"snapshot {row.seq:,}"
    return f"{utc(row.time)[:-3]} UTC ({snapshot})" if is_dated(row.time) else snapshot


def _is_withdrawal(event: Event) -> bool:
    return event.kind == "stage" and event.level == "info" and event.stage in ("normal", "degraded")


def _withdrawal(end: Event, events: list[Event]) -> str:
    """What was withdrawn, when, and by whom if it was dismissed."""
    own = [e for e in events[: events.index(end)] if (e.kind, e.channel) == ("stage", end.channel)]
    raised = [e for e in own if e.level != "info" and e.code != "new_evidence"]
    what = "A warning" if end.stage == "normal" else "A failure"
    start = next((e for e in reversed(raised) if end.stage != "normal" or e.stage == "degraded"), None)
    since = f" from snapshot {start.seq:,}" if start else ""
    why = f" ({evidence})" if start and (evidence := reason(start, past=True)) else ""
    how = f"dismissed by {end.user}" if end.code == "dismissed" else "withdrawn"
    said = f": {end.text}" if end.code == "dismissed" else "."
    return f"{what} at sensor {end.channel}{since}{why} was {how} at snapshot {end.seq:,}{said}"


def _damage(story: Story) -> list[str]:
    sensor = f"sensor {story.channel}" + (f" ({story.latest.location})" if story.latest.location else "")
    fault, named = a_fault(story.fault or ""), len(story.namings)
    if story.onset is None:
        signs = f"{counted(named, 'snapshot')} from {when(story.namings[0])}"
        return [f"{sensor} shows signs of {fault} in {signs}, too weak or too brief for a warning"]
    at_once = story.fault and story.namings[0].seq - story.warned[0].seq <= _NAMED_WITHIN
    failure = story.failure if story.stage == "failure" else None
    course = f"reached failure at {when(failure)}" if failure else "is degraded"
    first_evidence = reason(story.warning, past=True) if story.warning else None
    evidence = [f"at the warning {first_evidence}"] if first_evidence else []
    share = f"{named:,} of the {len(story.warned):,} snapshots since"
    if named == len(story.warned):
        share = f"all {named:,} snapshots since" if named > 1 else "that snapshot"
    if at_once:
        evidence.append(f"that part is named in {share}")
    elif story.fault:
        evidence.append(f"{fault} is named in {share}, first at snapshot {story.namings[0].seq:,}")
    what, why = fault if at_once else "bearing damage", f": {', and '.join(evidence)}" * bool(evidence)
    clauses = [f"{sensor} has shown {what} since {when(story.onset)} and {course}{why}"]
    if story.fault:
        return clauses
    assessed = any(row.fault for row in story.warned)
    return [
        *clauses,
        "no one part can be named" if assessed else "naming the part takes a bearing and a speed",
    ]


def _no_damage(channels: list[Story]) -> list[str]:
    if not channels:
        return ["nothing can be concluded, because no snapshot has been recorded"]
    clauses = []
    if normal := [story for story in channels if story.stage == "normal"]:
        last = min((story.judged[-1] for story in normal), key=lambda row: row.seq)
        clauses.append(
            f"no damage shows at {_sensors(normal)} up to {when(last)}, after "
            f"{duration(3600 * last.running_hours)} of running: "
            "nothing has stayed above the baseline"
        )
    if learning := [story for story in channels if story.stage == "learning"]:
        share = min(story.judged[-1].baseline_progress for story in learning)
        clauses.append(
            f"it is too early to conclude at {_sensors(learning)}: "
            f"the baseline is {int(100 * share)}% learned, with no warning so far"
        )
    return clauses + _doubts(channels)


def _doubts(channels: list[Story]) -> list[str]:
    """Clauses for sensors that went unjudged, had a warning withdrawn, or have a doubtful baseline."""
    groups: dict[str, list[Story]] = {}
    for story in channels:
        latest, doubts = story.latest, []
        cause = SENSOR_FAULTS.get(latest.sensor) or f"machine {latest.machine}"
        if not story.judged:
            doubts.append(f"nothing could be judged at {{}} ({cause})")
        elif story.judged[-1].seq < max(other.latest.seq for other in channels):
            doubts.append(f"nothing was judged at {{}} after snapshot {story.judged[-1].seq:,} ({cause})")
        elif 2 * len(story.judged) < story.snapshots:
            doubts.append("most snapshots could not be judged at {}")
        if latest.worst_stage in ("degraded", "failure") and not story.warned:
            doubts.append("an earlier warning at {} was withdrawn")
        if latest.baseline_late:
            doubts.append("the baseline of {} was begun late and may include wear")
        for doubt in doubts:
            groups.setdefault(doubt, []).append(story)
    return [doubt.format(_sensors(group)) for doubt, group in groups.items()]


def _sensors(channels: list[Story]) -> str:
    return f"sensor{'s' * (len(channels) > 1)} {listed([story.channel for story in channels])}"
