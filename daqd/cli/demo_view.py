"""What the demo shows. All of it comes from MQTT messages, as any subscriber would get them."""

import json
import time
from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from daqd.outputs.words import SOURCE_LABELS, fault_name, is_named

_STAGE_STYLES = {"learning": "cyan", "normal": "green", "degraded": "bold yellow", "failure": "bold red"}
_LEVEL_STYLES = {"info": "dim", "warning": "yellow", "alarm": "bold red"}
_BARS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 16
_PLAIN_EVERY = 100


class View:
    def __init__(self, minutes: int) -> None:
        self._minutes = minutes
        self._latest: dict[str, dict[str, Any]] = {}
        self._trends: dict[str, dict[int, dict[str, Any]]] = {}
        self._events_seen: set[str] = set()
        self._drawn = 0.0

    def is_due(self) -> bool:
        """True a few times a second: drawing for every message would cost more than the daemon does."""
        if due := time.monotonic() - self._drawn > 0.2:
            self._drawn = time.monotonic()
        return due

    @property
    def minute(self) -> int:
        """Minutes of the life that have arrived."""
        return max((result["seq"] + 1 for result in self._latest.values()), default=0)

    def take(self, topic: str, payload: bytes, plain: bool) -> Iterator[Text]:
        """Note a message, and give the lines to print for it: events, and some results when `plain`."""
        if topic.endswith("/event"):
            event = json.loads(payload)
            housekeeping = (event["kind"], event["level"]) == ("storage", "info")
            if event["id"] not in self._events_seen and not housekeeping:
                self._events_seen.add(event["id"])
                yield Text(f"minute {event['seq']:>4}  {event['message']}", _LEVEL_STYLES[event["level"]])
        elif topic.endswith("/result"):
            result = json.loads(payload)
            channel, seq = result["channel"], result["seq"]
            if channel in self._latest and seq <= self._latest[channel]["seq"]:
                return
            self._latest[channel] = result
            self._trends.setdefault(channel, {})[seq * _TREND_WIDTH // self._minutes] = result
            if plain and (seq % _PLAIN_EVERY == 0 or seq == self._minutes - 1):
                stage, health, pi, rms, fault = _cells(result)
                figures = f"health {health:>3}  PI {pi:>8}  RMS {rms} g"
                yield Text(f"minute {seq:>4}  {channel}  {stage:<12}  {figures}  {fault}".rstrip())

    def __rich__(self) -> RenderableType:
        label = Text(f"\n {SOURCE_LABELS['simulated']} ", "bold reverse")
        if not self._latest:
            return Group(label, Text("Starting the daemon. The first time, it compiles its kernels."))
        progress = Table.grid(padding=(0, 1))
        progress.add_row(
            f"Minute {self.minute:,} of {self._minutes:,}", ProgressBar(self._minutes, self.minute, width=40)
        )
        table = Table("Sensor", "Stage", box=None, pad_edge=False)
        for title in ("Health", "PI", "RMS g"):
            table.add_column(title, justify="right")
        table.add_column("Health so far")
        table.add_column("Fault")
        for channel, result in self._latest.items():
            stage, *figures, fault = _cells(result)
            style = _STAGE_STYLES.get(result["stage"], "")
            table.add_row(channel, Text(stage, style), *figures, self._trend(channel), Text(fault, style))
        return Group(label, progress, table)

    def _trend(self, channel: str) -> Text:
        trend = Text()
        for result in self._trends[channel].values():
            bar = " " if result["health"] is None else _BARS[round(result["health"] / 100 * (len(_BARS) - 1))]
            trend.append(bar, _STAGE_STYLES.get(result["stage"], ""))
        return trend


def _cells(result: dict[str, Any]) -> tuple[str, ...]:
    stage = result["stage"] + (f" {result['baseline_progress']:.0%}" if result["stage"] == "learning" else "")
    forms = {"health": ".0f", "pi": ".1f", "rms_g": ".2f"}
    figures = ("-" if result[key] is None else format(result[key], form) for key, form in forms.items())
    return stage, *figures, fault_name(result["fault"]) if is_named(result["fault"]) else ""
