"""Settings of the trip."""

from pydantic import Field, PositiveFloat

from daqd.config.section import Section

LEAST_SIGNAL_TIMEOUT_S = 3.0


class TripSettings(Section):
    rms_g: PositiveFloat | None = None
    """Trip when the RMS of any channel stays above this, in g; null for no limit."""
    peak_g: PositiveFloat | None = None
    """Trip when the peaks of any channel keep passing this, in g; null for no limit."""
    persistence_s: float = Field(default=0.25, ge=0.1, le=10)
    """How long a limit must be passed, in steps of 50 ms. The default ignores a single knock."""
    line: str | None = None
    """NI digital line that is energised while the rig may run, such as `Dev1/port0/line7`."""
    heartbeat_line: str | None = None
    """NI digital line that toggles while samples are being checked, for an external watchdog relay."""
    grace_s: float = Field(default=15.0, ge=0, le=600)
    """How long the rig may run with no signal from any sensor. Then the heartbeat stops and it trips."""

    @property
    def armed(self) -> bool:
        return self.rms_g is not None or self.peak_g is not None

    @property
    def signal_timeout_s(self) -> float:
        """How long without a signal trips the rig. It always leaves time to recover from an overrun."""
        return max(self.grace_s, LEAST_SIGNAL_TIMEOUT_S)
