"""Settings of the accelerometers and the NI device."""

from pydantic import PositiveFloat

from daqd.config.section import Name, Section


class ChannelSettings(Section):
    name: Name
    """Name of the channel in topics and results."""
    physical: str | None = None
    """NI-DAQmx physical channel, such as `SC1Mod1/ai0`."""
    location: str | None = None
    """Where the sensor sits."""
    sensitivity_mv_g: PositiveFloat = 100.0
    """From the sensor's calibration sheet, in mV/g."""
    range_g: PositiveFloat = 50.0
    """Largest acceleration to measure."""


PAPER_CHANNELS = tuple(ChannelSettings(name=f"ch{n + 1}", physical=f"SC1Mod1/ai{n}") for n in range(3))


class NiSettings(Section):
    pass
