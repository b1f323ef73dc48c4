"""The emulated rig, through the real nidaqmx package, with a device that fails."""

import json
from datetime import datetime
from itertools import pairwise
from urllib.request import urlopen

import numpy as np
import pytest

from hardware.emulator import Emulator, sample_index
from tests.broker import Broker
from tests.daemons import Daemon, heard_everything, on, to
from tests.faults.length import LONG

pytestmark = pytest.mark.timeout(300)

OUTAGES = {
    "lost": (Emulator.lose_device, Emulator.restore),
    "server restarted": (Emulator.stop, Emulator.start),
    "silent": (Emulator.stall_device, Emulator.restore),
    **({"server hung": (Emulator.hang_server, Emulator.restore)} if LONG else {}),
}
EAGER = "import daqd.acquisition.ni as ni; ni.BACK_OFF_S = (0.5,)"


def gaps_so_far(daemon):
    return len(daemon.events("gap"))


def test_every_sample_is_kept_or_counted_in_a_gap(tmp_path):
    """Each sample carries its number, and the archive keeps them all."""
    with Broker() as broker, Emulator(indexed=True) as emulator:
        listener = broker.listen()
        with Daemon(tmp_path, *on(emulator), *to(broker), "archive.continuous=true", fault=EAGER) as daemon:
            daemon.scored(2)
            emulator.overrun()
            daemon.until(lambda: gaps_so_far(daemon) == 1)
            for count, (begin, end) in enumerate(OUTAGES.values(), start=2):
                begin(emulator)
                daemon.until(lambda: daemon.status()["no_data_since"])
                daemon.until(lambda: daemon.status()["problems"]["source"] != "no samples are arriving")
                if begin is Emulator.lose_device:
                    daemon.until(lambda: broker.retained("daqd/rig/ch1/latest")["sensor"] == "missing")
                    daemon.pinged(2)
                    status = daemon.status()
                end(emulator)
                daemon.until(lambda: gaps_so_far(daemon) == count)  # noqa: B023
            assert daemon.status()["no_data_since"] is None
            assert daemon.stop() == 0
        heard_everything(listener, daemon)

    snapshots = [snapshot for _, snapshot in daemon.waveforms().between(None, None)]
    numbers = np.concatenate([sample_index(s.samples) for s in snapshots if s.samples.size])
    assert len(numbers) == sum(result["samples"] for result in daemon.results("ch1"))
    jumps = np.diff(numbers) - 1
    gaps = daemon.events("gap")
    # No counter spans two tasks, so a gap's length comes from the host's clock.
    assert [gap.samples_lost for gap in gaps] == pytest.approx(
        list(jumps[jumps != 0]), abs=0.15 * emulator.rate_hz
    )
    settling = round(0.2 * emulator.rate_hz)
    assert len(numbers) == sum(max(0, len(read) - settling) for read in emulator.reads)
    since = datetime.fromisoformat(status["no_data_since"])
    assert abs((since - gaps[1].time).total_seconds()) < 0.01
    assert "source" in status["problems"]


def test_what_is_shown_never_outlives_its_device_its_run_or_its_channel(tmp_path):
    def latest(channel="ch1"):
        return broker.retained(f"daqd/rig/{channel}/latest")

    with Broker() as broker, Emulator() as emulator:
        settings = *on(emulator), *to(broker), "web={host: 127.0.0.1, port: 0}"
        with Daemon(tmp_path, *settings) as daemon:
            daemon.until(lambda: latest("ch3") and latest()["sensor"] == "ok")
            assert daemon.stop() == 0
            daemon.overrides.append("channels=[{name: ch1, physical: SC1Mod1/ai0}]")
            emulator.lose_device()
            daemon.start().ready()
            (event,) = daemon.until(lambda: [e for e in daemon.events("sensor") if e.level == "warning"], 20)
            assert "device was removed" in event.message
            daemon.until(lambda: latest("ch3") is None)
            daemon.until(lambda: latest()["seq"] == daemon.stored().record.snapshots)
            assert (latest()["sensor"], latest()["stage"], latest()["health"]) == ("missing", "unknown", None)
            assert [result["sensor"] for result in daemon.status()["channels"]] == ["missing"]

            emulator.restore()
            daemon.until(lambda: latest()["sensor"] == "ok")
            with urlopen(daemon.status()["url"] + "api/now") as page:
                assert [tile["name"] for tile in json.load(page)["tiles"]] == ["ch1"]
            assert [result["channel"] for result in daemon.status()["channels"]] == ["ch1"]

            emulator.lose_device()
            daemon.ask("new-run", text="second")
            daemon.until(lambda: latest()["run"] == "second", patience_s=20)
            assert (latest()["sensor"], latest("ch2")) == ("missing", None)


