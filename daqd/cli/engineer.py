"""`daqd dismiss`, `daqd condition` and `daqd note`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from daqd.cli.options import Config, Overrides, Simulate


def dismiss(
    reason: Annotated[str, Argument(help="Why the warning is false. The run's record keeps it.")],
    channel: Annotated[
        str | None,
        Option(
            "--channel",
            metavar="NAME",
            help="The channel to dismiss. [default: every channel that has warned]",
        ),
    ] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Withdraw a warning, take the present level as normal, and watch for the next.

    \b
    Example:
      daqd dismiss "The sensor was remounted" --channel ch2
    """
    command("dismiss", config, overrides, simulate, text=reason, channel=channel)


def condition(
    name: Annotated[str, Argument(help="A name of your choice. A run begins in `default`.")],
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Declare the operating condition, such as a load, so that it has its own baseline.

    \b
    Examples:
      daqd condition 8kN
      daqd condition default
    """
    command("condition", config, overrides, simulate, text=name)


def note(
    text: Annotated[str, Argument(help="One line.")],
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Log a remark in the run's events and its report.

    \b
    Example:
      daqd note "Stopped to add 2 g of grease"
    """
    command("note", config, overrides, simulate, text=text)


def command(
    name: str, config: Path | None, overrides: list[str] | None, simulate: bool, **arguments: Any
) -> None:
    """Give a command to the daemon or, if none is running, carry it out on the stored state."""
    from daqd.config.places import find_state_folder
    from daqd.service.client import NotRunningError, ask, user_name

    arguments["user"] = user_name()
    try:
        reply = ask(find_state_folder(config, overrides, simulate), name, **arguments)
    except NotRunningError:
        from daqd.config.loading import load_settings
        from daqd.service.without_daemon import command_without_daemon

        arguments.pop("timeout_s", None)
        reply = command_without_daemon(load_settings(config, overrides, simulate), name, arguments)
    print(*reply["messages"], sep="\n", file=sys.stderr if name == "rescore" else sys.stdout)
    if reply["problem"]:
        print(f"daqd: this is in force, but not yet on the disk: {reply['problem']}", file=sys.stderr)
