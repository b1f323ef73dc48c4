"""`daqd republish`."""

from datetime import UTC, datetime
from itertools import chain
from typing import Annotated

from typer import Option

from daqd.cli.options import Config, Overrides, RunName, Simulate, Since, Until
from daqd.errors import InputError, UnavailableError


def republish(
    run: RunName = None,
    since: Since = None,
    until: Until = None,
    first: Annotated[
        int | None, Option("--first", metavar="SEQ", min=0, max=10**9, help="First snapshot.")
    ] = None,
    last: Annotated[
        int | None, Option("--last", metavar="SEQ", min=0, max=10**9, help="Last snapshot.")
    ] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Publish recorded results and events again, with the same ids, for a subscriber that missed them.

    A running daemon and the retained topics are not disturbed.

    \b
    Examples:
      daqd republish --since '2 days ago'
      daqd republish --first 1200 --last 1400 --set mqtt.host=other-broker
    """
    from daqd.cli.terminal import progress
    from daqd.config.loading import load_settings
    from daqd.outputs import mqtt
    from daqd.outputs.words import counted
    from daqd.storage.run import Run, Span, list_runs
    from daqd.time_parsing import parse_range

    start, end = parse_range(since, until, datetime.now(UTC))
    span = Span(first, last, *(time.timestamp() if time else None for time in (start, end)))
    settings = load_settings(config, overrides, simulate)
    chosen = Run.open(settings.state_dir, run)
    runs = list_runs(settings.state_dir) if run is None and (start or end) else [chosen]
    messages = chain.from_iterable(each.messages(span) for each in runs)
    head = next(messages, None)
    if head is None:
        raise InputError(
            f"nothing is recorded in that range; "
            f"run {chosen.name} has {counted(chosen.record.snapshots, 'snapshot')}"
        )
    accepted, refused = mqtt.republish(settings, progress(chain([head], messages), "Publishing"))
    print(f"The broker at {settings.mqtt.address} accepted {counted(accepted, 'message')}.")
    if refused:
        causes = "; ".join(f"{count} {cause}" for cause, count in refused.items())
        raise UnavailableError(f"the broker did not take {counted(refused.total(), 'message')}: {causes}")
