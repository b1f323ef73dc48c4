"""Finds the daemon's state folder without validating the settings, so `daqd status` works during an edit."""

import os
from collections.abc import Sequence
from pathlib import Path

from daqd.config.document import SYSTEM_FILE, Document, read_document

SYSTEM_STATE = Path("/var/lib/daqd")
JOURNAL_FILE = "journal.sqlite"
ARCHIVE_FOLDER = "waveforms"
STAND_INS = ("simulated", "replay")
"""The sources that are not the rig. Each keeps its state in a subfolder of this name."""


def systemd_credential(name: str) -> Path | None:
    """The file in which systemd hands this credential to the service, if it does."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, name) if folder and os.access(Path(folder, name), os.F_OK) else None


def state_folder(document: Document, simulate: bool) -> Path:
    if written := document.values.get("state_dir"):
        folder = document.resolved_path(("state_dir",), Path(str(written)))
    elif from_systemd := os.environ.get("STATE_DIRECTORY"):
        folder = Path(from_systemd.split(":")[0])
    elif document.path and document.path.absolute().parent == SYSTEM_FILE.parent:
        folder = SYSTEM_STATE
    else:
        folder = document.resolved_path(("state_dir",), Path("state"))
    source = "simulated" if simulate else document.values.get("source")
    return folder / source if source in STAND_INS else folder


def find_state_folder(path: Path | None, overrides: Sequence[str] | None, simulate: bool) -> Path:
    return state_folder(read_document(path, overrides), simulate)
