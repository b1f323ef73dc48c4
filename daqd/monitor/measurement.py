"""What one snapshot shows, without its samples. It is stored, so that a run can be assessed again."""

import math
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from daqd.diagnosis.evidence import Evidence
from daqd.errors import InputError
from daqd.models.classifier import Verdict
from daqd.monitor.stored import Array, adapter
from daqd.payloads import Reading, Sensor
from daqd.signals import Gap

FORMAT = 2
"""Format 2 adds to the envelope's evidence. Format 1 is read with those fields at their defaults."""

# The parts of `Features.levels_db`.
BANDS = slice(0, 16)
FLOORS = slice(16, 32)
SINGULAR = slice(32, 42)
RMS = 42
LEVELS = 43

RATE_TOLERANCE = 1e-3
KNOCKED_KURTOSIS = 10.0


@dataclass(frozen=True, slots=True)
class Setup:
    """How one channel is measured. A baseline is never compared with the signal of another setup."""

    source: str
    rate_hz: float
    frame: int
    """Samples in a frame of the singular spectrum analysis."""
    input: str | None
    """The device's physical channel; None for a recording."""
    conditioning: dict[str, float | str]

    def changes_to(self, other: "Setup") -> list[str]:
        """What differs in the other setup, each as "name from old to new"."""
        old, new = (
            {"source": s.source, "frame": s.frame, "physical": s.input, **s.conditioning}
            for s in (self, other)
        )
        if not math.isclose(self.rate_hz, other.rate_hz, rel_tol=RATE_TOLERANCE):
            old["rate_hz"], new["rate_hz"] = self.rate_hz, other.rate_hz
        changed = [key for key in sorted(old | new) if old.get(key) != new.get(key)]
        return [f"{key} from {old.get(key, 'unset')} to {new.get(key, 'unset')}" for key in changed]


@dataclass(frozen=True, slots=True)
class Features:
    """The numbers taken from one channel's samples."""

    published: dict[str, float | None]
    """The fields of a result that need no baseline: `rms_g`, `kurtosis`, `sf1` and so on."""
    levels_db: Array
    """Band levels, band floors, singular features and the RMS, in dB re 1 g. See BANDS to RMS above."""
    frames: Array
    """The CHMM's observations: five singular features of some frames, relative to the RMS."""
    running_db: float
    """The RMS without mains hum and knocks, which go on when the machine stops, in dB re 1 g."""
    slope_db: float
    """The change in level from the snapshot's first quarter to its last."""
    resonant: bool
    """The spectrum has a resonance or a steep slope, which electronic noise has not."""
    strong_hum_g: dict[int, float]
    """By mains frequency, the RMS of hum that makes up much of the signal."""

    @property
    def rms_g(self) -> float:
        return self.published["rms_g"] or 0.0

    @property
    def peak_g(self) -> float:
        return self.published["peak_g"] or 0.0

    @property
    def knocked(self) -> bool:
        """Whether the signal is so impulsive that its resonances and harmonics may come from knocks alone."""
        return (self.published["kurtosis"] or 0) >= KNOCKED_KURTOSIS


@dataclass(frozen=True, slots=True)
class ChannelMeasurement:
    name: str
    location: str | None
    setup: Setup
    sensor: Sensor
    features: Features | None
    """None when there are too few samples, or they are not numbers."""
    envelopes: list[tuple[float, Evidence]]
    """The envelope's evidence at each speed, in rpm, that the machine may be running at."""
    verdict: Verdict | None
    """What the trained model says."""
    bearing: str | None = None
    """The bearings that it was examined for, if it has its own."""


@dataclass(frozen=True, slots=True)
class Speed:
    """What the accelerometers together show of the shaft's speed."""

    listed_rpm: list[float]
    """The nominal speeds of `machine.rpm`."""
    shaft_rpm: float | None
    """The speed of a clear family of harmonics near a listed speed."""
    harmonic_scores: list[float]
    """If `shaft_rpm` is None: for each listed speed, minus the log p-value of faint harmonics near it."""
    other_rpm: float | None
    """If neither shows a speed: that of a harmonic family elsewhere, from the shaft or from a damaged part.
    """


class Loads(NamedTuple):
    """`machine.load` and `machine.load_tolerance`."""

    listed: tuple[float, ...] = ()
    tolerance: float | None = None


@dataclass(frozen=True, slots=True)
class Measurement:
    time: float
    period_s: float
    samples: int
    gaps: tuple[Gap, ...]
    bearing: str | None
    speed: Speed
    channels: list[ChannelMeasurement]
    readings: dict[str, Reading] = field(default_factory=dict)
    """Of the process channels, over the whole interval."""
    loads: Loads = field(default_factory=Loads)

    def encode(self) -> bytes:
        """The format's number in one byte, then compressed JSON."""
        return bytes([FORMAT]) + zlib.compress(adapter(Measurement).dump_json(self), 1)

    @staticmethod
    def decode(data: bytes) -> "Measurement":
        if data[0] > FORMAT:
            raise InputError(
                f"the measurements have format {data[0]}, and this daqd reads up to {FORMAT}: upgrade daqd"
            )
        measurement: Measurement = adapter(Measurement).validate_json(zlib.decompress(data[1:]))
        return measurement
