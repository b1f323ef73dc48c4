"""Names of rigs, runs and channels. They become MQTT topic levels and file names, so they are kept plain."""

import re

from daqd.errors import InputError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot be a name: use up to 64 of the letters A to Z, digits, '_', '-' and '.', "
            "and begin with a letter or a digit"
        )
    return name


def plain_name(text: str, default: str) -> str:
    """The nearest valid name to text from a file, such as a column's title."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.-")[:64] or default
