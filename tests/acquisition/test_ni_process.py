"""Process channels through the real nidaqmx package and the emulator."""

from contextlib import closing, contextmanager
from itertools import islice

import numpy as np
import pytest

from daqd.acquisition import ni_process
from daqd.acquisition.ni import NiSource
from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.monitor.readings import take_reading
from daqd.service.preflight import preflight
from daqd.simulator.rig import Rig
from hardware.emulator import Emulator
from tests.sources import blocks, opened
from tests.whole_rig import OIL, TACH, whole_rig


def served(settings, emulator):
    ni = settings.ni.model_copy(update={"server": emulator.address, "settle_s": 0})
    return settings.model_copy(update={"ni": ni})


@contextmanager
def acquiring(settings, speed=1.0):
    with Emulator(settings, speed) as emulator, closing(NiSource(served(settings, emulator))) as source:
        yield emulator, source, opened(source)


def read(source, stream, count=1):
    taken = list(islice(blocks(source), count))
    assert not any(block.gap for block in taken)
    rows = stream.split(np.hstack([block.samples for block in taken]))[1]
    return {
        each.name: take_reading(each, row, stream.rate_hz)
        for each, row in zip(stream.process, rows, strict=True)
    }


def until_sensors(source, stream, faults):
    for _ in range(100):
        if {
            name: each.sensor for name, each in read(source, stream).items() if each.sensor != "ok"
        } == faults:
            return True
    return False


@pytest.mark.parametrize(("rpm", "pulses"), [(60, 1), (600, 60), (3_000, 1), (12_000, 1), (12_000, 12)])
def test_the_speed_is_within_a_thousandth_on_the_scanned_card(rpm, pulses):
    """Its clock is not the one that was asked for, and a thermocouple shares its only task."""
    channels = [
        {"name": "ch1", "physical": "SC1Mod1/ai0"},
        TACH | {"physical": "SC1Mod1/ai1", "pulses": pulses},
        OIL | {"physical": "SC1Mod2/ai0"},
    ]
    settings, count = Settings(channels=channels, machine={"rpm": rpm}), 25 if rpm < 100 else 5
    with acquiring(settings, speed=0) as (emulator, source, stream):
        emulator.advance(count / 5)
        found = read(source, stream, count)
        assert len(emulator.tasks) == 1
    turns = Rig(settings, stream.rate_hz).shaft.motion(np.array([0, count / 5]))[0]
    error = found["tach"].value / (60 * np.ptp(turns) / (count / 5)) - 1
    print(f"{rpm} rpm, {pulses} pulses: {error:.4%}")
    assert abs(error) < 1e-3
    assert found["oil"].value == pytest.approx(22, abs=0.5)


def test_each_kind_arrives_in_its_unit_and_no_failure_stops_the_accelerometers(monkeypatch):
    monkeypatch.setattr(ni_process, "RETRY_S", 0.5)
    with acquiring(whole_rig()) as (emulator, source, stream):
        found = {name: (reading.value, reading.unit) for name, reading in read(source, stream, 2).items()}
        expected = {
            "tach": (2_988, "rpm"),
            "ring": (22, "°C"),
            "oil": (22, "°C"),
            "force": (4, "kN"),
            "pressure": (3.2, "bar"),
        }
        assert found == {
            name: (pytest.approx(value, rel=0.03), unit) for name, (value, unit) in expected.items()
        }
        assert len(emulator.tasks) == 2

        emulator.break_sensor("cDAQ1Mod4/ai0")
        assert until_sensors(source, stream, {"ring": "open"})
        emulator.remove_module("cDAQ1Mod6")
        assert until_sensors(source, stream, {"ring": "open", "force": "missing"})
        emulator.restore()
        assert until_sensors(source, stream, {})
        assert len(emulator.reads) == 1


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("channels.3.physical=cDAQ1Mod7/ai1", "channels.3: ring, a temperature.*cannot measure this kind"),
        ("channels.3.physical=cDAQ1Mod1/ai2", "channels.3: ring, a temperature.*cannot measure this kind"),
        ("channels.5.excitation_v=7", "channels.5: force.*excitation"),
    ],
)
def test_a_device_that_lacks_the_kind_says_so(override, words):
    with pytest.raises(ConfigError, match=words), acquiring(whole_rig(override)):
        pass


def test_check_names_an_unplugged_thermocouple_and_an_absent_module(tmp_path):
    settings = whole_rig(f"state_dir={tmp_path}", "mqtt.host=null")
    with Emulator(settings) as emulator:
        emulator.break_sensor("cDAQ1Mod4/ai0")
        emulator.remove_module("cDAQ1Mod7")
        findings = {each.part: each for each in preflight(served(settings, emulator), 0.6, lines=False)}
    assert [part for part, each in findings.items() if each.verdict == "failed"] == ["ring", "pressure"]
    assert "unplugged" in findings["ring"].text
    assert "was removed" in findings["pressure"].text
    assert findings["tach"].text.endswith("rpm")
