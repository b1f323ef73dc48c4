"""The housing under a sensor: six resonances, driven by the noise of rolling and rung by impacts."""

import numpy as np
from numpy.typing import NDArray

from daqd.compiled import kernel
from daqd.signals import Doubles, Samples
from daqd.simulator.rng import RandomTable

MODES_HZ = np.array([480.0, 1_300.0, 2_700.0, 4_300.0, 7_200.0, 10_200.0])
DAMPING = np.array([0.06, 0.05, 0.05, 0.04, 0.035, 0.03])
FULL_RATE_HZ = 25_600
"""Below this rate the resonances move down in proportion, so that every scenario still shows."""
HARMONICS_G = np.array([0.05, 0.04, 0.035, 0.02, 0.025, 0.015, 0.012, 0.02, 0.008, 0.008, 0.006, 0.006])
TURN = 4_096
"""Points in the table of one turn of the shaft."""
TURN_MODULATION = 0.03
"""How much the rolling noise swells once per turn, as the unbalance adds to the load."""


class Housing:
    """One sensor's housing. The seed shifts its resonances and scales its shaft harmonics."""

    def __init__(self, rate_hz: float, top_shaft_hz: float, harmonics: float, rng: RandomTable) -> None:
        generator = rng.generator
        self._key = np.uint64(generator.integers(2**62))
        self._angles = 2 * np.pi * MODES_HZ * generator.uniform(0.93, 1.07, 6) / max(rate_hz, FULL_RATE_HZ)
        self._radii = np.exp(-DAMPING * self._angles)
        self.peak_per_energy = np.sqrt(2 * (1 - self._radii**2) * rate_hz)
        """The peak of ringing that, once a second, has an RMS of 1."""

        tones = (
            HARMONICS_G * harmonics * np.exp(generator.normal(0, 0.3, 12) + 2j * np.pi * generator.random(12))
        )
        tones[np.arange(1, 13) * top_shaft_hz > 0.45 * rate_hz] = 0
        self._turn = np.empty((TURN, 2))
        self._turn[:, 0] = np.fft.irfft(np.append(0, tones), TURN) * TURN / 2
        self._turn[:, 1] = 1 + TURN_MODULATION * np.cos(
            2 * np.pi * (np.arange(TURN) / TURN + generator.random())
        )

    def vibrate(
        self,
        out: Samples,
        first: int,
        turns: Doubles,
        tones: Doubles,
        rolling_g: Doubles,
        impacts: tuple[NDArray[np.int64], Doubles],
        stiffness: float,
        noise_g: float,
    ) -> None:
        """Fill `out`, which is cut into equal steps and begins at rest, at sample number `first`.

        `turns` is the shaft's position at the steps' edges. In each step, `tones` scales the shaft harmonics
        and `rolling_g` holds the RMS of each mode. `impacts` are ascending places in `out`, and the peak
        of each mode there.
        """
        angles = self._angles * stiffness
        a1, a2 = 2 * self._radii * np.cos(angles), -(self._radii**2)
        unit_drive = np.sqrt((1 + a2) * ((1 - a2) ** 2 - a1**2) / (1 - a2))
        places, peaks = impacts
        key = np.uint64(int(self._key) + first)
        drive, impulses = np.ascontiguousarray(rolling_g * unit_drive), peaks * np.sin(angles)
        _vibrate(out, key, a1, a2, drive, places, impulses, self._turn, turns, tones, noise_g)


@kernel
def _vibrate(
    out: Samples,
    key: np.uint64,
    a1: Doubles,
    a2: Doubles,
    drive: Doubles,
    places: NDArray[np.int64],
    impulses: Doubles,
    turn: Doubles,
    turns: Doubles,
    tones: Doubles,
    noise_g: float,
) -> None:
    """Sum six two-pole resonators, with the coefficients `a1` and `a2`, that noise and impulses drive."""
    last, earlier = np.zeros(6), np.zeros(6)
    length = len(out) // len(tones)
    impact = 0
    for step in range(len(tones)):
        advance = (turns[step + 1] - turns[step]) * TURN / length
        angle = turns[step] * TURN
        for n in range(step * length, (step + 1) * length):
            # SplitMix64 (Steele, Lea and Flood, "Fast splittable pseudorandom number generators").
            bits = (key + np.uint64(n)) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            # Two sums of four bytes each are near enough to two normal deviates.
            sums = np.int64(bits >> np.uint64(1))
            sums = (sums & 0x007F007F007F007F) + ((sums >> 8) & 0x007F007F007F007F)
            sums += sums >> 16
            point = np.int64(angle) & (TURN - 1)
            angle += advance
            noise = ((sums & 0xFFFF) - 254) * (1 / 73.9) * turn[point, 1]
            total = (((sums >> 32) & 0xFFFF) - 254) * (noise_g / 73.9) + tones[step] * turn[point, 0]
            while impact < len(places) and places[impact] <= n:
                for mode in range(6):
                    earlier[mode] += impulses[impact, mode] / a2[mode]
                impact += 1
            for mode in range(6):
                now = drive[step, mode] * noise + a2[mode] * earlier[mode] + a1[mode] * last[mode]
                earlier[mode], last[mode] = last[mode], now
                total += now
            out[n] = total
