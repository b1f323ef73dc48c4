"""MQTT clients for single commands. Each has a random id and no will, so none disturbs a running daemon."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from typing import Self

from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.outputs.mqtt.limits import USUAL_PER_S, Pace
from daqd.outputs.mqtt.link import CONNECT_S, Link, LinkError, connect, packet_size
from daqd.storage.batch import Message


def _connect(settings: Settings) -> Link:
    if settings.mqtt.host is None:
        raise ConfigError("MQTT is off: set mqtt.host")
    return connect(settings.mqtt, f"{settings.mqtt.client_id or 'daqd'}-{secrets.token_hex(6)}")


def probe(settings: Settings) -> str:
    """Log in to the broker and say what was found, or raise UnavailableError with the cause."""
    if settings.mqtt.host is None:
        return "MQTT is off"
    with closing(_connect(settings)) as link:
        protocol = "MQTT 5" if link.v5 else "MQTT 3.1.1, which cannot report refusals"
        return f"logged in to {settings.mqtt.address} with {'TLS and ' * settings.mqtt.tls}{protocol}"


class Subscription:
    """All of one rig's topics. Call `receive` at least once per `mqtt.keepalive_s`."""

    def __init__(self, settings: Settings) -> None:
        self._link = _connect(settings)
        self._root = f"{settings.mqtt.prefix}/{settings.rig}/"

    def __enter__(self) -> Self:
        self._link.subscribe([f"{self._root}#"], qos=1)
        deadline = time.monotonic() + CONNECT_S
        while self._link.subscribing and time.monotonic() < deadline:
            self._link.poll(0.1)
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def receive(self, timeout_s: float) -> list[tuple[str, bytes]]:
        """Topics and payloads of what has arrived, waiting that long for the first."""
        received, seen = self._link.received, 0
        self._link.poll(0 if received else timeout_s)
        while seen < len(received) < 1000:
            seen = len(received)
            self._link.poll(0)
        self._link.received = []
        return [(topic, payload) for topic, payload, _ in received if topic.startswith(self._root)]


def republish(settings: Settings, messages: Iterable[Message]) -> tuple[int, Counter[str]]:
    """Publish in order, nothing retained. Returns how many were accepted, and the rest by cause."""
    accepted, refused = 0, Counter[str]()
    in_flight: dict[int, str] = {}
    pace = Pace(settings.mqtt.messages_per_s or USUAL_PER_S)

    def process_answers(timeout_s: float) -> None:
        nonlocal accepted
        link.poll(timeout_s)
        while link.answers:
            packet_id, refusal = link.answers.pop()
            topic = in_flight.pop(packet_id)
            if refusal:
                refused[f"{refusal} on {topic}"] += 1
            else:
                accepted += 1

    with closing(_connect(settings)) as link:
        try:
            for message in messages:
                topic = f"{settings.mqtt.prefix}/{message.topic}"
                if packet_size(topic, message.payload) > link.max_packet:
                    refused[f"too large on {topic}"] += 1
                    continue
                while (wait_s := pace.wait_s()) or len(in_flight) >= link.window:
                    process_answers(wait_s or 1)
                pace.count_message()
                in_flight[link.publish(topic, message.payload)] = topic
            while in_flight:
                process_answers(1)
        except LinkError as error:
            raise LinkError(f"{error}, after it accepted {accepted} messages") from error
    return accepted, refused
