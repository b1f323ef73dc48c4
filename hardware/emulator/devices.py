"""The emulated devices, and what each grants and refuses."""

from dataclasses import dataclass


class DaqmxError(Exception):
    def __init__(self, code: int, text: str = "Injected by the emulator.") -> None:
        super().__init__(text)
        self.code = code


@dataclass(frozen=True)
class Module:
    inputs: int
    ranges_v: tuple[float, ...]
    excitations_a: tuple[float, ...]
    cutoffs_hz: tuple[float, ...] = ()
    """Only a scanned SCXI module has them. The others are delta-sigma converters."""
    flags: tuple[str, ...] = ()
    measures: tuple[str, ...] = ("acceleration", "voltage")
    slowest_hz: float | None = None
    """Set for a module that takes any sample clock from this rate up, and repeats its values if need be."""
    excitations_v: tuple[float, ...] = ()

    def range_v(self, asked_v: float) -> float:
        return _at_least(asked_v, self.ranges_v, "AI.Max")

    def cutoff_hz(self, asked_hz: float) -> float:
        if not self.cutoffs_hz:
            raise unsupported()
        return _at_least(asked_hz, self.cutoffs_hz, "AI.Lowpass.CutoffFreq")

    def rate_hz(self, asked_hz: float, channels: int) -> float:
        if self.slowest_hz is not None:
            return max(asked_hz, self.slowest_hz)
        if not self.cutoffs_hz:
            return _at_least(asked_hz, [51_200 / n for n in range(31, 0, -1)], "SampClk.Rate")
        if asked_hz > 1e6 / (8 + 5 * (channels - 1)):
            raise DaqmxError(-200081, "The sample rate is too high for this many channels.")
        return 20e6 / int(20e6 / asked_hz)


MODULES = {
    "SC1Mod1": Module(8, (0.05, 0.5, 5.0), (0.004,), (2_500, 5_000, 10_000, 20_000)),  # SCXI-1531, PCI-6023E
    "cDAQ1Mod1": Module(4, (5.0,), (0.002,)),  # NI 9234
    "cDAQ1Mod3": Module(3, (30.0,), (0.004,), flags=("clipping", "open", "short")),  # NI 9232
    "cDAQ1Mod4": Module(
        16, (0.078,), (), flags=("thermocouple",), measures=("thermocouple", "voltage"), slowest_hz=0
    ),  # NI 9213
    "cDAQ1Mod5": Module(4, (0.4,), (0.001,), measures=("rtd",), slowest_hz=0),  # NI 9217
    "cDAQ1Mod6": Module(
        4, (0.25,), (), measures=("bridge",), slowest_hz=50_000 / 31, excitations_v=(2.5, 3.3, 5, 10)
    ),  # NI 9237
    "cDAQ1Mod7": Module(4, (10.0,), (), measures=("voltage",), slowest_hz=0),  # NI 9215
    "SC1Mod2": Module(32, (0.1, 10.0), (), measures=("thermocouple", "voltage"), slowest_hz=0),  # SCXI-1102
}
PORTS = {"Dev1": (3, 5, 6, 7), "cDAQ1Mod2": tuple(range(8))}
"""The free lines of port 0. The SCXI chassis has taken the card's others."""


def module_of(physical: str) -> Module:
    device, _, number = physical.partition("/ai")
    if device not in MODULES:
        raise DaqmxError(-200220, f"No device is named {device}.")
    if int(number) >= MODULES[device].inputs:
        raise DaqmxError(-200170, f"The device has no channel {physical}.")
    return MODULES[device]


def resource_of(physical: str) -> str:
    """What a task reserves. A module serves one task, and so does the card behind a whole SCXI chassis."""
    return "SC1" if physical.startswith("SC1") else physical.partition("/")[0]


def check_line(line: str) -> None:
    device, _, number = line.partition("/port0/line")
    if device not in PORTS:
        raise DaqmxError(-200220, f"No device is named {device}.")
    if int(number) not in PORTS[device]:
        raise DaqmxError(-200170, f"The device has no free line {line}.")


def unsupported() -> DaqmxError:
    return DaqmxError(-200452, "The device does not have this property.")


def _at_least(asked: float, offered, name: str) -> float:
    for value in offered:
        if value >= asked * (1 - 1e-12):
            return value
    raise DaqmxError(-200077, f"{name} cannot be {asked:g}; the most is {offered[-1]:g}.")
