"""Raises events for changes of the machine, a sensor or a named part, once for each change."""

from collections.abc import Iterable

from daqd.monitor import readings
from daqd.monitor.detectors import PERSISTENCE
from daqd.monitor.events import EventLog
from daqd.monitor.machine_state import Running
from daqd.monitor.measurement import Features, Measurement
from daqd.monitor.operating_points import Load
from daqd.monitor.sensors import EXPLANATIONS
from daqd.monitor.state import ChannelState, ProcessState, Progress
from daqd.monitor.windows import NO_TIME, Window
from daqd.payloads import Level, Machine, ProcessSensor, Sensor

UNSCORED = Window(10, 10)
"""How long a channel may go without a judgement before that is an event."""


def at_speed(rpm: float | None, load: Load | None = None) -> str:
    under = f" under {load.value:,g} {load.unit}".rstrip() if load else ""
    return (f" at {rpm:,.0f} rpm" if rpm else "") + under


def note_gaps(log: EventLog, measurement: Measurement) -> None:
    for gap in measurement.gaps:
        log.add("gap", {"cause": gap.cause}, gap.start, duration_s=gap.duration_s, samples_lost=gap.samples)


def note_machine(
    log: EventLog,
    before: Machine,
    now: Running,
    load: Load | None,
    channels: Iterable[Features],
    has_run: bool,
) -> None:
    if now.machine == "stopped" != before:
        log.add("stopped" if has_run else "not_running", value=max(each.rms_g for each in channels), unit="g")
    elif now.was_idle:
        log.add("was_idle", {"at": at_speed(now.rpm)})
    elif now.machine == "steady" != before and (has_run or before != "unknown"):
        log.add("steady", {"at": at_speed(now.rpm, load)})


def _is_news(state: ChannelState | ProcessState, sensor: str, period_s: float) -> bool:
    """Whether a sensor's state needs an event: a fault at once, and its end after several good snapshots."""
    state.mended = state.mended.plus(period_s) if sensor == "ok" != state.sensor else NO_TIME
    return sensor != state.sensor and (sensor != "ok" or PERSISTENCE.has_passed(state.mended))


def note_process_sensor(
    log: EventLog, channel: str, state: ProcessState, sensor: ProcessSensor, period_s: float
) -> None:
    if _is_news(state, sensor, period_s):
        state.sensor, words = sensor, {"explanation": readings.EXPLANATIONS[sensor]}
        log.add("process_sensor", words, channel=channel, level="info" if sensor == "ok" else "warning")


def note_sensor(
    log: EventLog, channel: str, state: ChannelState, sensor: Sensor, measurement: Measurement, warned: bool
) -> None:
    if not _is_news(state, sensor, measurement.period_s):
        return
    state.sensor = sensor
    # A snapshot that a gap cut short needs no warning, since the gap has its own.
    harmless = sensor in ("ok", "settling") or (sensor == "missing" and measurement.samples > 0)
    level: Level = "info" if harmless else "alarm" if sensor == "clipping" and warned else "warning"
    log.add("sensor", {"explanation": EXPLANATIONS[sensor]}, channel=channel, level=level)


def note_hum(log: EventLog, channel: str, state: ChannelState, features: Features, now: Running) -> None:
    """Note strong mains hum once, where it cannot be a harmonic of the shaft."""
    if state.hum or not (now.rpm or now.machine == "stopped"):
        return
    for hz, hum_g in features.strong_hum_g.items():
        order = 60 * hz / now.rpm if now.rpm else 0.5
        if abs(order - round(order)) > 0.05 * order:
            state.hum = True
            log.add("hum", {"hz": hz}, channel=channel, value=hum_g, unit="g")


def note_unscored(
    log: EventLog, channel: str, state: ChannelState, sensor: Sensor, progress: Progress, period_s: float
) -> None:
    """A faulty sensor gets its own event. The machine's state concerns all channels, so they share one.

    A stop gets none, since it has raised a warning already.
    """
    machine = progress.machine.machine
    if sensor == "ok" and machine == "stopped" and progress.steady.snapshots:
        state.unscored = NO_TIME
        return
    before, state.unscored = state.unscored, state.unscored.plus(period_s)
    if not UNSCORED.has_passed(state.unscored) or UNSCORED.has_passed(before):
        return
    snapshots = state.unscored.snapshots
    if sensor != "ok":
        log.add("unscored", {"snapshots": snapshots, "cause": EXPLANATIONS[sensor]}, channel=channel)
    elif not any(event.code == "not_steady" for event in log.events):
        log.add("not_steady", {"snapshots": snapshots, "machine": machine})


def note_fault(
    log: EventLog, channel: str, state: ChannelState, fault: str, evidence: str, level: Level, period_s: float
) -> None:
    """Announce a part once it has been named in several consecutive snapshots."""
    before = state.named if fault == state.fault else NO_TIME
    state.fault, state.named = fault, before.plus(period_s)
    confirmed_now = PERSISTENCE.has_passed(state.named) and not PERSISTENCE.has_passed(before)
    if confirmed_now and fault not in ("none", "unclear", *state.announced):
        state.announced.append(fault)
        log.add("part_named", {"evidence": evidence}, channel=channel, fault=fault, level=level)
