"""`daqd.read` and `daqd.replay`."""

import logging
import tempfile
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from daqd.api.arguments import (
    Column,
    Columns,
    Overrides,
    PathName,
    as_bearing,
    as_option,
    as_overrides,
    checked,
)
from daqd.bearings import Bearing
from daqd.recordings.reader import Recording, read_recording

if TYPE_CHECKING:
    from daqd.api.scored_run import ScoredRun

log = logging.getLogger(__name__)


@checked
def read(
    path: PathName, rate: float | None = None, channels: Columns | None = None, *, unit: str | None = None
) -> Recording:
    """Read a waveform file of any format that daqd knows. Its `samples` are in g, one row for each channel.

    The keywords are the options of `daqd diagnose`: the sample rate in Hz, the channels by name or by column
    number from 1, and the unit or the sensitivity of the file's values.
    """
    recording = read_recording(path, rate, as_option(channels), unit)
    _tell(path, recording.notes)
    return recording


@checked
def replay(
    path: PathName,
    *,
    rate: float | None = None,
    channels: Columns | None = None,
    unit: str | None = None,
    interval: float | None = None,
    baseline: int | None = None,
    rpm: float | None = None,
    tach: Column | None = None,
    pulses: int | None = None,
    load: Column | None = None,
    temperature: Columns | None = None,
    bearing: Bearing | str | None = None,
    model: PathName | None = None,
    report: PathName | None = None,
    features: bool = False,
    set: Overrides = (),
) -> "ScoredRun":
    """Score a recorded life as the daemon would have: a folder of files, one long file, or an archived run.

    The keywords are the options of `daqd replay`, and the results are the ones that it prints.
    """
    # `daqd.read` does not wait for these.
    from daqd.api.scored_run import CollectedPayloads, ScoredRun
    from daqd.outputs.destination import REPORT, check_destination
    from daqd.service.replay import Replay, ReplayOptions

    if report is not None:
        check_destination(Path(report), REPORT, [Path(path)])
    options = ReplayOptions(
        rate=rate,
        channels=as_option(channels),
        unit=unit,
        interval=interval,
        baseline=baseline,
        rpm=rpm,
        tach=as_option(tach),
        pulses=pulses,
        load=as_option(load),
        temperature=as_option(temperature),
        bearing=as_bearing(bearing),
        model=None if model is None else Path(model),
        overrides=as_overrides(set),
    )
    recording, payloads = Replay(Path(path), options), CollectedPayloads()
    _tell(path, recording.life.notes)
    with closing(recording.outcomes()) as scored:
        outcomes = map(payloads.add, scored)
        if report is None:
            deque(outcomes, maxlen=0)
        else:
            from daqd.outputs.report.run import write_run_report

            with tempfile.TemporaryDirectory(prefix="daqd-") as folder:
                stored = recording.store(outcomes, Path(folder))
                write_run_report(Path(report), stored, recording.waveform, features)
    return ScoredRun(
        recording.run, recording.settings.model_dump(mode="json"), lambda: payloads, recording.waveform
    )


def _tell(path: PathName, notes: Iterable[str]) -> None:
    for note in notes:
        log.warning("%s: %s", path, note)
