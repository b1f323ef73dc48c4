"""The one scoring path: the daemon, replay and the benchmarks all feed their snapshots to a Monitor."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from daqd.config.settings import Settings
from daqd.models.classifier import Classifier
from daqd.monitor.herald import Herald
from daqd.monitor.judge import Judge, Judgement
from daqd.monitor.machine import Motion, Tachometer
from daqd.monitor.readings import LEAST_SAMPLES, Reading, frame_length, read_channel
from daqd.monitor.signs import PERSISTENCE
from daqd.monitor.stages import Standing
from daqd.monitor.state import LANDMARKS_KEY, PROGRESS_KEY, Landmarks, Progress, Setup, Watch
from daqd.monitor.track import Track
from daqd.outcome import Outcome, Run
from daqd.payloads import STAGE_CODES, Result, Sensor, moment
from daqd.signals import Snapshot, Stream

_UNJUDGED = Judgement({"stage": "unknown"}, None)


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
        state = dict(state or {})
        self._settings, self._run, self._stream = settings, run, stream
        self._locations = {c.name: c.location for c in settings.channels if stream.source != "replay"}
        self._progress = Progress.of(state)
        self._stored_landmarks = state.get(LANDMARKS_KEY)
        self._landmarks = Landmarks.load(self._stored_landmarks) or Landmarks()
        self._notices: list[str] = []
        if lost or not self._whole(state):
            self._landmarks.doubtful = True
            self._notices.append(
                "Some of this run's history is lost. Baselines that survive still apply. Any that is learned "
                "again may be of a worn bearing, and is flagged as late. For a new bearing use daqd new-run."
            )
        self._setup = self._take_setup()
        for name in stream.channels:
            self._landmarks.standings.setdefault(name, Standing())
            self._progress.watches.setdefault(name, Watch())
        self._judge = Judge(settings, self._landmarks, self._progress, state, model)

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
        return Outcome(events=tuple(self._herald(time).events), state=self._changed_landmarks())

    def step(self, snapshot: Snapshot) -> Outcome:
        snapshot = replace(snapshot, samples=snapshot.samples[:, : self._settings.snapshot.samples])
        progress, standings = self._progress, self._landmarks.standings
        herald = self._herald(snapshot.time)
        for gap in snapshot.gaps:
            herald.gap(gap)
        sensors, readings = self._read(snapshot)
        motion = self._follow_machine(sensors, readings, herald)
        if motion.machine not in ("stopped", "unknown") or "clipping" in sensors.values():
            progress.running_s += snapshot.period_s

        sound = {name: reading for name, reading in readings.items() if sensors[name] == "ok"}
        judged = self._judge.judge(sound, motion, herald) if motion.machine == "steady" else {}
        results = []
        for name, sensor in sensors.items():
            herald.sensor(
                name, sensor, snapshot.samples.shape[1], standings[name].warned, progress.watches[name]
            )
            if name in sound:
                herald.hum(name, sound[name], motion, progress.watches[name])
            if name not in judged:
                herald.unscored(name, sensor, motion.machine, progress.watches[name])
            fields = judged.get(name, _UNJUDGED).fields | (
                readings[name].figures() if name in readings else {}
            )
            results.append(self._result(name, snapshot, motion, {"sensor": sensor, **fields}))

        progress.seq, progress.end_time = progress.seq + 1, snapshot.time + snapshot.period_s
        return Outcome(
            results=tuple(results),
            events=tuple(herald.events),
            spectra_db={name: reading.density_db for name, reading in readings.items()},
            top_hz=self._stream.rate_hz / 2,
            state={PROGRESS_KEY: progress.dump(), **self._changed_landmarks(), **self._judge.changes()},
            abnormal=any(signs and standings[name].threatened(signs) for name, (_, signs) in judged.items()),
        )

    def _whole(self, state: Mapping[str, bytes]) -> bool:
        """Whether every baseline that the run should have can be read."""
        if not self._progress.seq:
            return True
        readable = self._landmarks.setups and Progress.load(state.get(PROGRESS_KEY))
        return bool(readable) and Track.all_readable(state)

    def _take_setup(self) -> Setup:
        landmarks, now = self._landmarks, Setup.of(self._stream)
        if self._stream.source != "replay":
            wanted = self._settings.snapshot
            now.frame = frame_length(wanted.samples or round(wanted.interval_s * self._stream.rate_hz))
        setups = landmarks.setups
        index = next((i for i, setup in enumerate(setups) if not setup.differences(now)), len(setups))
        if setups and index != landmarks.setup:
            changes = ", ".join(setups[landmarks.setup].differences(now))
            sequel = "a new one is learned" if index == len(setups) else "that of the new ones applies again"
            self._notices.append(
                f"The measurement's settings have changed: {changes}. The baseline taken with the old ones "
                f"is kept but not used, and {sequel}. The stages carry on."
            )
            self._progress.tachometer = Tachometer()
        if index == len(setups):
            setups.append(now)
        landmarks.setup = index
        listed, tachometer = setups[index].list_points(self._settings.machine.rpm), self._progress.tachometer
        # Where the signal does not show the speed, only the settings can say that it has changed.
        points = setups[index].points
        if tachometer.point not in listed and not (
            tachometer.point < len(points) and points[tachometer.point].tracked
        ):
            tachometer.point = listed[0]
        return setups[index]

    def _herald(self, time: float) -> Herald:
        herald = Herald(self._run, self._progress.seq, time)
        while self._notices:
            herald.say("baseline", "warning", self._notices.pop(0))
        return herald

    def _changed_landmarks(self) -> dict[str, bytes | None]:
        before, self._stored_landmarks = self._stored_landmarks, self._landmarks.dump()
        return {} if before == self._stored_landmarks else {LANDMARKS_KEY: self._stored_landmarks}

    def _read(self, snapshot: Snapshot) -> tuple[dict[str, Sensor], dict[str, Reading]]:
        stream, count = self._stream, snapshot.samples.shape[1]
        if self._setup.frame is None and count >= LEAST_SAMPLES:
            self._setup.frame = frame_length(count)
        frame = self._setup.frame or frame_length(count)
        sensors, readings = {}, {}
        for name, signal, range_g in zip(stream.channels, snapshot.samples, stream.range_g, strict=True):
            flag = snapshot.flags.get(name)
            sensors[name], reading = read_channel(signal, stream.rate_hz, frame, range_g, flag)
            if reading:
                readings[name] = reading
        return sensors, readings

    def _follow_machine(
        self, sensors: dict[str, Sensor], readings: Mapping[str, Reading], herald: Herald
    ) -> Motion:
        """Also marks in `sensors` those that only a running machine shows to be dead."""
        progress, tachometer = self._progress, self._progress.tachometer
        sound = {name: reading for name, reading in readings.items() if sensors[name] == "ok"}
        before = Motion(tachometer.machine, tachometer.point)
        motion = tachometer.follow(sound, self._setup.points, self._settings.machine)
        herald.machine(before, motion, sound, has_run=progress.steady > 0)
        if motion.machine not in ("stopped", "unknown"):
            sensors.update(dict.fromkeys(tachometer.dead(sound, self._settings.machine), "flat"))
        if motion.machine == "stopped" or motion.point != before.point:
            for name in sensors:
                self._judge.track(before.point, name).rest()
        return motion

    def _result(self, channel: str, snapshot: Snapshot, motion: Motion, fields: dict[str, Any]) -> Result:
        point = self._setup.points[motion.point]
        fields |= {"rpm": motion.rpm, "baseline_progress": self._judge.track(motion.point, channel).progress}
        return Result(
            rig=self._run.rig,
            run=self._run.name,
            source=self._stream.source,
            seq=self._progress.seq,
            time=moment(snapshot.time),
            channel=channel,
            location=self._locations.get(channel),
            samples=snapshot.samples.shape[1],
            machine=motion.machine,
            stage_code=STAGE_CODES[fields["stage"]],
            worst_stage=self._landmarks.standings[channel].worst,
            point_rpm=point.nominal_rpm,
            running_hours=round(self._progress.running_s / 3600, 4),
            baseline_late=point.late,
            **{key: _published(value) for key, value in fields.items()},
        ).sealed()


def _published(value: Any) -> Any:
    """A float to six digits, or None where it is not finite."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.6g}") if math.isfinite(value) else None
