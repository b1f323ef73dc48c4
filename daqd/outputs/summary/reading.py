"""Makes the summary of a stored run from its events and from the changes in each channel's results."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from daqd.errors import InputError
from daqd.outputs.summary.facts import (
    ChannelSummary,
    Moment,
    Part,
    RunSummary,
    SensorFault,
    StandingWarning,
    State,
    Trip,
)
from daqd.outputs.summary.timeline import Timeline
from daqd.outputs.words import is_named, quoted
from daqd.payloads import STAGE_CODES, STAGES_BY_CODE, Event, Result, Stage
from daqd.storage.run import Run, Stretch

if TYPE_CHECKING:
    from daqd.storage.journal import Journal

LEAST_NAMINGS = 3
"""A part counts once it is named in this many snapshots, and in more than all other parts together."""
RESUMED_AFTER = 3
"""A run counts as resumed once a snapshot this many after the trip's release has been judged."""
LONGEST_LAG = 1000
"""An upper bound on the number of snapshots by which scoring can lag behind a trip."""

_WARNED = STAGE_CODES["degraded"]


def summarise(run: Run) -> RunSummary:
    """Summarise a run as it is stored now. That takes about 10 ms a channel for 25,000 snapshots."""
    return _Reading(run).summary()


def current_summary(journal: "Journal") -> RunSummary | None:
    """The summary of the daemon's run. None while the journal has a problem, since it would be stale."""
    if journal.problem or not (run := journal.current_run()):
        return None
    try:
        return summarise(Run.open(journal.path.parent, run.name))
    except InputError:
        return None


class _Reading:
    def __init__(self, run: Run) -> None:
        self._run, self._latest, self._events = run, run.latest(), run.events()
        self._stretches = {each.channel: run.stretches(each.channel, each.seq) for each in self._latest}
        self._all = [stretch for own in self._stretches.values() for stretch in own]
        self._timeline = Timeline(self._all, self._latest, self._events)
        self._end = max(self._latest, key=lambda result: result.seq, default=None)
        self._judged_seq = max((each.last_seq for each in self._all if each.stage_code >= 0), default=-1)
        self._result = cache(run.result)

    def summary(self) -> RunSummary:
        timeline, trips = self._timeline, list(self._trips())
        first = min(self._all, default=None)
        return RunSummary(
            record=self._run.record,
            channels=[self._channel(latest) for latest in self._latest],
            events=self._events,
            trips=[trip for trip, is_own in trips if is_own],
            inherited_trip=next((trip for trip, is_own in trips if not is_own), None),
            start=Moment(first.first_seq, first.time, 0.0, None) if first else None,
            end=_moment_of(self._end) if self._end else None,
            elapsed_s=timeline.recorded_s + timeline.gap_s,
            gap_s=timeline.gap_s,
            unobserved_s=timeline.gap_s + timeline.blind_s(self._stretches.values()),
        )

    def _channel(self, latest: Result) -> ChannelSummary:
        name, stretches = latest.channel, self._stretches[latest.channel]
        events = [event for event in self._events if event.channel == name]
        judged = [stretch for stretch in stretches if stretch.stage_code >= 0]
        last_seq = judged[-1].last_seq if judged else -1
        # A dismissal or a rescoring sets the stage even while nothing is being judged.
        stages = judged + [
            Stretch(event.seq, event.time.timestamp(), STAGE_CODES[event.stage], "ok", event.seq, 0)
            for event in events
            if event.stage and event.code in ("dismissed", "stage_rescored") and event.seq > last_seq
        ]
        stage = STAGES_BY_CODE.get(stages[-1].stage_code, "unknown") if stages else "unknown"
        warning = self._warning(name, stages, events)
        count = sum(stretch.snapshots for stretch in judged)
        parts = self._named_parts(latest, warning, events)
        part = _agreed_part(parts, warning.snapshots if warning else count)
        announced = {event.fault for event in events if event.kind == "fault"}
        faults = list(self._sensor_faults(latest, stretches))
        present = _present_fault(latest, faults, last_seq)
        return ChannelSummary(
            latest=latest,
            state=_state(stage, part, present, is_behind=last_seq < self._judged_seq),
            stage=stage,
            last_judged=latest if last_seq == latest.seq else self._result(name, last_seq),
            snapshots=sum(stretch.snapshots for stretch in stretches),
            judged=count,
            warning=warning,
            part=part,
            other_parts=[
                p for p in parts if p != part and p.fault in announced and p.snapshots >= LEAST_NAMINGS
            ],
            sensor_faults=faults,
            present_fault=present,
            unobserved_s=self._timeline.gap_s + sum(fault.duration_s for fault in faults),
            is_removed=self._end is not None and latest.seq < self._end.seq,
        )

    def _sensor_faults(self, latest: Result, stretches: list[Stretch]) -> Iterator[SensorFault]:
        timeline = self._timeline
        ends = [*(stretch.time for stretch in stretches[1:]), latest.time.timestamp() + timeline.period_s]
        for stretch, end_time in zip(stretches, ends, strict=False):
            if stretch.sensor != "ok":
                seqs = stretch.first_seq, stretch.last_seq
                yield SensorFault(stretch.sensor, *seqs, stretch.time, end_time, timeline.duration_s(*seqs))

    def _warning(self, name: str, stages: list[Stretch], events: list[Event]) -> StandingWarning | None:
        warned = list(takewhile(lambda stretch: stretch.stage_code >= _WARNED, reversed(stages)))[::-1]
        if not warned:
            return None
        by_seq = {event.seq: event for event in events if event.kind == "stage"}
        raised = onset = self._moment(name, warned[0].first_seq, warned[0].time)
        event = by_seq.get(raised.seq)
        if event and event.onset_seq is not None and (abnormal := self._result(name, event.onset_seq)):
            onset = _moment_of(abnormal)
        failed = next((stretch for stretch in warned if stretch.stage_code > _WARNED), None)
        return StandingWarning(
            raised,
            onset,
            sum(stretch.snapshots for stretch in warned),
            event,
            self._moment(name, failed.first_seq, failed.time) if failed else None,
            by_seq.get(failed.first_seq) if failed else None,
        )

    def _named_parts(
        self, latest: Result, warning: StandingWarning | None, events: list[Event]
    ) -> list[Part]:
        """The parts that a channel's results name, commonest first.

        Without a warning there are none unless the monitor announced one, since a few scattered results may
        be chance.
        """
        cleared = max((e.seq for e in events if e.kind == "stage" and e.stage == "normal"), default=0)
        if not (warning or any(event.kind == "fault" and event.seq >= cleared for event in events)):
            return []
        first_seq = warning.raised.seq if warning else cleared
        return [Part._make(row) for row in self._run.named_parts(latest.channel, first_seq, latest.seq)]

    def _trips(self) -> Iterator[tuple[Trip, bool]]:
        """Each trip, and whether it happened in this run."""
        for number, (alarm, release) in enumerate(_alarms_and_releases(self._events)):
            # The reminder of an earlier run's trip names no sensor and no limit, and precedes every snapshot.
            is_own = bool(number or alarm.seq or alarm.channel or alarm.code)
            name = alarm.channel if alarm.channel in self._stretches else None
            seq = self._snapshot_of(alarm) if is_own else alarm.seq
            trip = Trip(
                self._moment(name, seq, alarm.time.timestamp()),
                alarm.channel,
                alarm.code,
                alarm.text or quoted(alarm.message),
                released=release is not None,
                resumed=release is not None and self._judged_seq >= release.seq + RESUMED_AFTER,
                fault=self._envelope_fault(name, seq) if name else None,
            )
            yield trip, is_own

    def _snapshot_of(self, trip: Event) -> int:
        """The `seq` of the snapshot with a trip's samples.

        The event's own is lower if scoring lagged behind.
        """
        if not self._end:
            return trip.seq
        trend = self._run.trend(self._end.channel, ("seq", "time"), trip.seq, trip.seq + LONGEST_LAG)
        begun = takewhile(lambda row: row[1] <= trip.time.timestamp(), zip(*trend.values(), strict=True))
        return max((int(seq) for seq, _ in begun), default=trip.seq)

    def _envelope_fault(self, name: str, seq: int) -> str | None:
        judged = [s for s in self._stretches[name] if s.stage_code >= 0 and s.first_seq <= seq]
        result = self._result(name, min(judged[-1].last_seq, seq)) if judged else None
        return result.envelope_fault if result and is_named(result.envelope_fault) else None

    def _moment(self, name: str | None, seq: int, time: float) -> Moment:
        """A snapshot that has not been scored yet has the hours and revolutions of the latest."""
        result = self._end
        if result and seq < result.seq:
            result = self._result(name or result.channel, seq)
        return Moment(seq, time, *((result.running_hours, result.revolutions) if result else (None, None)))


