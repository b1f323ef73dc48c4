"""Settings of the simulated rig. Times are minutes from the start of the bearing's life."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from daqd.config.section import Name, Section

LONGEST_MINUTES = 100_000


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


class Incident(Section):
    kind: Literal[
        "stop", "speed", "knock", "level", "gap", "flat", "open", "short", "clipping", "settling", "nonfinite"
    ]
    """What happens to the machine, to the acquisition or to a sensor."""
    minute: float = Field(ge=0, le=LONGEST_MINUTES)
    """When it begins."""
    minutes: float = Field(default=1.0, ge=0.0001, le=LONGEST_MINUTES)
    """How long it lasts. A knock is over at once, and a speed holds until the next."""
    channel: Name | None = None
    """The sensor concerned; null for all. Stops, speeds and gaps concern the whole rig."""
    rpm: float | None = Field(default=None, gt=0, le=100_000)
    """For `speed`, the new nominal speed."""
    factor: float = Field(default=5.0, gt=0, le=1_000)
    """For `level`, the factor on the vibration. For `knock`, about its peak in g."""

    @model_validator(mode="after")
    def _speed_has_rpm(self) -> Self:
        if (self.kind == "speed") != (self.rpm is not None):
            raise ValueError("give `rpm` for an incident of kind `speed`, and for no other")
        return self

    @property
    def start_s(self) -> float:
        return self.minute * 60

    @property
    def end_s(self) -> float:
        return (self.minute + self.minutes) * 60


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
    """Stops, changes of speed, knocks, steps in level, gaps and sensor faults."""
