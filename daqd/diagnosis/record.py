"""One record from a user, checked and taken through envelope analysis."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from daqd.arrays import checked_rate, real_array
from daqd.bearings import Bearing, parse_bearing
from daqd.diagnosis.examination import Examination, examine
from daqd.diagnosis.shaft_vibration import shaft_observation
from daqd.diagnosis.steady_speed import at_steady_speed
from daqd.dsp.orders import ShaftAngle, angle_from_pulses
from daqd.dsp.segment_selection import Stretch, loudest_stretches, stretch_length
from daqd.dsp.shaft import SPEED_TOLERANCE, find_shaft
from daqd.dsp.spectrum import Spectrum, spectrum
from daqd.dsp.tacho import without_glitches
from daqd.errors import InputError
from daqd.signals import Floats

LEAST_SAMPLES = 256
SEARCHES = ((SPEED_TOLERANCE, 1), (0.1, 4))
"""How far from the stated speed the shaft is looked for, and how many harmonics it must show there."""
MOST_DISAGREEMENT = 1.4
"""A wrong number of pulses per turn makes a tachometer's speed differ from the stated one by more."""


@dataclass(frozen=True)
class SteadyRecord:
    spectrum: Spectrum
    """Of the record at unit RMS, so that no file's scale can leave the range of single precision."""
    shaft_hz: float | None
    """The speed that a tachometer or the spectrum shows."""
    variation: float


class Record:
    """One channel of acceleration in g; of a long record, its loudest minute."""

    def __init__(
        self,
        signal: ArrayLike,
        rate_hz: float,
        rpm: float | None,
        pulse_times_s: ArrayLike | None = None,
        pulses: int = 1,
    ) -> None:
        self.rate_hz = checked_rate(rate_hz)
        self.samples, first = _checked_signal(signal, self.rate_hz)
        self.rms_g = _rms(self.samples)
        self.rpm, self._angle = checked_rpm(rpm), None
        if pulse_times_s is not None:
            self._angle = self._checked_angle(pulse_times_s, pulses, first / self.rate_hz)
            self.rpm = 60 * self._angle.mean_hz

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be said of it."""
        if len(self.samples) < LEAST_SAMPLES:
            return f"The record is too short: it has {len(self.samples)} samples."
        flat = self.samples.min() == self.samples.max()
        return "The signal is flat: check the sensor and the channel." if flat else None

    def at_steady_speed(self) -> SteadyRecord:
        centred = self.samples - self.samples.mean()
        centred /= self.rms_g or 1
        signal = centred.astype(np.float32, copy=False)
        transform = spectrum(signal, self.rate_hz)
        if not self.rpm:
            return SteadyRecord(transform, None, 0.0)
        nominal_hz = self.rpm / 60
        (transform,), variation = at_steady_speed([signal], [transform], nominal_hz, self._angle)
        if self._angle:
            return SteadyRecord(transform, nominal_hz, variation)
        for tolerance, harmonics in SEARCHES:
            shaft = find_shaft([transform], (1 - tolerance) * nominal_hz, (1 + tolerance) * nominal_hz)
            if shaft and shaft.harmonics >= harmonics:
                return SteadyRecord(transform, shaft.hz, variation)
        return SteadyRecord(transform, None, variation)

    def examine(self, steady: SteadyRecord, bearing: Bearing) -> Examination:
        assert self.rpm
        nominal_hz, shaft_hz = self.rpm / 60, steady.shaft_hz
        if shaft_hz and abs(shaft_hz / nominal_hz - 1) > SPEED_TOLERANCE:
            nominal_hz = shaft_hz
        examination = examine(steady.spectrum, shaft_hz, nominal_hz, bearing)
        observation = shaft_observation(steady.spectrum, shaft_hz, self.rms_g) if shaft_hz else None
        return examination._replace(evidence=replace(examination.evidence, observation=observation))

    def _checked_angle(self, pulse_times_s: ArrayLike, pulses: int, start_s: float) -> ShaftAngle:
        times_s = real_array(pulse_times_s, "the pulse times").astype(np.float64).ravel()
        if not isinstance(pulses, int | np.integer) or pulses < 1:
            raise InputError(f"a tachometer gives a whole number of pulses in a turn, not {pulses!r}")
        if not (np.isfinite(times_s).all() and (np.diff(times_s) > 0).all()):
            raise InputError("the tachometer's pulse times must be rising numbers of seconds")
        angle = angle_from_pulses(
            without_glitches(times_s) - start_s, pulses, len(self.samples) / self.rate_hz
        )
        if angle is None:
            raise InputError("the tachometer shows less than two turns within the examined samples")
        if self.rpm and not 1 / MOST_DISAGREEMENT < 60 * angle.mean_hz / self.rpm < MOST_DISAGREEMENT:
            raise InputError(
                f"the tachometer gives {60 * angle.mean_hz:.0f} rpm, not the stated {self.rpm:g}: "
                "check its pulses per turn (--pulses), or leave the stated speed out"
            )
        return angle


def _rms(samples: Floats) -> float:
    """About the mean. It is summed in double precision, in parts, so that no long copy is made."""
    mean, parts = samples.mean(dtype=np.float64), np.array_split(samples, 1 + len(samples) // 2**16)
    return float(np.sqrt(sum(np.square(part - mean).sum() for part in parts) / len(samples)))


def checked_rpm(rpm: float | None) -> float | None:
    if rpm is not None and (not isinstance(rpm, Real) or not 1 <= rpm <= 1e6):
        raise InputError(f"the shaft speed must be 1 to 1,000,000 rpm, not {rpm!r}")
    return None if rpm is None else float(rpm)


def checked_bearing(bearing: Bearing | str) -> Bearing:
    return bearing if isinstance(bearing, Bearing) else parse_bearing(str(bearing))


def _checked_signal(signal: ArrayLike, rate_hz: float) -> tuple[Floats, int]:
    samples = real_array(signal, "the signal")
    if not samples.size or samples.size not in samples.shape:
        raise InputError(
            f"the signal must be the samples of one channel, not an array shaped {samples.shape}"
        )
    stretch = Stretch(samples.ravel(), 0)
    if samples.size > stretch_length(rate_hz):
        stretch = loudest_stretches([(samples.reshape(1, -1), False)], rate_hz)[0]
    if not -1e30 < stretch.samples.min() <= stretch.samples.max() < 1e30:
        raise InputError("the signal holds NaN or infinity")
    return stretch
