"""The systemd unit and its drop-ins, filled in for this installation."""

import sys
from pathlib import Path

import daqd
from daqd.config.document import SYSTEM_FILE
from daqd.config.places import SYSTEM_STATE
from daqd.errors import InputError

_PACKAGE = Path(daqd.__file__).parent
TEMPLATES = _PACKAGE / "units" if (_PACKAGE / "units").is_dir() else _PACKAGE.parent / "systemd"
"""A wheel carries a copy of the checkout's folder."""
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
"""Folders that the unit's sandbox hides from the daemon."""


def unit_files(config: Path, state_dir: Path) -> dict[str, str]:
    """By path within systemd's folder. A drop-in that ends in `.off` is for the user to rename."""
    program = Path(sys.executable).with_name("daqd")
    unit = (TEMPLATES / "daqd.service").read_text(encoding="utf-8")
    unit = unit.replace("/opt/daqd/bin/daqd", _quoted(program)).replace(str(SYSTEM_FILE), _quoted(config))
    files = {"daqd.service": unit}
    for path in sorted((TEMPLATES / "drop-ins").glob("*.conf")):
        text, suffix = path.read_text(encoding="utf-8"), ".off"
        if path.stem == "data-disk" and not state_dir.is_relative_to(SYSTEM_STATE):
            text, suffix = text.replace("/srv/daqd", _quoted(state_dir)), ""
        files[f"daqd.service.d/{path.name}{suffix}"] = text
    return files


def hidden_from_service(config: Path, state_dir: Path) -> list[Path]:
    paths = (Path(sys.executable), config, state_dir)
    return [path for path in paths if any(path.is_relative_to(folder) for folder in HIDDEN)]


def _quoted(path: Path) -> str:
    if any(character in '"\\$' or not character.isprintable() for character in str(path)):
        raise InputError(f"a unit file cannot name {str(path)!r}. Use a path without quotes, `$` or `\\`")
    text = str(path).replace("%", "%%")
    return f'"{text}"' if " " in text or "'" in text else text
