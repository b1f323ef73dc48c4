"""Textbook signals for envelope analysis, built without any of daqd's code."""

import numpy as np
from scipy.signal import resample_poly

ORDERS_6205 = {"outer": 3.5848, "inner": 5.4152, "ball": 4.7135, "cage": 0.39828}
"""As the CWRU Bearing Data Center publishes them."""


def noise(seconds, rate_hz, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * rate_hz)).astype(np.float32)


def tones(seconds, rate_hz, sizes_by_hz):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    return sum(size * np.sin(2 * np.pi * hz * t + hz) for hz, size in sizes_by_hz.items())


def harmonics(seconds, rate_hz, hz, sizes):
    return tones(seconds, rate_hz, {h * hz: size for h, size in enumerate(sizes, 1)})


def impacts(seconds, rate_hz, hz, swell_hz=0.0, jitter=0.005, ring_hz=None, seed=0):
    """A resonance struck `hz` times a second, harder once per cycle of `swell_hz`. Its RMS is 1."""
    count, ring_hz = round(seconds * rate_hz), ring_hz or 0.21 * rate_hz
    numbers = np.arange(int(seconds * hz) + 1) + 0.3
    times = (numbers + jitter * np.random.default_rng(seed).standard_normal(len(numbers))) / hz
    times = times[(times > 0) & (times * rate_hz < count - 1)]
    strikes = np.zeros(count)
    strikes[np.rint(times * rate_hz).astype(int)] = 1 + 0.7 * np.cos(2 * np.pi * swell_hz * times)
    t = np.arange(round(20 * rate_hz / ring_hz)) / rate_hz
    signal = np.convolve(strikes, np.exp(-0.3 * ring_hz * t) * np.sin(2 * np.pi * ring_hz * t))[:count]
    return signal / signal.std()


def damaged(part, seconds=2.0, rate_hz=25_600, shaft_hz=29.2, size=1.0, orders=ORDERS_6205, seed=0, **more):
    """Noise of RMS 1, a shaft, and one part's impacts of RMS `size`."""
    signal = noise(seconds, rate_hz, seed) + harmonics(seconds, rate_hz, shaft_hz, [0.5, 0.3, 0.2, 0.1])
    if part == "none":
        return signal
    swell_hz = shaft_hz * {"inner": 1, "ball": orders["cage"]}.get(part, 0)
    return signal + size * impacts(seconds, rate_hz, orders[part] * shaft_hz, swell_hz, seed=seed, **more)


def swept(signal, rate_hz, sweep, shaft_hz, per_turn=1):
    """The signal of a steady shaft, warped so that its speed rises by the share `sweep`; and pulse times."""
    places = np.arange(len(signal))
    old_places = places + sweep * (places**2 / len(signal) - places) / 2
    fine = resample_poly(signal, 8, 1)
    pulses = np.interp(np.arange(0, old_places[-1], rate_hz / shaft_hz / per_turn), old_places, places)
    return np.interp(8 * old_places, np.arange(len(fine)), fine), np.ceil(pulses) / rate_hz
