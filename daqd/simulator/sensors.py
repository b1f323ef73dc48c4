"""From vibration to numbers: mains hum, the ways in which a sensor fails, and a 12-bit converter."""

import numpy as np

from daqd.config.simulator import Incident
from daqd.signals import Samples

COUNTS = 2_048
"""Steps of the converter on either side of zero."""
NOISE_COUNTS = 0.4
MAINS_HZ = 50
MAINS_G = 0.003
COUPLING_S = 0.8
"""Time constant of the AC coupling."""


def hum(first: int, count: int, rate_hz: float) -> Samples:
    step = MAINS_HZ / rate_hz
    angle = np.arange(count, dtype=np.float32) * np.float32(2 * np.pi * step)
    angle += np.float32(2 * np.pi * (first * step % 1))
    pickup: Samples = np.sin(angle, out=angle) * np.float32(MAINS_G)
    return pickup


def apply_incident(
    samples: Samples, incident: Incident, since_s: float, rate_hz: float, range_g: Samples
) -> None:
    """Apply an incident to samples that lie within it, the first of them `since_s` after its start."""
    seconds = since_s + np.arange(samples.shape[1]) / rate_hz
    match incident.kind:
        case "level":
            samples *= incident.factor
        case "flat":
            samples[:] = 0
        case "short":
            samples[:] = -2 * range_g * np.exp(-seconds / COUPLING_S)
        case "open":
            # The bias leaps to the supply voltage, and the loose cable then picks up the mains.
            pickup = 10 * MAINS_G * np.sin(2 * np.pi * MAINS_HZ * seconds)
            samples[:] = 2 * range_g * np.exp(-seconds / COUPLING_S) + pickup
        case "clipping":
            samples *= 0.7 * range_g
        case "settling":
            samples += 0.6 * range_g * np.exp(-3 * seconds / (incident.end_s - incident.start_s))
        case "nonfinite":
            samples[:, np.rint(seconds * rate_hz) % 100 == 0] = np.nan


def convert(samples: Samples, range_g: Samples) -> None:
    samples *= COUNTS / range_g
    np.rint(samples, out=samples)
    np.clip(samples, -COUNTS, COUNTS - 1, out=samples)
    samples *= range_g / COUNTS
