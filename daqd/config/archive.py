"""Settings of the waveform archive."""

from pydantic import PositiveFloat

from daqd.config.section import Section


class ArchiveSettings(Section):
    budget_gb: PositiveFloat = 20.0
    """Disk space for the waveforms of all runs. Past it, old routine waveforms are thinned."""
    continuous: bool = False
    """Keep every sample: about 13 GB a day for three channels of 16 bits at 25.6 kHz."""
