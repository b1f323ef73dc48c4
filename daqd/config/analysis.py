"""Settings of the monitor."""

from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field, PositiveFloat

from daqd.config.section import Section, one_or_many

Rpm: TypeAlias = Annotated[float, Field(gt=0, le=100_000)]


class MachineSettings(Section):
    rpm: Annotated[tuple[Rpm, ...], BeforeValidator(one_or_many), Field(max_length=16)] = (3000.0,)
    """Nominal shaft speed, or a list of them. Each has a baseline of its own."""
    load: Annotated[tuple[float, ...], BeforeValidator(one_or_many), Field(max_length=16)] = ()
    """Nominal loads, in the unit of the load channel. Each has baselines of its own, as has any other."""
    load_tolerance: PositiveFloat | None = None
    """How far the load may wander within an operating point; null for 5% of the largest load."""
    bearing: str | None = "6307"
    """A name, `count,element_mm,pitch_mm,angle_deg`, `outer=3.585,inner=5.415`, or `FILE.csv:NAME`."""
    stopped_g: float = Field(default=0.025, ge=0)
    """An RMS below this on every channel, with no resonance in the spectrum, is a standing machine."""
    velocity_low_hz: float = Field(default=10.0, ge=2, le=10)
    """Lower edge of the velocity's filter. ISO 2954 has 10 Hz, and 2 Hz for shafts slower than 600 rpm."""


class SnapshotSettings(Section):
    interval_s: float = Field(default=60.0, ge=0.1, le=600)
    """Seconds from one snapshot to the next."""
    samples: int | None = Field(default=None, ge=512)
    """Score only this many samples from the start of each interval; null scores them all."""


class BaselineSettings(Section):
    snapshots: int = Field(default=300, ge=3, le=10_000)
    """Steady snapshots to learn from, at each operating point."""


class DiagnosisSettings(Section):
    model: Path | None = None
    """A model from `daqd train`, consulted beside envelope analysis."""


class StageSettings(Section):
    step_db: PositiveFloat = 1.0
    """Smallest sudden rise of a band's level or a singular feature that is a warning."""
    step_sigmas: PositiveFloat = 6.0
    """Such a rise must also be this many times that feature's recent scatter."""
    level_db: PositiveFloat = 2.0
    """Smallest rise of the RMS above the baseline that is a warning."""
    feature_db: PositiveFloat = 9.0
    """Rise of one band's level above the baseline that is a warning, however slowly it came."""
    creep_db: PositiveFloat = 3.0
    """Rise of the singular features together above their quietest level that is a warning."""
    lines_db: PositiveFloat = 6.0
    """Rise of a part's envelope lines above the baseline that is a warning if it lasts."""
    failure_db: PositiveFloat = 8.0
    """Rise above the baseline of half the bands, or of half the lowest four, that is a failure."""
