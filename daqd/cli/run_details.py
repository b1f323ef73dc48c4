"""Setting a run's outcome and details, which `daqd runs` and `daqd new-run` share."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Serial = Annotated[str | None, Option("--serial", metavar="TEXT", help="Set the bearing's serial number.")]
Remarks = Annotated[str | None, Option("--remarks", metavar="TEXT", help="Set the run's remarks.")]


def checked_changes(**options: str | None) -> dict[str, Any]:
    """The details that these options change. `auto` gives the outcome or the life back to daqd."""
    changes: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not changes:
        return {}
    from daqd.storage.run_files import checked_details

    changes |= {name: None for name in ("outcome", "life_hours") if changes.get(name) == "auto"}
    return checked_details(changes).model_dump(include=set(changes))


def set_details(
    run: str, changes: dict[str, Any], config: Path | None, overrides: list[str] | None, simulate: bool
) -> None:
    """The daemon writes them if it runs, since the members of its group cannot write to its folder."""
    from daqd.config.places import find_state_folder
    from daqd.service.client import NotRunningError, ask

    state_dir = find_state_folder(config, overrides, simulate)
    try:
        notes = ask(state_dir, "details", text=run, details=changes)["messages"]
    except NotRunningError:
        from daqd.service.without_daemon import change_details_without_daemon

        notes = change_details_without_daemon(state_dir, run, changes)
    for note in notes:
        print(f"daqd: {note}", file=sys.stderr)
