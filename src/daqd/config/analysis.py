"""Settings of the monitor."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from daqd.config.section import Section


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, int | float | str) else value


class MachineSettings(Section):
    rpm: Annotated[tuple[PositiveFloat, ...], BeforeValidator(_listed), Field(max_length=16)] = (3000.0,)
    """Nominal shaft speed, or a list of them. Each has a baseline of its own."""
    bearing: str | None = "6307"
    """A catalogue name, or `count,element_mm,pitch_mm,angle_deg`."""


class SnapshotSettings(Section):
    interval_s: float = Field(default=60.0, ge=0.1, le=600)
    """Seconds from one snapshot to the next."""
    samples: int | None = Field(default=None, ge=512)
    """Score only this many samples from the start of each interval; null scores them all."""


class BaselineSettings(Section):
    snapshots: int = Field(default=300, ge=10, le=10_000)
    """Steady snapshots to learn from, at each operating point."""


class DiagnosisSettings(Section):
    model: Path | None = None
    """A model from `daqd train`, consulted beside envelope analysis."""


class StageSettings(Section):
    pass
