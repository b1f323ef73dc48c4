"""`daqd.open_run`."""

import os
from pathlib import Path

from daqd.api.arguments import PathName, checked
from daqd.api.scored_run import ScoredRun
from daqd.config.places import find_state_folder
from daqd.errors import InputError
from daqd.storage.run import Run


@checked
def open_run(path: PathName | None = None, run: str | None = None, *, simulate: bool = False) -> ScoredRun:
    """Open a stored run by its name, or else the current one. The daemon may be running or not.

    `path` is a state folder, the folder of a moved run, or a settings file. Without it, the settings are
    found as the commands find them. `simulate` opens the state of the simulated rig.
    """
    place = Path(given).expanduser() if (given := path or os.environ.get("DAQD_CONFIG")) else None
    if place and not place.exists():
        raise InputError(f"there is no state folder or settings file {place}. A run's name goes in run=")
    if place and place.is_dir():
        folder = place / "simulated" if simulate else place
    else:
        folder = find_state_folder(place, None, simulate)
    stored = Run.open(folder.absolute(), run)
    archive = stored.waveforms()
    return ScoredRun(
        stored.record,
        stored.settings,
        lambda: stored,
        archive.read,
        kept=lambda: [entry.seq for entry in archive.entries()],
    )
