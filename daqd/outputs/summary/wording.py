"""Puts a summary into words: a headline with its reason, a conclusion of one sentence, and remarks."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from daqd.monitor import events as event_words
from daqd.outputs.summary.facts import ChannelSummary, Moment, RunSummary, StandingWarning, State, Trip
from daqd.outputs.words import (
    SENSOR_FAULTS,
    a_fault,
    capital,
    counted,
    duration,
    fault_name,
    is_dated,
    listed,
    quoted,
    utc,
)
from daqd.payloads import Event

Key = TypeVar("Key")

STATE_NAMES: dict[State, str] = {
    "tripped": "tripped",
    "failure": "failure",
    "degraded": "degraded",
    "clipping": "clipping",
    "suspect": "suspect",
    "sensor_fault": "sensor fault",
    "unjudged": "not judged",
    "learning": "learning",
    "normal": "normal",
}
NOTABLE_SHARE = 0.05
"""Gaps, or one sensor's faults, that take this share of a run belong in its conclusion."""
MOST_LISTED = 8
_MOST_NAMES = 6
_NAMED_WITHIN = 10
"""A part that is first named more snapshots than this after the warning is not dated back to the onset."""


def headline(summary: RunSummary) -> str:
    """The worst state with its sensor and part, such as "Failure at ch1 (drive end): outer race fault"."""
    state, channel, location, fault = summary.worst
    place = f" at {channel}" + f" ({location})" * bool(location)
    is_general = channel is None or state in ("learning", "normal")
    return capital(STATE_NAMES[state]) + place * (not is_general) + f": {fault_name(fault)}" * bool(fault)


def reason(summary: RunSummary) -> str:
    """Why the headline says what it does, in one sentence."""
    worst, trip = summary.worst, summary.trip
    if worst.state == "tripped" and trip:
        return f"At {when(summary, trip.at)} {trip.reason}."
    if (channel := summary.channel(worst.channel)) and worst.state not in ("learning", "normal"):
        return channel_reason(summary, channel)
    return capital("; ".join(_no_damage(summary))) + "."


def channel_reason(summary: RunSummary, channel: ChannelSummary) -> str:
    """Why one channel is in its state, in one sentence."""
    if not (warning := channel.warning):
        clauses = [
            *_damage(summary, channel),
            *_no_damage(summary, [channel]),
            *_unjudged(summary, [channel]),
        ]
        return capital("; ".join(clauses)) + "."
    at, event = warning.raised, warning.event
    if channel.stage == "failure" and warning.failure:
        at, event = warning.failure, warning.failure_event
    evidence = _evidence(summary, event)
    return f"Since {when(summary, at)}" + f", when {evidence}" * bool(evidence) + "."


def conclusion(summary: RunSummary) -> str:
    """The trip, the sensor, the part, since when and on what evidence; or why there is nothing to say."""
    lead, trip = summary.lead, summary.trip
    clauses = [_trip(summary, trip)] if trip else []
    if lead:
        clauses += _damage(summary, lead)
        clauses += _damage_elsewhere(summary, lead)
    elif trip and not trip.is_planned:
        clauses += _before_trip(summary, trip)
    else:
        clauses += _no_damage(summary)
    clauses += _doubts(summary) if not lead else _unobserved(summary)
    if earlier := [each for each in summary.trips if each.resumed]:
        times = "once" if len(earlier) == 1 else f"{len(earlier):,} times"
        clauses.append(f"the rig tripped {times} before and then ran on")
    text = "; ".join(clauses) + "."
    return f"In this simulation, {text}" if summary.record.source == "simulated" else capital(text)


