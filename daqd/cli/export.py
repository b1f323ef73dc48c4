"""`daqd export`."""

import sys
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from daqd.cli.options import Config, Overrides, RunName, Simulate, Since, Until
from daqd.errors import InputError


class What(StrEnum):
    results = "results"
    process = "process"
    events = "events"
    waveforms = "waveforms"


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"
    tdms = "tdms"
    wav = "wav"


def export(
    what: Annotated[What, Argument(help="What to export.")] = What.results,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where to. [default: standard output]")
    ] = None,
    form: Annotated[
        Format | None, Option("--format", help="The format to write. [default: the file's suffix, else csv]")
    ] = None,
    run: RunName = None,
    since: Since = None,
    until: Until = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Write results, process values or events as CSV or JSON Lines, or waveforms as TDMS, CSV or WAV.

    The daemon need not run.

    \b
    Examples:
      daqd export --output results.csv
      daqd export process --output temperatures.csv
      daqd export events --format jsonl --since yesterday
      daqd export waveforms --since '2026-03-04 14:30' --until '2026-03-04 15:00' --output knock.tdms
      daqd export waveforms --since '2026-03-04 14:30:07' --until '2026-03-04 14:30:09' --output knock.wav
    """
    from daqd.cli.terminal import progress
    from daqd.config.loading import load_settings
    from daqd.outputs.export.selection import Selection
    from daqd.outputs.export.tables import write_table
    from daqd.outputs.words import counted
    from daqd.payloads import Entry, Event, Process, Result
    from daqd.time_parsing import parse_range

    form = _chosen_format(what, form, output)
    times = parse_range(since, until, datetime.now(UTC))
    settings = load_settings(config, overrides, simulate)
    selection = Selection(settings.state_dir, run, *times)
    if what is What.waveforms:
        from daqd.outputs.destination import WAVEFORMS, replacing_file
        from daqd.recordings.writers import write_csv, write_tdms, write_wav

        if output is None:
            raise InputError("waveforms need a file: add --output waveforms.tdms, .csv or .wav")
        waveforms, origin = selection.waveforms()
        write = {Format.tdms: write_tdms, Format.csv: write_csv, Format.wav: write_wav}[form]
        with replacing_file(output, WAVEFORMS[form]) as partial:
            count = write(partial, progress(waveforms, "Exporting"), origin)
    else:
        kinds: dict[What, type[Entry]] = {What.results: Result, What.process: Process, What.events: Event}
        payloads, kind = getattr(selection, what.value)(), kinds[what]
        count = write_table(output, progress(payloads, "Exporting") if output else payloads, kind, form)
    noun = "process message" if what is What.process else what.value.removesuffix("s")
    print(f"Exported {counted(count, noun)} of {selection}.", file=sys.stderr)
    if form is Format.wav and count > 1:
        print("WAV has no times, so any pauses between them are left out.", file=sys.stderr)


def _chosen_format(what: What, asked: Format | None, output: Path | None) -> Format:
    allowed = (Format.tdms, Format.csv, Format.wav) if what is What.waveforms else (Format.csv, Format.jsonl)
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    chosen = asked or {"json": "jsonl", "ndjson": "jsonl", "": allowed[0]}.get(suffix, suffix)
    if chosen not in allowed:
        raise InputError(f"{what} can be written as {' or '.join(allowed)}, not as {chosen}: see --format")
    return Format(chosen)
