"""`daqd devices`."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from daqd.cli.options import Config, Json, Overrides, Server
from daqd.errors import UnavailableError

if TYPE_CHECKING:
    from daqd.acquisition.devices import Device


def devices(
    server: Server = None, as_json: Json = False, config: Config = None, overrides: Overrides = None
) -> None:
    """List the NI devices, with their channels and ranges. It needs no settings, and disturbs no daemon.

    \b
    Examples:
      daqd devices
      daqd devices --server rig-pc
    """
    from dataclasses import asdict

    from daqd.acquisition.ni_survey import list_devices
    from daqd.config.loading import load_settings

    settings = load_settings(
        config, ["source=ni", *(overrides or ()), *([f"ni.server={server}"] if server else ())]
    )
    if not (found := list_devices(settings)):
        place = settings.ni.server or "this machine"
        raise UnavailableError(f"NI-DAQmx on {place} has no device. Check the power, the cable and NI MAX")
    for device in found:
        print(json.dumps(asdict(device)) if as_json else "\n".join(_lines(device)))


def _lines(device: "Device") -> Iterator[str]:
    serial = f", serial {device.serial:08X}" if device.serial else ""
    yield f"{device.name}: {device.product or 'unknown product'}{serial}{', SIMULATED' * device.simulated}"
    rows = {
        "inputs": _names(device.inputs),
        "kinds": ", ".join(device.kinds),
        "ranges": _numbers(device.ranges_v, "V", "±"),
        "excitation": _numbers(device.excitations_ma, "mA"),
        "low-pass": _numbers(device.lowpass_hz, "Hz"),
        "TEDS": "yes" * device.reads_teds,
        "lines": ", ".join(line.partition("/")[2] for line in device.lines),
    }
    yield from (f"  {title:<11} {text}" for title, text in rows.items() if text)


def _names(names: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys((*names[:1], *names[-1:])))


def _numbers(values: Sequence[float], unit: str, sign: str = "") -> str:
    return f"{', '.join(f'{sign}{value:g}' for value in values)} {unit}" if values else ""
