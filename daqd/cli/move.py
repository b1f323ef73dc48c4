"""`daqd move`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from daqd.cli.options import Config, Overrides, Simulate


def move(
    run: Annotated[str, Argument(help="Name of a run that has ended.")],
    folder: Annotated[Path, Argument(help="A folder for this run alone. It is made if need be.")],
    unsent: Annotated[
        bool, Option("--unsent", help="Move it although the broker has not accepted all its messages.")
    ] = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Move a finished run's results and waveforms into a folder that opens on any machine.

    The copy is verified before anything is deleted. The daemon may keep running. The run's life stays
    in `daqd runs`.

    \b
    Examples:
      daqd move bearing-16 /media/usb/bearing-16
      daqd report --set state_dir=/media/usb/bearing-16
    """
    from daqd.config.loading import load_settings
    from daqd.outputs.campaign.measuring import measure
    from daqd.service.client import NotRunningError, ask
    from daqd.storage.move import move_run

    settings = load_settings(config, overrides, simulate)
    try:
        is_recording = bool(ask(settings.state_dir, "status"))
    except NotRunningError:
        is_recording = False
    with_unsent = unsent or settings.mqtt.host is None
    kept = move_run(settings.state_dir, run, folder, with_unsent, is_recording, measure)
    print(
        f"Run {run} is now in {folder}. `daqd report --set state_dir={folder.absolute()}` writes its report."
    )
    for copy in settings.state_dir.glob("journal.format*.db"):
        print(f"The safety copy {copy} takes {copy.stat().st_size / 1e6:,.1f} MB. daqd does not need it.")
    if kept >= 10**6:
        print(
            f"The journal keeps {kept / 1e6:,.0f} MB, which new results will fill. To give that back to the "
            "disk instead, repeat this command while the daemon is stopped."
        )
