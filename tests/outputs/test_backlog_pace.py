"""The default pace and the shipped Telegraf example, together, through a default Mosquitto."""

import json
import re
import threading
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from daqd.config.settings import Settings
from daqd.outputs.mqtt import republish
from daqd.outputs.mqtt.limits import backlog_per_s
from daqd.storage.batch import Message
from tests.broker import Broker
from tests.faults.length import LONG
from tests.outcomes import result, until

EXAMPLE = tomllib.loads((Path(__file__).parents[2] / "examples/telegraf.conf").read_text())
WRITE_S = 0.05
"""How long the database takes for a batch."""


@contextmanager
def telegraf(port):
    """A stand-in: it writes when a batch is full or a flush is due, and only then acknowledges.

    Yields the `seq` of what it has written.
    """
    size = EXAMPLE["agent"].get("metric_batch_size", 1000)
    count, unit = re.fullmatch(r"(\d+)(m?s)", EXAMPLE["agent"].get("flush_interval", "10s")).groups()
    waiting, written, full, done = [], [], threading.Event(), threading.Event()
    client = Client(CallbackAPIVersion.VERSION2, "telegraf", clean_session=False, manual_ack=True)

    def receive(_client, _data, message):
        waiting.append(message)
        if len(waiting) >= size:
            full.set()

    def flush():
        while not done.is_set():
            full.wait(int(count) / (1000 if unit == "ms" else 1))
            full.clear()
            while batch := waiting[:size]:
                time.sleep(WRITE_S)
                del waiting[: len(batch)]
                for message in batch:
                    written.append(json.loads(message.payload)["seq"])
                    client.ack(message.mid, message.qos)

    subscribed, writer = threading.Event(), threading.Thread(target=flush)
    client.on_message, client.on_subscribe = receive, lambda *_: subscribed.set()
    client.connect("127.0.0.1", port)
    client.subscribe([(topic, 1) for topic in EXAMPLE["inputs"]["mqtt_consumer"][0]["topics"]])
    client.loop_start()
    writer.start()
    try:
        assert subscribed.wait(20)
        yield written
    finally:
        done.set()
        full.set()
        writer.join()
        client.disconnect()
        client.loop_stop()


@pytest.mark.timeout(120)
def test_a_backlog_reaches_telegraf_whole():
    """The long form sends a day. The short one overfills the queue once, and shows that it stays short."""
    count = 4_320 if LONG else 1_100
    messages = [Message(n, "rig/x/result", result(n).model_dump_json().encode()) for n in range(count)]
    with Broker("max_queued_messages 1000") as broker, telegraf(broker.port) as written:
        assert republish(Settings(mqtt={"host": "127.0.0.1", "port": broker.port}), messages) == (count, {})
        assert count - len(written) < 1_000 * count / 4_320
        until(lambda: len(written) >= count)
    assert written == list(range(count))


def test_the_default_pace_stays_ahead_of_the_results():
    many = [{"name": f"ch{n}"} for n in range(64)]
    assert backlog_per_s(Settings()) == 100
    assert backlog_per_s(Settings(channels=many, snapshot={"interval_s": 0.5})) == 256
    assert backlog_per_s(Settings(source="simulated", simulator={"speed": 6000})) == 600