def remarks(summary: RunSummary) -> list[str]:
    """Sentences on what the conclusion leaves out: the other sensors, and reasons for caution."""
    lead, events, said = summary.lead, summary.events, []
    others = [
        f"{each.name} from snapshot {each.warning.onset.seq:,}"
        for each in summary.channels
        if each.warning and each is not lead
    ]
    if others:
        said.append(
            f"Also abnormal: {_some(others)}. Vibration carries along a shaft, "
            "so this may be the same damage heard from further away."
        )
    if lead:
        told = list(_unobserved(summary))
        said += [f"{capital(clause)}." for clause in _doubts(summary) if clause not in told]
    if inherited := summary.inherited_trip:
        said.append(f"The run began with the rig still tripped from an earlier run: {inherited.reason}.")
    said += [f"{capital(_trip(summary, trip))}." for trip in summary.trips if trip.resumed][-MOST_LISTED:]
    said += [_withdrawal(end, events) for end in list(filter(_is_withdrawal, events))[-MOST_LISTED:]]
    grouped = (event_words.ADVISORIES, ("condition", "remark"))
    notes = [e for e in events if e.kind == "note" and not any(e.code in codes for codes in grouped)]
    for group in (notes, *([e for e in events if e.code in codes] for codes in grouped)):
        said += [f"Snapshot {event.seq:,}. {event.message}" for event in group[:MOST_LISTED]]
        if len(group) > MOST_LISTED:
            said.append(f"{len(group) - MOST_LISTED:,} more of these are among the events.")
    if changed := [f"{e.seq:,}" for e in events if e.code in ("settings_changed", "rescored")]:
        said.append(f"The settings changed at snapshot{'s' * (len(changed) > 1)} {_some(changed)}.")
    if any(event.kind == "stage" and event.level != "info" and not event.code for event in events):
        said.append(
            "An earlier daqd wrote some of the warnings. A singular feature in them is a level over the "
            "quieter frames, and so differs from the mean that results publish under that name."
        )
    if gaps := sum(event.kind == "gap" for event in events):
        said.append(f"Samples are missing for {duration(summary.gap_s)}, in {counted(gaps, 'gap')}.")
    return said


def clock(summary: RunSummary, time: float) -> str:
    """A time to the minute or, in a run without dates, how long after its start it is."""
    if is_dated(time):
        return f"{utc(time)[:-3]} UTC"
    return f"{duration(max(time - (summary.start.time if summary.start else 0), 0))} into the run"


def when(summary: RunSummary, moment: Moment) -> str:
    return _when(summary, moment.time, moment.seq)


def sensor_faults(channel: ChannelSummary) -> str:
    """Such as "open circuit for 50 min and clipping for 3 min"; empty if there were none."""
    totals_s: dict[str, float] = {}
    for fault in channel.sensor_faults:
        totals_s[fault.sensor] = totals_s.get(fault.sensor, 0) + fault.duration_s
    return listed([f"{SENSOR_FAULTS[kind]} for {duration(s)}" for kind, s in totals_s.items() if s >= 1])


def unobserved(summary: RunSummary) -> str:
    """Such as "12 min of 2.0 h (10%)": the gaps, and the time in which no sensor was sound."""
    if summary.unobserved_s < 1:
        return "none"
    share = f"{summary.unobserved_share:.0%}" if summary.unobserved_share >= 0.01 else "under 1%"
    return f"{duration(summary.unobserved_s)} of {duration(summary.elapsed_s)} ({share})"


def is_net_of_load(summary: RunSummary, event: Event) -> bool:
    """Whether an event quotes an RMS that differs from the published one, by a change of load before it."""
    return event.detector in ("rms_level", "impacts") and any(
        (each.code, each.channel) == ("load", event.channel) and each.seq <= event.seq
        for each in summary.events
    )


def _when(summary: RunSummary, time: float, seq: int) -> str:
    return f"{clock(summary, time)} (snapshot {seq:,})"


def _trip(summary: RunSummary, trip: Trip) -> str:
    verb = "was stopped" if trip.is_planned else "tripped"
    return f"the rig {verb} at {when(summary, trip.at)} because {trip.reason}"


def _before_trip(summary: RunSummary, trip: Trip) -> Iterator[str]:
    """What was known before a trip. A warning takes several snapshots, so sudden damage can precede it."""
    if trip.fault:
        yield f"the last snapshot judged at {trip.channel} points to {a_fault(trip.fault)}"
    if any(channel.judged for channel in summary.channels):
        yield "no warning had been raised by then, which does not rule out sudden damage"


def _damage(summary: RunSummary, channel: ChannelSummary) -> Iterator[str]:
    sensor = f"sensor {channel.name}" + f" ({channel.location})" * bool(channel.location)
    warning, part, clipped = channel.warning, channel.part, channel.present_fault
    if warning:
        yield from _warned(summary, channel, warning, sensor)
    elif channel.state == "clipping" and clipped:
        yield (
            f"{sensor} began to clip at {_when(summary, clipped.time, clipped.first_seq)} and has not been "
            "judged since: its bearing may be failing violently"
        )
    elif part:
        yield (
            f"{sensor} shows signs of {a_fault(part.fault)} in {counted(part.snapshots, 'snapshot')} from "
            f"snapshot {part.first_seq:,}, too weak or too brief for a warning"
        )


