"""`daqd capture`."""

from typing import Annotated

from typer import Argument

from daqd.cli.options import Config, Overrides, Simulate


def capture(
    reason: Annotated[str | None, Argument(help="A note for the event log.", show_default=False)] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Keep every sample of this minute, the one before and the one after.

    \b
    Example:
      daqd capture "whine from the drive end"
    """
    from daqd.config.places import find_state_folder
    from daqd.service.client import ask

    reply = ask(find_state_folder(config, overrides, simulate), "capture", timeout_s=70, text=reason)
    print(f"Capturing into {reply['folder']}. The samples so far are on the disk.")
