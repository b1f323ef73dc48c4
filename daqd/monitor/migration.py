"""Converts the state of format 1, so that a run carries on with its stages, hours and baselines.

Format 1 had no band levels. They are rebuilt from the coarse spectra that the journal keeps of each result.
"""

import base64
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple, Protocol

import numpy as np

from daqd.diagnosis.line_tracker import LineTracker
from daqd.dsp.bands import bands_from_density_db
from daqd.monitor.alarms import Alarm
from daqd.monitor.baseline import Baseline, BaselineSample, HealthModel, baseline_levels
from daqd.monitor.channel_baseline import RecentState
from daqd.monitor.detectors import WARNING_DETECTORS
from daqd.monitor.extract import setup_of
from daqd.monitor.machine_levels import LatestLevels, PointLevels
from daqd.monitor.machine_state import MachineState
from daqd.monitor.measurement import LEVELS, RMS, SINGULAR
from daqd.monitor.operating_points import DEFAULT_CONDITION, OperatingPoint, point_id
from daqd.monitor.running_level import RunningLevel
from daqd.monitor.state import (
    FORMAT_1_KEYS,
    PROGRESS_KEY,
    RUN_KEY,
    UPGRADE_KEYS,
    Channel,
    ChannelState,
    Progress,
    RunState,
)
from daqd.monitor.stored import dump
from daqd.monitor.windows import Elapsed
from daqd.outcome import NEXT_SEQ
from daqd.payloads import significant
from daqd.signals import Floats, Stream


class Recorded(Protocol):
    """The part of a stored run that the conversion reads."""

    def trend(self, channel: str, columns: Sequence[str]) -> Mapping[str, Sequence[Any]]: ...

    def spectra(
        self, channel: str, first_seq: int, last_seq: int
    ) -> tuple[list[int], list[float], Floats]: ...


class _Row(NamedTuple):
    seq: int
    stage_code: int
    rms_g: float
    point_rpm: float | None
    baseline_progress: float


def upgrade(
    state: Mapping[str, bytes], settings: Mapping[str, Any], recorded: Recorded | None
) -> dict[str, bytes | None]:
    """The changes that bring a state to the present format; none if it is there already.

    `settings` are those that the run was last started with.
    """
    entries = {
        key: json.loads(value)
        for key, value in state.items()
        if not key.startswith((NEXT_SEQ, FORMAT_1_KEYS))
    }
    old = {key: entry for key, entry in entries.items() if entry["version"] == 1}
    if not old:
        return {}
    new = {key: dump(entry) for key, entry in _Conversion(old, settings, recorded).entries.items()}
    # The earlier snapshots have no measurements, so scoring the run again starts from this copy.
    start = {f"{UPGRADE_KEYS}{key}": value for key, value in new.items()}
    safety_copy = {f"{FORMAT_1_KEYS}{key}": state[key] for key in old}
    return {**dict.fromkeys(old), **new, **start, **safety_copy}


