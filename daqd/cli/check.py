"""`daqd check`."""

import json
import sys
from typing import Annotated

from typer import Exit, Option

from daqd.cli.options import Config, Json, Overrides, Simulate
from daqd.gravity import G_M_S2


def check(
    seconds: Annotated[int, Option("--seconds", min=1, max=60, metavar="S", help="How long to listen.")] = 3,
    lines: Annotated[
        bool, Option("--lines", help="Also switch the trip and heartbeat lines. THE RIG MAY START.")
    ] = False,
    calibrate: Annotated[
        str | None,
        Option("--calibrate", metavar="CHANNEL", help="Only measure this sensor on a 159.2 Hz calibrator."),
    ] = None,
    level: Annotated[
        float,
        Option("--level", min=0.1, max=1000, metavar="M/S2", help="The calibrator's RMS: 1 g, or often 10."),
    ] = G_M_S2,
    as_json: Json = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Acquire for a few seconds, and check the rate, the sensors, the trip, the broker and the disk.

    Exits 0 when the rig is ready, 1 when a check fails and 69 when a daemon holds the rig.

    \b
    Examples:
      daqd check -c config.yaml
      daqd check --lines
      daqd check --calibrate ch1 --level 10
    """
    from daqd.config.loading import load_settings

    settings = load_settings(config, overrides, simulate)

    from daqd.service.preflight import calibration, preflight

    if settings.source == "ni" and not as_json:
        print(f"Settling for {settings.ni.settle_s:g} s, then listening for {seconds} s.", file=sys.stderr)
    width = max(9, *(len(channel.name) for channel in settings.channels))
    verdicts = []
    findings = (
        calibration(settings, seconds, calibrate, level) if calibrate else preflight(settings, seconds, lines)
    )
    for finding in findings:
        verdicts.append(finding.verdict)
        row = f"{finding.verdict.replace('failed', 'FAILED'):<7}  {finding.part:<{width}}  {finding.text}"
        print(json.dumps(finding._asdict()) if as_json else row, flush=True)
    failed, warnings = verdicts.count("failed"), verdicts.count("warning")
    if not (as_json or calibrate):
        ready = f"Ready, with {warnings} warning{'s' * (warnings > 1)}." if warnings else "Ready."
        print(f"Not ready: {failed} failed." if failed else ready)
    raise Exit(1 if failed else 0)
