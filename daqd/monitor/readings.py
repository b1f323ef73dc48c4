"""From a process channel's samples to its reading, and whether its sensor can be believed."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from daqd.dsp.tacho import PARTS, count_pulses
from daqd.monitor.sensors import LARGEST_G
from daqd.payloads import ProcessKind, ProcessSensor, Reading, significant
from daqd.signals import Doubles, ProcessChannel, Samples

LEAST_SWING_V = 0.5
"""Smaller pulses at a device's input could be the hum of a loose cable. A recording's may have any size."""
MOST_GLITCHES = 0.01
"""A tachometer with a larger share of lost or extra pulses is not believed."""
RAIL = 0.005
"""Within this share of its span from either end, an input is at the end of its range."""

EXPLANATIONS: dict[ProcessSensor, str] = {
    "ok": "the signal is good again",
    "flat": "no pulses come although the machine vibrates as if it ran, so the speed is taken from the "
    "vibration; check the tachometer, its gap and its cable",
    "erratic": "pulses are lost or doubled, so the speed is taken from the vibration; check the "
    "tachometer's gap, its target and its cable",
    "open": "the thermocouple or RTD is unplugged or broken, so this temperature is not being watched; "
    "check its wires and connectors",
    "clipping": "the input is at the end of its range; check the sensor, its cable and range_v",
    "missing": "no values come, so it is not being watched; check its module, and see daqd's log",
}


def believable(channel: ProcessChannel, values: Samples) -> NDArray[np.bool_]:
    """Which values are numbers within the channel's range. A tachometer's pulses may clip."""
    if channel.limits is None or channel.kind == "tacho":
        return np.abs(values) < LARGEST_G
    low, high = channel.limits
    margin = RAIL * (high - low)
    return (values > low + margin) & (values < high - margin)


def take_reading(channel: ProcessChannel, signal: Samples, rate_hz: float) -> Reading:
    good = believable(channel, signal)
    sensor: ProcessSensor = "ok"
    if not (signal.size and good.all()):
        railed = channel.limits is not None and np.isfinite(signal[~good]).any()
        sensor = "missing" if not railed else "open" if channel.kind == "temperature" else "clipping"
        signal = signal[good]
    if channel.pulses:
        return _speed(channel, signal, rate_hz) if sensor == "ok" else _reading(channel, sensor)
    if not signal.size:
        return _reading(channel, sensor)
    parts = np.array_split(signal, min(PARTS, len(signal)))
    means = np.array([part.mean(dtype=np.float64) for part in parts])
    if channel.kind == "tacho":  # A logged speed has a sign, and a standing shaft's is noise about zero.
        means = np.abs(means).round(2)
    return _reading(channel, sensor, float(means.mean()), means)


def first_of(readings: Mapping[str, Reading], kind: ProcessKind) -> Reading | None:
    """The reading of the first channel of this kind, if its sensor is sound."""
    first = next((reading for reading in readings.values() if reading.kind == kind), None)
    return first if first and first.sensor == "ok" else None


def spread(reading: Reading) -> float:
    """How much the value varied within the snapshot."""
    return (reading.max or 0) - (reading.min or 0)


def _speed(channel: ProcessChannel, signal: Samples, rate_hz: float) -> Reading:
    """No pulses read as a standing shaft. Only the vibration can show that the tachometer is dead."""
    pulses = count_pulses(signal, rate_hz, channel.pulses or 1, LEAST_SWING_V if channel.limits else 0)
    if pulses is None:
        return _reading(channel, "ok", 0.0, np.zeros(1))
    if pulses.glitch_share > MOST_GLITCHES:
        return _reading(channel, "erratic")
    return _reading(channel, "ok", pulses.rpm, pulses.parts_rpm)


def _reading(
    channel: ProcessChannel, sensor: ProcessSensor, mean: float = 0.0, parts: Doubles | None = None
) -> Reading:
    figures = {}
    if parts is not None:
        figures = {"value": mean, "min": parts.min(), "max": parts.max(), "change": parts[-1] - parts[0]}
    unit = "rpm" if channel.kind == "tacho" else channel.unit
    rounded = {name: significant(figure) for name, figure in figures.items()}
    return Reading(kind=channel.kind, unit=unit, sensor=sensor, **rounded)
