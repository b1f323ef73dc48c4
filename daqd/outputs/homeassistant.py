"""The retained message with which Home Assistant discovers a rig as one device."""

import json
import math
from collections.abc import Sequence

from daqd import __version__
from daqd.config.settings import Settings
from daqd.payloads import Process

BIRTH_TOPIC = "homeassistant/status"
PROCESS_TOPIC = "process/now"
"""Retains the newest process values. It does not end in `latest`, since those topics all hold results."""

_MEASUREMENTS = {
    "health": ("health", "%"),
    "rms_g": ("RMS", "g"),
    "peak_g": ("peak", "g"),
    "velocity_mm_s": ("velocity", "mm/s"),
}
_WORDS = {"stage": "stage", "fault": "fault", "sensor": "sensor"}


def _identifier(name: str) -> str:
    """Only letters, digits, '_' and '-', and different for different names."""
    return name.replace("_", "__").replace(".", "_-")


def _value(field: str) -> dict[str, object]:
    return {"platform": "sensor", "value_template": f"{{{{ value_json.{field} }}}}"}


def _problem(condition: str) -> dict[str, object]:
    template = f"{{{{ 'ON' if {condition} else 'OFF' }}}}"
    return {"platform": "binary_sensor", "device_class": "problem", "value_template": template}


def discovery(
    settings: Settings, channels: Sequence[str], removed: Sequence[str] = (), process: Process | None = None
) -> tuple[str, bytes]:
    """Topic and payload. Sensors read `latest`, since Home Assistant dates a value by its arrival."""
    root, device = f"{settings.mqtt.prefix}/{settings.rig}", f"daqd_{_identifier(settings.rig)}"
    status = {"state_topic": f"{root}/status"}
    components = {
        "trip": _problem("value_json.get('trip')") | status | {"name": "Trip"},
        "daemon": _problem("value_json.get('problems')") | status | {"name": "Daemon"},
    }
    expiry = {"expire_after": math.ceil(3 * settings.snapshot.interval_s) + 10}
    now = {"state_topic": f"{root}/{PROCESS_TOPIC}"} | expiry
    for channel, reading in process.readings.items() if process else ():
        key, own = _identifier(channel), f"readings['{channel}']"
        details = {"name": channel, "unit_of_measurement": reading.unit, "state_class": "measurement"}
        if (reading.kind, reading.unit) in (("temperature", "°C"), ("voltage", "V")):
            details["device_class"] = reading.kind
        components[f"{key}_value"] = _value(f"{own}.value") | now | details
        fault = _problem(f"value_json.{own}.sensor != 'ok'")
        components[f"{key}_sensor_fault"] = fault | now | {"name": f"{channel} sensor fault"}
    for channel in (*channels, *removed):
        key = _identifier(channel)
        latest = {"state_topic": f"{root}/{channel}/latest"} | expiry
        damage = _problem("value_json.worst_stage in ('degraded', 'failure')")
        components[f"{key}_damage"] = damage | latest | {"name": f"{channel} damage"}
        for field, label in _WORDS.items():
            components[f"{key}_{field}"] = _value(field) | latest | {"name": f"{channel} {label}"}
        for field, (label, unit) in _MEASUREMENTS.items():
            details = {
                "name": f"{channel} {label}",
                "unit_of_measurement": unit,
                "state_class": "measurement",
            }
            components[f"{key}_{field}"] = _value(field) | latest | details
    entities = {key: entity | {"unique_id": f"{device}_{key}"} for key, entity in components.items()}
    gone = [f"{root}/{channel}/latest" for channel in removed]
    # An entity that is given with nothing but its platform is deleted.
    entities |= {
        key: {"platform": it["platform"]} for key, it in entities.items() if it["state_topic"] in gone
    }
    config = {
        "device": {"identifiers": [device], "name": settings.rig, "model": "daqd"},
        "origin": {"name": "daqd", "sw_version": __version__},
        "availability": [{"topic": f"{root}/status", "value_template": "{{ value_json.state }}"}],
        "components": entities,
    }
    return f"homeassistant/device/{device}/config", json.dumps(config, separators=(",", ":")).encode()
