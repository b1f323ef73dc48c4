"""The one scoring path: the daemon, replay and the benchmarks all feed their snapshots to a Monitor."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.features.levels import density_db
from daqd.models.classifier import Classifier, Verdict
from daqd.monitor.diagnosis import Diagnosis, combine, examine
from daqd.monitor.herald import Herald
from daqd.monitor.machine import Motion, Tachometer
from daqd.monitor.readings import LEAST_SAMPLES, Reading, frame_length, read_channel
from daqd.monitor.signs import PERSISTENCE, Signs
from daqd.monitor.stages import Standing
from daqd.monitor.state import LANDMARKS_KEY, PROGRESS_KEY, Landmarks, Progress, Setup, Watch
from daqd.monitor.track import Track
from daqd.outcome import Outcome, Run
from daqd.payloads import STAGE_CODES, Result, Sensor, moment
from daqd.signals import Snapshot, Stream

SIGNIFICANT_DIGITS = 6


class Monitor:
    """Judges one run. Built again from the state that it handed out, it carries on exactly where it was.

    `lost` says that some of that state is known to be missing.
    """

    def __init__(
        self,
        settings: Settings,
        run: Run,
        stream: Stream,
        state: Mapping[str, bytes] | None = None,
        model: Classifier | None = None,
        lost: bool = False,
    ) -> None:
        self._settings, self._run, self._stream, self._model = settings, run, stream, model
        self._state = dict(state or {})
        self._bearing = parse_bearing(settings.machine.bearing) if settings.machine.bearing else None
        self._locations = {c.name: c.location for c in settings.channels if stream.source != "replay"}
        self._progress = Progress.of(self._state)
        landmarks = Landmarks.load(self._state.get(LANDMARKS_KEY))
        self._landmarks = landmarks or Landmarks()
        self._stored_landmarks = self._state.get(LANDMARKS_KEY)
        self._tracks: dict[str, Track] = {}
        self._notices: list[str] = []
        if lost or (self._progress.seq and not (landmarks and Progress.load(self._state.get(PROGRESS_KEY)))):
            self._landmarks.doubtful = True
            self._notices.append(
                "Some of this run's history is lost. Baselines that survive still apply. Any that is learned "
                "again may be of a worn bearing, and is flagged as late; for a new bearing use `daqd new-run`."
            )
        self._setup = self._take_setup()
        for name in stream.channels:
            self._landmarks.standings.setdefault(name, Standing())
            self._progress.watches.setdefault(name, Watch())

    @property
    def position(self) -> tuple[int, float | None]:
        """The number of snapshots so far, and the end of the last one's period."""
        return self._progress.seq, self._progress.end_time

    @staticmethod
    def warm_up() -> None:
        """Compile the kernels, by monitoring a few snapshots of noise."""
        settings = Settings.model_validate({"baseline": {"snapshots": PERSISTENCE}})
        monitor = Monitor(settings, Run("warm", "up", "replay"), Stream("replay", 25_600, ("a",), (None,)))
        for noise in np.random.default_rng(0).standard_normal((PERSISTENCE + 1, 1, 32_768), np.float32):
            monitor.step(Snapshot(noise, 0, 1))

    def notices(self, time: float) -> Outcome:
        """What was found wrong with the stored state, once."""
        herald = Herald(self._run, self._progress.seq, time)
        self._announce(herald)
        return Outcome(events=tuple(herald.events), state=self._changed_landmarks())

    def step(self, snapshot: Snapshot) -> Outcome:
        progress, standings = self._progress, self._landmarks.standings
        herald = Herald(self._run, progress.seq, snapshot.time)
        self._announce(herald)
        for gap in snapshot.gaps:
            herald.gap(gap)

        sensors, readings = self._read(snapshot)
        sound = {name: reading for name, reading in readings.items() if sensors[name] == "ok"}
        motion = self._follow_machine(sound, herald)
        if motion.machine in ("steady", "starting", "coasting"):
            for name in progress.tachometer.dead(sound, self._settings.machine):
                sensors[name] = "flat"
                del sound[name]
        if motion.machine != "stopped" and (sound or "clipping" in sensors.values()):
            progress.running_s += snapshot.period_s
        for name, sensor in sensors.items():
            herald.sensor(name, sensor, progress.watches[name])
        for name, reading in sound.items():
            herald.hum(
                name, reading, 0 if motion.machine == "stopped" else motion.rpm, progress.watches[name]
            )

        judged, signs = self._judge(sound, motion, herald) if motion.machine == "steady" else ({}, {})
        point = self._setup.points[motion.point]
        results = []
        for name, sensor in sensors.items():
            fields: dict[str, Any] = {"stage": "unknown"} | judged.get(name, {})
            if name not in judged:
                herald.unscored(name, motion.machine, progress.watches[name])
            fields |= readings[name].figures() if name in readings else {}
            fields |= {"rpm": motion.rpm, "baseline_progress": self._track(motion.point, name).progress}
            result = Result(
                rig=self._run.rig,
                run=self._run.name,
                source=self._stream.source,
                seq=progress.seq,
                time=moment(snapshot.time),
                channel=name,
                location=self._locations.get(name),
                samples=snapshot.samples.shape[1],
                machine=motion.machine,
                sensor=sensor,
                stage_code=STAGE_CODES[fields["stage"]],
                worst_stage=standings[name].worst,
                point_rpm=point.nominal_rpm,
                running_hours=round(progress.running_s / 3600, 4),
                baseline_late=point.late,
                **{key: _published(value) for key, value in fields.items()},
            )
            results.append(result.sealed())

        progress.seq += 1
        progress.end_time = snapshot.time + snapshot.period_s
        state = {PROGRESS_KEY: progress.dump(), **self._changed_landmarks()}
        for track in self._tracks.values():
            state |= track.changes()
        return Outcome(
            results=tuple(results),
            events=tuple(herald.events),
            spectra_db={name: density_db(reading.spectrum) for name, reading in readings.items()},
            top_hz=self._stream.rate_hz / 2,
            state=state,
            abnormal=any(standings[name].threatened(signs[name]) for name in signs),
        )

    def _take_setup(self) -> Setup:
        landmarks, now = self._landmarks, Setup.of(self._stream)
        if self._stream.source != "replay":
            wanted = self._settings.snapshot
            now.frame = frame_length(wanted.samples or round(wanted.interval_s * self._stream.rate_hz))
        setups = landmarks.setups
        index = next((i for i, setup in enumerate(setups) if not setup.differences(now)), len(setups))
        if setups and index != landmarks.setup:
            changes = ", ".join(setups[landmarks.setup].differences(now))
            sequel = (
                "a new baseline is learned" if index == len(setups) else "their own baseline applies again"
            )
            self._notices.append(
                f"The measurement's settings have changed ({changes}). The baseline taken with the old ones "
                f"is kept but not used, and {sequel}. The stages carry on."
            )
            self._progress.tachometer = Tachometer()
        if index == len(setups):
            setups.append(now)
        landmarks.setup = index
        listed, tachometer = setups[index].list_points(self._settings.machine.rpm), self._progress.tachometer
        # Where the signal does not show the speed, only the settings can say that it has changed.
        if tachometer.point not in listed and not setups[index].points[tachometer.point].tracked:
            tachometer.point = listed[0]
        return setups[index]

    def _announce(self, herald: Herald) -> None:
        while self._notices:
            herald.say("baseline", "warning", self._notices.pop(0))

    def _changed_landmarks(self) -> dict[str, bytes | None]:
        before, self._stored_landmarks = self._stored_landmarks, self._landmarks.dump()
        return {} if before == self._stored_landmarks else {LANDMARKS_KEY: self._stored_landmarks}

    def _track(self, point: int, channel: str) -> Track:
        name = f"{self._landmarks.setup}/{point}/{channel}"
        if name not in self._tracks:
            self._tracks[name] = Track(name, self._settings.baseline.snapshots, self._state)
        return self._tracks[name]

    def _read(self, snapshot: Snapshot) -> tuple[dict[str, Sensor], dict[str, Reading]]:
        stream, count = self._stream, snapshot.samples.shape[1]
        if self._setup.frame is None and count >= LEAST_SAMPLES:
            self._setup.frame = frame_length(count)
        frame = self._setup.frame or frame_length(count)
        sensors, readings = {}, {}
        for name, signal, range_g in zip(stream.channels, snapshot.samples, stream.range_g, strict=True):
            sensors[name], reading = read_channel(
                signal, stream.rate_hz, frame, range_g, snapshot.flags.get(name)
            )
            if reading:
                readings[name] = reading
        return sensors, readings

    def _follow_machine(self, sound: Mapping[str, Reading], herald: Herald) -> Motion:
        progress, tachometer = self._progress, self._progress.tachometer
        before, point_before = tachometer.machine, tachometer.point
        motion = tachometer.follow(sound, self._setup.points, self._settings.machine)
        herald.machine(before, motion, sound, has_run=progress.steady > 0)
        if motion.machine == "steady" and (progress.rested or motion.point != point_before):
            for name in self._stream.channels:
                self._track(motion.point, name).trend.restart()
        progress.rested = motion.machine == "stopped" or (progress.rested and motion.machine != "steady")
        return motion

    def _judge(
        self, readings: Mapping[str, Reading], motion: Motion, herald: Herald
    ) -> tuple[dict[str, dict[str, Any]], dict[str, Signs]]:
        """Score and learn from the channels of a steady snapshot. Gives their results' fields and signs."""
        progress, standings = self._progress, self._landmarks.standings
        point = self._setup.points[motion.point]
        tracks = {name: self._track(motion.point, name) for name in readings}
        if not point.late and any(track.progress == 0 for track in tracks.values()):
            worn = self._landmarks.doubtful or any(standing.warned for standing in standings.values())
            if worn or progress.steady >= self._settings.baseline.snapshots:
                point.late = True
                herald.late_baseline(point, progress.running_s)
        progress.steady += 1

        changes_db = [
            tracks[name].trend.rms_change_db(reading.profile_db) for name, reading in readings.items()
        ]
        rig_change_db = sum(changes_db) / max(len(changes_db), 1)
        fields: dict[str, dict[str, Any]] = {}
        signs: dict[str, Signs] = {}
        stages_before = {name: standings[name].stage for name in readings}
        for name, reading in readings.items():
            track, standing, watch = tracks[name], standings[name], progress.watches[name]
            learning, watch.unscored = not track.complete, 0
            evidence = diagnosis = None
            if self._bearing and point.rpm:
                shaft_hz = motion.rpm / 60 if motion.rpm else None
                evidence = examine(reading.spectrum, shaft_hz, point.rpm / 60, self._bearing)
            fields[name] = {}
            if weighed := track.weigh(reading, evidence, rig_change_db, self._settings.stages):
                pi, signs[name], diagnosis = weighed
                watch.judged = [*watch.judged[1 - PERSISTENCE :], progress.seq]
                standing.weigh(signs[name], onset_seq=watch.judged[0])
                fields[name] = {"pi": pi, "health": standing.health(signs[name])}
            cut_short = name in signs and signs[name].sustained >= 1
            if learning and cut_short:
                track.stop_learning(signs[name].gradual)
            elif not (standing.warned and track.complete):
                track.follow(reading, evidence, abnormal=name in signs and signs[name].stirring)
            if learning and track.baseline and track.complete:
                herald.baseline(name, point, track.baseline.snapshots, cut_short, track.note())
            fields[name] |= {"stage": standing.shown(learning), **self._fault(reading, diagnosis)}
        for name in readings:
            if standings[name].stage != stages_before[name]:
                herald.stage(name, stages_before[name], standings, signs)
            if fault := fields[name].get("fault"):
                herald.fault(name, fault, fields[name]["evidence"], progress.watches[name])
        return fields, signs

    def _fault(self, reading: Reading, diagnosis: Diagnosis | None) -> dict[str, str | None]:
        verdict: Verdict | None = None
        if self._model:
            try:
                verdict = self._model.classify(reading.signal, self._stream.rate_hz)
            except InputError:  # A snapshot that a gap cut shorter than the model needs.
                verdict = Verdict("unclear", None, 0.0)
        if diagnosis:
            fault, severity, evidence = combine(diagnosis, verdict)
        elif verdict:
            fault, severity, evidence = verdict.fault, verdict.severity, "From the trained model alone."
        else:
            return {}
        return {
            "fault": fault,
            "severity": severity,
            "evidence": evidence,
            "envelope_fault": diagnosis and diagnosis.fault,
            "model_fault": verdict and verdict.fault,
        }


def _published(value: Any) -> Any:
    """Floats to six digits, and None where they are not finite."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else None
