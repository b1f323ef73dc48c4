"""`daqd devices`, `daqd init` and a first run, against the emulator."""

import json
import os
import pty
import subprocess
import sys

import pytest

from daqd.config.loading import load_settings
from daqd.service.latch import Latch
from daqd.storage.run import list_runs
from hardware.emulator import Emulator
from tests.needs import program
from tests.outcomes import until
from tests.processes import run_daqd

DAQD = [sys.executable, "-m", "daqd"]


@pytest.fixture
def emulator():
    with Emulator(speed=5) as emulator:
        yield emulator


@pytest.fixture
def daqd(tmp_path):
    def run(*words, code=0, fresh=False):
        done = run_daqd(*words, cwd=tmp_path, fresh=fresh)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_devices_are_listed_with_their_channels_and_ranges(daqd, emulator):
    lines = daqd("devices", "--server", emulator.address, "--json").splitlines()
    found = {device["name"]: device for device in map(json.loads, lines)}
    expected = {"product": "NI 9234", "ranges_v": [5], "excitations_ma": [2], "reads_teds": True}
    assert {key: found["cDAQ1Mod1"][key] for key in expected} == expected
    assert found["cDAQ1Mod1"]["inputs"] == [f"cDAQ1Mod1/ai{number}" for number in range(4)]
    assert (found["cDAQ1Mod5"]["kinds"], found["Dev1"]["lines"][0]) == (["temperature"], "Dev1/port0/line3")
    assert "inputs      SC1Mod1/ai0 to SC1Mod1/ai7" in daqd("devices", f"--set=ni.server={emulator.address}")
    assert emulator.tasks == []


def test_init_check_and_run_reach_a_first_result_with_no_file_edited(daqd, emulator, tmp_path):
    quick = ("--set=ni.settle_s=0.2", "--set=snapshot.interval_s=1", "--set=web.host=null")
    assert "for SCXI-1531 SC1Mod1" in daqd("init", "--server", emulator.address, *quick, fresh=True)
    assert "trip.rms_g 3." in daqd("check", fresh=True)
    daemon = subprocess.Popen([*DAQD, "run"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        results = until(lambda: next((run.latest() for run in list_runs(tmp_path / "state")), None), 50)
    finally:
        daemon.terminate()
        daemon.wait()
    assert [(result.source, result.sensor) for result in results] == [("ni", "ok")] * 3
    assert emulator.moves == []


def test_sensors_with_teds_become_the_channels(daqd, emulator, tmp_path):
    emulator.connect_teds("cDAQ1Mod1/ai1", 102.3, serial=4711)
    emulator.connect_teds("cDAQ1Mod1/ai3", 9.87, serial=4712)
    daqd("init", "--profile=ni9234", "--server", emulator.address)
    settings = load_settings(tmp_path / "config.yaml")
    assert [(each.physical, each.sensitivity_mv_g, each.range_g) for each in settings.channels] == [
        ("cDAQ1Mod1/ai1", 102.3, 48),
        ("cDAQ1Mod1/ai3", 9.87, 50),
    ]
    assert (settings.ni.excitation_ma, settings.ni.lowpass_hz, emulator.tasks) == (2, None, [])
    assert "sensitivity_mv_g: 102.3  # from the TEDS of sensor 4711" in (tmp_path / "config.yaml").read_text()


def test_a_profile_needs_no_hardware_and_what_is_set_is_written_as_text(daqd, tmp_path):
    assert "Without hardware, use --profile" in daqd("init", code=78)
    location = "drive end: #1, 'ü' {x}"
    given = (f"--set=channels.0.location={json.dumps(location)}", "--set=machine.rpm=[1800, 3000]")
    assert "used unchecked" in daqd("init", "--profile=scxi", *given, "--set=machine.bearing=6205")
    settings = load_settings(tmp_path / "config.yaml")
    assert (settings.channels[0].location, settings.machine.rpm) == (location, (1800, 3000))
    assert (settings.machine.bearing, settings.ni.lowpass_hz, settings.trip.line) == ("6205", 5000, None)
    before = (tmp_path / "config.yaml").read_text()
    assert "left as it is" in daqd("init", "--profile=ni9234", code=65)
    assert (tmp_path / "config.yaml").read_text() == before


def test_on_a_terminal_it_asks_until_each_answer_is_valid(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"98.5\n\n\nfast\n1800\n6205\n\n")
    try:
        command = [*DAQD, "init", "--profile=ni9234"]
        done = subprocess.run(command, cwd=tmp_path, stdin=terminal, capture_output=True, check=True)
        assert b"machine.rpm" in done.stdout + done.stderr
    finally:
        os.close(keyboard)
        os.close(terminal)
    settings = load_settings(tmp_path / "config.yaml")
    assert [channel.sensitivity_mv_g for channel in settings.channels] == [98.5, 100, 100]
    assert (settings.machine.rpm, settings.machine.bearing, settings.mqtt.host) == ((1800,), "6205", None)


def test_the_unit_names_this_installation_and_passes_systemds_check(daqd, tmp_path):
    options = ("-c", "my rig/config.yaml", "--service", "units")
    said = daqd("init", "--profile=scxi", "--set=state_dir=/srv/rig 100%", *options)
    unit = tmp_path / "units" / "daqd.service"
    assert f'run --config "{tmp_path}/my rig/config.yaml"' in unit.read_text()
    assert 'ReadWritePaths="/srv/rig 100%%"' in (tmp_path / "units/daqd.service.d/data-disk.conf").read_text()
    assert (tmp_path / "units/daqd.service.d/mqtt-password.conf.off").exists()
    assert ("will not see" in said) == tmp_path.is_relative_to("/tmp")
    verified = subprocess.run([program("systemd-analyze", "systemd"), "verify", unit], capture_output=True)
    assert (verified.returncode, verified.stderr) == (0, b"")


def test_a_sensors_sensitivity_is_measured_on_a_calibrator(daqd, emulator):
    daqd("init", "--profile=ni9234", "--server", emulator.address, "--set=ni.settle_s=0")
    assert "Fix the sensor on the calibrator" in daqd("check", "--calibrate=ch2", "--seconds=1", code=1)
    emulator.put_on_calibrator("cDAQ1Mod1/ai1", sensitivity_mv_g=104.2, rms_m_s2=10)
    said = daqd("check", "--calibrate=ch2", "--level=10", "--seconds=1")
    assert "104.2 mV/g at 159.2 Hz and 10 m/s² RMS; channels.1.sensitivity_mv_g is 100. Enter" in said
    assert "not among the accelerometers: ch1, ch2, ch3" in daqd("check", "--calibrate=x", code=65)


def test_a_latched_trip_can_be_checked_and_released_without_a_daemon(daqd, emulator, tmp_path):
    daqd("init", "--server", emulator.address, "--set=ni.settle_s=0")
    assert "not running" in daqd("ack", "--trip", code=69)
    (tmp_path / "state").mkdir()
    Latch(tmp_path / "state").store("ch1 reached 9 g RMS")
    assert "latched: ch1 reached 9 g RMS" in daqd("check", "--seconds=1")
    assert "The trip is released" in daqd("ack", "--trip")
    assert (Latch(tmp_path / "state").peek(), emulator.moves) == (None, [])