def _warned(
    summary: RunSummary, channel: ChannelSummary, warning: StandingWarning, sensor: str
) -> Iterator[str]:
    part, failure = channel.part, warning.failure
    course = "is degraded"
    if failure and failure == summary.first_failure:
        course = f"reached failure at {when(summary, failure)}"
        course += ", and is now back to degraded" * (channel.stage == "degraded")
    elif channel.stage == "failure":
        course = "is now in failure"
    first_evidence = _evidence(summary, warning.event)
    evidence = [f"at the warning {first_evidence}"] if first_evidence else []
    what = "bearing damage"
    if part:
        share = f"{part.snapshots:,} of the {warning.snapshots:,} snapshots since"
        if part.snapshots == warning.snapshots:
            share = (
                f"all {part.snapshots:,} snapshots since" if part.snapshots > 1 else "the one snapshot judged"
            )
        if part.first_seq - warning.raised.seq <= _NAMED_WITHIN:
            what = a_fault(part.fault)
            evidence.append(f"that part is named in {share}")
        else:
            evidence.append(
                f"{a_fault(part.fault)} is named in {share}, first at snapshot {part.first_seq:,}"
            )
    why = f": {', and '.join(evidence)}" * bool(evidence)
    yield f"{sensor} has shown {what} since {when(summary, warning.onset)} and {course}{why}"
    for other in channel.other_parts:
        count, too = counted(other.snapshots, "snapshot"), " too" * bool(part)
        yield f"{a_fault(other.fault)} is named{too}, in {count} from snapshot {other.first_seq:,}"
    if not any(each.parts for each in summary.channels if each.warning):
        assessed = channel.last_judged and channel.last_judged.fault
        yield "no one part can be named" if assessed else "naming the part takes a bearing and a speed"


def _damage_elsewhere(summary: RunSummary, lead: ChannelSummary) -> Iterator[str]:
    """The run's first failure and its damaged part, where the lead sensor does not give them."""
    others = [channel for channel in summary.worst_first if channel is not lead]
    if (failure := summary.first_failure) and failure != lead.first_failure:
        failed = [channel for channel in others if channel.first_failure == failure]
        yield f"failure was first reached at {when(summary, failure)}, at {_sensors(failed)}"
    elif not lead.warning and (warned := [channel for channel in others if channel.warning]):
        yield f"a warning stands at {_sensors(warned)}"
    if not lead.part and (named := next((each for each in others if each.warning and each.fault), None)):
        yield f"sensor {named.name} names {a_fault(named.fault or '')}"


def _evidence(summary: RunSummary, event: Event | None) -> str | None:
    """Format 1 stored a warning's evidence only as a sentence, which is quoted."""
    if event is None:
        return None
    if not (evidence := event_words.reason(event, past=True)):
        return quoted(event.message)
    return evidence + ", net of the change of load" * is_net_of_load(summary, event)


def _no_damage(summary: RunSummary, channels: Sequence[ChannelSummary] | None = None) -> Iterator[str]:
    channels = summary.channels if channels is None else channels
    if not channels:
        yield "nothing can be concluded, because no snapshot has been recorded"
    normal = [channel for channel in channels if channel.state == "normal"]
    if normal and (last := normal[0].last_judged):
        yield (
            f"no damage shows at {_sensors(normal)} up to {_when(summary, last.time.timestamp(), last.seq)}, "
            f"after {duration(3600 * last.running_hours)} of running: nothing has stayed above the baseline"
        )
    if learning := [channel for channel in channels if channel.state == "learning"]:
        share = min((channel.last_judged or channel.latest).baseline_progress for channel in learning)
        yield (
            f"it is too early to conclude at {_sensors(learning)}: "
            f"the baseline is {int(100 * share + 1e-6)}% learned, with no warning so far"
        )


