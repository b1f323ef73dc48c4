"""What the process channels add to an assessment: the load in force, its points, and sensor faults."""

from daqd.monitor import notices
from daqd.monitor.events import EventLog
from daqd.monitor.measurement import Measurement
from daqd.monitor.operating_points import OperatingPoint, OperatingPoints
from daqd.monitor.readings import first_of
from daqd.monitor.state import ProcessState, Progress, RunState
from daqd.payloads import Machine, Reading

_NO_VALUES = dict.fromkeys(("value", "min", "max", "change"))


def follow_load(measurement: Measurement, progress: Progress, state: RunState, log: EventLog) -> int:
    """Bring the load in force up to date. Returns the sign of a change that is still going on."""
    load, reading = progress.load, first_of(measurement.readings, "load")
    if reading is None:
        return 0
    seen = (point.load.value for point in state.points if point.load and point.load.unit == reading.unit)
    had_given_up, stopped = load.given_up, progress.machine.machine == "stopped"
    change = load.update(reading, measurement.loads, seen, measurement.period_s, stopped)
    if load.given_up and not had_given_up:
        log.add("load_unsteady")
    return change


def points_in_force(
    before: OperatingPoints | None, measurement: Measurement, progress: Progress, state: RunState
) -> OperatingPoints:
    """The operating points of the present condition and load.

    If they differ from `before`, the machine is moved to the new point that has its present speed.
    """
    listed_rpm, machine, load = measurement.speed.listed_rpm, progress.machine, progress.load.load
    if before and (before.listed_rpm, before.load) == (listed_rpm, load):
        return before
    points = OperatingPoints(state.points, state.condition, listed_rpm, load)
    here, listed = points[min(machine.point, len(points.all) - 1)], list(points.listed.values())
    # Where the signal does not show the speed, only the settings can say that it has changed.
    shown = points.applies(here) and (here.tracked or not here.listed)
    if machine.point >= len(points.all) or not (machine.point in listed or shown):
        same_speed = points.nearest(here.rpm) if here.rpm else None
        machine.move_to(same_speed if same_speed in listed else listed[0])
    return points


def unlisted_in(point: OperatingPoint, measurement: Measurement) -> str | None:
    """The setting that lacks this point's speed or load."""
    if not point.listed:
        return "machine.rpm"
    return "machine.load" if point.load and point.load.value not in measurement.loads.listed else None


def is_programme_step(
    point: OperatingPoint, measurement: Measurement, progress: Progress, state: RunState
) -> bool:
    """Whether this point is a later step of a programme of measured speeds or loads.

    Its baseline is then expected to begin late. It is not such a step if the machine has run without a known
    load, since it may have been at this point all along.
    """
    if point.load is None:
        return first_of(measurement.readings, "tacho") is not None
    levels = progress.machine.levels.items()
    return all(state.points[index].load for index, known in levels if known.snapshots)


def judge_readings(
    measurement: Measurement, machine: Machine, progress: Progress, log: EventLog
) -> dict[str, Reading]:
    """The readings as they are published. Changes of their sensors are announced."""
    readings = {}
    for name, measured in measurement.readings.items():
        state = progress.process.setdefault(name, ProcessState())
        reading = _tacho(measured, machine, state) if measured.kind == "tacho" else measured
        if measurement.samples:  # Without samples, the accelerometers' events already report the outage.
            notices.note_process_sensor(log, name, state, reading.sensor, measurement.period_s)
        readings[name] = reading
    return readings


def _tacho(reading: Reading, machine: Machine, state: ProcessState) -> Reading:
    """Correct a tachometer's state by the machine's.

    A tachometer without pulses is `flat` only if the machine is running, and stays so until pulses return.
    """
    if reading.sensor == "erratic" and machine == "stopped":  # The noise of a recording's idle input.
        reading = reading.model_copy(update={"sensor": "ok"} | dict.fromkeys(_NO_VALUES, 0.0))
    if reading.sensor == "ok" and not reading.value and (machine == "steady" or state.sensor == "flat"):
        return reading.model_copy(update={"sensor": "flat"} | _NO_VALUES)
    return reading
