"""SIGKILL, and daemons that meet each other."""

import random
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest

from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import SIMULATED, Daemon, heard_everything, on, to
from tests.faults.length import LONG

pytestmark = pytest.mark.timeout(1800 if LONG else 240)
KILLS = 100 if LONG else 5
DAEMONS = 20 if LONG else 3


def judgement(result):
    """All but what depends on the day that the run began."""
    return {key: value for key, value in result.items() if key not in ("id", "run", "time")}


def test_a_life_cut_by_kills_equals_one_that_was_left_alone(tmp_path):
    """Kills fall in the start, in learning, warning and trip, and during captures."""
    minutes = 12 * KILLS + 20
    onset, failure = minutes // 2, 3 * minutes // 4
    life = (
        *SIMULATED,
        f"simulator.minutes={minutes}",
        f"simulator.fault={{onset_minute: {onset}, failure_minute: {failure}}}",
        f"simulator.fault.collapse_minute={failure + 4}",
        f"baseline.snapshots={minutes // 3}",
        "trip.rms_g=2.5",
    )
    with Daemon(tmp_path / "calm", *life) as calm:
        assert calm.wait(600) == 0
    chance = random.Random(0)
    with Broker() as broker:
        listener = broker.listen()
        with Daemon(tmp_path / "killed", *life, "simulator.speed=3000", *to(broker)) as daemon:
            for kill in range(KILLS):
                if kill % 5 == 4:
                    time.sleep(chance.uniform(0, 1.5))
                else:
                    daemon.until(lambda: daemon.snapshots() > 12 * kill + 6)  # noqa: B023
                    daemon.scored(1).ask("capture")
                    time.sleep(chance.uniform(0, 0.03))
                daemon.kill()
                daemon.fresh = kill % 5 == 3  # The next kill falls in the start, so that must be a whole one.
                daemon.start()
            assert daemon.wait() == 0
        heard = heard_everything(listener, daemon)
    assert list(map(judgement, daemon.results())) == list(map(judgement, calm.results()))
    assert {result["stage"] for result in heard} == {"learning", "normal", "degraded", "failure"}
    assert [event.level for event in daemon.events("trip")] == ["alarm"]
    assert [event.stage for event in daemon.events("stage")] == [e.stage for e in calm.events("stage")]
    waveforms = daemon.waveforms()
    assert all(waveforms.read(seq) for seq in range(minutes))


def test_after_a_kill_the_left_task_is_cleared_and_the_downtime_is_a_gap(tmp_path):
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator)) as daemon:
        daemon.scored(2).kill()
        before = daemon.results("ch1")
        assert emulator.tasks
        daemon.start().scored(3)
        assert daemon.stop() == 0
        assert not emulator.tasks
    (gap,) = [event for event in daemon.events("gap") if "not acquiring" in event.message]
    results = daemon.results("ch1")
    assert gap.seq == len(before)
    assert [result["seq"] for result in results] == list(range(len(results)))
    assert all(a["running_hours"] <= b["running_hours"] for a, b in pairwise(results))
    last, following = (daemon.waveforms().read(seq)[1] for seq in (gap.seq - 1, gap.seq))
    assert gap.duration_s == pytest.approx(following.time - last.time - last.period_s, abs=0.002)


def test_a_second_daemon_on_the_same_state_is_refused(tmp_path):
    with Daemon(tmp_path, *SIMULATED, "simulator.speed=600") as daemon:
        second = daemon.ready().cli("run")
        assert second.returncode == 69
        assert "another daqd is already running" in second.stderr
        daemon.scored(1)


def test_many_daemons_on_one_broker_each_deliver_their_whole_stream(tmp_path):
    with Broker() as broker, ExitStack() as running:
        listener = broker.listen()
        life = (*SIMULATED, f"simulator.minutes={200 if LONG else 15}", *to(broker))
        daemons = [
            running.enter_context(Daemon(tmp_path / str(n), *life, f"rig=r{n}", f"simulator.seed={n}"))
            for n in range(DAEMONS)
        ]
        assert [daemon.wait(900) for daemon in daemons] == [0] * DAEMONS
        streams = [heard_everything(listener, daemon) for daemon in daemons]
    assert {len(stream) for stream in streams} == {3 * (200 if LONG else 15)}