class _Conversion:
    """Builds the entries of format 2 in `entries`. Keys in quotes, such as "standings", are format 1's."""

    def __init__(self, old: dict[str, Any], settings: Mapping[str, Any], recorded: Recorded | None) -> None:
        self._old, self._settings, self._recorded = old, settings, recorded
        self._old_run = old.get(RUN_KEY, {"setups": [], "setup": 0, "standings": {}, "doubtful": True})
        self._run = RunState(doubtful=self._old_run["doubtful"])
        self.entries: dict[str, object] = {RUN_KEY: self._run}
        setups, current = self._old_run["setups"], self._old_run["setup"]
        self._points = [[self._point(point) for point in setup["points"]] for setup in setups]
        progress = old.get(PROGRESS_KEY)
        self._period_s = (
            progress["running_s"] / progress["steady"] if progress and progress["steady"] else 60.0
        )
        self._here = self._points[current][progress["tachometer"]["point"]] if progress and setups else 0
        for number, (name, old_alarm) in enumerate(self._old_run["standings"].items()):
            channel = Channel(number, name, [])
            self._run.channels.append(channel)
            # The current setup is converted last, so it overwrites any other that is equal for this channel.
            for index in sorted(range(len(setups)), key=lambda index: index == current):
                self._convert_setup(channel, index, old_alarm["stage"] != "normal")
            channel.alarm = Alarm(old_alarm["stage"], old_alarm["worst"], old_alarm["onset_seq"])
            if channel.alarm.warned:
                channel.alarm.baseline = channel.baseline_key(self._here)
                channel.alarm.evidence = [detector.name for detector in WARNING_DETECTORS]
                channel.alarm.reported = list(channel.alarm.evidence)
        if progress:
            self.entries[PROGRESS_KEY] = self._progress(progress)

    def _point(self, old: dict[str, Any]) -> int:
        """Format 1 listed the points once for each setup."""
        points, rpm = self._run.points, old["nominal_rpm"]
        if rpm not in (speeds := [point.nominal_rpm for point in points]):
            points.append(
                OperatingPoint(point_id(DEFAULT_CONDITION, rpm), DEFAULT_CONDITION, rpm, old["listed"])
            )
            speeds.append(rpm)
        point = points[speeds.index(rpm)]
        point.measured_rpm = old["found_rpm"] or point.measured_rpm
        return speeds.index(rpm)

    def _convert_setup(self, channel: Channel, index: int, warned: bool) -> None:
        old = self._old_run["setups"][index]
        if old["frame"] is None:
            return
        inputs = {each["name"]: each["physical"] for each in self._settings.get("channels", ())}
        stream = Stream(old["source"], old["rate_hz"], (), (), old["conditioning"])
        physical = None if old["source"] == "replay" else inputs.get(channel.name)
        setup = setup_of(stream, channel.name, old["frame"], physical)
        if setup not in channel.setups:
            channel.setups.append(setup)
        channel.setup = channel.setups.index(setup)
        for number, point in enumerate(old["points"]):
            name, key = f"{index}/{number}/{channel.name}", channel.baseline_key(self._points[index][number])
            if f"track/{name}" in self._old or f"baseline/{name}" in self._old:
                self._convert_baseline(
                    name, key, _History(self._recorded, channel.name, point["nominal_rpm"]), warned
                )
                self._run.late = [each for each in self._run.late if each != key] + [key] * point["late"]

    def _convert_baseline(self, name: str, key: str, history: "_History", warned: bool) -> None:
        for stale in [
            each for each in self.entries if each == f"baseline/{key}" or each.startswith(f"sample/{key}/")
        ]:
            del self.entries[stale]
        old, old_recent = self._old.get(f"baseline/{name}"), self._old.get(f"track/{name}")
        bearing = self._settings.get("machine", {}).get("bearing")
        recent = RecentState(
            lines=LineTracker(**(old_recent or old or {})["lines"]), bearing=bearing, fitted=bool(old)
        )
        self.entries[f"recent/{key}"] = recent
        if old_recent:
            recent.level, recent.estimated = self._running_level(old_recent["trend"], history), True
            recent.before_warning = recent.level.reference if warned else None
        number = count = 0
        while old_sample := self._old.get(f"lesson/{name}/{number}"):
            if (levels_db := history.levels_db(_array(old_sample["profile_db"]))) is not None:
                self.entries[f"sample/{key}/{count}"] = BaselineSample(
                    levels_db, _array(old_sample["frames"])
                )
                count += 1
            number += 1
        if old:
            levels_db = history.baseline_levels_db(_array(old["profile_db"]), old["snapshots"])
            model = HealthModel(_array(old["centre"]), _array(old["scale"]), old["model"], old["usual_pi"])
            self.entries[f"baseline/{key}"] = Baseline(
                snapshots=old["snapshots"],
                levels_db=np.nan_to_num(levels_db),
                rms_limit_db=old["usual_rms_db"],
                model=model,
                lines=LineTracker(**old["lines"]),
                complete=old["complete"],
                lacks_bands=bool(np.isnan(levels_db).any()),
            )

    def _running_level(self, trend: dict[str, Any], history: "_History") -> RunningLevel:
        level = RunningLevel()
        for profile_db in _array(trend["recent"]):
            if (levels_db := history.levels_db(profile_db)) is not None:
                level.add(levels_db, self._period_s)
        level.quietest_db = trend["quietest_db"] if np.isfinite(trend["quietest_db"]) else None
        return level

    def _progress(self, old: dict[str, Any]) -> Progress:
        old_machine, channels = old["tachometer"], self._run.channels

        def by_key(by_name: dict[str, Any]) -> dict[str, Any]:
            return {channel.key: by_name[channel.name] for channel in channels if channel.name in by_name}

        points = self._points[self._old_run["setup"]] if self._points else []
        levels = {
            points[int(number)]: PointLevels(
                h["snapshots"], h["shaft_shown"], h["turned"], by_key(h["levels_db"])
            )
            for number, h in old_machine["habits"].items()
            if int(number) < len(points)
        }
        latest = LatestLevels(by_key(old_machine["last_db"]))
        machine = MachineState(old_machine["machine"], self._here, levels, latest, old_machine["sighted"])
        states = {
            channel.number: ChannelState(
                sensor=old_state["sensor"], announced=old_state["announced"], hum=old_state["hum"]
            )
            for channel in channels
            if (old_state := old["watches"].get(channel.name))
        }
        steady = Elapsed(old["running_s"], old["steady"])
        return Progress(
            old["seq"], old["end_time"], old["running_s"], steady, machine=machine, channels=states
        )


