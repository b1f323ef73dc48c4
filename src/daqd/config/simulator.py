"""Settings of the simulated rig."""

from daqd.config.section import Section


class SimulatorSettings(Section):
    pass
