"""`daqd ack`."""

from typing import Annotated

from typer import Option

from daqd.cli.options import Config, Overrides, Simulate


def ack(
    trip: Annotated[bool, Option("--trip", help="Release the trip, so that the rig may run again.")] = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Acknowledge the open warnings and alarms, or release the trip. It prints what it closed.

    \b
    Examples:
      daqd ack
      daqd ack --trip
    """
    from daqd.config.places import find_state_folder
    from daqd.service.client import NotRunningError, ask

    try:
        reply = ask(find_state_folder(config, overrides, simulate), "ack", trip=trip)
    except NotRunningError:
        if not trip:
            raise
        from daqd.config.loading import load_settings
        from daqd.service.without_daemon import release_without_daemon

        if release_without_daemon(load_settings(config, overrides, simulate)) is None:
            raise
        print("The trip is released. The line stays low until a daemon has checked the signals.")
        return
    if closed := reply["acknowledged"]:
        print(
            "Acknowledged:" if len(closed) == 1 else f"Acknowledged {len(closed):,} events, the worst first:"
        )
        print(*(f"  {line}" for line in closed), sep="\n")
    if trip:
        print("The trip is released: the rig may run." if reply["released"] else "The rig was not tripped.")
    elif reply["trip"]:
        print(f"The rig stays tripped ({reply['trip']}). `daqd ack --trip` releases it.")
    elif not reply["acknowledged"]:
        print("Nothing is open.")
