"""What the driver says of the devices that it can reach. A device may leave any property unanswered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Teds:
    """What an accelerometer's electronic data sheet (IEEE 1451.4) says."""

    sensitivity_mv_g: float
    serial: int


@dataclass(frozen=True)
class Device:
    name: str
    product: str
    serial: int
    simulated: bool
    """It exists only in NI MAX."""
    inputs: list[str]
    kinds: list[str]
    """The kinds of channel that its inputs can be."""
    ranges_v: list[float]
    excitations_ma: list[float]
    lowpass_hz: list[float]
    lines: list[str]
    """Digital outputs."""
    reads_teds: bool
