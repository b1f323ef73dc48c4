"""The fast limits: RMS, peak and clipping, checked on every block with no model and no baseline."""

import numpy as np

from daqd.config.trip import TripSettings
from daqd.signals import Samples, Stream

WINDOW_S = 0.05
RAIL = 0.99
"""Share of a channel's range from which a sample counts as clipped."""


class LimitCheck:
    """Time spent over a limit counts towards `persistence_s`, and time under it counts back down."""

    def __init__(self, settings: TripSettings, stream: Stream) -> None:
        self._settings = settings
        self._stream = stream
        self._range_g = np.array([[range_g or np.inf] for range_g in stream.range_g])
        self._over_s = np.zeros(len(stream.channels))

    @property
    def exceeded(self) -> bool:
        """True while the latest samples are over a limit."""
        return bool(self._over_s.any())

    def check(self, samples: Samples) -> tuple[str, str] | None:
        """The channel and the reason, when these samples call for a trip."""
        if not self._settings.armed:
            return None
        breach = None
        windows = max(1, round(samples.shape[1] / (WINDOW_S * self._stream.rate_hz)))
        length = samples.shape[1] // windows
        window_s = length / self._stream.rate_hz
        # The few samples that do not fill a window are left out.
        rms_g, peak_g, clipped = self._levels(samples[:, : windows * length].reshape(-1, windows, length))
        over = (
            clipped
            | (rms_g > (self._settings.rms_g or np.inf))
            | (peak_g > (self._settings.peak_g or np.inf))
        )
        if not (over.any() or self.exceeded):
            return None
        for window in range(windows):
            self._over_s += np.where(over[:, window], window_s, -window_s)
            np.clip(self._over_s, 0, self._settings.persistence_s, out=self._over_s)
            due = over[:, window] & (self._over_s > self._settings.persistence_s - WINDOW_S / 4)
            if breach is None and due.any():
                channel = int(np.argmax(np.where(due, rms_g[:, window], -1)))
                reason = self._reason(channel, rms_g[channel, window], peak_g[channel, window])
                breach = self._stream.channels[channel], reason
        return breach

    def _levels(self, windows: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not np.isfinite(windows).all():
            windows = np.nan_to_num(windows, nan=0, posinf=0, neginf=0)
        mean, high, low = windows.mean(axis=2), windows.max(axis=2), windows.min(axis=2)
        centred = windows - mean[..., None]
        rms_g = np.sqrt(np.einsum("cwn,cwn->cw", centred, centred) / windows.shape[2])
        # A broken cable rests on a rail. Only vibration reaches one and also swings through half the span.
        clipped = (np.maximum(high, -low) >= RAIL * self._range_g) & (high - low > self._range_g)
        return rms_g, np.maximum(high - mean, mean - low), clipped

    def _reason(self, channel: int, rms_g: float, peak_g: float) -> str:
        name, limits = self._stream.channels[channel], self._settings
        if limits.rms_g and rms_g > limits.rms_g:
            return f"{name} reached {rms_g:.3g} g RMS, over the limit of {limits.rms_g:g} g"
        if limits.peak_g and peak_g > limits.peak_g:
            return f"{name} reached {peak_g:.3g} g peak, over the limit of {limits.peak_g:g} g"
        return f"{name} is clipping at {self._stream.range_g[channel]:.3g} g"
