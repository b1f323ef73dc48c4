"""What `daqd check` tries before a test: the device, the sensors, the trip, the broker and the disk."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from daqd.acquisition.lines import DigitalLines
from daqd.acquisition.lock import digital_lines, hold_rig
from daqd.acquisition.ni import range_cautions
from daqd.acquisition.source import Position, Source, StillStartingError
from daqd.config.settings import Settings
from daqd.dsp.levels import decibels
from daqd.errors import DaqdError, InputError, UnavailableError
from daqd.gravity import G_M_S2
from daqd.monitor import readings
from daqd.monitor.features import analyse_channel, frame_length
from daqd.monitor.machine_state import MachineState
from daqd.monitor.measurement import Features
from daqd.monitor.sensors import EXPLANATIONS
from daqd.monitor.trip import LimitCheck
from daqd.outputs.mqtt import probe
from daqd.service.calibration import calibrator_tone, suggested_limits
from daqd.service.latch import Latch
from daqd.service.pipeline import make_source
from daqd.service.trip import BEAT_S
from daqd.signals import DriverFlag, Samples, Stream

TIMEOUT_S = 30.0
RATE_TOLERANCE = 0.05
"""A few seconds against the host's clock show only a gross error."""
HEADROOM = 0.5
"""A healthy bearing's peaks should leave at least this share of the range for its failure."""
SENSITIVITY_TOLERANCE = 0.02
"""A hand-held calibrator is no better than this."""
LINE_BEATS = 6
LEAST_FREE_GB = 1.0


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "failed"]
    part: str
    text: str


@dataclass
class Acquired:
    stream: Stream
    blocks: list[Samples] = field(default_factory=list)
    flags: dict[str, DriverFlag] = field(default_factory=dict)
    measured_hz: float | None = None
    channel_failures: dict[str, DaqdError] = field(default_factory=dict)


def preflight(settings: Settings, seconds: float, lines: bool) -> Iterator[Finding]:
    """Raises `UnavailableError`, having touched nothing, if a daemon holds the rig."""
    with hold_rig(settings):
        failed = False
        for finding in _signals(settings, seconds):
            failed |= finding.verdict == "failed"
            yield finding
        tripped = Latch(settings.state_dir).peek()
        if tripped:
            remedy = "The rig will not run until `daqd ack --trip`, which needs no daemon"
            yield Finding("warning", "trip", f"latched: {tripped}. {remedy}")
        if lines:
            yield from _lines(settings, allowed=not (failed or tripped))
        elif digital_lines(settings):
            yield Finding("ok", "lines", "left alone; --lines exercises them")
    yield _broker(settings)
    yield _disk(settings)


def calibration(settings: Settings, seconds: float, name: str, level_m_s2: float) -> Iterator[Finding]:
    """The sensitivity of a sensor that is on a calibrator. No other channel is read."""
    channels = {channel.name: channel for channel in settings.accelerometers}
    if name not in channels:
        raise InputError(f"--calibrate: {name} is not among the accelerometers: {', '.join(channels)}")
    alone = settings.model_copy(update={"channels": (channels[name],)})
    with hold_rig(settings), closing(make_source(alone)) as source:
        acquired = _acquire(source, seconds, settings.ni.settle_s)
    try:
        tone = calibrator_tone(np.hstack(acquired.blocks)[0], acquired.stream.rate_hz)
    except InputError as error:
        yield Finding("failed", name, str(error))
        return
    configured = channels[name].sensitivity_mv_g
    measured = configured * tone.rms_g * G_M_S2 / level_m_s2
    key = f"channels.{settings.channels.index(channels[name])}.sensitivity_mv_g"
    text = f"{measured:.4g} mV/g at {tone.hz:.1f} Hz and {level_m_s2:.4g} m/s² RMS; {key} is {configured:g}"
    if acquired.stream.source != "ni":
        yield Finding("warning", name, f"{acquired.stream.source.upper()}, not the rig: {text}")
    elif abs(measured / configured - 1) > SENSITIVITY_TOLERANCE:
        yield Finding("warning", name, f"{text}. Enter the measured figure")
    else:
        yield Finding("ok", name, text)


