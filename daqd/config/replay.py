"""Settings of the replay source."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from daqd.config.section import Section


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


class ReplaySettings(Section):
    path: Path | None = None
    """A folder of snapshot files, one long file, or a run's folder in the waveform archive."""
    rate_hz: PositiveFloat | None = None
    """Sample rate; null takes the one that the files state."""
    channels: Annotated[str | None, BeforeValidator(_joined)] = None
    """Names or 1-based column numbers; null takes every column of vibration."""
    unit: Annotated[str | None, BeforeValidator(_joined)] = None
    """A unit such as `m/s2`, or a sensitivity such as `100mV/g`; null takes the files', else g."""
    tach: str | None = None
    """The column of a tachometer's pulses, of their times, or of the speed in rpm."""
    pulses: int | None = Field(default=None, ge=1, le=10_000)
    """The tachometer's pulses in one turn; null for one, unless the column is a speed in rpm."""
    load: str | None = None
    """The column of the load."""
    temperature: Annotated[str | None, BeforeValidator(_joined)] = None
    """The columns of temperatures."""
    interval_s: PositiveFloat | None = None
    """Seconds from one file to the next, or the length of a long file's snapshots; null works it out."""
    speed: PositiveFloat | None = None
    """Times real time; null is as fast as the snapshots are scored."""
