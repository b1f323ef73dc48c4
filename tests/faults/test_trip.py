"""The trip, from the emulated rig's samples to its digital lines."""

import pytest

from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import Daemon, on, to

pytestmark = pytest.mark.timeout(240)

RUN, HEARTBEAT = "Dev1/port0/line7", "Dev1/port0/line6"
TRIP = f"trip={{rms_g: 4, line: {RUN}, heartbeat_line: {HEARTBEAT}, grace_s: 1}}"
STALLED_SCORING = """
import threading, daqd.monitor.monitor as monitor
monitor.Monitor.warm_up = threading.Event().wait
"""


def moves(emulator, line):
    return [move for move in emulator.moves if move.line == line]


def test_the_line_drops_within_half_a_second_of_samples_with_no_broker_and_no_scoring(tmp_path):
    """The rig's clock is stepped by hand, so the machine's load cannot change the count."""
    with (
        Broker(running=False) as broker,
        Emulator() as emulator,
        Daemon(tmp_path, *on(emulator), *to(broker), TRIP, fault=STALLED_SCORING) as daemon,
    ):
        daemon.until(lambda: emulator.lines.get(RUN))
        emulator.set_speed(0)
        step = emulator.step_level(20)
        emulator.advance(0.499)
        daemon.until(lambda: not emulator.lines[RUN])
        assert (moves(emulator, RUN)[-1].sample - step) / emulator.rate_hz <= 0.5
        assert "g RMS" in daemon.status()["trip"]
        assert daemon.snapshots() == 0


def test_only_ack_trip_releases_it(tmp_path):
    with Broker() as broker, Emulator() as emulator:
        listener = broker.listen()
        with Daemon(tmp_path, *on(emulator), *to(broker), TRIP) as daemon:
            daemon.scored(2).until(lambda: emulator.lines.get(RUN))
            emulator.step_level(20)
            daemon.until(lambda: any(event["kind"] == "trip" for event in listener.payloads("/event")))
            daemon.until(lambda: any(kept.kind == "capture" for kept in daemon.waveforms().kept()))
            assert "still over the limit" in daemon.cli("ack", "--trip").stderr
            emulator.step_level(1)
            assert "stays tripped" in daemon.cli("ack").stdout
            assert daemon.cli("new-run").returncode == 0
            daemon.kill()
            daemon.start().scored(2)
            assert daemon.cli("status", "--check").returncode == 2
            assert broker.retained("daqd/rig/status")["trip"]
            assert [move.level for move in moves(emulator, RUN)] == [True, False]

            assert "released" in daemon.cli("ack", "--trip").stdout
            daemon.until(lambda: emulator.lines[RUN])
            daemon.kill()
            daemon.start().scored(1)
            assert daemon.status()["trip"] is None
            assert daemon.stop() == 0
        # The crash left the rig running; the clean stop did not.
        assert [move.level for move in moves(emulator, RUN)] == [True, False, True, False]
