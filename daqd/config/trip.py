"""Settings of the trip."""

from pydantic import Field, PositiveFloat

from daqd.config.section import Section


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
    """How long the heartbeat goes on without samples, so that acquisition can recover."""

    @property
    def armed(self) -> bool:
        return self.rms_g is not None or self.peak_g is not None
