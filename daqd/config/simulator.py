"""Settings of the simulated rig. Times are minutes from the start of the bearing's life."""

import math
from itertools import accumulate
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from daqd.config.section import Name, Section

LONGEST_MINUTES = 100_000
MOST_STEPS = 5_000


class FaultSettings(Section):
    part: Literal["inner", "outer", "ball", "cage", "none"] = "inner"
    """The part that fails; `none` for a healthy life."""
    onset_minute: NonNegativeFloat = 1295.0
    """When the weak fault appears."""
    failure_minute: NonNegativeFloat = 2304.0
    """When it spreads and the level rises."""
    collapse_minute: NonNegativeFloat = 2337.0
    """When the level jumps again."""
    size: float = Field(default=1.0, gt=0, le=100)
    """Factor on the strength of its impacts."""
    channel: Name | None = None
    """The sensor nearest to the damage; null for the first."""

    @property
    def stages_minute(self) -> list[float]:
        """When each stage begins: none, weak, failing, collapsing."""
        onset = math.inf if self.part == "none" else self.onset_minute
        return list(accumulate([-1, onset, self.failure_minute, self.collapse_minute], max))


class Incident(Section):
    kind: Literal[
        "stop",
        "speed",
        "knock",
        "level",
        "gap",
        "flat",
        "open",
        "short",
        "clipping",
        "settling",
        "nonfinite",
        "load",
        "heat",
        "dropped",
        "doubled",
    ]
    """What happens to the machine, to the acquisition or to a sensor."""
    minute: float = Field(ge=0, le=LONGEST_MINUTES)
    """When it begins."""
    minutes: float = Field(default=1.0, ge=0.0001, le=LONGEST_MINUTES)
    """How long it lasts. A knock is over at once, and a speed or a load holds until the next."""
    channel: Name | None = None
    """The sensor concerned; null for all accelerometers. Stops, speeds, loads and gaps concern the rig."""
    rpm: float | None = Field(default=None, gt=0, le=100_000)
    """For `speed`, the new nominal speed."""
    load: float | None = Field(default=None, ge=-1e9, le=1e9)
    """For `load`, the new load."""
    factor: float = Field(default=5.0, gt=0, le=1_000)
    """For `level`, the factor on the vibration. For `knock`, about its peak in g. For `heat`, °C."""

    @model_validator(mode="after")
    def _has_its_value(self) -> Self:
        if (self.kind == "speed") != (self.rpm is not None):
            raise ValueError("give `rpm` for an incident of kind `speed`, and for no other")
        if (self.kind == "load") != (self.load is not None):
            raise ValueError("give `load` for an incident of kind `load`, and for no other")
        if self.kind in ("dropped", "doubled") and self.channel is None:
            raise ValueError("name the tachometer in `channel`")
        return self

    @property
    def start_s(self) -> float:
        return self.minute * 60

    @property
    def end_s(self) -> float:
        return (self.minute + self.minutes) * 60


class ProgrammeStep(Section):
    minutes: float = Field(ge=0.1, le=LONGEST_MINUTES)
    """How long the step lasts."""
    rpm: float | None = Field(default=None, ge=0, le=100_000)
    """Its nominal speed; 0 for a stop, and null for the speed before."""
    load: float | None = Field(default=None, ge=-1e9, le=1e9)
    """Its load; null for the load before."""


class SimulatorSettings(Section):
    speed: float = Field(default=1.0, ge=0.01)
    """Times real time. The simulator never runs ahead of the analysis."""
    seed: int = Field(default=0, ge=0)
    """Chooses the rig's resonances, its drift and its noise."""
    minutes: float = Field(default=2469.0, gt=0, le=LONGEST_MINUTES)
    """Length of the life."""
    fault: FaultSettings = FaultSettings()
    speed_error_percent: float = Field(default=-0.4, ge=-20, le=20)
    """How far the shaft's true speed lies from `machine.rpm`. A loaded motor runs a little slow."""
    shaft_harmonics: float = Field(default=1.0, ge=0, le=100)
    """Factor on the tones at multiples of the shaft speed."""
    eventful: bool = False
    """Add random stops, knocks, and changes among the speeds of `machine.rpm`."""
    incidents: tuple[Incident, ...] = Field(default=(), max_length=1_000)
    """Stops, changes of speed and load, knocks, heat, steps in level, gaps and sensor faults."""
    programme: tuple[ProgrammeStep, ...] = Field(default=(), max_length=1_000)
    """Steps of speed and load, which repeat until the life ends."""

    @model_validator(mode="after")
    def _bounded_programme(self) -> Self:
        if self.minutes * len(self.programme) > MOST_STEPS * sum(step.minutes for step in self.programme):
            raise ValueError(
                f"the programme would take over {MOST_STEPS:,} steps. Lengthen them, or cut minutes"
            )
        return self
