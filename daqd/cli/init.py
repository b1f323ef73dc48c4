"""`daqd init`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from daqd.cli.options import Overrides, Server
from daqd.errors import ConfigError, DaqdError, InputError

if TYPE_CHECKING:
    from daqd.acquisition.devices import Device, Teds
    from daqd.config.settings import Settings


class Profile(StrEnum):
    scxi = "scxi"
    ni9234 = "ni9234"


def init(
    profile: Annotated[
        Profile | None, Option(help="A known module, which need not be connected yet.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="The NI device. [default: the first for accelerometers]")
    ] = None,
    server: Server = None,
    config: Annotated[Path, Option("--config", "-c", metavar="FILE", help="The file to write.")] = Path(
        "config.yaml"
    ),
    service: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write the systemd unit and its drop-ins there.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write a commented config.yaml, from the devices found or from a profile.

    On a terminal it asks for what the hardware cannot tell. What --set gives is written into the file.

    \b
    Examples:
      daqd init
      daqd init --server rig-pc --set machine.rpm=1800 --set machine.bearing=6205
      sudo daqd init -c /etc/daqd/config.yaml --service /etc/systemd/system
    """
    given = [*(overrides or ()), *([f"ni.server={server}"] if server else ())]
    if not config.exists():
        _write_settings(config, profile and profile.value, device, given)
    elif service is None or profile or device or given:
        raise InputError(f"{config} exists, and is left as it is. Move it away, or name another file with -c")
    if service:
        _write_units(config.absolute(), service)
    print(f"Next, with the machine running: daqd check{f' -c {config}' * (config != Path('config.yaml'))}")


def _write_settings(config: Path, profile: str | None, name: str | None, given: list[str]) -> None:
    from daqd.config.loading import settings_without_file
    from daqd.config.writing import commented_yaml
    from daqd.service.first_settings import proposed_values

    link = settings_without_file({}, [each for each in given if each.strip().startswith("ni.")])
    device, sensors = _hardware(link, profile, name)
    values, remarks = proposed_values(device, sensors)
    settings = settings_without_file(values, given)
    if sys.stdin.isatty():
        for key, question in _questions(settings, sensors).items():
            given += [] if any(each.startswith(key) for each in given) else _ask(key, question, values, given)
        settings = settings_without_file(values, given)
    remarks = {
        key: text
        for key, text in remarks.items()
        if not any(key.startswith(o.partition("=")[0]) for o in given)
    }
    config.parent.mkdir(parents=True, exist_ok=True)
    with config.open("x", encoding="utf-8") as file:
        file.write(commented_yaml(settings, remarks))
    print(f"Wrote {config} for {device.product} {device.name}{', which is SIMULATED' * device.simulated}.")
    for index, channel in enumerate(settings.channels):
        source = remarks.get(f"channels.{index}.sensitivity_mv_g", "as given")
        print(f"  {channel.name}: {channel.physical}, {channel.sensitivity_mv_g:g} mV/g, {source}")
    if not (settings.machine.rpm and settings.machine.bearing):
        print("To have the damaged part named, set machine.rpm and machine.bearing.")
    if settings.mqtt.host is None:
        print("MQTT is off until you set mqtt.host.")


def _hardware(link: "Settings", profile: str | None, name: str | None) -> "tuple[Device, dict[str, Teds]]":
    """The device for the accelerometers, and by input the sensors that tell their sensitivity."""
    from daqd.acquisition.ni_survey import list_devices, read_teds
    from daqd.service.first_settings import PROFILES, accelerometer_devices, excitation_ma

    try:
        device, *others = accelerometer_devices(list_devices(link), profile, name)
    except DaqdError as error:
        if profile is None or name is not None:
            error.args = (f"{error}. Without hardware, use --profile",) if name is None else error.args
            raise
        print(f"daqd: the profile is used unchecked, because {error}", file=sys.stderr)
        return PROFILES[profile], {}
    if others:
        print(f"Taking {device.name}. --device chooses another: {', '.join(each.name for each in others)}.")
    return device, read_teds(link, device, excitation_ma(device))


def _questions(settings: "Settings", sensors: "dict[str, Teds]") -> dict[str, str]:
    """By the key that each answer sets."""
    sensitivities = {
        f"channels.{index}.sensitivity_mv_g": f"Sensitivity of the sensor on {channel.physical}, in mV/g"
        for index, channel in enumerate(settings.channels)
        if channel.physical not in sensors
    }
    return sensitivities | {
        "machine.rpm": "Shaft speed in rpm, or several as [1800, 3000]",
        "machine.bearing": "Bearing: a catalogue name, or count,element_mm,pitch_mm,angle_deg",
        "mqtt.host": "Host of the MQTT broker",
    }


def _ask(key: str, question: str, values: dict[str, object], given: list[str]) -> list[str]:
    """Asks until the answer is valid or empty."""
    from daqd.config.loading import settings_without_file

    while answer := typer.prompt(f"{question} (Enter skips)", default="", show_default=False).strip():
        override = f"{key}={answer if key == 'machine.rpm' else json.dumps(answer)}"
        try:
            settings_without_file(values, [*given, override])
        except ConfigError as error:
            print(error, file=sys.stderr)
        else:
            return [override]
    return []


def _write_units(config: Path, folder: Path) -> None:
    from daqd.config.loading import load_settings
    from daqd.config.places import SYSTEM_STATE
    from daqd.service.units import hidden_from_service, unit_files

    settings = load_settings(config)
    # Unless the settings name a folder, systemd gives the service its own.
    state_dir = settings.state_dir.absolute() if _names_state_dir(config) else SYSTEM_STATE
    files = {folder / name: text for name, text in unit_files(config, state_dir).items()}
    changed = [path for path in files if path.exists() and path.read_text(encoding="utf-8") != files[path]]
    if changed:
        raise InputError(f"{changed[0]} exists with other content, and is left as it is. Move it away first")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    print(f"Wrote {folder / 'daqd.service'}. In daqd.service.d, remove `.off` from a drop-in to use it.")
    for path in hidden_from_service(config, state_dir):
        print(f"daqd: the service will not see {path}. Move it out of homes and /tmp", file=sys.stderr)


def _names_state_dir(config: Path) -> bool:
    from daqd.config.document import read_document

    return bool(read_document(config, None).values.get("state_dir"))
