import importlib.util
import json
import subprocess
import sys
import threading
import time

import pytest
from pydantic import ValidationError

from daqd.config.mqtt import MqttSettings
from daqd.errors import UnavailableError
from daqd.outcome import Outcome, RunKey
from daqd.outputs.mqtt import Subscription, probe
from tests.broker import Broker, free_port
from tests.needs import missing
from tests.outcomes import RUN, result, until, warning
from tests.publishing import Station, assert_complete, seqs, settings_for

STATUS = "daqd/rig/status"
AMQTT = """
import asyncio, sys
from amqtt.broker import Broker

async def serve():
    listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{sys.argv[1]}"}}
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    await Broker({"listeners": listeners, "plugins": plugins}).start()
    print("listening", flush=True)
    await asyncio.Event().wait()

asyncio.run(serve())
"""


@pytest.fixture
def broker():
    with Broker() as broker:
        yield broker


@pytest.fixture
def old_broker():
    """The port of amqtt, which speaks only MQTT 3.1.1."""
    if not importlib.util.find_spec("amqtt"):
        missing("amqtt: pip install 'daqd[demo]'")
    port = free_port()
    with subprocess.Popen([sys.executable, "-c", AMQTT, str(port)], stdout=subprocess.PIPE) as amqtt:
        assert amqtt.stdout.readline() == b"listening\n"
        yield port
        amqtt.kill()


def test_results_and_events_arrive_once_and_in_order(broker, tmp_path):
    listener = broker.listen()
    with Station(tmp_path, broker.port) as station:
        station.score(range(50))
        station.score([50], events=[warning(50)])
        station.wait_for_backlog()
        assert station.publisher.problem is None
    assert until(lambda: listener.payloads("/event")) == [json.loads(warning(50).model_dump_json())]
    assert seqs(listener, "z") == list(range(51))
    assert broker.retained("daqd/rig/y/latest") == json.loads(result(50, "y").model_dump_json())
    assert broker.retained("daqd/rig/y/result") is None
    assert broker.retained("daqd/rig/event") is None


def test_status_follows_changes_and_says_offline_after_a_stop(broker, tmp_path):
    with Station(tmp_path, broker.port) as station:
        assert until(lambda: broker.retained(STATUS))["state"] == "online"
        station.trip = "RMS of 9 g"
        station.publisher.wake()
        until(lambda: broker.retained(STATUS)["trip"])
    assert broker.retained(STATUS).items() >= {"state": "offline", "trip": "RMS of 9 g"}.items()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_thread_shows_and_fires_the_will_of_the_current_run(broker, tmp_path):
    with Station(tmp_path, broker.port) as station:
        until(lambda: broker.retained(STATUS))
        station.run = RunKey("second", "rig", "simulated")
        station.publisher.wake()
        until(lambda: broker.log().count(" as daqd-rig-") == 3)
        assert station.publisher.alive
        station.run = None
        until(lambda: not station.publisher.alive)
        until(lambda: broker.retained(STATUS)["state"] == "offline")
    will = {"schema": 1, "rig": "rig", "run": "second", "source": "simulated", "state": "offline"}
    assert broker.retained(STATUS) == will


def test_a_late_will_does_not_leave_the_status_offline(broker, tmp_path):
    with Station(tmp_path, broker.port):
        until(lambda: broker.retained(STATUS))
        broker.publish(STATUS, '{"state":"offline"}', "-r", "-q", "1")
        assert until(lambda: broker.retained(STATUS)["state"] == "online")


def test_a_restart_sends_nothing_twice(broker, tmp_path):
    listener = broker.listen()
    for part in (range(5), (), range(5, 8)):
        with Station(tmp_path, broker.port) as station:
            station.score(part)
            station.wait_for_backlog()
    assert_complete(listener, 8)
    assert seqs(listener, "x") == list(range(8))


