"""The broker is away, empty, frozen or flapping."""

import signal
import tracemalloc
from itertools import takewhile

import psutil
import pytest

from daqd.outcome import Outcome, RunKey
from tests.broker import Broker, free_port
from tests.disks import full_disk
from tests.outcomes import RUN, until, warning
from tests.publishing import Station, assert_complete, seqs

WEEK = 7 * 24 * 60
STATUS = "daqd/rig/status"


@pytest.mark.timeout(240)
def test_a_week_away_then_the_present_first_and_the_backlog_in_order(tmp_path):
    trip = warning(WEEK - 1, "Tripped.", kind="trip", level="alarm")
    with Broker("persistence true") as broker:
        listener = broker.listen(client_id="recorder")
        broker.stop()
        with Station(tmp_path, broker.port, messages_per_s=1e5) as station:
            station.score(range(WEEK - 500))
            tracemalloc.start()
            station.score(range(WEEK - 500, WEEK))
            grown_bytes, _ = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            assert grown_bytes < 300_000, "a third of what the 1,500 payloads take"
            station.publisher.urgent(trip)
            station.journal.commit(RUN, Outcome(events=(trip,)))
            station.wait_for_problem("cannot reach the broker")
            assert station.publisher.alive
            broker.start()
            station.wait_for_backlog()
            assert station.publisher.problem is None
        assert_complete(listener, WEEK)
        assert len(seqs(listener, "x")) == WEEK
        ahead = dict(takewhile(lambda message: "result" not in message[0], listener.messages()))
    assert ahead[STATUS]["state"] == "online"
    assert ahead["daqd/rig/event"]["id"] == trip.id
    assert [ahead[f"daqd/rig/{channel}/latest"]["seq"] for channel in "xyz"] == [WEEK - 1] * 3


def test_a_broker_restarted_empty_gets_the_retained_topics_again(tmp_path):
    with Broker() as broker, Station(tmp_path, broker.port) as station:
        station.score(range(3))
        station.wait_for_backlog()
        broker.stop(signal.SIGKILL)
        broker.start()
        assert until(lambda: broker.retained("daqd/rig/z/latest"))["seq"] == 2
        assert broker.retained(STATUS)["state"] == "online"


def test_a_frozen_broker_is_noticed_and_nothing_counts_as_delivered(tmp_path):
    with Broker() as broker, Station(tmp_path, broker.port, keepalive_s=1) as station:
        listener = broker.listen()
        station.score([0])
        station.wait_for_backlog()
        broker.freeze()
        station.score(range(1, 30))
        station.wait_for_problem("answer")
        assert station.journal.backlog == 87
        assert station.publisher.alive
        broker.thaw()
        station.wait_for_backlog()
        assert_complete(listener, 30)
        until(lambda: broker.retained(STATUS).get("problems") == {})


def test_a_stop_does_not_wait_for_a_frozen_broker_and_leaves_the_will(tmp_path):
    with Broker() as broker:
        with Station(tmp_path, broker.port) as station:
            until(lambda: broker.retained(STATUS))
            broker.freeze()
            station.score([0])
        until(lambda: not station.publisher.alive, 10)
        assert station.journal.backlog == 3
        broker.thaw()
        until(lambda: broker.retained(STATUS)["state"] == "offline")


def test_a_flapping_broker_loses_nothing_and_leaks_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("daqd.outputs.mqtt.publisher.LONGEST_PAUSE_S", 0.1)
    with Broker("persistence true") as broker:
        listener = broker.listen(client_id="recorder")
        descriptors = psutil.Process().num_fds()
        with Station(tmp_path, broker.port) as station:
            for flap in range(10):
                station.score(range(100 * flap, 100 * flap + 100))
                waiting = station.journal.backlog
                until(lambda waiting=waiting: station.journal.backlog < max(waiting, 1))
                broker.stop()
                broker.start()
            station.wait_for_backlog()
        assert psutil.Process().num_fds() <= descriptors
        assert_complete(listener, 1000)


def test_results_are_published_live_from_a_full_disk_and_not_again_later(tmp_path):
    with Broker() as broker, Station(tmp_path, broker.port) as station:
        listener = broker.listen()
        with full_disk():
            station.score(range(10))
            assert_complete(listener, 10)
            station.wait_for_backlog()
            assert station.journal.problem
        station.score([10])
        assert_complete(listener, 11)
        assert seqs(listener, "x") == list(range(11))
        assert until(lambda: listener.payloads("/event"))[0]["kind"] == "storage"


def test_twenty_rigs_share_a_broker(tmp_path):
    with Broker() as broker:
        runs = [RunKey("first", f"rig{index}", "simulated") for index in range(20)]
        listener = broker.listen("daqd/+/+/result")
        stations = [Station(tmp_path / run.rig, broker.port, run) for run in runs]
        for station in stations:
            station.score(range(20))
        for station in stations:
            with station:
                assert_complete(listener, 20, [f"{station.run.rig}/{channel}" for channel in "xyz"])


def test_a_stop_with_no_broker_ends_the_thread(tmp_path):
    with Station(tmp_path, free_port()) as station:
        station.wait_for_problem("Connection refused")
    assert not station.publisher.alive
