"""The daemon as a whole process, when nothing goes wrong."""

import json
import socket
import stat
import urllib.request

import numpy as np
import pytest

from daqd.storage.run import list_runs
from tests.broker import Broker, free_port
from tests.daemons import SIMULATED, Daemon, heard_everything, to

pytestmark = pytest.mark.timeout(240)
SLOWLY = "simulator.speed=1200"


def test_a_simulated_life_reaches_a_subscriber_and_then_the_daemon_ends(tmp_path):
    life = ("simulator.minutes=60", "simulator.fault={onset_minute: 40}")
    with Broker() as broker:
        listener = broker.listen()
        with Daemon(tmp_path, *SIMULATED, *life, *to(broker), fresh=True) as daemon:
            assert daemon.wait() == 0
        results = heard_everything(listener, daemon)
        assert broker.retained("daqd/rig-simulated/status")["state"] == "offline"
        assert broker.retained("daqd/rig-simulated/ch1/latest")["seq"] == 59
    stages = [result["stage"] for result in results if result["channel"] == "ch1"]
    assert (len(stages), stages[0], stages[39], stages[59]) == (60, "learning", "normal", "degraded")
    assert {result["source"] for result in results} == {"simulated"}
    assert len(daemon.waveforms().entries()) == 60
    assert "STOPPING=1" in daemon.notices


def test_the_ims_life_arrives_complete(tmp_path, data):
    replay = (f"replay.path={data}/ims/2nd_test", "replay.rate_hz=20480", "baseline.snapshots=200")
    rig = ("machine={rpm: 2000, bearing: null}", "archive.budget_gb=0.05")
    with Broker() as broker:
        listener = broker.listen()
        with Daemon(tmp_path, "source=replay", *replay, *rig, *to(broker)) as daemon:
            assert daemon.wait(200) == 0
        results = heard_everything(listener, daemon)
    assert len(results) == 4 * 984
    warned = next(result for result in results if result["stage_code"] > 1)
    assert warned["channel"] == results[0]["channel"]
    assert 520 <= warned["seq"] <= 540
    assert results[-1]["running_hours"] == pytest.approx(982 / 6, abs=1)


def test_it_starts_and_reports_with_no_device_and_no_broker(tmp_path):
    absent = (f"ni.server=127.0.0.1:{free_port()}", "mqtt.host=127.0.0.1", f"mqtt.port={free_port()}")
    with Daemon(tmp_path, *absent, "web={host: 127.0.0.1, port: 0}", fresh=True) as daemon:
        daemon.ready().until(lambda: {"source", "mqtt"} <= daemon.status()["problems"].keys())
        daemon.pinged(3)
        shown = daemon.cli("status", "--check")
        with urllib.request.urlopen(daemon.status()["url"] + "metrics") as page:
            assert b'daqd_no_data{rig="rig"} 1.0' in page.read()
        assert "nothing to capture" in daemon.cli("capture").stderr
        assert daemon.stop() == 0
    assert shown.returncode == 1
    assert "NO DATA  since" in shown.stdout
    assert any(notice.startswith("STATUS=no data") for notice in daemon.notices)


def test_bad_settings_exit_78_and_touch_nothing(tmp_path):
    daemon = Daemon(tmp_path)
    daemon.config.write_text("rate_hz: 5\nmqtt: {host: null, prot: 1}\n")
    result = daemon.cli("run")
    assert (result.returncode, result.stderr.count("\n  line")) == (78, 2)
    assert not daemon.settings.state_dir.exists()


def test_a_damaged_model_is_a_bad_setting(tmp_path):
    (tmp_path / "model").write_text("not a model")
    result = Daemon(tmp_path, *SIMULATED, f"diagnosis.model={tmp_path}/model").cli("run")
    assert result.returncode == 78
    assert "diagnosis.model" in result.stderr


def test_it_monitors_on_while_the_page_s_port_is_taken_and_ack_lists_the_worst_first(tmp_path):
    life = (
        "simulator.incidents=[{kind: flat, minute: 3, channel: ch2}]",
        "simulator.fault={onset_minute: 25}",
    )
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with Daemon(tmp_path, *SIMULATED, SLOWLY, *life, "web.host=127.0.0.1", f"web.port={port}") as daemon:
            daemon.until(lambda: daemon.status().get("worst_stage") == "degraded")
            status = daemon.status()
            assert status["url"] is None and f"port {port} is in use" in status["problems"]["web"]
            assert f"port {port} is in use" in daemon.log()
            assert status["summary"]["headline"].startswith("Degraded at ch1")
            heading, first, *_, last = daemon.cli("ack").stdout.splitlines()
            assert "the worst first" in heading and "Degraded at ch1" in first and "Sensor ch2" in last


def test_status_ack_capture_and_new_run_in_a_deep_folder(tmp_path):
    incident = "simulator.incidents=[{kind: flat, minute: 3, channel: ch2}]"
    with Daemon(tmp_path / ("deep" * 40), *SIMULATED, SLOWLY, incident) as daemon:
        daemon.until(lambda: daemon.snapshots() > 5)
        assert stat.S_IMODE((daemon.settings.state_dir / "control.sock").stat().st_mode) == 0o660
        shown = daemon.cli("status")
        assert shown.returncode == 0
        assert "SIMULATED" in shown.stdout
        assert "Open events" in shown.stdout
        assert "Acknowledged" in daemon.cli("ack").stdout
        assert json.loads(daemon.cli("status", "--json").stdout)["open_events"] == 0

        assert daemon.cli("capture", "a whine").returncode == 0
        daemon.until(lambda: any("a whine" in event.message for event in daemon.events("capture")))

        first = daemon.run()
        assert "Run second has begun" in daemon.cli("new-run", "second").stdout
        daemon.until(lambda: daemon.results(run="second"))
        assert "already a run" in daemon.cli("new-run", "second").stderr
        assert "cannot be a name" in daemon.cli("new-run", "../out").stderr
        assert daemon.stop() == 0
    assert (daemon.results()[0]["seq"], daemon.results()[0]["stage"]) == (0, "learning")
    assert len(daemon.results("ch1", first)) > 5

    down = daemon.cli("status")
    assert (down.returncode, down.stdout) == (69, "")
    assert "not running" in down.stderr
    assert "Run second is archived" in daemon.cli("new-run").stdout
    assert len({run.name for run in list_runs(daemon.settings.state_dir)}) == 3


def test_a_replay_of_other_files_is_another_run(tmp_path):
    for name in ("one", "two"):
        np.save(tmp_path / name, np.random.default_rng(0).normal(size=(30_000, 1)))
        replay = f"replay={{path: '{tmp_path / name}.npy', rate_hz: 10000, interval_s: 1}}"
        daemon = Daemon(tmp_path, "source=replay", replay)
        assert daemon.cli("run").returncode == 0
    assert [run.record.snapshots for run in list_runs(daemon.settings.state_dir)] == [3, 3]


def test_log_lines_carry_their_priority_for_the_system_journal(tmp_path):
    (tmp_path / "daemon.log").touch()
    stream = (tmp_path / "daemon.log").stat()
    env = {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
    incident = "simulator.incidents=[{kind: flat, minute: 1}]"
    with Daemon(tmp_path, *SIMULATED, "simulator.minutes=3", incident, env=env) as daemon:
        assert daemon.wait() == 0
    assert {line[:3] for line in daemon.log().splitlines()} == {"<6>", "<4>"}