def _signals(settings: Settings, seconds: float) -> Iterator[Finding]:
    try:
        with closing(make_source(settings)) as source:
            acquired = _acquire(source, seconds, settings.ni.settle_s)
    except DaqdError as error:
        yield Finding("failed", "device", str(error))
        return
    samples = np.hstack(acquired.blocks)
    yield from _device(settings, acquired, samples.shape[1])
    vibration, process = acquired.stream.split(samples)
    yield from _sensors(settings, acquired, vibration)
    yield from _process(acquired, process)
    if not settings.criteria:
        yield Finding("warning", "limits", "none are set, so nothing trips. Set trip.rms_g and trip.peak_g")
    elif breach := LimitCheck(settings, acquired.stream).check(samples):
        yield Finding("failed", "limits", f"the daemon would trip at once: {breach.reason}")
    else:
        yield Finding("ok", "limits", "the vibration is within the trip limits")


def _acquire(source: Source, seconds: float, settle_s: float) -> Acquired:
    deadline = time.monotonic() + TIMEOUT_S + settle_s + seconds
    while True:
        try:
            acquired = Acquired(source.open(Position()))
            break
        except StillStartingError:
            if time.monotonic() > deadline:
                raise
    count, began = 0, 0.0
    while count < seconds * acquired.stream.rate_hz:
        try:
            block = source.read()
        except EOFError:
            raise UnavailableError("the source ended before it gave enough samples") from None
        if block is None or block.settling:
            if time.monotonic() > deadline or (count and source.problem):
                raise UnavailableError(source.problem or "no samples came")
            continue
        if block.gap and count:
            raise UnavailableError(f"samples were lost: {block.gap.cause}")
        acquired.blocks.append(block.samples.copy())
        acquired.flags.update(block.flags)
        count, began = count + block.samples.shape[1], began or time.monotonic()
        if block.ends_snapshot:
            break
    acquired.channel_failures = getattr(source, "channel_failures", {})
    if source.live and len(acquired.blocks) > 1:
        acquired.measured_hz = (count - acquired.blocks[0].shape[1]) / (time.monotonic() - began)
    return acquired


def _device(settings: Settings, acquired: Acquired, count: int) -> Iterator[Finding]:
    stream = acquired.stream
    read = f"{count:,} samples from each of {stream.rows} channels, none lost"
    if stream.source != "ni":
        yield Finding("warning", "device", f"{stream.source.upper()}, not the rig: {read}")
        return
    yield Finding("ok", "device", f"{read}, through {settings.ni.server or 'the local driver'}")
    rate = f"{stream.rate_hz:,.2f} Hz granted for {settings.rate_hz:,g} Hz"
    if acquired.measured_hz and abs(acquired.measured_hz / stream.rate_hz - 1) > RATE_TOLERANCE:
        yield Finding("warning", "rate", f"{rate}, but samples came at {acquired.measured_hz:,.0f} Hz")
    else:
        yield Finding("ok", "rate", f"{rate}, and the host's clock agrees")
    for caution in settings.ni.cautions(stream.rate_hz):
        yield Finding("warning", "filter", caution)
    for caution in range_cautions(settings, stream):
        yield Finding("warning", "range", caution)


