"""A run in one sentence, and what its reader should know besides."""

import re

from daqd.outputs.report.story import Row, Story, leading, stories
from daqd.outputs.words import (
    SENSOR_FAULTS,
    a_fault,
    as_clause,
    capital,
    counted,
    duration,
    is_dated,
    listed,
    utc,
)
from daqd.payloads import Event
from daqd.storage.run import RunRecord, StoredRun

_NAMED_WITHIN = 10
"""A part that is first named more snapshots than this after the warning is not dated back to the onset."""
_PAST = {"is": "was", "show": "showed", "have": "had"}


def conclusion(run: StoredRun) -> str:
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
    said += [event.message for event in events if event.kind == "note"][:8]
    if gaps := [event.duration_s or 0 for event in events if event.kind == "gap"]:
        said.append(f"Samples are missing for {duration(sum(gaps))}, in {counted(len(gaps), 'gap')}.")
    return said


def when(row: Row) -> str:
    snapshot = f"snapshot {row.seq:,}"
    return f"{utc(row.time)[:-3]} UTC ({snapshot})" if is_dated(row.time) else snapshot


def _damage(story: Story) -> list[str]:
    sensor = f"sensor {story.channel}" + (f" ({story.latest.location})" if story.latest.location else "")
    fault, named = a_fault(story.fault or ""), len(story.namings)
    if story.onset is None:
        signs = f"{counted(named, 'snapshot')} from {when(story.namings[0])}"
        return [f"{sensor} shows signs of {fault} in {signs}, too weak or too brief for a warning"]
    at_once = story.fault and story.namings[0].seq - story.warned[0].seq <= _NAMED_WITHIN
    failure = story.failure if story.stage == "failure" else None
    course = f"reached failure at {when(failure)}" if failure else "is degraded"
    evidence = [f"at the warning {_reason(story.warning)}"] if story.warning else []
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


def _reason(warning: Event) -> str:
    """The leading sign that a stage event gives, as a clause in the past tense."""
    sign = re.sub(r"^\w+ at \S+: ", "", re.split(r"; RMS|\. Seen ", warning.message)[0])
    return re.sub(r"\b(is|show|have)\b", lambda verb: _PAST[verb[0]], as_clause(sign), count=1)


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
    """Clauses for sensors that went unjudged, warned briefly, or have a doubtful baseline."""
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
            doubts.append("a brief warning at {} was withdrawn")
        if latest.baseline_late:
            doubts.append("the baseline of {} was begun late and may include wear")
        for doubt in doubts:
            groups.setdefault(doubt, []).append(story)
    return [doubt.format(_sensors(group)) for doubt, group in groups.items()]


def _sensors(channels: list[Story]) -> str:
    return f"sensor{'s' * (len(channels) > 1)} {listed([story.channel for story in channels])}"
