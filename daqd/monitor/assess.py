"""From measurements to stages, in order: machine state, operating point, baseline, detectors, alarm.

It never sees samples, so a stored run can be assessed again in seconds and gives the same answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from daqd.config.settings import Settings
from daqd.diagnosis.evidence import Evidence
from daqd.dsp.levels import decibels
from daqd.dsp.shaft import SPEED_TOLERANCE
from daqd.errors import InputError
from daqd.monitor import notices
from daqd.monitor.alarms import ONE_WARNING, AlarmTimers, Debouncer
from daqd.monitor.channel_baseline import ChannelBaseline, RecentState
from daqd.monitor.channels import identify
from daqd.monitor.events import EventLog
from daqd.monitor.faults import Fault, name_fault
from daqd.monitor.machine_state import Running
from daqd.monitor.measurement import ChannelMeasurement, Features, Measurement
from daqd.monitor.operating_points import DEFAULT_CONDITION, OperatingPoint, OperatingPoints
from daqd.monitor.process import follow_load, is_programme_step, judge_readings, points_in_force, unlisted_in
from daqd.monitor.readings import first_of
from daqd.monitor.scoring import Context, Scored, evidence_fields, score_channel
from daqd.monitor.scoring_settings import scoring_values, with_values
from daqd.monitor.state import PROGRESS_KEY, RUN_KEY, Channel, ChannelState, Progress, RunState
from daqd.monitor.stored import dump, load
from daqd.monitor.windows import NO_TIME, Window
from daqd.outcome import RunKey
from daqd.payloads import Event, Level, Reading, Sensor, Stage
from daqd.time_text import duration

RUN_IN = Window(900, 10)
"""A new bearing's first running, in which its level and spectrum may jump without being damaged."""
RUN_IN_BASELINES = 2
"""Run-in lasts no longer than this many baselines, since a short baseline means a short test."""
COLD_ALLOWANCE = 3.0
"""The factor on the thresholds of a cold machine, whose levels vary as it warms up."""


@dataclass(slots=True)
class ChannelAssessment:
    measured: ChannelMeasurement
    channel: Channel
    state: ChannelState
    sensor: Sensor
    scored: Scored | None = None
    """None unless the machine was steady and the sensor sound."""
    fault: Fault | None = None

    @property
    def stage(self) -> Stage:
        return self.scored.stage if self.scored else "unknown"


class Assessment(NamedTuple):
    seq: int
    running: Running
    channels: list[ChannelAssessment]
    events: list[Event]
    readings: dict[str, Reading]


