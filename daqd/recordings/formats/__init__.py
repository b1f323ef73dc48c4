"""One module per file format, each with `contents(path)`. A library loads when its format is met."""

from importlib import import_module
from pathlib import Path

from daqd.errors import InputError
from daqd.recordings.contents import Contents

MODULES = {
    ".lvm": "lvm",
    ".mat": "matlab",
    ".npy": "npy",
    ".npz": "npz",
    ".tdms": "tdms",
    ".uff": "uff",
    ".uff58": "uff",
    ".unv": "uff",
    ".wav": "wav",
}
"""By suffix. Any other file is read as delimited text."""
LARGEST_LOADED_MB = 1_000
"""The limit for formats that their library can only load whole."""


def open_contents(path: Path) -> Contents:
    if path.is_dir():
        raise InputError("it is a folder, not a file")
    size = path.stat().st_size
    if not size:
        raise InputError("it is empty")
    module = MODULES.get(path.suffix.lower(), "text")
    if module in ("matlab", "npz", "uff") and size > LARGEST_LOADED_MB * 1e6:
        raise InputError(f"this format is read up to {LARGEST_LOADED_MB} MB. Save it as TDMS, WAV or .npy")
    contents: Contents = import_module(f"{__name__}.{module}").contents(path)
    return contents
