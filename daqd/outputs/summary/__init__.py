"""The one summary of a run, which the page, the report, `status`, notifications, `replay` and `runs` share.

`summarise(run)` gives typed data, and `wording` puts it into words. Nothing here imports NumPy.
"""

from daqd.outputs.summary.facts import (
    STATES,
    ChannelSummary,
    Moment,
    Part,
    RunSummary,
    SensorFault,
    StandingWarning,
    State,
    Trip,
    Worst,
)
from daqd.outputs.summary.reading import current_summary, summarise

__all__ = [
    "STATES",
    "ChannelSummary",
    "Moment",
    "Part",
    "RunSummary",
    "SensorFault",
    "StandingWarning",
    "State",
    "Trip",
    "Worst",
    "current_summary",
    "summarise",
]
