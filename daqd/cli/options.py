"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Config = Annotated[
    Path | None,
    Option(
        "--config",
        "-c",
        envvar="DAQD_CONFIG",
        metavar="FILE",
        help="Settings. [default: ./config.yaml, else /etc/daqd/config.yaml]",
    ),
]
Simulate = Annotated[bool, Option("--simulate", help="The simulated rig, which has a state of its own.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one setting.")]
Server = Annotated[
    str | None, Option("--server", metavar="HOST", help="NI gRPC Device Server. [default: the local driver]")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object per line, and nothing else.")]
Rate = Annotated[float | None, Option("--rate", metavar="HZ", help="Sample rate. [default: the file's]")]
Channels = Annotated[
    str | None, Option("--channels", metavar="LIST", help="Names or 1-based column numbers, such as 5,6.")
]
Unit = Annotated[
    str | None,
    Option(
        "--unit",
        metavar="U",
        help="A unit such as m/s2, or a sensitivity such as 100mV/g. [default: the file's, else g]",
    ),
]
Rpm = Annotated[float | None, Option("--rpm", metavar="R", help="Nominal shaft speed. [default: the file's]")]
Tach = Annotated[
    str | None,
    Option("--tach", metavar="COLUMN", help="A tachometer's pulses or their times, or the speed in rpm."),
]
Pulses = Annotated[
    int | None,
    Option("--pulses", metavar="N", min=1, max=10_000, help="Its pulses in one turn. [default: 1]"),
]
Load = Annotated[str | None, Option("--load", metavar="COLUMN", help="The load. Each gets its own baseline.")]
Temperature = Annotated[
    str | None, Option("--temperature", metavar="COLUMNS", help="Temperatures, such as 7,8.")
]
Interval = Annotated[
    float | None,
    Option("--interval", metavar="S", help="Seconds between files, or per snapshot of one long file."),
]
Baseline = Annotated[
    int | None, Option("--baseline", metavar="N", help="Snapshots to learn from. [default: 300]")
]
Bearing = Annotated[
    str | None,
    Option(
        "--bearing",
        metavar="B",
        help="A name, count,element_mm,pitch_mm,angle_deg, outer=3.585,inner=5.415, or FILE.csv:NAME.",
    ),
]
Model = Annotated[Path | None, Option("--model", metavar="MODEL", help="A model from `daqd train`.")]
Report = Annotated[Path | None, Option("--report", metavar="FILE", help="Also write an HTML report.")]
Features = Annotated[
    bool, Option("--features", help="Add to the report the aids to choosing singular features.")
]
RunName = Annotated[
    str | None,
    Option("--run", metavar="NAME", help="The run. [default: the current one, or all that the times touch]"),
]
Since = Annotated[
    str | None, Option("--since", metavar="TIME", help="UTC, unless it has an offset such as +01:00.")
]
Until = Annotated[
    str | None, Option("--until", metavar="TIME", help="Included; a date alone means that day's end.")
]


def check_report(report: Path | None, *inputs: Path) -> None:
    """Refuse a report that cannot go where it is sent before the work, not after it."""
    if report:
        from daqd.outputs.destination import REPORT, check_destination

        check_destination(report, REPORT, inputs)
