"""The trip, from the emulated rig's samples to its digital lines."""

import pytest

from daqd.errors import DaqdError
from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import Daemon, on, to

pytestmark = pytest.mark.timeout(240)

RUN, HEARTBEAT = "Dev1/port0/line7", "Dev1/port0/line6"
TRIP = f"trip={{rms_g: 4, line: {RUN}, heartbeat_line: {HEARTBEAT}, grace_s: 1}}"
STALLED_SCORING = """
import threading, daqd.service.scorer as scorer
scorer.Scorer.step = lambda _: threading.Event().wait()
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
            daemon.until(lambda: any(kept.kind == "capture" for kept in daemon.waveforms().entries()))
            assert "still over the limit" in daemon.cli("ack", "--trip").stderr
            emulator.step_level(1)
            assert "stays tripped" in daemon.cli("ack").stdout
            assert daemon.cli("new-run").returncode == 0
            daemon.kill()
            daemon.start().scored(2)
            assert daemon.cli("status", "--check").returncode == 2
            assert broker.retained("daqd/rig/status")["trip"]
            assert [move.level for move in moves(emulator, RUN)] == [True, False]

            daemon.scored(2)
            assert "released" in daemon.cli("ack", "--trip").stdout
            daemon.until(lambda: emulator.lines[RUN])
            daemon.kill()
            daemon.start().scored(1)
            assert daemon.status()["trip"] is None
            assert daemon.stop() == 0
        # The crash left the rig running; the clean stop did not.
        assert [move.level for move in moves(emulator, RUN)] == [True, False, True, False]


def test_the_limits_hold_while_the_sensors_settle(tmp_path):
    """After an overrun the bias saturates the input for 0.7 s, and takes 10 s to die away."""
    settings = "ni.settle_s=10", TRIP, "trip.grace_s=15"
    with Emulator(settling=True) as emulator, Daemon(tmp_path, *on(emulator), *settings) as daemon:
        daemon.ready().until(lambda: emulator.lines.get(RUN))
        emulator.overrun()
        daemon.until(lambda: len(emulator.reads) == 2)
        emulator.step_level(20)
        daemon.until(lambda: not emulator.lines[RUN])
        assert (moves(emulator, RUN)[-1].sample - emulator.reads[1].start) / emulator.rate_hz < 3
        daemon.until(lambda: list(daemon.waveforms().between(None, None)))

        emulator.overrun()
        daemon.until(lambda: len(emulator.reads) == 3)
        while len(emulator.reads[2]) < 2 * emulator.rate_hz:
            with pytest.raises(DaqdError, match="the trip stays"):
                daemon.ask("ack", trip=True)
        assert [move.level for move in moves(emulator, RUN)] == [True, False]
    assert max(kept.samples[0, -1280:].std() for _, kept in daemon.waveforms().between(None, None)) > 4


def test_with_every_sensor_open_the_heartbeat_stops_and_the_line_drops(tmp_path):
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator), TRIP) as daemon:
        daemon.scored(1).until(lambda: emulator.lines.get(RUN))
        broken = emulator.sample
        for number in range(3):
            emulator.break_sensor(f"SC1Mod1/ai{number}")
        daemon.until(lambda: not emulator.lines[RUN], patience_s=15)
        assert (moves(emulator, HEARTBEAT)[-1].sample - broken) / emulator.rate_hz < 3
        assert "no sensor has given a signal" in daemon.status()["trip"]
        with pytest.raises(DaqdError, match="the trip stays"):
            daemon.ask("ack", trip=True)


@pytest.mark.parametrize("cause", ["trip", "command"])
def test_a_kill_right_after_a_capture_leaves_its_samples(tmp_path, cause):
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator), TRIP, "snapshot.interval_s=60") as daemon:
        daemon.ready().until(lambda: daemon.status()["last_sample_time"] and len(emulator.reads[0]) > 30_000)
        read = len(emulator.reads[0])
        if cause == "trip":
            emulator.step_level(20)
            daemon.until(lambda: daemon.events("capture"), patience_s=10)
        else:
            daemon.ask("capture")
        daemon.kill()
        daemon.overrides.append("snapshot.interval_s=0.5")
        daemon.start().scored(1)
    _, kept = next(daemon.waveforms().between(None, None))
    assert kept.samples.shape[1] > read - 0.5 * emulator.rate_hz
    assert (kept.samples[:, -5000:].std() > 4) == (cause == "trip")
