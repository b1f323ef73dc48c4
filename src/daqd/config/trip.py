"""Settings of the trip."""

from daqd.config.section import Section


class TripSettings(Section):
    rms_g: float | None = None
    peak_g: float | None = None
    line: str | None = None
    heartbeat_line: str | None = None