class Assessor:
    """Assesses one run. Built again from the state that it handed out, it carries on exactly where it was.

    `lost` says that some of that state is known to be missing.
    """

    def __init__(
        self, settings: Settings, run: RunKey, state: Mapping[str, bytes], lost: bool = False
    ) -> None:
        self._run, self._stored = run, dict(state)
        self.progress = Progress.of(state)
        self.run_state = load(RunState, state.get(RUN_KEY)) or RunState()
        self._stored_run_state = state.get(RUN_KEY)
        applied = self.run_state.applied
        if applied and applied.configured != scoring_values(settings):  # The later decision holds.
            applied = self.run_state.applied = None
        self.settings = with_values(settings, applied.applied) if applied else settings
        self._baselines: dict[str, ChannelBaseline] = {}
        self._points: OperatingPoints | None = None
        self._loss_to_report = lost or not _is_whole(state, self.progress)
        self.run_state.doubtful |= self._loss_to_report

    def baseline(self, channel: Channel, point: int) -> ChannelBaseline:
        return self._baseline(channel.baseline_key(point))

    def changes(self) -> dict[str, bytes | None]:
        """The entries of the state that changed since the last call."""
        changes: dict[str, bytes | None] = {PROGRESS_KEY: dump(self.progress)}
        before, self._stored_run_state = self._stored_run_state, dump(self.run_state)
        if before != self._stored_run_state:
            changes[RUN_KEY] = self._stored_run_state
        for baseline in self._baselines.values():
            changes |= baseline.changes()
        return changes

    def open_log(self, time: float) -> EventLog:
        """A log for the next snapshot. The first tells of any history that was lost."""
        log = EventLog(self._run, self.progress.seq, time)
        if self._loss_to_report:
            self._loss_to_report = False
            log.add("history_lost")
        return log

    def assess(self, measurement: Measurement) -> Assessment:
        progress, period_s = self.progress, measurement.period_s
        log = self.open_log(measurement.time)
        notices.note_gaps(log, measurement)
        identified = identify(self.run_state.channels, measurement.channels, log)
        channels = [
            ChannelAssessment(measured, channel, self._state(channel), measured.sensor)
            for measured, channel in zip(measurement.channels, identified, strict=True)
        ]
        running = self._follow_machine(measurement, channels, log)
        if running.machine not in ("stopped", "unknown") or any(c.sensor == "clipping" for c in channels):
            progress.add_running(period_s, running.rpm or self.run_state.points[running.point].rpm)
        readings = judge_readings(measurement, running.machine, progress, log)
        if running.machine == "steady":
            self._score(measurement, [c for c in channels if c.sensor == "ok"], running, log)
        for each in channels:
            name, state, features = each.channel.name, each.state, each.measured.features
            notices.note_sensor(log, name, state, each.sensor, measurement, each.channel.alarm.warned)
            if features and features.strong_hum_g and each.sensor == "ok":
                notices.note_hum(log, name, state, features, running)
            if each.scored:
                state.unscored = NO_TIME
            else:
                notices.note_unscored(log, name, state, each.sensor, progress, period_s)
        progress.seq, progress.end_time = progress.seq + 1, measurement.time + period_s
        return Assessment(log.seq, running, channels, log.events, readings)

    def dismiss(self, name: str) -> None:
        """Withdraw a channel's warning, take its present level as normal, and arm its detectors again."""
        for channel in self.run_state.channels:
            if channel.name == name:
                if channel.alarm.baseline:
                    self._baseline(channel.alarm.baseline).end_warning()
                self.baseline(channel, self.progress.machine.point).accept_present(lines_too=True)
                channel.alarm.clear()
                state = self._state(channel)
                state.debouncer, state.timers, state.announced = Debouncer(), AlarmTimers(), []

    def declare(self, condition: str) -> None:
        """Use the baselines of this operating condition from the next snapshot on."""
        self.run_state.condition, self._points = condition, None

    def warned_channels(self, name: str | None) -> list[str]:
        """Those that a dismissal of one channel, or of all, would concern."""
        channels = self.run_state.channels
        if name is not None and name not in (names := [channel.name for channel in channels]):
            raise InputError(
                f"there is no channel {name!r}; the channels are {', '.join(names) or 'not known yet'}"
            )
        return [
            channel.name
            for channel in channels
            if name in (None, channel.name) and (channel.alarm.warned or self._state(channel).announced)
        ]

    def _baseline(self, key: str) -> ChannelBaseline:
        if key not in self._baselines:
            self._baselines[key] = ChannelBaseline(key, self.settings.baseline.snapshots, self._stored)
        return self._baselines[key]

    def _state(self, channel: Channel) -> ChannelState:
        states = self.progress.channels
        return states.get(channel.number) or states.setdefault(channel.number, ChannelState())

    def _follow_machine(
        self, measurement: Measurement, channels: list[ChannelAssessment], log: EventLog
    ) -> Running:
        """Also marks the sensors that only a running machine shows to be dead."""
        progress, machine = self.progress, self.progress.machine
        sound = {
            c.channel.key: c.measured.features for c in channels if c.measured.features and c.sensor == "ok"
        }
        before, point_before = machine.machine, machine.point
        load_change = follow_load(measurement, progress, self.run_state, log)
        points = self._points = points_in_force(self._points, measurement, progress, self.run_state)
        tacho, stopped_db = first_of(measurement.readings, "tacho"), decibels(self.settings.machine.stopped_g)
        running = machine.update(
            sound, measurement.speed, measurement.period_s, points, stopped_db, tacho, load_change
        )
        if measurement.readings and before == "steady" and running.point != point_before:
            before = "starting"  # The step fell between two snapshots.
        notices.note_machine(log, before, running, points.load, sound.values(), progress.steady.snapshots > 0)
        if running.was_idle:
            progress.steady = NO_TIME
            for each in channels:
                self.baseline(each.channel, running.point).forget()
        if running.machine not in ("stopped", "unknown"):
            measured = running.machine == "steady" and bool(tacho and tacho.value)
            dead = machine.dead_channels(sound, stopped_db, measured)
            for each in channels if dead else ():
                if each.channel.key in dead:
                    each.sensor = "flat"
        return running

    def _score(
        self, measurement: Measurement, channels: list[ChannelAssessment], running: Running, log: EventLog
    ) -> None:
        progress, limits, period_s = self.progress, self.settings.stages, measurement.period_s
        point = self.run_state.points[running.point]
        baselines = [self.baseline(each.channel, running.point) for each in channels]
        self._flag_late(channels, baselines, point, measurement, log)
        longest = RUN_IN_BASELINES * self.settings.baseline.snapshots
        if not (
            RUN_IN.has_passed(progress.steady)
            or progress.steady.snapshots >= longest
            or self.run_state.doubtful
        ):
            progress.run_in_until = log.seq
        progress.steady = progress.steady.plus(period_s)

        allowance = 1 + (COLD_ALLOWANCE - 1) * progress.machine.coldness
        features: list[Features] = [each.measured.features for each in channels if each.measured.features]
        steps = [past.step(each, limits, allowance) for past, each in zip(baselines, features, strict=True)]
        common_db = min((step.common_db for step in steps if step), default=0.0)
        context = Context(log, period_s, limits, allowance, common_db, progress.run_in_until)
        for each, past, own, step in zip(channels, baselines, features, steps, strict=True):
            name, old_bearing = each.channel.name, past.recent.bearing
            bearing = each.measured.bearing or measurement.bearing
            if past.use_bearing(bearing):
                setting = "The channel's bearing" if each.measured.bearing else "machine.bearing"
                words = {"setting": setting, "old": old_bearing, "new": bearing or "none"}
                log.add("bearing_changed", words, channel=name)
            evidence = _evidence_at(each.measured, running.rpm or point.nominal_rpm)
            each.scored = score_channel(each.channel, each.state, past, own, evidence, step, context)
            each.fault = name_fault(each.scored.diagnosis, each.measured.verdict, each.channel.alarm.warned)
            if each.scored.learned and past.baseline:
                log.add("learned", {"at": _at(point), "snapshots": past.baseline.snapshots}, channel=name)
                if note := past.recent.lines.note():
                    log.add("lines_from_start", {"note": note}, channel=name)
        for each in channels:
            if each.scored and each.scored.transition:
                self._announce_stage(each, channels, log)
            if fault := each.fault:
                notices.note_fault(
                    log,
                    each.channel.name,
                    each.state,
                    fault.fault,
                    fault.evidence,
                    self._fault_level(each),
                    period_s,
                )

    def _fault_level(self, each: ChannelAssessment) -> Level:
        """The level of the event that names a part. Soon after a warning it only explains that warning."""
        recent = each.channel.alarm.warned and not ONE_WARNING.has_passed(each.state.timers.since_warning)
        return "info" if recent else "warning"

    def _flag_late(
        self,
        channels: list[ChannelAssessment],
        baselines: list[ChannelBaseline],
        point: OperatingPoint,
        measurement: Measurement,
        log: EventLog,
    ) -> None:
        state = self.run_state
        new = {
            past.key: each.channel.name
            for each, past in zip(channels, baselines, strict=True)
            if past.progress == 0 and past.key not in state.late
        }
        if not new:
            return
        worn = state.doubtful or any(channel.alarm.warned for channel in state.channels)
        if worn or self.progress.steady.snapshots >= self.settings.baseline.snapshots:
            state.late += new
            key = unlisted_in(point, measurement)
            unlisted = f", which {key} does not list," if key else ""
            words = {"at": _at(point), "unlisted": unlisted, "channels": ", ".join(new.values())}
            planned = not (key or worn) and is_programme_step(point, measurement, self.progress, state)
            log.add(
                "late",
                words | {"hours": self.progress.running_s / 3600},
                level="info" if planned else "warning",
            )

    def _announce_stage(
        self, changed: ChannelAssessment, channels: list[ChannelAssessment], log: EventLog
    ) -> None:
        assert changed.scored
        assert changed.scored.transition
        (code, detector, calm_s), channel = changed.scored.transition, changed.channel
        fields: dict[str, Any] = {
            "channel": channel.name,
            "stage": channel.alarm.stage,
            "onset_seq": channel.alarm.onset_seq,
        }
        if detector is None:
            log.add(code, {"calm": duration(calm_s)}, **fields)
            return
        if code == "new_evidence":
            fields["onset_seq"] = changed.state.debouncer.streaks[detector].first_seq
        rises_db = {each.channel.name: each.scored.evidence_db for each in channels if each.scored}
        onsets = {c.name: c.alarm.onset_seq for c in self.run_state.channels if c.alarm.onset_seq is not None}
        first = min(onsets, key=lambda name: (onsets[name], -rises_db.get(name, 0)))
        strongest = max(onsets, key=lambda name: rises_db.get(name, 0))
        seen = f"Seen first and most strongly at {first}."
        if first != strongest:
            seen = f"Seen first at {first}, most strongly at {strongest}."
        evidence = evidence_fields(detector, changed.scored.scores[detector], channel)
        log.add(code, {"seen": seen}, first_channel=first, strongest_channel=strongest, **fields, **evidence)


def _is_whole(state: Mapping[str, bytes], progress: Progress) -> bool:
    """Whether a run that has begun has its progress, and every baseline that it should have."""
    if not progress.seq:
        return True
    recent = {
        key.removeprefix("recent/"): load(RecentState, state[key])
        for key in state
        if key.startswith("recent/")
    }
    fitted = [key for key, entry in recent.items() if entry and entry.fitted]
    return all(key in state for key in (PROGRESS_KEY, RUN_KEY, *(f"baseline/{key}" for key in fitted)))


def _evidence_at(measured: ChannelMeasurement, rpm: float | None) -> Evidence | None:
    """The envelope's evidence at the machine's speed, if that speed was among those examined."""
    if not (measured.envelopes and rpm):
        return None
    examined_rpm, evidence = min(measured.envelopes, key=lambda each: abs(each[0] - rpm))
    return evidence if abs(examined_rpm / rpm - 1) <= SPEED_TOLERANCE else None


def _at(point: OperatingPoint) -> str:
    declared = "" if point.condition == DEFAULT_CONDITION else f" in condition {point.condition}"
    return notices.at_speed(point.rpm, point.load) + declared
