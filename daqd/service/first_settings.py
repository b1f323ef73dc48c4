"""The settings that `daqd init` proposes, from a profile or from a device that it finds."""

from collections.abc import Mapping, Sequence
from typing import Any

from daqd.acquisition.devices import Device, Teds
from daqd.config.ni import SCXI_CLEAN_LOWPASS_HZ
from daqd.errors import InputError, UnavailableError

USUAL_CHANNELS = 3


def _profile(name: str, product: str, inputs: int, excitation_ma: float, lowpass_hz: list[float]) -> Device:
    physical = [f"{name}/ai{number}" for number in range(inputs)]
    return Device(
        name, product, 0, False, physical, ["acceleration"], [5.0], [excitation_ma], lowpass_hz, [], False
    )


PROFILES = {
    "scxi": _profile("SC1Mod1", "SCXI-1531", 8, 4.0, [2_500, 5_000, 10_000, 20_000]),
    "ni9234": _profile("cDAQ1Mod1", "NI 9234", 4, 2.0, []),
}
"""The modules that daqd was written for, under the names that NI MAX usually gives them."""


def accelerometer_devices(found: Sequence[Device], profile: str | None, name: str | None) -> list[Device]:
    """Those that could be meant, real ones first."""
    able = [device for device in found if "acceleration" in device.kinds and device.inputs]
    if name is not None:
        if not (named := [device for device in able if device.name.lower() == name.lower()]):
            choices = ", ".join(device.name for device in able) or "none"
            raise InputError(
                f"--device: {name} is not among the devices for accelerometers, which are: {choices}"
            )
        return named
    model = PROFILES[profile].product.split()[-1] if profile else ""
    if not (fitting := [device for device in able if model in device.product]):
        wanted = f"no {PROFILES[profile].product}" if profile else "no device that takes accelerometers"
        raise UnavailableError(f"the driver has {wanted}. `daqd devices` lists what it has")
    return sorted(fitting, key=lambda device: device.simulated)


def excitation_ma(device: Device) -> float:
    """The current nearest to 4 mA that the device offers. Every IEPE sensor works from 2 to 20."""
    return min(device.excitations_ma, key=lambda offered: abs(offered - 4), default=0.0)


def proposed_values(device: Device, sensors: Mapping[str, Teds]) -> tuple[dict[str, Any], dict[str, str]]:
    """Settings as they would be written, and remarks by dotted key.

    What the hardware cannot tell stays unset: a wrong bearing names a wrong part, and a wrong line
    starts a rig.
    """
    channels, remarks = [], {}
    for index, physical in enumerate(sensors or device.inputs[:USUAL_CHANNELS]):
        teds = sensors.get(physical)
        sensitivity = round(teds.sensitivity_mv_g, 3) if teds else 100.0
        widest_g = int(1000 * max(device.ranges_v, default=5.0) / sensitivity)
        range_g = max(min(widest_g, 50), 1)
        channels.append(
            {
                "name": f"ch{index + 1}",
                "physical": physical,
                "sensitivity_mv_g": sensitivity,
                "range_g": range_g,
            }
        )
        remarks[f"channels.{index}.sensitivity_mv_g"] = (
            f"from the TEDS of sensor {teds.serial}" if teds else "nominal: enter the sensor's own figure"
        )
    clean_hz = [hz for hz in device.lowpass_hz if hz <= SCXI_CLEAN_LOWPASS_HZ]
    ni = {
        "server": None,
        "excitation_ma": excitation_ma(device),
        "lowpass_hz": max(clean_hz, default=None),
    }
    values = {
        "rig": "rig",
        "rate_hz": 25_600,
        "channels": channels,
        "ni": ni,
        "machine": {"rpm": [], "bearing": None},
        "baseline": {"snapshots": 300},
        "trip": dict.fromkeys(("rms_g", "peak_g", "line", "heartbeat_line")),
        "archive": {"budget_gb": 20},
        "mqtt": {"host": None},
        "web": {"host": "127.0.0.1"},
    }
    return values, remarks
