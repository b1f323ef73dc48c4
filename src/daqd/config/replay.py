"""Settings of the replay source."""

from daqd.config.section import Section


class ReplaySettings(Section):
    pass
