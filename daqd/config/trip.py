"""Settings of the trip."""

from typing import Literal

from pydantic import Field, PositiveFloat

from daqd.config.section import Section

LEAST_SIGNAL_TIMEOUT_S = 3.0


class _Limits(Section):
    """The limits that the whole rig and a single channel can both have."""

    rms_g: PositiveFloat | None = None
    """Trip when an accelerometer's RMS stays above this, in g."""
    peak_g: PositiveFloat | None = None
    """Trip when an accelerometer's peaks keep passing this, in g."""
    rms_factor: float | None = Field(default=None, gt=1)
    """Trip when the RMS stays above this multiple of the baseline's, at the same operating point."""
    velocity_mm_s: PositiveFloat | None = None
    """Trip when the velocity RMS stays above this, in mm/s."""
    rise_c_per_min: PositiveFloat | None = None
    """Trip when a temperature rises by more than this within a minute, in °C."""


class ChannelTripSettings(_Limits):
    max: float | None = None
    """Trip when a temperature, a load or a voltage stays above this, in its own unit."""
    min: float | None = None
    """Trip when it stays below this."""
    on_fault: bool = False
    """Trip when this process channel gives no reading for `trip.grace_s`."""


class TripSettings(_Limits):
    temperature_c: float | None = None
    """Trip when any temperature stays above this, in °C."""
    on_stage: Literal["degraded", "failure"] | None = None
    """Trip when any bearing is judged to be at this stage, or a worse one."""
    hours: PositiveFloat | None = None
    """Trip when the run reaches this many running hours."""
    revolutions: PositiveFloat | None = None
    """Trip when the run reaches this many revolutions."""
    persistence_s: float = Field(default=0.25, ge=0.1, le=10)
    """How long a limit must be passed, in steps of 50 ms. The default ignores a single knock."""
    snapshots: int = Field(default=2, ge=1, le=100)
    """How many snapshots in a row must pass `rms_factor` or `velocity_mm_s`."""
    line: str | None = None
    """NI digital line that is energised while the rig may run, such as `Dev1/port0/line7`."""
    heartbeat_line: str | None = None
    """NI digital line that toggles while samples are being checked, for an external watchdog relay."""
    grace_s: float = Field(default=15.0, ge=0, le=600)
    """How long the rig may run with no signal from any sensor. Then the heartbeat stops and it trips."""

    @property
    def criteria(self) -> dict[str, float | str]:
        """Those that are set for the whole rig, by key."""
        keys = (*_Limits.model_fields, "temperature_c", "on_stage", "hours", "revolutions")
        return {key: value for key in keys if (value := getattr(self, key)) is not None}

    @property
    def signal_timeout_s(self) -> float:
        """How long without a signal trips the rig. It always leaves time to recover from an overrun."""
        return max(self.grace_s, LEAST_SIGNAL_TIMEOUT_S)