def test_a_trip_goes_out_while_the_disk_hangs_and_only_once(broker, tmp_path):
    listener, trip = broker.listen(), warning(0, "Tripped.", kind="trip", level="alarm")
    with Station(tmp_path, broker.port) as station:
        with station.journal._lock:
            station.publisher.urgent(trip)
            until(lambda: listener.payloads("/event"))
        station.journal.commit(RUN, Outcome(events=(trip,)))
        station.score([0])
        station.wait_for_backlog()
    assert_complete(listener, 1)
    assert [event["id"] for event in listener.payloads("/event")] == [trip.id]


def test_a_backlog_keeps_to_its_pace(broker, tmp_path):
    with Station(tmp_path, broker.port, started=False, messages_per_s=100) as station:
        station.score(range(20))
        began = time.monotonic()
        station.publisher.start()
        station.wait_for_backlog()
        assert time.monotonic() - began > 0.45


def test_the_prefix_may_have_levels(broker, tmp_path):
    listener = broker.listen("acme/halle-süd/rig/#")
    with Station(tmp_path, broker.port, prefix="acme/halle-süd") as station:
        station.score([0])
        assert_complete(listener, 1)


def test_a_null_host_turns_mqtt_off(tmp_path):
    threads = set(threading.enumerate())
    with Station(tmp_path, free_port(), host=None) as station:
        station.score([0])
        assert [thread.name for thread in set(threading.enumerate()) - threads] == ["journal-upkeep"]
        assert station.publisher.alive
        assert station.publisher.problem is None
        assert probe(station.settings) == "MQTT is off"


def test_an_old_broker_gets_mqtt_311(old_broker, tmp_path):
    heard = []
    with Subscription(settings_for(old_broker)) as subscription, Station(tmp_path, old_broker) as station:
        station.score(range(5))
        until(lambda: heard.extend(subscription.receive(0.1)) or sum("result" in t for t, _ in heard) == 15)
        station.wait_for_backlog()
        assert station.publisher.problem is None
        assert "3.1.1" in probe(station.settings)
    assert [json.loads(p)["seq"] for topic, p in heard if topic == "daqd/rig/x/result"] == list(range(5))


def test_probe_names_the_protocol_or_the_cause(broker):
    assert probe(settings_for(broker.port)).endswith("with MQTT 5")
    with pytest.raises(UnavailableError, match="Connection refused"):
        probe(settings_for(free_port()))


def test_home_assistant_is_told_only_when_asked_and_again_when_it_starts(broker, tmp_path):
    listener = broker.listen("homeassistant/device/#")
    with Station(tmp_path, broker.port) as station:
        station.score([0])
        station.wait_for_backlog()
    assert broker.retained("homeassistant/device/daqd_rig/config") is None
    with Station(tmp_path, broker.port, home_assistant=True):
        config = until(lambda: broker.retained("homeassistant/device/daqd_rig/config"))
        topics = {entity["state_topic"] for entity in config["components"].values()}
        assert until(lambda: all(broker.retained(topic) for topic in topics))
        broker.publish("homeassistant/status", "online")
        until(lambda: len(listener.messages()) == 2)


@pytest.mark.parametrize(
    ("mqtt", "words"),
    [
        *[({"prefix": text}, "topic levels") for text in ("a/#", "+", "$SYS", "", "a//b", "/a", "a\0")],
        *[({"host": text}, "bare name") for text in ("mqtt://broker", "broker:1883", "", "a b")],
        ({"ca_file": "ca.pem"}, "tls is false"),
        ({"tls": True, "key_file": "key.pem"}, "needs cert_file"),
        ({"password_file": "secret"}, "needs username"),
    ],
)
def test_settings_that_cannot_work_are_refused(mqtt, words):
    with pytest.raises(ValidationError, match=words):
        MqttSettings(**mqtt)


def test_the_port_follows_tls():
    assert MqttSettings(host="::1").broker_port == 1883
    assert MqttSettings(tls=True).broker_port == 8883
