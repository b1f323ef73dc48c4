"""The fast limits: RMS, peak, clipping and process values, checked on every block with no baseline."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from daqd.config.settings import Settings
from daqd.config.trip import ChannelTripSettings, TripSettings
from daqd.monitor.breach import Breach
from daqd.monitor.process_limits import ProcessCheck
from daqd.signals import DriverFlag, Samples, Stream

WINDOW_S = 0.05
SECOND = round(1 / WINDOW_S)
"""Windows in a second."""
PEAK_DUTY = 0.05
"""Windows with a peak over the limit trip when they are at least this share of the recent ones."""
RAIL = 0.99
"""Share of a channel's range from which a sample counts as clipped."""
OFFSET = 0.2
"""Share of the range from which a steady mean is a step in the sensor's bias. Inputs are AC-coupled."""
NOISE = 0.001
"""Share of the range that an open input's noise stays below: two counts of a 12-bit converter."""
FASTEST_DECAY_S = 0.1
"""No AC coupling lets a bias decay faster. The NI 9234 takes 0.3 s and the SCXI-1531 about 0.8 s."""
FLAG_WINDOWS = 2 * SECOND
"""How long a driver's flag holds. The driver is asked once a second."""


def no_signal(settings: TripSettings) -> Breach:
    seconds = settings.signal_timeout_s
    reason = f"no sensor has given a signal for {seconds:g} s, so the limits cannot be checked"
    return Breach(None, reason, "no_signal")


class _Window(NamedTuple):
    """The levels of one channel in one window, in g. RMS and peak are about the mean and its drift."""

    mean: float
    rms: float
    peak: float
    low: float
    high: float


class LimitCheck:
    """Applies the limits to a stream, and knows whether any of its sensors delivers a signal."""

    def __init__(self, settings: Settings, stream: Stream) -> None:
        self._settings, self._stream, self._armed = settings.trip, stream, bool(settings.criteria)
        persistence = round(settings.trip.persistence_s * SECOND)
        self._channels = [
            _ChannelCheck(settings.limits_of(name), persistence, name, range_g or math.inf)
            for name, range_g in zip(stream.channels, stream.range_g, strict=True)
        ]
        self._process = {
            row: ProcessCheck(channel, limits, persistence)
            for row, channel in enumerate(stream.process, len(stream.channels))
            if (limits := settings.limits_of(channel.name)) != ChannelTripSettings()
        }
        self._only_process = not settings.trip.on_stage and all(
            settings.limits_of(name) == ChannelTripSettings() for name in stream.channels
        )
        """Nothing but process channels protects the rig."""
        self._length = round(WINDOW_S * stream.rate_hz)
        self._rest = np.empty((stream.rows, 0), np.float32)
        self._dead_windows = self._calm_windows = 0
        self.has_signal = False
        """True while at least one sensor is known to be neither broken nor saturated."""

    @property
    def exceeded(self) -> bool:
        """True if a limit was passed in the latest second."""
        return any(channel.windows_under < SECOND for channel in self._channels)

    @property
    def process_problem(self) -> str | None:
        """Why a process channel forbids the rig to run just now."""
        over = (
            f"{check.channel.name} is still past its limit" for check in self._process.values() if check.over
        )
        unwatched = self._unwatched(1)
        return next(over, None) or (unwatched and f"{unwatched.channel} gives no reading")

    @property
    def calm(self) -> bool:
        """True if the whole of the latest second had a signal, and was within the limits."""
        return self._calm_windows >= SECOND and not self.exceeded

    def check(
        self,
        samples: Samples,
        flags: Mapping[str, DriverFlag] | None = None,
        settling: bool = False,
        time: float = 0.0,
    ) -> Breach | None:
        """The first reason that these samples give for a trip. While `settling`, a bias is no fault."""
        for channel in self._channels:
            if flags and flags.get(channel.name) in ("open", "short"):
                channel.flagged_windows = FLAG_WINDOWS
        windows = self._cut(samples)
        first = None
        for index, levels in enumerate(_levels(self._stream.split(windows)[0]).tolist()):
            breaches = [
                (window.rms, breach)
                for row, (channel, window) in enumerate(
                    zip(self._channels, map(_Window._make, levels), strict=True)
                )
                if (breach := channel.update(window, windows[row, index], settling))
            ]
            without_signal = self._follow_signal(settling)
            of_process = self._check_process(windows[:, index], time + index * WINDOW_S)
            first = first or (max(breaches)[1] if breaches else of_process or without_signal)
        return first if self._armed else None

    def _check_process(self, window: Samples, time: float) -> Breach | None:
        breaches = [
            found for row, check in self._process.items() if (found := check.update(window[row], time))
        ]
        return breaches[0] if breaches else self._unwatched(self._settings.signal_timeout_s * SECOND)

    def _unwatched(self, windows: float) -> Breach | None:
        """A broken sensor trips the rig if its settings say so, or if no other limit is left."""
        silent = [check for check in self._process.values() if check.silent_windows >= windows]
        none_left = self._only_process and len(silent) == len(self._process)
        for name in (check.channel.name for check in silent if none_left or check.limits.on_fault):
            reason = (
                f"{name} has given no reading for {windows / SECOND:g} s, so its limits cannot be checked"
            )
            return Breach(name, reason, "no_reading")
        return None

    def _cut(self, samples: Samples) -> Samples:
        """Shaped (channels, windows, samples). What does not fill a window waits for the next block."""
        joined = np.concatenate([self._rest, samples], axis=1)
        count = joined.shape[1] // self._length
        self._rest = joined[:, count * self._length :]
        if not np.isfinite(vibration := self._stream.split(joined)[0]).all():
            np.nan_to_num(vibration, copy=False, nan=0, posinf=0, neginf=0)
        return joined[:, : count * self._length].reshape(len(joined), count, self._length)

    def _follow_signal(self, settling: bool) -> Breach | None:
        self.has_signal = any(channel.has_signal for channel in self._channels)
        self._calm_windows = self._calm_windows + 1 if self.has_signal else 0
        self._dead_windows = 0 if self.has_signal else self._dead_windows + (not settling)
        timed_out = self._dead_windows >= self._settings.signal_timeout_s * SECOND
        return no_signal(self._settings) if timed_out else None


