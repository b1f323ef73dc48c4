"""`daqd report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from daqd.cli.options import Config, Features, Overrides, Simulate, check_report


def report(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write it. [default: report-RUN.html]"),
    ] = None,
    run: Annotated[str | None, Option("--run", metavar="NAME", help="An earlier run.")] = None,
    features: Features = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Write a run's report as one printable HTML file, and print its conclusion. The daemon need not run.

    \b
    Examples:
      daqd report
      daqd report --simulate --features --output life.html
    """
    from daqd.config.loading import load_settings
    from daqd.storage.run import Run

    check_report(output)
    settings = load_settings(config, overrides, simulate)
    stored = Run.open(settings.state_dir, run)

    from daqd.outputs.report.run import write_run_report

    path = output or Path(f"report-{stored.name}.html")
    print(write_run_report(path, stored, stored.waveforms().read, features))
    print(f"The report is in {path}.")
