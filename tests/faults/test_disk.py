"""A full disk, a read-only disk, and damaged files."""

import pytest

from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import SIMULATED, Daemon, heard_everything, on, to
from tests.faults.disks import Disk

pytestmark = pytest.mark.timeout(240)
RUN = "Dev1/port0/line7"


def test_on_a_full_disk_scoring_trip_and_publishing_go_on_and_recording_resumes(tmp_path):
    with Disk(tmp_path / "disk") as disk, Broker() as broker, Emulator() as emulator:
        listener = broker.listen()
        settings = (
            *on(emulator),
            *to(broker),
            f"state_dir={disk.folder}/state",
            f"trip={{rms_g: 4, line: {RUN}}}",
        )
        with Daemon(tmp_path, *settings) as daemon:
            disk.fill(daemon.scored(2))
            daemon.until(lambda: {"journal", "archive"} <= daemon.status()["problems"].keys())
            stored = daemon.stored().record.snapshots
            daemon.until(lambda: any(result["seq"] > stored for result in listener.payloads("/result")))
            emulator.step_level(20)
            daemon.until(lambda: any(event["kind"] == "trip" for event in listener.payloads("/event")))
            daemon.until(lambda: not emulator.lines[RUN])
            daemon.until(lambda: "g RMS" in (disk.folder / "state/trip.json").read_text())
            assert "PROBLEM  journal" in daemon.cli("status").stdout

            disk.free(daemon)
            daemon.until(lambda: not daemon.status()["problems"])
            losses = daemon.scored(1).status()["losses"]
            assert daemon.stop() == 0
        heard_everything(listener, daemon)
        assert losses["waveforms"] == daemon.stored().record.snapshots - len(daemon.waveforms().entries()) > 0
        assert "results" not in losses
        assert [event.level for event in daemon.events("trip")] == ["alarm"]


def test_a_kill_on_a_full_disk_forgets_neither_the_trip_nor_which_seq_is_used(tmp_path):
    loud = "simulator.incidents=[{kind: level, minute: 30, factor: 20}]"
    with Disk(tmp_path / "disk") as disk, Broker() as broker:
        listener = broker.listen()
        settings = (*SIMULATED, "simulator.speed=600", loud, "trip.rms_g=4", f"state_dir={disk.folder}/state")
        with Daemon(tmp_path, *settings, *to(broker)) as daemon:
            daemon.until(daemon.snapshots)
            disk.fill(daemon)
            daemon.until(lambda: any(result["seq"] > 32 for result in listener.payloads("/result")))
            daemon.kill()
            disk.fill(daemon.start())
            assert daemon.scored(2).status()["trip"]
            disk.free(daemon)
            daemon.until(lambda: any("not on record" in e.message for e in daemon.events("storage")))
            assert daemon.stop() == 0
        results = listener.payloads("/result")
    assert len({(result["channel"], result["seq"]) for result in results}) == len({r["id"] for r in results})


REFUSED_LATE = """
from daqd.storage.journal import Journal
Journal.check_writable = lambda _: None
"""


@pytest.mark.parametrize("fault", ["", REFUSED_LATE], ids=["before the stop", "after the stop"])
def test_new_run_on_a_full_disk_is_refused_and_the_old_run_goes_on(tmp_path, fault):
    with Disk(tmp_path / "disk") as disk, Broker() as broker:
        listener = broker.listen()
        settings = (*SIMULATED, "simulator.speed=600", f"state_dir={disk.folder}/state", *to(broker))
        with Daemon(tmp_path, *settings, fault=fault) as daemon:
            disk.fill(daemon.scored(2))
            daemon.until(lambda: "journal" in daemon.status()["problems"])
            first, refused = daemon.run(), daemon.cli("new-run", "second")
            assert (refused.returncode, refused.stdout) == (69, "")
            assert "no run was begun" in refused.stderr
            assert daemon.scored(2).status()["run"] == first
            daemon.kill()
            disk.free(daemon.start())
            assert daemon.scored(2).stop() == 0
        results = listener.payloads("/result")
        assert {payload["run"] for payload in results + listener.payloads("/event")} == {first}
    assert len({(result["channel"], result["seq"]) for result in results}) == len({r["id"] for r in results})


