"""The words and colours of the page's summary, its tiles and its events."""

from collections.abc import Iterable
from typing import Any

from daqd.outputs.summary import ChannelSummary, RunSummary, State, wording
from daqd.outputs.words import SENSOR_FAULTS, capital, fault_name, is_named, quantity
from daqd.payloads import Event, Reading, Result

DAMAGED = ("failure", "degraded")
HEALTHY = ("learning", "normal")
TONES_WORST_FIRST = (*DAMAGED, "stale", "sensor", "unknown", *HEALTHY)
"""The colours, with the worst first."""
_TONES: dict[State, str] = {
    "tripped": "failure",
    "clipping": "degraded",
    "suspect": "degraded",
    "sensor_fault": "sensor",
    "unjudged": "unknown",
}
"""Any other state has the colour of its own name."""


def summary_card(summary: RunSummary) -> dict[str, Any]:
    """The worst state with its sensor, part and reason, and the snapshot that shows it."""
    worst, seq = summary.worst, None
    channel = summary.channel(worst.channel)
    if worst.state == "tripped" and summary.trip:
        seq = summary.trip.at.seq
    elif channel and channel.warning:
        seq = ((channel.stage == "failure" and channel.first_failure) or channel.warning.raised).seq
    return {
        "state": worst.state,
        "tone": _TONES.get(worst.state, worst.state),
        "headline": wording.headline(summary),
        "reason": wording.reason(summary),
        "channel": channel.name if channel else None,
        "seq": seq,
    }


def event_row(event: Event) -> dict[str, Any]:
    return event.model_dump(mode="json", include={"seq", "time", "level", "channel", "message"})


def channel_tile(result: Result, past: ChannelSummary | None, trouble: str | None = None) -> dict[str, Any]:
    """One channel's tile.

    `trouble` says why the result is stale, if it is. `past` gives the last judged stage and part, which are
    shown during a stop or a sensor fault.
    """
    tile = describe_result(result)
    standing = past.stage if past else result.worst_stage
    part = fault_name(past.fault) if past and past.fault else None
    known = [tile["headline"].lower()]
    if result.stage == "unknown" and (standing in DAMAGED or part):
        before = ", ".join(filter(None, [standing, part]))
        cause = f"{tile['detail']}. " * (tile["tone"] == "sensor")
        tile["detail"], known = f"{cause}Last judged: {before}", [standing]
    elif result.worst_stage in DAMAGED and result.worst_stage != result.stage:
        tile["detail"] = ". ".join(filter(None, [tile["detail"], f"Worst so far: {result.worst_stage}"]))
    return (
        result.model_dump(include={"location", "health", "rms_g", "peak_g", "worst_stage"})
        | tile
        | ({"tone": "stale", "headline": trouble} if trouble else {})
        | {
            "name": result.channel,
            "standing": standing if result.stage == "unknown" else result.stage,
            "last_known": f"Last known: {', '.join(filter(None, [*known, part]))}",
            "bar": 100 * result.baseline_progress if result.stage == "learning" else result.health or 0,
        }
    )


def worst_tiles_first(tiles: Iterable[dict[str, Any]], summary: RunSummary | None) -> list[dict[str, Any]]:
    """Sort the tiles.

    A damaged bearing ranks as such even while it is not judged. The summary breaks ties.
    """
    order = {each.name: place for place, each in enumerate(summary.worst_first)} if summary else {}

    def rank(tile: dict[str, Any]) -> tuple[int, int]:
        tone = tile["standing"] if tile["standing"] in DAMAGED else tile["tone"]
        return TONES_WORST_FIRST.index(tone), order.get(tile["name"], 0)

    return sorted(tiles, key=rank)


def process_tile(reading: Reading | None, absence: str) -> dict[str, str]:
    if reading is None:
        return {"tone": "stale", "headline": absence, "detail": ""}
    if reading.sensor != "ok" or reading.value is None:
        return {"tone": "sensor", "headline": "Sensor fault", "detail": SENSOR_FAULTS.get(reading.sensor, "")}
    detail = f"{quantity(reading.min or 0)} to {quantity(reading.max or 0)}"
    return {"tone": "reading", "headline": quantity(reading.value, reading.unit), "detail": detail}


def describe_result(result: Result) -> dict[str, str]:
    """The colour, the large word and the line below it."""
    tone, headline, detail = _words(result)
    return {"tone": tone, "headline": headline, "detail": capital(detail)}


def _words(result: Result) -> tuple[str, str, str]:
    sensor = SENSOR_FAULTS.get(result.sensor)
    learned = f"baseline {int(100 * result.baseline_progress + 1e-6)}% learned"
    if result.stage == "unknown" and sensor:
        return "sensor", "Sensor fault", sensor
    if result.stage == "unknown":
        state = "Not judged" if result.machine in ("steady", "unknown") else capital(result.machine)
        return "unknown", state, "the bearing is not being judged"
    if result.stage == "learning":
        return "learning", "Learning", learned
    details = []
    if is_named(result.fault) or (result.fault, result.stage) == ("none", "normal"):
        details.append(fault_name(result.fault, result.severity))
    elif result.stage != "normal":
        details.append("no part named")
    if is_named(result.model_fault) and result.model_fault != result.fault:
        details.append(f"the model says {fault_name(result.model_fault)}")
    if sensor:
        details.append(f"sensor: {sensor}")
    if result.stage == "normal" and result.baseline_progress < 1:
        details.append(learned)
    if result.baseline_late:
        details.append("baseline begun late")
    return result.stage, capital(result.stage), ", ".join(details)