class _ChannelCheck:
    """One channel's recent windows. No rule is met by a single knock shorter than `persistence_s`."""

    def __init__(self, limits: ChannelTripSettings, persistence: int, name: str, range_g: float) -> None:
        self.name = name
        self.has_signal = False
        self.flagged_windows = 0
        self.windows_under = SECOND
        """Windows since the last one that was over a limit."""
        self._range_g = range_g
        self._rms_g, self._peak_g = limits.rms_g or math.inf, limits.peak_g or math.inf
        self._persistence = persistence
        self._count = self._over = self._second_over = 0
        self._powers: deque[float] = deque([0.0] * SECOND, SECOND)
        self._peaks: deque[int] = deque(maxlen=self._persistence)
        """The numbers of the latest windows that clipped or passed the peak limit."""
        self._flat_windows = SECOND
        self._offset_sign = 0
        self._fault_sign = 0
        """The direction of a step in the bias, which an open or shorted cable causes; 0 once it is mended."""

    def update(self, window: _Window, samples: Samples, settling: bool) -> Breach | None:
        """Take in the next window, and give the reason if it calls for a trip."""
        self._count += 1
        # A broken cable stays at one end of the range. Only vibration reaches an end and also swings widely.
        on_rail = max(window.high, -window.low) >= RAIL * self._range_g
        peaked = window.peak > self._peak_g or (on_rail and window.high - window.low > self._range_g)
        over = peaked or window.rms > self._rms_g
        self.windows_under = 0 if over else self.windows_under + 1
        self._over = min(self._over + 1, self._persistence) if over else max(self._over - 1, 0)
        self._powers.append(window.rms**2)
        if peaked:
            self._peaks.append(self._count)
        self._follow_sensor(window, samples, settling)

        second_g = math.sqrt(sum(self._powers) / SECOND)
        self._second_over = self._second_over + 1 if second_g > self._rms_g else 0
        sustained = over and self._over == self._persistence
        repeated = (
            peaked
            and len(self._peaks) == self._persistence
            and self._count - self._peaks[0] < self._persistence / PEAK_DUTY
        )
        if sustained and window.rms > self._rms_g:
            return self._over_limit(window.rms, self._rms_g, "RMS")
        if (sustained or repeated) and window.peak > self._peak_g:
            return self._over_limit(window.peak, self._peak_g, "peak")
        if sustained or repeated:
            reason = f"{self.name} is clipping at {self._range_g:.3g} g"
            return Breach(self.name, reason, "vibration", max(window.high, -window.low), self._range_g, "g")
        # One knock keeps the RMS of a second high for that second and its own length, and no longer.
        if self._second_over >= SECOND + self._persistence:
            return self._over_limit(second_g, self._rms_g, "RMS over a second")
        return None

    def _over_limit(self, value_g: float, limit_g: float, measure: str) -> Breach:
        reason = f"{self.name} reached {value_g:.3g} g {measure}, over the limit of {limit_g:g} g"
        return Breach(self.name, reason, "vibration", value_g, limit_g, "g")

    def _follow_sensor(self, window: _Window, samples: Samples, settling: bool) -> None:
        """A cable that opens or shorts steps the bias, and the AC coupling then leaves only noise."""
        offset = abs(window.mean) > max(OFFSET * self._range_g, 3 * window.rms)
        sign = int(math.copysign(offset, window.mean))
        if sign and sign != self._offset_sign:
            # The bias stepped in this window or the one before. That was no vibration.
            self._powers[-2] = self._powers[-1] = 0.0
            while self._peaks and self._peaks[-1] >= self._count - 1:
                self._peaks.pop()
            if not settling and self._count > 1:
                self._fault_sign = 0 if sign == -self._fault_sign else sign
        elif self._fault_sign and np.diff(samples).std() > math.sqrt(2) * NOISE * self._range_g:
            self._fault_sign = 0  # The differences leave out the hum that a loose cable picks up.
        self._offset_sign = sign
        # A standing machine may stay within one count of the converter for a moment, but not on an offset.
        self._flat_windows = 0 if window.high > window.low else self._flat_windows + (SECOND if offset else 1)
        self.has_signal = self._flat_windows < SECOND and not (self._fault_sign or self.flagged_windows)
        self.flagged_windows = max(self.flagged_windows - 1, 0)


def _levels(windows: Samples) -> np.ndarray:
    """Shaped (windows, channels, the fields of `_Window`).

    The fitted slope is removed only as far as a decaying bias can explain it, so slow vibration is kept.
    """
    length = windows.shape[2]
    seconds = np.linspace(-WINDOW_S / 2, WINDOW_S / 2, length, dtype=np.float32)
    mean = windows.mean(axis=2)
    centred = windows - mean[..., None]
    steepest = -mean / FASTEST_DECAY_S
    slope = np.einsum("cwn,n->cw", centred, seconds) / np.square(seconds).sum()
    centred -= slope.clip(np.minimum(steepest, 0), np.maximum(steepest, 0))[..., None] * seconds
    rms = np.sqrt(np.einsum("cwn,cwn->cw", centred, centred) / length)
    peak = np.maximum(centred.max(axis=2), -centred.min(axis=2))
    return np.array([mean, rms, peak, windows.min(axis=2), windows.max(axis=2)]).T