def _doubts(summary: RunSummary) -> Iterator[str]:
    """Clauses for sensors that went unjudged, had a warning withdrawn, or have a doubtful baseline."""
    yield from _unobserved(summary)
    channels = summary.channels
    if seldom := [c for c in channels if 0 < 2 * c.judged < c.snapshots and not _is_notable(summary, c)]:
        yield f"most snapshots could not be judged at {_sensors(seldom)}"
    if cleared := [c for c in channels if c.latest.worst_stage in ("degraded", "failure") and not c.warning]:
        yield f"an earlier warning at {_sensors(cleared)} was withdrawn"
    if late := [channel for channel in channels if channel.latest.baseline_late]:
        yield f"the baseline of {_sensors(late)} was begun late and may include wear"


def _unobserved(summary: RunSummary) -> Iterator[str]:
    lead = summary.lead
    told = lead if lead and lead.state == "clipping" else None
    channels = [channel for channel in summary.channels if channel is not told]
    yield from _unjudged(summary, channels)
    mended = [c for c in channels if c.judged and not _is_unjudged(c) and _is_notable(summary, c)]
    groups = _grouped([(sensor_faults(channel), channel) for channel in mended])
    life = duration(summary.elapsed_s)
    for faults, group in list(groups.items())[:_MOST_NAMES]:
        yield f"{_sensors(group)} could not be judged for part of the {life} ({faults})"
    if rest := [channel for group in list(groups.values())[_MOST_NAMES:] for channel in group]:
        yield f"nor could {_sensors(rest)}"
    if summary.gap_s > NOTABLE_SHARE * summary.elapsed_s:
        yield f"there are no samples for {duration(summary.gap_s)} of the {life}"


def _unjudged(summary: RunSummary, channels: Sequence[ChannelSummary]) -> Iterator[str]:
    causes = []
    for channel in filter(_is_unjudged, channels):
        last, fault = channel.last_judged, channel.present_fault
        faults = [each for each in channel.sensor_faults if last is None or each.first_seq > last.seq]
        cause = f"machine {channel.latest.machine}"
        if channel.is_removed:
            cause = "no longer a channel"
        elif fault := fault or max(faults, key=lambda each: each.duration_s, default=None):
            cause = SENSOR_FAULTS[fault.sensor]
        causes.append(((last and last.seq, cause), channel))
    for (seq, cause), group in _grouped(causes).items():
        if seq is None:
            yield f"nothing could be judged at {_sensors(group)} ({cause})"
        else:
            yield f"nothing was judged at {_sensors(group)} after snapshot {seq:,} ({cause})"


def _is_unjudged(channel: ChannelSummary) -> bool:
    return channel.state == "unjudged" or channel.present_fault is not None or channel.is_removed


def _is_notable(summary: RunSummary, channel: ChannelSummary) -> bool:
    return channel.sensor_fault_s > NOTABLE_SHARE * summary.elapsed_s


def _is_withdrawal(event: Event) -> bool:
    return event.kind == "stage" and event.level == "info" and event.stage in ("normal", "degraded")


def _withdrawal(end: Event, events: list[Event]) -> str:
    """What was withdrawn, when, and by whom if it was dismissed."""
    own = [e for e in events if (e.kind, e.channel) == ("stage", end.channel)]
    raised = [e for e in own[: own.index(end)] if e.level != "info" and e.code != "new_evidence"]
    what = "A warning" if end.stage == "normal" else "A failure"
    start = next((e for e in reversed(raised) if end.stage != "normal" or e.stage == "degraded"), None)
    since = f" from snapshot {start.seq:,}" if start else ""
    why = f" ({evidence})" if start and (evidence := event_words.reason(start, past=True)) else ""
    how = f"dismissed by {end.user}" if end.code == "dismissed" else "withdrawn"
    said = f": {end.text}" if end.code == "dismissed" else "."
    return f"{what} at sensor {end.channel}{since}{why} was {how} at snapshot {end.seq:,}{said}"


def _grouped(pairs: Sequence[tuple[Key, ChannelSummary]]) -> dict[Key, list[ChannelSummary]]:
    groups: dict[Key, list[ChannelSummary]] = {}
    for key, channel in pairs:
        groups.setdefault(key, []).append(channel)
    return groups


def _sensors(channels: Sequence[ChannelSummary]) -> str:
    return f"sensor{'s' * (len(channels) > 1)} {_some([channel.name for channel in channels])}"


def _some(names: list[str]) -> str:
    """The first few of a long list, and how many more there are."""
    shown = _MOST_NAMES // 2
    return listed(names if len(names) <= _MOST_NAMES else [*names[:shown], f"{len(names) - shown} more"])
