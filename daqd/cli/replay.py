"""`daqd replay`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from daqd.cli.options import (
    Bearing,
    Channels,
    Features,
    Json,
    Model,
    Overrides,
    Rate,
    Report,
    Rpm,
    check_report,
)
from daqd.cli.terminal import progress
from daqd.errors import InputError
from daqd.names import plain_name

if TYPE_CHECKING:
    from daqd.config.settings import Settings
    from daqd.outcome import Outcome, RunKey
    from daqd.recordings.life import Life


def replay(
    path: Annotated[Path, Argument(help="A folder of snapshot files, one long file, or an archived run.")],
    rate: Rate = None,
    channels: Channels = None,
    interval: Annotated[
        float | None, Option(metavar="S", help="Seconds between files, or per snapshot of one long file.")
    ] = None,
    baseline: Annotated[
        int | None, Option(metavar="N", help="Snapshots to learn from. [default: 300]")
    ] = None,
    rpm: Rpm = None,
    tach: Annotated[
        str | None, Option(metavar="COLUMN", help="A tachometer's pulses, or the speed in rpm.")
    ] = None,
    pulses: Annotated[
        int | None, Option(metavar="N", min=1, max=10_000, help="Its pulses in one turn. [default: 1]")
    ] = None,
    load: Annotated[
        str | None, Option(metavar="COLUMN", help="The load. Each gets its own baseline.")
    ] = None,
    temperature: Annotated[str | None, Option(metavar="COLUMNS", help="Temperatures, such as 7,8.")] = None,
    bearing: Bearing = None,
    model: Model = None,
    as_json: Json = False,
    report: Report = None,
    features: Features = False,
    overrides: Overrides = None,
) -> None:
    """Score a recorded life as the daemon would have. It needs no settings, state or broker.

    Naming the damaged part takes --bearing with --rpm or --tach, or --model.

    \b
    Examples:
      daqd replay ims/2nd_test --rate 20480 --baseline 200
      daqd replay femto/Bearing1_1 --baseline 90 --report life.html
      daqd replay life.tdms --tach tacho --pulses 4 --load force --temperature t1,t2 --bearing 6307
      daqd replay life.tdms --rpm 3000 --bearing 6307 --json > results.jsonl
    """
    from daqd.outcome import RunKey
    from daqd.recordings.life import open_life
    from daqd.recordings.process_columns import ProcessColumns

    check_report(report, path)
    life = open_life(path, rate, channels, interval, ProcessColumns(tach, pulses, load, temperature))
    given: dict[str, dict[str, Any]] = {
        "baseline": {"snapshots": baseline},
        "machine": {"rpm": rpm, "bearing": bearing},
        "diagnosis": {"model": model},
    }
    settings = _settings(life, given, overrides)
    for note in life.notes:
        print(f"daqd: {note}", file=sys.stderr)
    name = path.stem if path.is_file() else path.resolve().name
    run = RunKey(plain_name(name, "life"), settings.rig, life.stream.source)
    outcomes = _outcomes(life, settings, run, as_json)
    if as_json and not report:
        for _ in outcomes:
            pass
        return

    from daqd.cli.replay_summary import summarise

    summarise(outcomes, life, settings, run, report, features, sys.stderr if as_json else sys.stdout)


def _settings(life: "Life", given: dict[str, dict[str, Any]], overrides: list[str] | None) -> "Settings":
    """The options, over the settings that an archived run was scored with. A recording has no default rig."""
    from daqd.config.loading import settings_without_file

    values: dict[str, Any] = {name: dict(section) for name, section in life.settings.items()}
    own_bearings = values.pop("bearings", None)
    if own_bearings and given["machine"]["bearing"] is None:
        values["channels"] = [{"name": name, "bearing": bearing} for name, bearing in own_bearings.items()]
    values.setdefault("machine", {"rpm": [], "bearing": None})
    for name, section in given.items():
        values.setdefault(name, {}).update(
            {key: value for key, value in section.items() if value is not None}
        )
    settings = settings_without_file({"rig": "replay", "source": "replay", **values}, overrides)
    measured = any(channel.kind == "tacho" for channel in life.stream.process)
    if settings.machine.bearing and not (settings.machine.rpm or measured):
        raise InputError("--bearing needs the shaft's speed: add --rpm, or --tach")
    return settings


def _outcomes(life: "Life", settings: "Settings", run: "RunKey", as_json: bool) -> "Iterator[Outcome]":
    """With `as_json`, results go to standard output as they are made, and warnings to standard error."""
    from daqd.monitor.monitor import Monitor

    model = None
    if settings.diagnosis.model:
        from daqd.training.modelfile import load_model

        model = load_model(settings.diagnosis.model)
    monitor = Monitor(settings, run, life.stream, model=model)
    with closing(life.snapshots()) as snapshots:
        for snapshot in progress(snapshots, "Replaying", life.count):
            outcome = monitor.step(snapshot, resumable=False)
            if as_json:
                print(*(result.model_dump_json() for result in outcome.results), sep="\n")
                for event in outcome.events:
                    if event.level != "info":
                        print(f"daqd: snapshot {event.seq}: {event.message}", file=sys.stderr)
            yield outcome
