"""A reason for a trip, as the fast limits and the stop criteria report it."""

from typing import Any, NamedTuple

from daqd.payloads import significant


class Breach(NamedTuple):
    channel: str | None
    reason: str
    """A clause such as "ch1 reached 12.3 g RMS, over the limit of 10 g"."""
    code: str
    """Which criterion it is, as the `code` of the event."""
    value: float | None = None
    threshold: float | None = None
    unit: str | None = None

    def event_fields(self) -> dict[str, Any]:
        return {
            "channel": self.channel,
            "code": self.code,
            "text": self.reason,
            "value": self.value and significant(self.value),
            "threshold": self.threshold,
            "unit": self.unit,
        }