def test_the_daemon_starts_on_a_read_only_disk_and_records_once_it_can(tmp_path):
    with Disk(tmp_path / "disk") as disk, Broker() as broker:
        listener = broker.listen()
        settings = (*SIMULATED, "simulator.speed=300", f"state_dir={disk.folder}/state", *to(broker))
        with Daemon(tmp_path, *settings) as daemon:
            assert daemon.scored(2).stop() == 0
            stored = daemon.stored().record.snapshots
            disk.set_writable(False)
            daemon.start().until(lambda: any(r["seq"] > stored for r in listener.payloads("/result")))
            daemon.until(
                lambda: {"journal", "archive"} <= listener.payloads("/status")[-1]["problems"].keys()
            )
            disk.set_writable(True)
            daemon.until(lambda: daemon.status().get("problems") == {})
            assert daemon.stop() == 0
        heard_everything(listener, daemon)


def worn_bearing(folder):
    """A daemon that has warned of a bearing, and has stopped."""
    with Daemon(folder, *SIMULATED, "simulator.fault.onset_minute=25", "simulator.minutes=35") as daemon:
        assert daemon.wait() == 0
    assert daemon.results("ch1")[-1]["stage"] == "degraded"
    daemon.overrides.append("simulator.minutes=42")
    return daemon


def overwrite(paths):
    """Damage the files, and return what each now holds."""
    contents = [f"damage to {path.name}".encode() * 200 for path in paths]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return contents


def is_kept(content, daemon):
    return content in [path.read_bytes() for path in daemon.settings.state_dir.rglob("*.damaged-*")]


def test_a_damaged_journal_and_waveform_are_set_aside_and_the_baseline_survives(tmp_path):
    daemon = worn_bearing(tmp_path)
    run = daemon.run()
    contents = overwrite([daemon.journal_path, daemon.waveforms().entries()[-1].path])
    with daemon:
        assert daemon.wait() == 0
    assert all(is_kept(content, daemon) for content in contents)
    assert (
        sum(" as " in event.message and "damaged-1" in event.message for event in daemon.events("storage"))
        == 2
    )
    results = daemon.results("ch1")
    assert (daemon.run(), [result["seq"] for result in results]) == (run, list(range(35, 42)))
    assert {(result["stage"], result["baseline_progress"]) for result in results} == {("degraded", 1)}


def test_a_flipped_bit_in_the_stored_settings_costs_no_result_and_no_running_hours(tmp_path):
    daemon = worn_bearing(tmp_path)
    content = daemon.journal_path.read_bytes()
    daemon.journal_path.write_bytes(content.replace(b'"budget_gb"', b'"budget_gc"'))
    with daemon:
        assert daemon.wait() == 0
    results = daemon.results("ch1")
    assert [result["seq"] for result in results] == list(range(42))
    assert [result["running_hours"] for result in results] == pytest.approx(
        [(n + 1) / 60 for n in range(42)], abs=1e-3
    )
    assert (results[-1]["stage"], results[-1]["baseline_late"]) == ("degraded", False)


def test_a_lost_baseline_is_never_relearned_silently(tmp_path):
    daemon = worn_bearing(tmp_path)
    contents = overwrite([daemon.journal_path, *daemon.settings.state_dir.glob("*.baseline.gz")])
    with daemon:
        assert daemon.wait() == 0
    assert [is_kept(content, daemon) for content in contents] == [True, True]
    assert any(
        "worn bearing" in event.message for event in daemon.events("baseline") if event.level == "warning"
    )
    assert all(result["baseline_late"] for result in daemon.results())
