"""Strong vibration at the shaft's harmonics. It is told beside a verdict, and is never a bearing fault."""

import math

from daqd.dsp.levels import line_power
from daqd.dsp.spectrum import Spectrum
from daqd.gravity import G_M_S2

HARMONICS = 8
STRONG_MM_S = 1.8
"""The RMS velocity up to which ISO 10816-1 finds a small machine fit for long running."""
LOOSE_HARMONICS, LOOSE_SHARE = 5, 0.1
"""Looseness gives at least this many harmonics, each with this share of the strongest one's velocity."""
MISALIGNED_SHARE = 0.5
"""Misalignment gives a second harmonic with at least this share of the first one's velocity."""


def shaft_observation(spectrum: Spectrum, shaft_hz: float, scale_g: float = 1.0) -> str | None:
    """`scale_g` is the acceleration for which the spectrum's unit stands."""
    velocities = [
        1000 * G_M_S2 * scale_g * math.sqrt(line_power(spectrum, h * shaft_hz)) / (2 * math.pi * h * shaft_hz)
        for h in range(1, HARMONICS + 1)
    ]
    total, (first, second) = math.hypot(*velocities), velocities[:2]
    if total < STRONG_MM_S:
        return None
    if (count := sum(each >= LOOSE_SHARE * max(velocities) for each in velocities)) >= LOOSE_HARMONICS:
        return f"{count} harmonics of the shaft (1x and up) reach {total:.3g} mm/s, as with looseness."
    if second == max(velocities[1:]) and second >= MISALIGNED_SHARE * first:
        return f"Twice the shaft's speed (2x) reaches {second:.3g} mm/s, as with misalignment."
    if first == max(velocities):
        return f"The shaft's speed (1x) reaches {first:.3g} mm/s, as with unbalance."
    return None
