"""A stand-in for NI gRPC Device Server and the devices behind it, fed by the simulated rig."""

from hardware.emulator.driver import sample_index
from hardware.emulator.emulator import Emulator

__all__ = ["Emulator", "sample_index"]
