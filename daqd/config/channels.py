"""Settings of one channel: an accelerometer, a tachometer, a temperature, a load or a voltage."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
)

from daqd.config.section import Name, Section, one_or_many
from daqd.config.trip import ChannelTripSettings
from daqd.payloads import ProcessKind
from daqd.signals import ProcessChannel

TEMPERATURE_RANGE_C = (-50.0, 400.0)
"""Every supported sensor covers this range. An open thermocouple or RTD reads far above it."""
BRIDGE_RANGE_MV_V = 25.0
THERMOCOUPLES = ("E", "J", "K", "N", "T")
RTD_OHMS = {"pt100": 100.0, "pt1000": 1000.0}

_SCALED = {"range_v", "scale", "offset", "unit"}
_KEYS = {
    "acceleration": {"sensitivity_mv_g", "range_g", "bearing"},
    "tacho": {"pulses", "range_v"},
    "temperature": {"sensor", "wires", "excitation_ma"},
    "load": {"sensor", "excitation_v", "bridge_ohms", *_SCALED},
    "voltage": _SCALED,
}
"""The settings that apply to each kind, beside those that apply to all."""
_LIMITS = {
    "acceleration": {"rms_g", "peak_g", "rms_factor", "velocity_mm_s"},
    "tacho": set(),
    "temperature": {"max", "min", "rise_c_per_min", "on_fault"},
    "load": {"max", "min", "on_fault"},
    "voltage": {"max", "min", "on_fault"},
}
_SENSORS = {"temperature": (*THERMOCOUPLES, *RTD_OHMS), "load": ("voltage", "bridge")}


class ChannelSettings(Section):
    name: Name
    """Name of the channel in topics and results."""
    kind: Literal["acceleration", ProcessKind] = "acceleration"
    """What it measures. The first `tacho` gives the speed, and the first `load` the load."""
    physical: str | None = None
    """NI-DAQmx physical channel, such as `SC1Mod1/ai0`."""
    location: str | None = Field(default=None, max_length=200)
    """Where the sensor sits."""
    sensitivity_mv_g: PositiveFloat = 100.0
    """From the accelerometer's calibration sheet, in mV/g."""
    range_g: float = Field(default=50.0, ge=0.001, le=100_000)
    """Largest acceleration to measure, in g. The device may grant more, or only its whole voltage range."""
    bearing: Annotated[tuple[str, ...], BeforeValidator(one_or_many), Field(max_length=4)] = ()
    """The bearing that this accelerometer hears, or a list of them, in place of `machine.bearing`."""
    pulses: int = Field(default=1, ge=1, le=10_000)
    """A tachometer's pulses in one turn of the shaft."""
    sensor: Literal["E", "J", "K", "N", "T", "pt100", "pt1000", "bridge", "voltage"] | None = None
    """Required for a temperature: the type of thermocouple or RTD. A load is a `voltage` by default."""
    wires: int = Field(default=4, ge=2, le=4)
    """How many wires connect an RTD."""
    excitation_ma: float = Field(default=1.0, ge=0.01, le=20)
    """An RTD's current in mA, as the module offers it."""
    excitation_v: float = Field(default=2.5, gt=0, le=15)
    """A full bridge's supply in V, as the module offers it."""
    bridge_ohms: PositiveFloat = 350.0
    """A full bridge's resistance."""
    range_v: float = Field(default=5.0, ge=0.01, le=60)
    """Largest voltage to measure, of either sign."""
    scale: float = Field(default=1.0, ge=-1e12, le=1e12)
    """A load or a voltage is `scale` times the input, plus `offset`. The input is V, or a bridge's mV/V."""
    offset: float = Field(default=0.0, ge=-1e12, le=1e12)
    """The value at an input of zero."""
    unit: str | None = Field(default=None, pattern=r"^[^\s,\"()]{1,16}$")
    """Of the scaled value, such as `kN`; null for that of the input."""
    trip: ChannelTripSettings = ChannelTripSettings()

    @field_validator("physical")
    @classmethod
    def _one_input(cls, physical: str | None) -> str | None:
        if physical is not None and not re.fullmatch(r"[\w -]{1,200}/ai\d{1,3}", physical, re.ASCII | re.I):
            raise ValueError("name one input as NI MAX shows it, such as SC1Mod1/ai0")
        return physical

    @model_serializer(mode="wrap")
    def _only_own_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = _own(dump(self), _KEYS, self.kind)
        return values | ({"trip": _own(values["trip"], _LIMITS, self.kind)} if "trip" in values else {})

    @property
    def device(self) -> str:
        return (self.physical or "").partition("/")[0]

    @property
    def input_range(self) -> tuple[float, float]:
        """Of a process channel, in what the driver delivers: °C, mV/V or V."""
        if self.kind == "temperature":
            return TEMPERATURE_RANGE_C
        limit = BRIDGE_RANGE_MV_V if self.sensor == "bridge" else self.range_v
        return -limit, limit

    def as_process(self) -> ProcessChannel:
        """How a stream describes this channel, which must not be an accelerometer."""
        assert self.kind != "acceleration"
        low, high = sorted(self.scale * limit + self.offset for limit in self.input_range)
        own_unit = "°C" if self.kind == "temperature" else "mV/V" if self.sensor == "bridge" else "V"
        pulses = self.pulses if self.kind == "tacho" else None
        return ProcessChannel(self.name, self.kind, self.unit or own_unit, (low, high), pulses)

    def problems(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each setting that does not fit the kind, with the remedy."""
        for prefix, section, keys in (((), self, _KEYS), (("trip",), self.trip, _LIMITS)):
            for key in sorted(_foreign(keys, self.kind)):
                if getattr(section, key) != type(section).model_fields[key].default:
                    kinds = " or ".join(kind for kind, own in keys.items() if key in own)
                    yield (*prefix, key), f"is for kind {kinds}, not {self.kind}. Remove it, or set `kind`"
        sensors = _SENSORS.get(self.kind)
        if sensors and self.sensor not in sensors and (self.sensor or self.kind == "temperature"):
            yield ("sensor",), f"name the sensor of a {self.kind}: one of {', '.join(sensors)}"
        if self.scale == 0:
            yield ("scale",), "cannot be 0. Give the value of one volt, or of a bridge's mV/V"


def _foreign(keys: dict[str, set[str]], kind: str) -> set[str]:
    return set[str]().union(*keys.values()) - keys[kind]


def _own(values: dict[str, Any], keys: dict[str, set[str]], kind: str) -> dict[str, Any]:
    foreign = _foreign(keys, kind)
    return {key: value for key, value in values.items() if key not in foreign}
