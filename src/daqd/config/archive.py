"""Settings of the waveform archive."""

from daqd.config.section import Section


class ArchiveSettings(Section):
    pass
