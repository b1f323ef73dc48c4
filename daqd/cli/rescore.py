"""`daqd rescore`."""

import sys
from typing import Annotated

from typer import Option

from daqd.cli.garbage import collect_garbage_rarely
from daqd.cli.options import Config, Json, Overrides, Simulate
from daqd.errors import InputError

APPLY_S = 3600.0
"""How long to wait for a daemon that scores a long run again."""


def rescore(
    run: Annotated[
        str | None, Option("--run", metavar="NAME", help="The run. [default: the current one]")
    ] = None,
    as_json: Json = False,
    apply: Annotated[
        bool,
        Option("--apply", help="Let the current run go on from the new result. Nothing published changes."),
    ] = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Score a stored run again with other settings, and show what would differ.

    The settings under `stages` and `baseline`, and machine.stopped_g, can differ. Those that you do not give
    are the run's own.

    \b
    Examples:
      daqd rescore --set stages.step_db=2
      daqd rescore --run bearing-17 --set baseline.snapshots=120 --json > results.jsonl
      daqd rescore --set stages.step_db=2 --apply
    """
    collect_garbage_rarely()

    from daqd.cli.engineer import command
    from daqd.cli.rescore_summary import Comparison, chosen_settings
    from daqd.config.loading import load_settings
    from daqd.monitor.scoring_settings import scoring_values
    from daqd.storage.run import Run

    configured = load_settings(config, overrides, simulate)
    stored = Run.open(configured.state_dir, run)
    if apply and stored.name != Run.open(configured.state_dir).name:
        raise InputError(f"run {stored.name} has ended, and --apply works only on the current run")
    settings, notes = chosen_settings(configured, stored, overrides or [])
    comparison = Comparison(settings, stored)
    comparison.score(print_results=as_json)
    print(*notes, *comparison.lines(), sep="\n", file=sys.stderr if as_json else sys.stdout)
    if apply:
        command("rescore", config, overrides, simulate, settings=scoring_values(settings), timeout_s=APPLY_S)
