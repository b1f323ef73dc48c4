"""`daqd check` against the emulator."""

import json
import shutil
from pathlib import Path

import pytest
from typer import Typer
from typer.testing import CliRunner

from daqd.acquisition.lock import hold_rig
from daqd.cli.check import check
from daqd.config.loading import load_settings
from daqd.errors import UnavailableError
from daqd.service import preflight
from daqd.service.latch import Latch
from hardware.emulator import Emulator
from tests.broker import Broker, free_port

PROFILE = Path(__file__).parents[2] / "hardware/profiles/scxi.yaml"
RUN, BEAT = "Dev1/port0/line7", "Dev1/port0/line6"


@pytest.fixture
def emulator():
    with Emulator(speed=5) as emulator:
        yield emulator


@pytest.fixture
def run(emulator, tmp_path, monkeypatch):
    """Returns the exit code and, by part, what did not pass."""
    monkeypatch.setattr(preflight, "BEAT_S", 0.01)
    monkeypatch.setattr(preflight, "RATE_TOLERANCE", 1e9)
    app = Typer()
    app.command()(check)
    base = [f"ni.server={emulator.address}", "ni.settle_s=0", "mqtt.host=null", f"state_dir={tmp_path}"]

    def run(*more):
        words = [
            word if word.startswith("--") else f"--set={word}"
            for word in [*base, "archive.budget_gb=0.1", *more]
        ]
        result = CliRunner().invoke(
            app, ["-c", str(PROFILE), "--json", "--seconds=1", *words], catch_exceptions=False
        )
        run.findings = [json.loads(line) for line in result.stdout.splitlines()]
        return result.exit_code, {
            each["part"]: each["text"] for each in run.findings if each["verdict"] != "ok"
        }

    return run


def test_a_sound_rig_passes_and_nothing_is_left_or_moved(run, emulator, tmp_path):
    with Broker() as broker:
        assert run("mqtt.host=127.0.0.1", f"mqtt.port={broker.port}") == (0, {})
    texts = {each["part"]: each["text"] for each in run.findings}
    assert "25,608.19 Hz" in texts["rate"]
    assert "g RMS" in texts["ch3"]
    assert (emulator.moves, emulator.tasks, list(tmp_path.iterdir())) == ([], [], [])


def test_every_failure_is_reported_at_once(run, emulator, tmp_path):
    emulator.break_sensor("SC1Mod1/ai1")
    emulator.step_level(100)
    (tmp_path / "file").touch()
    code, found = run("mqtt.host=127.0.0.1", f"mqtt.port={free_port()}", f"state_dir={tmp_path}/file/state")
    assert code == 1
    assert "clips" in found["ch1"]
    assert "flat" in found["ch2"]
    assert "would trip at once" in found["limits"]
    assert "127.0.0.1" in found["broker"]
    assert "cannot write" in found["disk"]


@pytest.mark.parametrize(
    ("incident", "code", "text"),
    [
        ({"kind": "level", "factor": 0.01, "channel": "ch3"}, 1, "hears nothing while others do"),
        ({"kind": "level", "factor": 0.01}, 0, "only noise"),
    ],
)
def test_a_dead_channel_is_told_from_a_standing_machine(run, incident, code, text):
    script = json.dumps([{"minute": 0, **incident}])
    exit_code, found = run("--simulate", "simulator.speed=100", f"simulator.incidents={script}")
    assert exit_code == code
    assert text in found["ch3"]
    assert "SIMULATED" in found["device"]


def test_a_wrong_rate_a_risky_filter_and_a_small_disk_are_warnings(run, emulator, monkeypatch):
    monkeypatch.setattr(preflight, "RATE_TOLERANCE", 0.05)
    emulator.set_speed(0.7)
    too_much_gb = shutil.disk_usage("/").total
    code, found = run("ni.lowpass_hz=10000", f"archive.budget_gb={too_much_gb}")
    assert (code, set(found)) == (0, {"rate", "filter", "disk"})


def test_a_range_that_had_to_be_fitted_is_a_warning(run):
    code, found = run("channels.1.sensitivity_mv_g=102.3")
    assert (code, list(found)) == (0, ["range"])
    assert "ch2 clips at 48.88 g" in found["range"]


def test_a_lost_device_fails_and_its_lines_stay_low(run, emulator):
    emulator.lose_device()
    code, found = run("--lines")
    assert (code, set(found), emulator.moves) == (1, {"device", "lines"}, [])


def test_the_lines_are_exercised_when_asked_and_end_low(run, emulator):
    assert run("--lines") == (0, {})
    assert [move.level for move in emulator.moves if move.line == RUN] == [True, False]
    assert [move.level for move in emulator.moves if move.line == BEAT] == [True, False] * 3


@pytest.mark.parametrize("damaged", [False, True])
def test_a_latched_trip_is_never_released(run, emulator, tmp_path, damaged):
    latch = Latch(tmp_path)
    latch.store("ch1 reached 9 g RMS")
    if damaged:
        latch.path.write_text("{")
    before = latch.path.read_bytes()
    code, found = run("--lines")
    assert (code, emulator.moves, latch.path.read_bytes()) == (1, [], before)
    assert "daqd ack --trip" in found["trip"]


def test_a_held_rig_is_left_alone(run, emulator):
    daemon = load_settings(PROFILE, [f"ni.server={emulator.address}"])
    with hold_rig(daemon), pytest.raises(UnavailableError, match="another daqd process holds SC1Mod1"):
        run("--lines")
    assert (emulator.reads, emulator.moves) == ([], [])
