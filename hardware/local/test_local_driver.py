"""The real nidaqmx package on a C stand-in for the driver, whose array rules are stricter than gRPC's."""

import ctypes
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from nidaqmx import _lib, _library_interpreter

from daqd.acquisition import ni
from daqd.config.settings import Settings
from daqd.errors import ConfigError, UnavailableError
from tests.needs import program
from tests.sources import blocks, opened

SETTINGS = Settings.model_validate({"ni": {"settle_s": 0}})


def install(monkeypatch, path):
    """Have the package load this library, whatever the machine has and whatever it loaded before."""
    monkeypatch.setattr(_lib, "find_library", lambda _: path)
    for name, value in vars(_lib.DaqLibImporter()).items():
        monkeypatch.setattr(_library_interpreter.lib_importer, name, value)


@pytest.fixture
def variable(tmp_path, monkeypatch):
    """A fresh stand-in. Returns the function that finds its variables."""
    path = str(tmp_path / "libnidaqmx.so")
    source = Path(__file__).with_name("libnidaqmx.c")
    subprocess.run([program("gcc", "gcc"), "-shared", "-fPIC", "-o", path, source], check=True)
    install(monkeypatch, path)
    monkeypatch.setattr(ni, "BACK_OFF_S", (0.001,))
    library = ctypes.CDLL(path)
    return lambda name: ctypes.c_int.in_dll(library, name)


def test_whole_and_short_reads_keep_every_sample_on_its_channel(variable):
    with closing(ni.NiSource(SETTINGS)) as source:
        assert opened(source).rate_hz == pytest.approx(25_608.1946)
        read = [source.read()]
        variable("short_count").value = 7
        read += [source.read(), source.read()]
    assert [block.samples.shape for block in read] == [(3, 5121), (3, 7), (3, 5121)]
    expected = np.arange(2 * 5121 + 7) + np.arange(3)[:, None] / 4
    np.testing.assert_array_equal(np.hstack([block.samples for block in read]), expected)
    assert variable("open_tasks").value == 0


def test_the_range_is_fitted_to_the_device(variable):
    channel = {"name": "a", "physical": "SC1Mod1/ai0", "sensitivity_mv_g": 102.3}
    with closing(ni.NiSource(Settings.model_validate({"channels": [channel]}))) as source:
        assert opened(source).range_g == pytest.approx([5000 / 102.3])


def test_an_overrun_is_a_gap(variable):
    with closing(ni.NiSource(Settings.model_validate({"ni": {"settle_s": 0.1}}))) as source:
        opened(source)
        next(blocks(source))
        variable("read_status").value = -200279
        assert "-200279" in next(blocks(source)).gap.cause


def test_a_warning_costs_no_samples(variable, caplog):
    with closing(ni.NiSource(SETTINGS)) as source:
        opened(source)
        variable("read_status").value = 200011
        assert source.read().samples.shape == (3, 5121)
    assert "Stand-in warning" in caplog.text


def test_a_driver_that_stays_broken_ends_the_process(variable):
    with closing(ni.NiSource(SETTINGS)) as source:
        opened(source)
        variable("read_status").value = variable("start_status").value = -50405
        with pytest.raises(UnavailableError, match=r"gave up after 21 failures.*-50405"):
            next(blocks(source))
    assert variable("open_tasks").value == 0


def test_a_missing_device_lists_those_present(variable):
    settings = Settings.model_validate({"channels": [{"name": "a", "physical": "Dev9/ai0"}]})
    with closing(ni.NiSource(settings)) as source, pytest.raises(UnavailableError, match="present: SC1Mod1"):
        opened(source)


def test_a_missing_driver_is_named_with_the_remedy(monkeypatch):
    install(monkeypatch, None)
    with (
        closing(ni.NiSource(SETTINGS)) as source,
        pytest.raises(ConfigError, match=r"not installed.*ni\.server"),
    ):
        opened(source)
