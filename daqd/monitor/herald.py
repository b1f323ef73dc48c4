"""Turns changes of state into events, each said once."""

from collections.abc import Mapping
from typing import Any

from daqd.monitor.machine import Motion
from daqd.monitor.points import Point
from daqd.monitor.readings import Reading
from daqd.monitor.sensors import EXPLANATIONS, NEGLIGIBLE_G
from daqd.monitor.signs import PERSISTENCE, Signs
from daqd.monitor.stages import CALM, Standing
from daqd.monitor.state import Watch
from daqd.outcome import Run
from daqd.payloads import STAGE_CODES, Event, EventKind, Level, Machine, Sensor, Stage
from daqd.signals import Gap

UNSCORED = 10
"""Snapshots running without a judgement that make an event."""
HUM_SHARE = 0.3


class Herald:
    """Collects the events of one snapshot."""

    def __init__(self, run: Run, seq: int, time: float) -> None:
        self._run, self._seq, self._time = run, seq, time
        self.events: list[Event] = []

    def say(self, kind: EventKind, level: Level, message: str, **details: Any) -> None:
        self.events.append(self._run.event(self._seq, self._time, kind, level, message, **details))

    def gap(self, gap: Gap) -> None:
        message = f"No samples for {gap.duration_s:,.2f} s: {gap.cause}"
        details = {"duration_s": gap.duration_s, "samples_lost": gap.samples}
        self.events.append(self._run.event(self._seq, gap.start, "gap", "warning", message, **details))

    def machine(self, before: Motion, now: Motion, readings: Mapping[str, Reading], has_run: bool) -> None:
        speed = f" at {now.rpm:,.0f} rpm" if now.rpm else ""
        if now.machine == "stopped" != before.machine:
            level = f"RMS is at most {max(reading.levels.rms_g for reading in readings.values()):.2g} g"
            if has_run:
                self.say("machine", "warning", f"The machine has stopped: {level}.")
            else:
                self.say("machine", "info", f"The machine is not running yet: {level}.")
        elif now.was_idle:
            message = (
                f"The machine seems to have started only now{speed}: until here it was faint and no shaft "
                "showed. The baseline is begun again. If it was running, this is a sudden failure."
            )
            self.say("machine", "warning", message)
        elif now.machine == "steady" != before.machine and (has_run or before.machine != "unknown"):
            self.say("machine", "info", f"The machine is running steadily{speed}.")

    def sensor(self, channel: str, sensor: Sensor, samples: int, warned: bool, watch: Watch) -> None:
        """A fault is announced at once, and its end only after three good snapshots, lest it flicker."""
        watch.mended = watch.mended + 1 if sensor == "ok" != watch.sensor else 0
        if sensor == watch.sensor or 0 < watch.mended < PERSISTENCE:
            return
        watch.sensor = sensor
        # The stub that a gap leaves needs no warning beside the gap's own.
        harmless = sensor in ("ok", "settling") or (sensor == "missing" and samples > 0)
        level: Level = "info" if harmless else "warning"
        if sensor == "clipping" and warned:
            level = "alarm"
        self.say("sensor", level, f"Sensor {channel}: {EXPLANATIONS[sensor]}.", channel=channel)

    def hum(self, channel: str, reading: Reading, motion: Motion, watch: Watch) -> None:
        """Note strong mains hum once, where it cannot be a harmonic of the shaft."""
        if watch.hum or not (motion.rpm or motion.machine == "stopped"):
            return
        for hz, power in reading.hum.items():
            order = 60 * hz / motion.rpm if motion.rpm else 0.5
            strong = power > max(HUM_SHARE * reading.levels.rms_g**2, NEGLIGIBLE_G**2)
            if strong and abs(order - round(order)) > 0.05 * order:
                watch.hum = True
                message = f"Sensor {channel} carries {power**0.5:.2g} g of {hz:.0f} Hz hum."
                self.say("note", "info", message, channel=channel)

    def unscored(self, channel: str, sensor: Sensor, machine: Machine, watch: Watch) -> None:
        watch.unscored += 1
        if watch.unscored == UNSCORED:
            cause = f"the machine is {machine}" if sensor == "ok" else EXPLANATIONS[sensor]
            message = f"Sensor {channel} has not been scored for {UNSCORED} snapshots: {cause}."
            self.say("unscored", "warning", message, channel=channel)

    def late_baseline(self, point: Point, running_s: float) -> None:
        unlisted = "" if point.listed else ", which machine.rpm does not list,"
        self.say(
            "baseline",
            "warning",
            f"A baseline{_at(point)}{unlisted} is being learned after {running_s / 3600:.1f} running "
            "hours. Any wear so far will count as normal in it.",
        )

    def baseline(self, channel: str, point: Point, snapshots: int, cut_short: bool, note: str | None) -> None:
        why = ", those from before the warning" if cut_short else ""
        message = f"The baseline of {channel}{_at(point)} is learned from {snapshots} snapshots{why}."
        self.say("baseline", "info", message, channel=channel)
        if note:
            self.say("note", "info", f"Sensor {channel}: {note}", channel=channel)

    def stage(
        self, channel: str, before: Stage, standings: Mapping[str, Standing], signs: Mapping[str, Signs]
    ) -> None:
        standing = standings[channel]
        details = {"channel": channel, "stage": standing.stage, "onset_seq": standing.onset_seq}
        if STAGE_CODES[standing.stage] < STAGE_CODES[before]:
            message = (
                f"Sensor {channel} is back to {standing.stage}: the signs were brief, "
                f"and have been absent for {CALM} snapshots."
            )
            self.say("stage", "info", message, **details)
            return
        rises = {name: signs[name].rise_db if name in signs else 0.0 for name in standings}
        warned = {name: s.onset_seq for name, s in standings.items() if s.onset_seq is not None}
        first = min(warned, key=lambda name: (warned[name], -rises[name]))
        strongest = max(warned, key=rises.__getitem__)
        seen = f"first and most strongly at {first}"
        if first != strongest:
            seen = f"first at {first}, most strongly at {strongest}"
        failure = standing.stage == "failure"
        self.say(
            "stage",
            "alarm" if failure else "warning",
            f"{'Failure' if failure else 'Degraded'} at {channel}: {signs[channel].reason()}. Seen {seen}.",
            first_channel=first,
            strongest_channel=strongest,
            **details,
        )

    def fault(self, channel: str, fault: str, evidence: str, warned: bool, watch: Watch) -> None:
        """Announce a part once it has been named three snapshots running: as a warning, if none stands."""
        watch.streak = watch.streak + 1 if fault == watch.fault else 1
        watch.fault = fault
        if watch.streak == PERSISTENCE and fault not in ("none", "unclear", *watch.announced):
            watch.announced.append(fault)
            self.say(
                "fault",
                "info" if warned else "warning",
                f"Fault at {channel}: {fault}. {evidence}",
                channel=channel,
            )


def _at(point: Point) -> str:
    return f" at {point.rpm:,.0f} rpm" if point.rpm else ""
