"""Threads that hang or die, and a clock that jumps."""

import time
from datetime import datetime
from itertools import groupby

import pytest

from hardware.emulator import Emulator
from tests.daemons import SIMULATED, Daemon, on

pytestmark = pytest.mark.timeout(240)

STEPS = {
    "reader": ("daqd.acquisition.reader", "Reader.step"),
    "scorer": ("daqd.service.scorer", "Scorer.step"),
}


def breaking(thread, switch, action):
    """Once the file `switch` exists, the thread's next step does `action`."""
    module, step = STEPS[thread]
    return f"""
import os, sys, time, {module} as module
step = module.{step}
module.{step} = lambda self: {action} if os.path.exists({str(switch)!r}) else step(self)
"""


@pytest.mark.parametrize("thread", STEPS)
def test_a_hung_thread_stops_the_pings_but_not_status_nor_a_stop(tmp_path, thread):
    fault = breaking(thread, tmp_path / "hang", "(print('HUNG', file=sys.stderr), time.sleep(1e6))")
    with Daemon(tmp_path, *SIMULATED, "simulator.speed=600", fault=fault) as daemon:
        daemon.ready().pinged(2)
        (tmp_path / "hang").touch()
        daemon.until(lambda: "HUNG" in daemon.log())
        pings = daemon.notices.count("WATCHDOG=1")
        time.sleep(2)  # Four more pings would be due.
        assert daemon.notices.count("WATCHDOG=1") <= pings + 1
        assert daemon.status()["state"] == "online"
        assert daemon.stop() == 0


def test_a_dead_thread_ends_the_process_and_drops_the_line(tmp_path):
    line, fault = "Dev1/port0/line7", breaking("scorer", tmp_path / "die", "1 / 0")
    trip = f"trip={{rms_g: 4, line: {line}}}"
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator), trip, fault=fault) as daemon:
        daemon.ready().until(lambda: emulator.lines.get(line))
        (tmp_path / "die").touch()
        assert daemon.wait() == 70
        assert not emulator.lines[line]
    assert "ZeroDivisionError" in daemon.log()


def test_times_follow_a_stepped_clock_while_order_ids_and_pings_hold(tmp_path):
    hours = tmp_path / "hours"
    hours.mkdir()
    fault = f"""
import os, time, types, grpc._channel
true_time = time.time
grpc._channel.time = types.SimpleNamespace(**vars(time))  # Its C core reads the real clock.
time.time = lambda: true_time() + 3600 * sum(map(int, os.listdir({str(hours)!r})))
"""
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator), fault=fault) as daemon:
        for step in ("8760", "-8760"):
            daemon.scored(2)
            (hours / step).touch()
            daemon.pinged(2)
        assert daemon.scored(2).stop() == 0
        (hours / "-1").touch()
        daemon.start().scored(2)
    results = daemon.results("ch1")
    assert [result["seq"] for result in results] == list(range(len(results)))
    assert len({result["id"] for result in results}) == len(results)
    ahead_s = [datetime.fromisoformat(result["time"]).timestamp() - time.time() for result in results]
    assert [hours for hours, _ in groupby(round(each / 3600) for each in ahead_s)] == [0, 8760, 0, -1]
    steps = [event.message for event in daemon.events("note") if event.level == "warning"]
    assert ["set forward" in message for message in steps] == [True, False, False]
    (gap,) = daemon.events("gap")
    assert 0 < gap.duration_s < 60
    assert "only the least" in gap.message
