"""`daqd new-run`."""

from typing import Annotated

from typer import Argument

from daqd.cli.options import Config, Overrides, Simulate


def new_run(
    name: Annotated[str | None, Argument(help="Name of the new run. [default: the time in UTC]")] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Archive the run and start the next bearing, with a new baseline. A trip stays.

    \b
    Example:
      daqd new-run bearing-17
    """
    from daqd.config.places import find_state_folder
    from daqd.service.client import NotRunningError, ask

    try:
        reply = ask(find_state_folder(config, overrides, simulate), "new-run", text=name)
        begins = "has begun"
    except NotRunningError:
        from daqd.config.loading import load_settings
        from daqd.service.without_daemon import begin_run_without_daemon

        reply = begin_run_without_daemon(load_settings(config, overrides, simulate), name)
        begins = "begins when the daemon is started"
    if reply["ended"]:
        print(f"Run {reply['ended']} is archived. `daqd report --run {reply['ended']}` writes its report.")
    print(f"Run {reply['run']} {begins}.")
