"""The digital lines, the rig's lock and the settings that name them."""

import os
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from daqd.acquisition.lines import DigitalLines
from daqd.acquisition.lock import hold_rig
from daqd.config.ni import PAPER_CHANNELS, ChannelSettings, NiSettings, line_problem
from daqd.config.settings import Settings
from daqd.errors import UnavailableError
from hardware.emulator import Emulator
from tests.sources import emulated

RUN, BEAT = "Dev1/port0/line7", "Dev1/port0/line6"


@pytest.fixture
def emulator():
    with Emulator(speed=0) as emulator:
        yield emulator


def test_lines_move_only_when_written(emulator):
    with closing(DigitalLines(emulated(emulator, trip={"line": RUN, "heartbeat_line": BEAT}))) as lines:
        lines.write(True, False)
        emulator.advance(1)
        lines.write(True, True)
    assert emulator.moves == [(RUN, True, 0), (BEAT, False, 0), (BEAT, True, 25_600)]
    assert emulator.tasks == []


def test_a_heartbeat_alone_and_its_recovery(emulator):
    with closing(DigitalLines(emulated(emulator, trip={"heartbeat_line": BEAT}))) as lines:
        lines.write(False, True)
        emulator.lose_device()
        with pytest.raises(UnavailableError, match="removed"):
            lines.write(True, False)
        assert emulator.lines == {BEAT: True}
        emulator.restore()
        lines.write(True, False)
    assert emulator.lines == {BEAT: False}


def test_lines_that_another_host_holds_are_named(emulator, monkeypatch):
    settings = emulated(emulator, trip={"line": RUN})
    with closing(DigitalLines(settings)) as theirs, closing(DigitalLines(settings)) as ours:
        theirs.write(True, False)
        monkeypatch.setattr("socket.gethostname", lambda: "another")
        with pytest.raises(UnavailableError, match=r"digital lines are reserved.*-200587"):
            ours.write(False, False)


def test_a_simulation_drives_no_line(emulator):
    DigitalLines(emulated(emulator, source="simulated", trip={"line": RUN})).write(True, True)
    assert emulator.moves == []


def rig(device, **more):
    channels = [{"name": "a", "physical": f"{device}{os.getpid()}/ai0"}]
    return Settings.model_validate({"channels": channels, **more})


def test_the_lock_is_on_the_device_not_the_folder_or_the_name():
    with hold_rig(rig("Mod", state_dir="a")):
        with pytest.raises(UnavailableError, match="holds MOD"), hold_rig(rig("MOD", state_dir="b", rig="b")):
            pass
        with hold_rig(rig("Other")), hold_rig(rig("Mod", source="simulated")):
            pass
    with hold_rig(rig("Mod")):
        pass


@pytest.mark.parametrize("host", ["localhost", "[::1]", "[0:0::1]", "127.1", "[::ffff:127.0.0.1]"])
def test_the_lock_is_on_the_server_however_it_is_written(host):
    with hold_rig(rig("Mod", ni={"server": "127.0.0.1"})):
        with pytest.raises(UnavailableError, match="holds Mod"), hold_rig(rig("Mod", ni={"server": host})):
            pass
        with hold_rig(rig("Mod", ni={"server": f"{host}:31764"})):
            pass


def test_the_lock_ends_with_a_killed_holder():
    script = (
        "import sys; from daqd.acquisition.lock import *\n"
        "with hold_rig(Settings.model_validate_json(sys.argv[1])): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, rig("Mod").model_dump_json(include={"channels"})]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(UnavailableError), hold_rig(rig("Mod")):
            pass
        holder.kill()
    with hold_rig(rig("Mod")):
        pass


def test_the_lines_of_the_scxi_chassis_are_refused():
    refused = [n for n in range(8) if line_problem(f"Dev1/port0/line{n}", PAPER_CHANNELS)]
    assert refused == [0, 1, 2, 4]
    assert line_problem("Dev1/port0/line0", [ChannelSettings(name="a", physical="cDAQ1Mod1/ai0")]) is None
    assert "one digital line" in line_problem("Dev1/port0/line5:7", PAPER_CHANNELS)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"ni": {"server": "http://rig"}}, "host:port"),
        ({"ni": {"server": "rig:70000"}}, "host:port"),
        ({"ni": {"excitation_ma": 0.004}}, "write 4"),
        ({"ni": {"server": "rig", "cert_file": "a"}}, "go together"),
        ({"ni": {"ca_file": "a"}}, "set `server` too"),
        ({"channels": [{"name": "a", "physical": "SC1Mod1/ai0:2"}]}, "one input"),
    ],
)
def test_bad_settings_name_the_fix(settings, text):
    with pytest.raises(ValidationError, match=text):
        Settings.model_validate(settings)


def test_a_cutoff_that_aliases_draws_a_caution():
    assert list(NiSettings().cautions(25_600)) == []
    assert "fold" in next(NiSettings(lowpass_hz=10_000).cautions(25_600))


@given(st.text("aZ09.:-[]/ ", max_size=12))
def test_a_server_is_refused_or_gets_a_port(text):
    try:
        server = NiSettings(server=text).server
    except ValidationError:
        return
    assert 0 < int(server.rpartition(":")[2]) < 65_536
    assert NiSettings(server=server).server == server
