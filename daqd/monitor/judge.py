"""Scores the channels of a steady snapshot against their baselines, and learns from them while it may."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.diagnosis.finding import Diagnosis, combine, examine
from daqd.errors import InputError
from daqd.models.classifier import Classifier, Verdict
from daqd.monitor.herald import Herald
from daqd.monitor.machine import Motion
from daqd.monitor.points import Point
from daqd.monitor.readings import Reading
from daqd.monitor.signs import PERSISTENCE, Signs
from daqd.monitor.state import Landmarks, Progress
from daqd.monitor.track import Track


class Judgement(NamedTuple):
    fields: dict[str, Any]
    """Its part of the result."""
    signs: Signs | None
    """None until there is a provisional baseline."""


class Judge:
    def __init__(
        self,
        settings: Settings,
        landmarks: Landmarks,
        progress: Progress,
        state: Mapping[str, bytes],
        model: Classifier | None,
    ) -> None:
        self._settings, self._landmarks, self._progress = settings, landmarks, progress
        self._state, self._model = state, model
        self._bearing = parse_bearing(settings.machine.bearing) if settings.machine.bearing else None
        self._tracks: dict[str, Track] = {}

    def track(self, point: int, channel: str) -> Track:
        name = f"{self._landmarks.setup}/{point}/{channel}"
        if name not in self._tracks:
            self._tracks[name] = Track(name, self._settings.baseline.snapshots, self._state)
        return self._tracks[name]

    def changes(self) -> dict[str, bytes | None]:
        return {key: value for track in self._tracks.values() for key, value in track.changes().items()}

    def judge(self, readings: Mapping[str, Reading], motion: Motion, herald: Herald) -> dict[str, Judgement]:
        standings = self._landmarks.standings
        point = self._landmarks.setups[self._landmarks.setup].points[motion.point]
        tracks = {name: self.track(motion.point, name) for name in readings}
        if any(track.progress == 0 for track in tracks.values()):
            self._flag_if_late(point, herald)
        self._progress.steady += 1

        changes_db = [
            tracks[name].trend.rms_change_db(reading.profile_db) for name, reading in readings.items()
        ]
        rig_change_db = sum(changes_db) / len(changes_db)
        before = {name: standings[name].stage for name in readings}
        judged = {
            name: self._channel(name, reading, motion, point, rig_change_db, herald)
            for name, reading in readings.items()
        }
        signs = {name: judgement.signs for name, judgement in judged.items() if judgement.signs}
        warned = any(standing.warned for standing in standings.values())
        for name, (fields, _) in judged.items():
            if standings[name].stage != before[name]:
                herald.stage(name, before[name], standings, signs)
            if "fault" in fields:
                herald.fault(name, fields["fault"], fields["evidence"], warned, self._progress.watches[name])
        return judged

    def _flag_if_late(self, point: Point, herald: Herald) -> None:
        worn = self._landmarks.doubtful or any(s.warned for s in self._landmarks.standings.values())
        if not point.late and (worn or self._progress.steady >= self._settings.baseline.snapshots):
            point.late = True
            herald.late_baseline(point, self._progress.running_s)

    def _channel(
        self, name: str, reading: Reading, motion: Motion, point: Point, rig_change_db: float, herald: Herald
    ) -> Judgement:
        track, standing = self.track(motion.point, name), self._landmarks.standings[name]
        watch = self._progress.watches[name]
        watch.unscored, watch.judged = 0, [*watch.judged[1 - PERSISTENCE :], self._progress.seq]
        learning = not track.complete
        fields: dict[str, Any] = {}
        evidence = diagnosis = signs = None
        if self._bearing and point.rpm:
            shaft_hz = motion.rpm / 60 if motion.rpm else None
            evidence = examine(reading.spectrum, shaft_hz, point.rpm / 60, self._bearing)
        if weighed := track.weigh(reading, evidence, rig_change_db, self._settings.stages):
            pi, signs, diagnosis = weighed
            standing.weigh(signs, onset_seq=watch.judged[0])
            fields = {"pi": pi, "health": standing.health(signs)}

        damaged = signs is not None and signs.sustained >= 1
        if learning and signs and damaged:
            track.stop_learning(signs.gradual)
        elif learning or not standing.warned:
            track.follow(reading, evidence, abnormal=signs is not None and signs.stirring)
        if learning and track.baseline and track.complete:
            herald.baseline(name, point, track.baseline.snapshots, damaged, track.note())
        return Judgement(
            fields
            | {"stage": standing.shown(learning)}
            | _fault(diagnosis, self._verdict(reading, motion.rpm or point.rpm), standing.warned),
            signs,
        )

    def _verdict(self, reading: Reading, rpm: float | None) -> Verdict | None:
        try:
            return (
                self._model.classify(reading.signal, reading.spectrum.rate_hz, rpm) if self._model else None
            )
        except InputError:  # Shorter or more slowly sampled than the model needs; the run goes on.
            return Verdict("unclear", None, 0.0)


def _fault(diagnosis: Diagnosis | None, verdict: Verdict | None, warned: bool) -> dict[str, str | None]:
    if diagnosis:
        # Lines that show while nothing else has changed are no more than a suspicion.
        suspicion = not warned and diagnosis.fault not in ("none", verdict and verdict.fault)
        # Nor does their absence clear a bearing that has warned.
        unexplained = warned and diagnosis.fault == "none"
        heard = diagnosis._replace(fault="unclear") if suspicion or unexplained else diagnosis
        fault, severity, evidence = combine(heard, verdict)
    elif verdict:
        fault, severity, evidence = verdict.fault, verdict.severity, "From the trained model alone."
    else:
        return {}
    return {
        "fault": fault,
        "severity": severity,
        "evidence": evidence,
        "envelope_fault": diagnosis.fault if diagnosis else None,
        "model_fault": verdict.fault if verdict else None,
    }
