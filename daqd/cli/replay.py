"""`daqd replay`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from daqd.cli.garbage import collect_garbage_rarely
from daqd.cli.options import (
    Baseline,
    Bearing,
    Channels,
    Features,
    Interval,
    Json,
    Load,
    Model,
    Overrides,
    Pulses,
    Rate,
    Report,
    Rpm,
    Tach,
    Temperature,
    Unit,
    check_report,
)
from daqd.cli.terminal import progress

if TYPE_CHECKING:
    from daqd.outcome import Outcome


def replay(
    path: Annotated[Path, Argument(help="A folder of snapshot files, one long file, or an archived run.")],
    rate: Rate = None,
    channels: Channels = None,
    unit: Unit = None,
    interval: Interval = None,
    baseline: Baseline = None,
    rpm: Rpm = None,
    tach: Tach = None,
    pulses: Pulses = None,
    load: Load = None,
    temperature: Temperature = None,
    bearing: Bearing = None,
    model: Model = None,
    as_json: Json = False,
    report: Report = None,
    features: Features = False,
    overrides: Overrides = None,
) -> None:
    """Score a recorded life as the daemon would have. It needs no settings, state or broker.

    Naming the damaged part takes --model, or --bearing with --rpm, --tach or a speed that the file states.
    `daqd inspect` shows how the files are read.

    \b
    Examples:
      daqd replay ims/2nd_test --rate 20480 --baseline 200
      daqd replay femto/Bearing1_1 --baseline 90 --report life.html
      daqd replay life.tdms --tach tacho --pulses 4 --load force --temperature t1,t2 --bearing 6307
      daqd replay life.tdms --rpm 3000 --bearing 6307 --json > results.jsonl
    """
    from daqd.service.replay_pool import pool_for

    check_report(report, path)
    collect_garbage_rarely()
    with pool_for(path) as pool:
        from daqd.service.replay import Replay, ReplayOptions

        options = ReplayOptions(
            rate=rate,
            channels=channels,
            unit=unit,
            interval=interval,
            baseline=baseline,
            rpm=rpm,
            tach=tach,
            pulses=pulses,
            load=load,
            temperature=temperature,
            bearing=bearing,
            model=model,
            overrides=overrides or (),
        )
        recording = Replay(path, options)
        for note in recording.life.notes:
            print(f"daqd: {note}", file=sys.stderr)
        with closing(recording.outcomes(pool)) as scored:
            outcomes = progress(scored, "Replaying", recording.life.count)
            if as_json:
                outcomes = _printed(outcomes)
            if as_json and not report:
                for _ in outcomes:
                    pass
                return

            from daqd.cli.replay_summary import summarise

            summarise(recording, outcomes, report, features, sys.stderr if as_json else sys.stdout)


def _printed(outcomes: "Iterable[Outcome]") -> "Iterator[Outcome]":
    """Results go to standard output as they are made, and warnings to standard error."""
    for outcome in outcomes:
        print(*(result.model_dump_json() for result in outcome.results), sep="\n")
        for event in outcome.events:
            if event.level != "info":
                print(f"daqd: snapshot {event.seq}: {event.message}", file=sys.stderr)
        yield outcome
