"""Settings of a rig that has every kind of channel."""

from pathlib import Path

from daqd.config.loading import load_settings

PROFILE = Path(__file__).parents[1] / "hardware" / "profiles" / "cdaq-process.yaml"
RUN_LINE = "cDAQ1Mod2/port0/line0"
TACH = {"name": "tach", "kind": "tacho"}
FORCE = {"name": "force", "kind": "load", "scale": 2, "unit": "kN"}
OIL = {"name": "oil", "kind": "temperature", "sensor": "K"}


def whole_rig(*overrides):
    return load_settings(PROFILE, overrides)
