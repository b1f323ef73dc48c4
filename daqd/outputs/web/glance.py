"""What the top of the page says: a tile for each channel, the banners, and how old it all is."""

import time
from collections.abc import Callable, Hashable
from typing import Any

from daqd.config.settings import Settings
from daqd.outputs.latest import current_results
from daqd.outputs.words import (
    SENSOR_FAULTS,
    SOURCE_LABELS,
    capital,
    duration,
    fault_name,
    is_named,
    quantity,
    utc,
)
from daqd.payloads import Reading, Result, Status
from daqd.storage.journal import Journal

SLACK_S = 10.0
"""How late samples or results may be before they count as having stopped."""
OPEN_EVENTS_SHOWN = 3


class Glance:
    """Ages are measured from when a value was seen to change, on a clock that cannot be stepped.

    That holds equally for the rig and for a source with a clock of its own. Results that were already in
    the journal at the start have never been seen to change, so they are old.
    """

    def __init__(
        self,
        settings: Settings,
        status: Callable[[], Status],
        journal: Journal,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings, self._status, self._journal, self._clock = settings, status, journal, clock
        self._started = clock()
        self._values: dict[Hashable, object] = {
            (kind, name): result.id for name, result in journal.latest.items() for kind in ("result", "good")
        }
        self._changed: dict[Hashable, float] = {}

    def look(self) -> tuple[Status, dict[str, Result]]:
        """Note what has changed. Call it every second, whether or not anyone has the page open."""
        status, results = self._status(), current_results(self._journal.latest)
        self._note("sample", status.last_sample_time)
        for name, result in results.items():
            self._note(("result", name), result.id)
            self._note(("good", name), result.id if result.sensor == "ok" else None)
        return status, results

    def now(self, result_every_s: float) -> dict[str, Any]:
        status, results = self.look()
        result_limit_s = 1.5 * result_every_s + SLACK_S
        sample_limit_s = SLACK_S if status.source == "ni" else result_limit_s
        sample_age_s = self._age("sample")
        waited_s = self._clock() - self._started
        silent_s = waited_s if sample_age_s is None else sample_age_s
        silent = status.no_data_since is not None or silent_s > sample_limit_s
        ages = {name: age for name in results if (age := self._age(("result", name))) is not None}
        unscored_s = min(ages.values(), default=waited_s)
        stalled = not silent and unscored_s > result_limit_s + SLACK_S * (not ages)

        locations = {channel.name: channel.location for channel in self._settings.accelerometers}
        tiles: list[dict[str, Any]] = []
        for name in results or locations:
            result, fresh = results.get(name), ages.get(name, float("inf")) <= result_limit_s
            trouble = "No data" if silent else "Not scored" if stalled else None if fresh else "Waiting"
            good = not trouble and result and result.sensor == "ok"
            good_age_s = sample_age_s if good else self._age(("good", name))
            location = result.location if result else locations[name]
            tiles.append(
                {"name": name, "location": location, "good_age_s": good_age_s} | _tile(result, trouble)
            )

        banners = [_banner("alarm", "Tripped", status.trip)] if status.trip else []
        if silent:
            since = status.no_data_since or status.last_sample_time
            text = f"No samples since {utc(since)} UTC." if since else "No sample has arrived yet."
            banners.append(_banner("alarm", "No data", f"{text} The bearings are not being watched."))
        if stalled:
            text = f"Samples arrive, but nothing was scored for {duration(unscored_s)}."
            banners.append(_banner("alarm", "Scoring has stalled", text))
        banners += [_banner("warning", part, problem) for part, problem in status.problems.items()]
        if lost := ", ".join(f"{count:,} {kind}" for kind, count in status.losses.items() if count):
            banners.append(_banner("warning", "Lost since the start", lost))

        gravest = sorted(self._journal.open_events(), key=lambda event: event.level == "alarm")[::-1]
        newest = next(iter(results.values()), None)
        alarms = [banner["title"] for banner in banners if banner["level"] == "alarm"]
        return status.model_dump(include={"rig", "run", "running_hours", "version"}) | {
            "source_label": SOURCE_LABELS[status.source],
            "headline": (alarms or [min(tiles, key=lambda tile: _GRAVITY.index(tile["tone"]))["headline"]])[
                0
            ],
            "machine": "unknown" if silent or stalled else status.machine,
            "sample_age_s": sample_age_s,
            "stale": silent or stalled,
            "channels": tiles,
            "process": self._process_tiles(silent or stalled),
            "point": newest.condition if newest and self._journal.process else None,
            "revolutions": newest and newest.revolutions,
            "banners": banners,
            "open_count": len(gravest),
            "open_events": [event.model_dump(mode="json") for event in gravest[:OPEN_EVENTS_SHOWN]],
            "revision": [
                status.run,
                len(gravest),
                max((result.seq for result in results.values()), default=-1),
            ],
        }

    def _process_tiles(self, stale: bool) -> list[dict[str, Any]]:
        """The journal keeps none from before the start in memory, so they are as fresh as the scoring."""
        process = self._journal.process
        readings = process.readings if process else {}
        wired = () if self._settings.source == "replay" else self._settings.process_channels
        locations = {channel.name: channel.location for channel in wired}
        return [
            {"name": name, "location": locations.get(name)}
            | _process_tile(None if stale else readings.get(name), "No data" if stale else "Waiting")
            for name in readings or locations
        ]

    def _note(self, key: Hashable, value: object) -> None:
        if value is not None and value != self._values.get(key):
            self._values[key], self._changed[key] = value, self._clock()

    def _age(self, key: Hashable) -> float | None:
        return self._clock() - self._changed[key] if key in self._changed else None


_GRAVITY = ("failure", "degraded", "stale", "sensor", "unknown", "learning", "normal")


def _banner(level: str, title: str, text: str) -> dict[str, str]:
    return {"level": level, "title": title, "text": text}


def _process_tile(reading: Reading | None, absence: str) -> dict[str, str]:
    if reading is None:
        return {"tone": "stale", "headline": absence, "detail": ""}
    if reading.sensor != "ok" or reading.value is None:
        return {"tone": "sensor", "headline": "Sensor fault", "detail": SENSOR_FAULTS.get(reading.sensor, "")}
    detail = f"{quantity(reading.min or 0)} to {quantity(reading.max or 0)} in the last snapshot"
    return {"tone": "unknown", "headline": quantity(reading.value, reading.unit), "detail": detail}


def _tile(result: Result | None, trouble: str | None) -> dict[str, Any]:
    """`trouble` says why the result, if there is one, does not describe the present."""
    if result is None:
        return {"tone": "stale", "headline": trouble, "last_known": "No result yet", "worst_stage": "unknown"}
    damaged = result.worst_stage in ("degraded", "failure")
    worst = f". Worst so far: {result.worst_stage}" * (damaged and result.worst_stage != result.stage)
    tone, headline, detail = _reading(result)
    return result.model_dump(include={"health", "rms_g", "peak_g", "worst_stage"}) | {
        "tone": "stale" if trouble else tone,
        "headline": trouble or headline,
        "detail": capital(detail) + worst,
        "last_known": f"Last known: {headline.lower()}{worst}",
        "bar": 100 * result.baseline_progress if tone == "learning" else result.health or 0,
    }


def _reading(result: Result) -> tuple[str, str, str]:
    """The colour, the large word and the line below it."""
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