class _History:
    """The judged snapshots of one channel at one speed, as the journal has them."""

    def __init__(self, recorded: Recorded | None, channel: str, point_rpm: float | None) -> None:
        self._recorded, self._channel = recorded, channel
        columns = recorded.trend(channel, _Row._fields).values() if recorded else ()
        rows = map(_Row._make, zip(*columns, strict=True))
        self._rows = [row for row in rows if row.stage_code >= 0 and row.point_rpm == point_rpm]
        self._seq_by_rms = {row.rms_g: row.seq for row in self._rows}

    def levels_db(self, profile_db: Floats) -> Floats | None:
        """All levels of a snapshot. Format 1 kept its singular features and its RMS, but not its `seq`."""
        seq = self._seq_by_rms.get(significant(10 ** (profile_db[-1] / 20)) or 0)
        return None if seq is None else self._with_bands(profile_db, seq)

    def baseline_levels_db(self, profile_db: Floats, snapshots: int) -> Floats:
        """NaN for the bands if the baseline's snapshots are no longer on record."""
        rows = [row for row in self._rows if row.baseline_progress < 1]
        starts = [i for i in range(1, len(rows)) if rows[i].baseline_progress < rows[i - 1].baseline_progress]
        stretches = [
            rows[first:end][:snapshots] for first, end in pairwise([0, *starts, len(rows)]) if end > first
        ]
        rms_g = 10 ** (profile_db[-1] / 20)
        own = min(stretches, key=lambda rows: abs(median(row.rms_g for row in rows) - rms_g), default=[])
        found = (self._with_bands(profile_db, row.seq) for row in own)
        samples = [BaselineSample(levels_db, np.empty(0)) for levels_db in found if levels_db is not None]
        return (
            baseline_levels(samples)[0] if samples else _levels(np.full(SINGULAR.start, np.nan), profile_db)
        )

    def _with_bands(self, profile_db: Floats, seq: int) -> Floats | None:
        assert self._recorded
        seqs, top_hz, density_db = self._recorded.spectra(self._channel, seq, seq)
        return (
            _levels(np.concatenate(bands_from_density_db(density_db[0], top_hz[0])), profile_db)
            if seqs
            else None
        )


def _levels(bands_db: Floats, profile_db: Floats) -> Floats:
    levels_db = np.empty(LEVELS, np.float32)
    levels_db[: SINGULAR.start], levels_db[SINGULAR], levels_db[RMS] = (
        bands_db,
        profile_db[:-1],
        profile_db[-1],
    )
    return levels_db


def _array(stored: dict[str, Any]) -> Floats:
    return np.frombuffer(base64.b64decode(stored["float64"]), "<f8").reshape(stored["shape"])
