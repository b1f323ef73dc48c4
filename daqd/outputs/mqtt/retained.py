"""The retained topics: what each should hold now, made from memory."""

import time
from collections import deque
from collections.abc import Callable

from daqd.config.settings import Settings
from daqd.outcome import RunKey
from daqd.outputs import homeassistant
from daqd.outputs.latest import missing_results
from daqd.outputs.mqtt.link import Received
from daqd.payloads import Process, Result, Status

HEARTBEAT_S = 30.0
"""The status goes out when something in it changes, and this often anyway."""
_ALWAYS_CHANGING = {"time", "last_sample_time", "running_hours", "backlog"}


def minimal_status(status: Status) -> bytes:
    """Only the state and the names."""
    return status.model_dump_json(include={"schema_version", "rig", "run", "source", "state"}).encode()


class Retained:
    """The retained topics of one connection.

    Each new connection sends all again, as the broker may be empty.
    """

    def __init__(
        self,
        settings: Settings,
        results: Callable[[], dict[str, Result]],
        process: Callable[[], Process | None],
        status: Callable[[], Status],
        channels: set[str],
    ) -> None:
        """`channels` are those of which the broker may retain a result. The set is kept up to date."""
        self._settings, self._results, self._status, self._channels = settings, results, status, channels
        self._root = f"{settings.mqtt.prefix}/{settings.rig}"
        self.status_topic = f"{self._root}/status"
        self.watched = [self.status_topic, *[homeassistant.BIRTH_TOPIC] * settings.mqtt.home_assistant]
        self.due: dict[str, bytes] = {}
        """Payloads to send, by topic. A newer payload replaces one that is still waiting."""
        self.status = status()
        self.duplicate_until = 0.0
        """Until when another daemon counts as publishing under this rig's name."""
        self._status_due = 0.0
        self._own_statuses: deque[bytes] = deque(maxlen=100)
        self._latest: dict[str, Result] = {}
        self._process = process
        self._latest_process: Process | None = None

    def refresh(self) -> None:
        status, before = self._status(), self.status
        changed = status.model_dump(exclude=_ALWAYS_CHANGING) != before.model_dump(exclude=_ALWAYS_CHANGING)
        if changed or (before.backlog and not status.backlog) or time.monotonic() >= self._status_due:
            self.status, self._status_due = status, time.monotonic() + HEARTBEAT_S
            self.due[self.status_topic] = status.model_dump_json().encode()
        latest = self._results() or self._before_first_result(status)
        process, sent = self._process(), self._latest_process
        if process and process is not sent:
            self.due[f"{self._root}/{homeassistant.PROCESS_TOPIC}"] = process.model_dump_json().encode()
        self._latest_process = process or sent
        if latest and (latest.keys() != self._latest.keys() or (process and not sent)):
            removed = sorted(self._channels - latest.keys())
            self._channels.update(latest)
            self.due |= {self._topic(channel): b"" for channel in removed}
            if self._settings.mqtt.home_assistant:
                topic, payload = homeassistant.discovery(
                    self._settings, list(latest), removed, self._latest_process
                )
                self.due[topic] = payload
        for channel, result in latest.items():
            if result is not self._latest.get(channel):
                self.due[self._topic(channel)] = result.model_dump_json().encode()
        self._latest = latest

    def cleared(self, topic: str) -> None:
        """The broker has accepted an empty payload, which deletes what it retained."""
        self._channels -= {channel for channel in self._channels if self._topic(channel) == topic}

    def _topic(self, channel: str) -> str:
        return f"{self._root}/{channel}/latest"

    def _before_first_result(self, status: Status) -> dict[str, Result]:
        """Results that say `missing`, to replace those of the previous run until this run has its own."""
        if any(result.run == status.run for result in self._latest.values()):
            return self._latest
        run = RunKey(status.run, status.rig, status.source)
        return missing_results(run, sorted(self._channels), {}, time.time())

    def take(self, topic: str, max_payload: float) -> bytes:
        """The payload that is due, for sending. A status too large for the broker is cut to its state."""
        payload = self.due.pop(topic)
        if topic == self.status_topic:
            payload = payload if len(payload) <= max_payload else minimal_status(self.status)
            self._own_statuses.append(payload)
        return payload

    def set_offline(self) -> None:
        self.status = self._status().model_copy(update={"state": "offline"})
        self.due = {self.status_topic: self.status.model_dump_json().encode()}

    def resend_all(self) -> None:
        """Make everything due at the next refresh."""
        self._status_due, self._latest, self._latest_process = 0.0, {}, None

    def on_message(self, message: Received) -> None:
        """Handle a received message. It can only cause a resend or the report of a duplicate rig name."""
        if message.retained:
            return
        if message.topic == homeassistant.BIRTH_TOPIC and message.payload == b"online":
            self.resend_all()
        elif message.topic == self.status_topic and message.payload not in self._own_statuses:
            if b'"state":"online"' in message.payload:
                self.duplicate_until = time.monotonic() + 2.5 * HEARTBEAT_S
            else:
                # This may be the will of this daemon's previous connection, so `online` is sent again.
                self._status_due, self.duplicate_until = min(self._status_due, time.monotonic() + 0.5), 0.0
