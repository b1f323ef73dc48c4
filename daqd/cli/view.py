"""`daqd view`."""

import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from daqd.cli.options import (
    Baseline,
    Bearing,
    Channels,
    Config,
    Interval,
    Load,
    Model,
    Overrides,
    Pulses,
    Rate,
    Rpm,
    Simulate,
    Tach,
    Temperature,
    Unit,
)
from daqd.cli.terminal import progress
from daqd.errors import InputError

if TYPE_CHECKING:
    from daqd.config.web import WebSettings
    from daqd.service.replay import ReplayOptions


def view(
    path: Annotated[
        Path | None,
        Argument(help="A recorded life, a state folder or a moved run. [default: the settings' state_dir]"),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65_535, help="0 takes any free one. [default: web.port]")
    ] = None,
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
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Serve the page for stored runs or a recorded life, with no daemon. Ctrl-C stops it.

    A recorded life is scored first, with the options of `daqd replay`.

    \b
    Examples:
      daqd view
      daqd view /mnt/archive/bearing-7 --port 8471
      daqd view ims/2nd_test --rate 20480 --baseline 200 --rpm 2000 --bearing ZA-2115
    """
    from daqd.config.loading import load_settings, settings_without_file
    from daqd.service.replay import ReplayOptions

    overrides = [*(overrides or ()), *([] if port is None else [f"web.port={port}"])]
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
        overrides=overrides,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if path is None:
            settings = load_settings(config, overrides, simulate)
            _view_stored(settings.web, settings.state_dir, options)
        elif folder := _state_folder(path, simulate):
            _view_stored(settings_without_file({}, overrides).web, folder, options)
        else:
            _view_recording(path, options)


def _state_folder(path: Path, simulate: bool) -> Path | None:
    """The folder of the journal that a path means; None if it is a recording."""
    from daqd.config.places import JOURNAL_FILE, STAND_INS

    if path.name == JOURNAL_FILE:
        return path.parent
    folders = [path / "simulated"] * simulate + [path, *(path / source for source in STAND_INS)]
    return next((folder for folder in folders if (folder / JOURNAL_FILE).is_file()), None)


def _view_stored(web: "WebSettings", state_dir: Path, options: "ReplayOptions") -> None:
    from daqd.outputs.web.stored import StoredPage
    from daqd.outputs.web.waveforms import ArchivedWaveforms
    from daqd.storage.run import Run

    given = [
        f"--{name}" for name, value in vars(options).items() if value is not None and name != "overrides"
    ]
    if given:
        raise InputError(
            f"{state_dir} holds runs that are already scored, so leave out {' and '.join(given)}. "
            "To score one again from its samples, give its folder under waveforms/"
        )
    Run.open(state_dir)
    with closing(StoredPage(web, state_dir, ArchivedWaveforms())) as page:
        _serve(page.url)


def _view_recording(path: Path, options: "ReplayOptions") -> None:
    """The port is taken first, so that a long replay is not wasted on one that is in use."""
    from tempfile import TemporaryDirectory

    from daqd.outputs.web.stored import StoredPage
    from daqd.outputs.web.waveforms import RecordedWaveforms
    from daqd.service.replay import Replay

    replay = Replay(path, options)
    for note in replay.life.notes:
        print(f"daqd: {note}", file=sys.stderr)
    with (
        TemporaryDirectory(prefix="daqd-view-", ignore_cleanup_errors=True) as folder,
        closing(StoredPage(replay.settings.web, Path(folder), RecordedWaveforms(replay.waveform))) as page,
    ):
        with closing(replay.outcomes()) as outcomes:
            replay.store(progress(outcomes, "Replaying", replay.life.count), Path(folder))
        _serve(page.url)


def _serve(url: str) -> None:
    print(f"The page is at {url}\nCtrl-C stops it.", flush=True)
    while True:
        time.sleep(3600)
