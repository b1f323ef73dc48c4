"""What the top of the live page says: the worst state, the banners, the tiles, and how old it all is."""

import time
from collections.abc import Callable, Hashable
from typing import Any

from daqd.config.settings import Settings
from daqd.outputs.latest import current_results, worst_first
from daqd.outputs.summary import RunSummary
from daqd.outputs.web.tiles import (
    DAMAGED,
    HEALTHY,
    TONES_WORST_FIRST,
    channel_tile,
    event_row,
    process_tile,
    summary_card,
    worst_tiles_first,
)
from daqd.outputs.words import SOURCE_LABELS, capital, duration, utc
from daqd.payloads import Result, Status
from daqd.storage.journal import Journal

SLACK_S = 10.0
"""How late samples or results may be before they count as having stopped."""
MOST_OPEN_EVENTS = 200


class Overview:
    """The data for the top of the live page.

    An age is the time on the monotonic clock since a value last changed, which also works for a source with
    its own clock. Results that were in the journal at the start have no age, and count as stale.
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

    def now(self, result_every_s: float, summary: RunSummary | None) -> dict[str, Any]:
        """`summary` is the latest that could be read. All the rest comes from memory."""
        status, results = self.look()
        summary = summary if summary and summary.record.name == status.run else None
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
            past = summary.channel(name) if summary else None
            tile = (
                channel_tile(result, past, trouble) if result else _empty_tile(name, locations[name], trouble)
            )
            tiles.append(tile | {"good_age_s": good_age_s})
        tiles = worst_tiles_first(tiles, summary)

        card, banners = _worst_state(summary, tiles), []
        if status.trip and card["state"] == "tripped":
            card["reason"] += " Only daqd ack --trip releases it."
        elif status.trip:
            banners.append(_banner("alarm", "Tripped", capital(status.trip)))
        elif card["state"] == "tripped":
            card["reason"] += " The trip has been released."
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

        open_events, newest = self._journal.open_events(), next(iter(results.values()), None)
        return status.model_dump(include={"rig", "run", "source", "trip", "running_hours", "version"}) | {
            "live": True,
            "source_label": SOURCE_LABELS[status.source],
            "summary": card,
            "machine": "unknown" if silent or stalled else status.machine,
            "sample_age_s": sample_age_s,
            "stale": silent or stalled,
            "tiles": tiles,
            "process": self._process_tiles(silent or stalled),
            "point": newest.condition if newest and self._journal.process else None,
            "revolutions": newest and newest.revolutions,
            "banners": banners,
            "open_count": len(open_events),
            "open_events": [event_row(event) for event in worst_first(open_events)[:MOST_OPEN_EVENTS]],
            "revision": [status.run, self._journal.revision, self._journal.last_number],
        }

    def _process_tiles(self, stale: bool) -> list[dict[str, Any]]:
        """The tiles of the process channels. They are stale whenever the scoring is."""
        process = self._journal.process
        readings = process.readings if process else {}
        wired = () if self._settings.source == "replay" else self._settings.process_channels
        locations = {channel.name: channel.location for channel in wired}
        return [
            {"name": name, "location": locations.get(name)}
            | process_tile(None if stale else readings.get(name), "No data" if stale else "Waiting")
            for name in readings or locations
        ]

    def _note(self, key: Hashable, value: object) -> None:
        if value is not None and value != self._values.get(key):
            self._values[key], self._changed[key] = value, self._clock()

    def _age(self, key: Hashable) -> float | None:
        return self._clock() - self._changed[key] if key in self._changed else None


def _worst_state(summary: RunSummary | None, tiles: list[dict[str, Any]]) -> dict[str, Any]:
    """The card with the worst state. It is the run's summary, except in two cases.

    The worst tile is used if it shows damage that the stored summary lacks, or if a healthy bearing is not
    being judged just now.
    """
    card, tile = summary_card(summary) if summary and summary.channels else None, tiles[0]
    is_damaged = tile["standing"] in DAMAGED
    tone = tile["standing"] if is_damaged else tile["tone"]
    if card and (TONES_WORST_FIRST.index(card["tone"]) <= TONES_WORST_FIRST.index(tone) or not is_damaged):
        if card["tone"] not in HEALTHY or tone in HEALTHY:
            return card
        reason = f"Last known: {card['headline'].lower()}. {card['reason']}"
        return card | {"tone": tone, "headline": tile["headline"], "reason": reason}
    return {
        "state": None,
        "tone": tone,
        "headline": f"{capital(tone)} at {tile['name']}" if is_damaged else tile["headline"],
        "reason": tile["last_known"] if tile["tone"] == "stale" else tile["detail"],
        "channel": tile["name"],
        "seq": None,
    }


def _empty_tile(name: str, location: str | None, trouble: str | None) -> dict[str, Any]:
    words = {"tone": "stale", "headline": trouble, "last_known": "No result yet", "standing": "unknown"}
    return {"name": name, "location": location} | words


def _banner(level: str, title: str, text: str) -> dict[str, str]:
    return {"level": level, "title": title, "text": text}
