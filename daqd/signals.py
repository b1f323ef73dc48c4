"""Samples with their position, time and quality, as they pass from a source to the monitor.

Samples are float32, shaped (rows, count): first the accelerometers in g, then the process channels, each in
its own unit. Times are seconds since 1970-01-01 UTC.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from daqd.payloads import ProcessKind, SourceKind

Samples: TypeAlias = NDArray[np.float32]
Floats: TypeAlias = NDArray[np.floating[Any]]
Doubles: TypeAlias = NDArray[np.float64]
DriverFlag: TypeAlias = Literal["open", "short", "clipping", "settling"]


@dataclass(frozen=True)
class ProcessChannel:
    """A channel that is not an accelerometer. A slow one repeats its latest value, and NaN is no value."""

    name: str
    kind: ProcessKind
    unit: str
    limits: tuple[float, float] | None = None
    """The least and the most that it can measure; None when a recording does not say."""
    pulses: int | None = None
    """A tachometer's pulses in one turn; None when its samples are the speed in rpm."""


@dataclass(frozen=True)
class Stream:
    """What a source delivers, as the device granted it."""

    source: SourceKind
    rate_hz: float
    channels: tuple[str, ...]
    """The accelerometers."""
    range_g: tuple[float | None, ...]
    """Where each channel clips; None when a recording does not say."""
    conditioning: Mapping[str, float | str] = field(default_factory=dict)
    """Whatever else shapes the signal (sensitivities, low-pass). A baseline depends on it."""
    process: tuple[ProcessChannel, ...] = ()

    @property
    def units(self) -> dict[str, str]:
        """The unit of each row of the samples, by the row's name."""
        return dict.fromkeys(self.channels, "g") | {channel.name: channel.unit for channel in self.process}

    @property
    def rows(self) -> int:
        return len(self.channels) + len(self.process)

    def split(self, samples: Samples) -> tuple[Samples, Samples]:
        """The accelerometers' rows, and those of the process channels."""
        return samples[: len(self.channels)], samples[len(self.channels) :]


@dataclass(frozen=True)
class Gap:
    """A stretch of time whose samples are lost."""

    start: float
    duration_s: float
    cause: str
    samples: int | None = None
    """Samples lost per channel, where they can be counted."""


@dataclass(frozen=True)
class Block:
    """Consecutive samples from one read of a source."""

    samples: Samples
    time: float
    gap: Gap | None = None
    """What was lost just before the first sample."""
    flags: Mapping[str, DriverFlag] = field(default_factory=dict)
    """The sensor faults that the driver reports, by channel name."""
    ends_snapshot: bool = False
    """Set by a source that delivers separate snapshots. The pause that follows is not a gap."""
    period_s: float | None = None
    """With `ends_snapshot`, the stretch of the life that the snapshot stands for; None for the interval."""
    settling: bool = False
    """The sensors' bias is still decaying after a start. Only the trip limits see such a block."""
    clock_step_s: float = 0.0
    """By how much `time` jumps here, because the host's clock was set."""


@dataclass(frozen=True)
class Snapshot:
    """The consecutive samples scored as one. A gap ends a snapshot, so it may be short or even empty."""

    samples: Samples
    time: float
    period_s: float
    """The stretch of the life that it stands for: a minute, even when only 0.8 s of it was sampled."""
    gaps: tuple[Gap, ...] = ()
    """What was lost since the previous snapshot."""
    flags: Mapping[str, DriverFlag] = field(default_factory=dict)