def _moment_of(result: Result) -> Moment:
    return Moment(result.seq, result.time.timestamp(), result.running_hours, result.revolutions)


def _agreed_part(parts: list[Part], judged: int) -> Part | None:
    if not parts or parts[0].snapshots < min(LEAST_NAMINGS, judged):
        return None
    return parts[0] if 2 * parts[0].snapshots > sum(part.snapshots for part in parts) else None


def _alarms_and_releases(events: Sequence[Event]) -> list[tuple[Event, Event | None]]:
    """Pair each trip's alarm with its release, if any.

    They are paired in order and not by `seq`, because an alarm has the `seq` of the next snapshot and a
    release that of the last.
    """
    trips = [event for event in events if event.kind == "trip"]
    alarms = [event for event in trips if event.level == "alarm"]
    releases = [event for event in trips if event.level != "alarm"]
    paired: list[tuple[Event, Event | None]] = []
    for alarm in alarms:
        is_reminder = paired and paired[-1][1] is None and not (alarm.code or alarm.channel)
        if not is_reminder:
            # An earlier release belongs to a trip of the run before, whose reminder was never recorded.
            releases = [release for release in releases if release.seq >= alarm.seq - 1]
            paired.append((alarm, releases.pop(0) if releases else None))
    return paired


def _present_fault(latest: Result, faults: list[SensorFault], judged_seq: int) -> SensorFault | None:
    since = [fault for fault in faults if fault.first_seq > judged_seq]
    if judged_seq >= 0 and (clipped := next((each for each in since if each.sensor == "clipping"), None)):
        return clipped
    if latest.sensor == "missing" and latest.samples:  # A stop of the daemon cut the last snapshot short.
        since = [fault for fault in since[:-1] if fault.last_seq + 1 == since[-1].first_seq]
        return since[-1] if since else None
    return since[-1] if since and latest.sensor != "ok" else None


def _state(stage: Stage, part: Part | None, fault: SensorFault | None, is_behind: bool) -> State:
    """`is_behind` says that another channel has been judged since this one was."""
    if stage in ("failure", "degraded"):
        return stage
    if fault and fault.sensor == "clipping" and stage != "unknown":
        return "clipping"
    if part:
        return "suspect"
    if fault:
        return "sensor_fault"
    return "unjudged" if stage == "unknown" or is_behind else stage