def _sensors(settings: Settings, acquired: Acquired, samples: Samples) -> Iterator[Finding]:
    stream, frame = acquired.stream, frame_length(samples.shape[1])
    states = {
        name: analyse_channel(signal, stream.rate_hz, frame, range_g, acquired.flags.get(name))
        for name, signal, range_g in zip(stream.channels, samples, stream.range_g, strict=True)
    }
    sound = {name: found.features for name, (sensor, found) in states.items() if sensor == "ok" and found}
    dead = MachineState().dead_channels(sound, decibels(settings.machine.stopped_g)) if sound else []
    for (name, (sensor, found)), range_g in zip(states.items(), stream.range_g, strict=True):
        levels = _levels(found.features, range_g) if found else "no levels"
        if name not in sound:
            yield Finding("failed", name, f"{levels}; {EXPLANATIONS[sensor]}")
        elif name in dead:
            yield Finding("failed", name, f"{levels}; it hears nothing while others do. Check its cable")
        elif sound[name].rms_g < settings.machine.stopped_g:
            yield Finding("warning", name, f"{levels}; this is only noise. Check again with the rig running")
        elif range_g and sound[name].peak_g > (1 - HEADROOM) * range_g:
            yield Finding("warning", name, f"{levels}; a failing bearing would clip. Raise range_g")
        else:
            yield Finding("ok", name, levels)
    ranges_g = dict(zip(stream.channels, stream.range_g, strict=True))
    running = [name for name in sound if name not in dead and sound[name].rms_g >= settings.machine.stopped_g]
    if len(running) == len(states):
        rms_g, peak_g = suggested_limits((sound[n].rms_g, sound[n].peak_g, ranges_g[n]) for n in running)
        limits = f"trip.rms_g {rms_g:g} and trip.peak_g {peak_g:g}"
        yield Finding("ok", "suggested", f"{limits}, if this is a sound bearing at its full speed and load")


def _process(acquired: Acquired, samples: Samples) -> Iterator[Finding]:
    for channel, signal in zip(acquired.stream.process, samples, strict=True):
        reading, name = readings.take_reading(channel, signal, acquired.stream.rate_hz), channel.name
        if reading.sensor != "ok":
            yield Finding(
                "failed",
                name,
                str(acquired.channel_failures.get(name) or readings.EXPLANATIONS[reading.sensor]),
            )
        elif channel.kind == "tacho" and not reading.value:
            yield Finding("warning", name, "no pulses. Check again with the rig running")
        else:
            yield Finding("ok", name, f"{reading.value:.5g} {reading.unit}")


def _levels(features: Features, range_g: float | None) -> str:
    of_range = f" of ±{range_g:.4g} g" if range_g else ""
    return f"{features.rms_g:.3g} g RMS, peak {features.peak_g:.3g} g{of_range}"


def _lines(settings: Settings, allowed: bool) -> Iterator[Finding]:
    trip = settings.trip
    if not digital_lines(settings):
        yield Finding(
            "failed", "lines", "none to exercise. Set trip.line or trip.heartbeat_line on a real rig"
        )
        return
    if not allowed:
        yield Finding("failed", "lines", "left alone: after a failure or a trip, the rig may not run")
        return
    try:
        with closing(DigitalLines(settings)) as lines:
            try:
                for beat in range(LINE_BEATS):
                    lines.write(True, beat % 2 == 0)
                    time.sleep(BEAT_S)
            finally:
                lines.write(False, False)
    except UnavailableError as error:
        yield Finding("failed", "lines", f"{error}. They may have been left energised")
        return
    for line, what, relay in ((trip.line, "was high", "trip"), (trip.heartbeat_line, "toggled", "watchdog")):
        if line:
            done = f"{line} {what} for {LINE_BEATS * BEAT_S:g} s and is now low"
            yield Finding("ok", "lines", f"{done}. The {relay} relay should have closed, then opened")


def _broker(settings: Settings) -> Finding:
    try:
        return Finding("ok", "broker", probe(settings))
    except DaqdError as error:
        return Finding("failed", "broker", str(error))


def _disk(settings: Settings) -> Finding:
    """The state folder is not created, since it would then belong to whoever ran the check."""
    state = settings.state_dir.absolute()
    folder = next(path for path in (state, *state.parents) if os.access(path, os.F_OK))
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4_096))
            os.fsync(file.fileno())
        free_gb = shutil.disk_usage(folder).free / 1e9
    except OSError as error:
        remedy = "Run the check as the daemon's user, or change state_dir"
        return Finding("failed", "disk", f"cannot write in {folder}: {error.strerror}. {remedy}")
    room = f"{state} is writable, with {free_gb:,.1f} GB free"
    if free_gb < LEAST_FREE_GB:
        return Finding("failed", "disk", f"{room}. Make room for at least {LEAST_FREE_GB:g} GB")
    if free_gb < settings.archive.budget_gb:
        return Finding(
            "warning", "disk", f"{room}, less than archive.budget_gb ({settings.archive.budget_gb:g})"
        )
    return Finding("ok", "disk", room)