def test_a_second_daemon_on_another_route_to_the_rig_is_refused(tmp_path):
    trip = "trip={rms_g: 4, line: Dev1/port0/line7}"
    with Emulator() as emulator, Daemon(tmp_path / "first", *on(emulator), trip) as first:
        first.scored(1)
        with (
            emulator.second_route() as address,
            Daemon(tmp_path / "second", *on(emulator), trip, f"ni.server={address}") as second,
        ):
            assert second.wait(30) == 69
        assert "another daqd process holds SC1Mod1" in second.log()
        assert (len(emulator.reads), [move.level for move in emulator.moves]) == (1, [True])


def slow_disk(switch, sync_s):
    """Once the file `switch` exists, each sync of a file takes this long."""
    return f"""
import os, time
fsync = os.fsync
os.fsync = lambda file: (time.sleep({sync_s} * os.path.exists({str(switch)!r})), fsync(file))
"""


@pytest.mark.parametrize("sync_s", [0, 1])
def test_a_clean_stop_keeps_the_unfinished_minute(tmp_path, sync_s):
    fault = slow_disk(tmp_path / "slow", sync_s)
    with (
        Emulator() as emulator,
        Daemon(tmp_path, *on(emulator), "snapshot.interval_s=600", fault=fault) as daemon,
    ):
        daemon.ready().until(lambda: sum(map(len, emulator.reads)) > 40_000)
        (tmp_path / "slow").touch()
        assert daemon.stop() == 0
    (result,) = daemon.results("ch1")
    assert result["samples"] == len(emulator.reads[0]) - round(0.2 * emulator.rate_hz)
    assert result["sensor"] == "ok"
    assert not sync_s or any("EXTEND_TIMEOUT_USEC" in notice for notice in daemon.notices)


def test_a_stop_that_loses_samples_says_so_and_fails(tmp_path):
    fault = slow_disk(tmp_path / "slow", 1e6) + "import daqd.service.pipeline as p; p.STALLED_S = 1"
    with (
        Emulator() as emulator,
        Daemon(tmp_path, *on(emulator), "snapshot.interval_s=600", fault=fault) as daemon,
    ):
        daemon.ready().until(lambda: daemon.status()["last_sample_time"])
        daemon.pinged(1)
        (tmp_path / "slow").touch()
        assert daemon.stop() == 1
    assert "the last samples are lost" in daemon.log()


def test_samples_that_overflow_the_ring_are_counted_exactly(tmp_path):
    fault = """
import time, daqd.acquisition.reader, daqd.storage.archive as archive
daqd.acquisition.reader.RING_S = 0.5
keep = archive.Archive.keep
archive.Archive.keep = lambda self, seq, snapshot: (time.sleep(1.5 * (seq == 1)), keep(self, seq, snapshot))
"""
    with Emulator(indexed=True) as emulator, Daemon(tmp_path, *on(emulator), fault=fault) as daemon:
        daemon.until(lambda: daemon.snapshots() > 4)
        assert daemon.status()["losses"]["samples"] > 20_000
        assert daemon.stop() == 0
    snapshots = [snapshot for _, snapshot in daemon.waveforms().between(None, None) if snapshot.samples.size]
    for before, after in pairwise(snapshots):
        missing = sample_index(after.samples)[0] - sample_index(before.samples)[-1] - 1
        assert missing == sum(gap.samples for gap in after.gaps)
    assert all("overflowed" in gap.message for gap in daemon.events("gap"))
