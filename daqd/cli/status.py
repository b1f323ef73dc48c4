"""`daqd status`. It works on plain JSON, because importing the payload classes would double its time."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from typer import Exit, Option

from daqd.cli.options import Config, Json, Overrides, Simulate
from daqd.cli.terminal import table

_SOURCES = {"ni": "", "simulated": "  (SIMULATED: no real bearing)", "replay": "  (REPLAY of a recording)"}
_EVENTS_SHOWN = 10


def status(
    as_json: Json = False,
    check: Annotated[
        bool, Option("--check", help="Exit 1 when something needs attention, and 2 on a trip or a failure.")
    ] = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Show the running daemon's bearings, trip, open events and problems. Exits 69 if it is not running.

    \b
    Examples:
      daqd status
      daqd status --simulate --json
    """
    from daqd.config.places import find_state_folder
    from daqd.service.client import ask

    report = ask(find_state_folder(config, overrides, simulate), "status", timeout_s=5)
    print(json.dumps(report) if as_json else "\n".join(describe(report)))
    if check:
        raise Exit(concern(report))


def concern(report: dict[str, Any]) -> int:
    """0 when all is well, 1 when something needs attention, 2 on a trip or a failure."""
    if report["trip"] or report["worst_stage"] == "failure":
        return 2
    unwell = report["problems"] or report["open_events"] or report["no_data_since"]
    blind = any(result["sensor"] != "ok" for result in (*report["channels"], *_readings(report).values()))
    doubtful = report["worst_stage"] == "degraded" or _summary(report).get("state") in ("clipping", "suspect")
    return 1 if unwell or blind or doubtful else 0


def describe(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['rig']}, run {report['run']}{_SOURCES[report['source']]}"
    for label, text in _facts(report):
        yield f"  {label:<9}{text}"
    if report["channels"]:
        yield ""
        yield from _channel_table(report["channels"], _summary(report).get("channels", {}))
    if readings := _readings(report):
        yield ""
        yield from _process_table(readings, report["process"]["time"])
    if events := report["events"]:
        shown = f", the latest {_EVENTS_SHOWN}" * (report["open_events"] > _EVENTS_SHOWN)
        yield f"\nOpen events ({report['open_events']}{shown}), until `daqd ack`:"
        for event in events[-_EVENTS_SHOWN:]:
            yield f"  {_utc(event['time'])}  {event['level']:<7}  {event['message']}"


def _facts(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if report["trip"]:
        yield "TRIPPED", f"{report['trip']}. `daqd ack --trip` releases it"
    if report["no_data_since"]:
        yield "NO DATA", f"since {_utc(report['no_data_since'])} UTC"
    elif report["last_sample_time"]:
        yield "Samples", f"arriving, the latest from {_utc(report['last_sample_time'])} UTC"
    if summary := _summary(report):
        yield "Bearing", summary["headline"]
        yield "", summary["reason"]
    for part, problem in report["problems"].items():
        yield "PROBLEM", f"{part}: {problem}"
    if report["losses"]:
        yield "LOST", ", ".join(f"{count:,} {kind}" for kind, count in report["losses"].items())
    if summary.get("unobserved_s", 0) >= 1:
        yield "Unseen", f"{summary['unobserved']}, in gaps or with no sound sensor"
    newest: dict[str, Any] = next(iter(report["channels"]), {})
    turns = f", {newest['revolutions']:,} revolutions" if newest.get("revolutions") else ""
    point = (
        f", operating point {newest['condition']}" if _readings(report) and newest.get("condition") else ""
    )
    yield "Machine", f"{report['machine']}, {report['running_hours']:.1f} running hours{turns}{point}"
    yield "Stage", f"{report['worst_stage']} (the worst of this run)"
    limits = [f"{value:g} g {kind}" for kind, value in report["trip_limits_g"].items() if value]
    others = [
        f"{key} {value}".removesuffix(".0")
        for key, value in report.get("criteria", {}).items()
        if key not in ("rms_g", "peak_g")
    ]
    yield "Limits", ", ".join(filter(None, [" and ".join(limits), *others])) or "none, so nothing trips"
    yield (
        "Broker",
        f"{report['broker']}, {report['backlog']:,} messages waiting" if report["broker"] else "none",
    )
    if report["url"]:
        yield "Page", report["url"]


def _summary(report: dict[str, Any]) -> dict[str, Any]:
    """Empty while the journal cannot be written or read."""
    return report.get("summary") or {}


def _channel_table(results: list[dict[str, Any]], summaries: dict[str, Any]) -> list[str]:
    """A channel that is not being judged shows the stage and the part that it had when it last was."""
    rows = []
    for result in results:
        stage, known = result["stage"], summaries.get(result["channel"], {})
        if stage == "learning":
            stage += f" {result['baseline_progress']:.0%}"
        elif stage == "unknown" != known.get("stage", "unknown"):
            stage = f"was {known['stage']}"
        rows.append(
            (
                result["channel"],
                stage,
                _number(result["health"], ".0f"),
                _number(result["rms_g"], ".3f"),
                _number(result["peak_g"], ".2f"),
                known.get("fault") or result["fault"] or "-",
                result["sensor"],
                _utc(result["time"]),
            )
        )
    return table(
        ("Channel", "Stage", "Health", "RMS g", "Peak g", "Fault", "Sensor", "Scored (UTC)"), rows, indent=2
    )


def _readings(report: dict[str, Any]) -> dict[str, Any]:
    return dict((report.get("process") or {}).get("readings", {}))


def _process_table(readings: dict[str, Any], time: str) -> list[str]:
    rows = []
    for name, reading in readings.items():
        value, least, most = (_number(reading[key], ".6g") for key in ("value", "min", "max"))
        rows.append(
            (name, reading["kind"], value, least, most, reading["unit"], reading["sensor"], _utc(time))
        )
    return table(
        ("Channel", "Kind", "Value", "Least", "Most", "Unit", "Sensor", "Measured (UTC)"), rows, indent=2
    )


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _utc(time: str) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S}"
