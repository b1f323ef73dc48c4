"""`daqd new-run`."""

from typing import Annotated, Literal

from typer import Argument, Option

from daqd.cli.options import Config, Overrides, Simulate
from daqd.cli.run_details import Remarks, Serial, checked_changes, set_details


def new_run(
    name: Annotated[str | None, Argument(help="Name of the new run. [default: the time in UTC]")] = None,
    serial: Serial = None,
    remarks: Remarks = None,
    outcome: Annotated[
        Literal["failed", "suspended", "excluded"] | None,
        Option("--outcome", help="Set the outcome of the run that ends. [default: as daqd saw it]"),
    ] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Archive the run and start the next bearing, with a new baseline. A trip stays.

    \b
    Examples:
      daqd new-run bearing-17
      daqd new-run bearing-18 --serial SN-0418 --remarks "Lot B" --outcome failed
    """
    from daqd.config.places import find_state_folder
    from daqd.service.client import NotRunningError, ask

    of_new, of_ended = checked_changes(serial=serial, remarks=remarks), checked_changes(outcome=outcome)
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
    if outcome and not reply["ended"]:
        print("No run has ended, so --outcome was not used.")
    for run, changes in ((reply["run"], of_new), (reply["ended"], of_ended)):
        if run and changes:
            set_details(run, changes, config, overrides, simulate)
