"""The shaft's speed from a file, in `diagnose` and in `replay`."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from daqd.cli.diagnose import diagnose
from daqd.cli.replay import replay
from daqd.errors import InputError
from daqd.service.diagnosis_input import InputOptions, read_signals
from tests.impacts import damaged

RATE_HZ, SHAFT_HZ = 25_600, 29.2
STEADY = damaged("inner", 4)
T = np.arange(3 * RATE_HZ) / RATE_HZ
TURNS = SHAFT_HZ * (0.9 * T + 0.1 * T**2 / 3)
SWEPT = np.interp(TURNS / SHAFT_HZ * RATE_HZ, np.arange(len(STEADY)), STEADY)
"""The speed rises from 10% below its mean to 10% above."""
TACHOMETERS = {
    "pulse train": 5.0 * (2 * TURNS % 1 < 0.3),
    "speed": 60 * np.gradient(TURNS, T),
    "slow speed": 60 * np.gradient(TURNS, T)[128::256],
    "pulse times": np.interp(np.arange(0.25, TURNS[-1], 0.5), TURNS, T),
}


def printed(capsys):
    out, err = capsys.readouterr()
    return [json.loads(line) for line in out.splitlines()], err


@pytest.mark.parametrize("kind", TACHOMETERS)
def test_each_kind_of_tachometer(tmp_path, capsys, kind):
    savemat(tmp_path / "a.mat", {"x": SWEPT, "y": TACHOMETERS[kind], "fs": RATE_HZ})
    diagnose([tmp_path / "a.mat"], tach="y", pulses=2, bearing="6205", as_json=True)
    ((found,), _) = printed(capsys)
    assert (found["channel"], found["fault"]) == ("x", "inner")
    assert found["rpm"] == pytest.approx(60 * SHAFT_HZ, rel=0.003)
    replay(tmp_path / "a.mat", tach="y", pulses=2, bearing="6205", as_json=True)
    expected = 60 * np.diff(np.append(TURNS[::RATE_HZ], TURNS[-1]))
    assert [result["rpm"] for result in printed(capsys)[0]] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("kind", ["pulse train", "pulse times"])
def test_the_pulses_are_those_of_the_loudest_minute(tmp_path, kind):
    t = np.arange(130 * 2_000) / 2_000
    turns = 10 * t + 0.05 * t**2
    tach = 5.0 * (turns % 1 < 0.3) if kind == "pulse train" else np.interp(np.arange(1, turns[-1]), turns, t)
    noise = np.random.default_rng(0).normal(size=len(t))
    np.savez(tmp_path / "a.npz", x=noise * (1 + (t > 60)), tach=tach, fs=2_000)
    (signal,) = read_signals(tmp_path / "a.npz", InputOptions(tach="tach"), True, print)
    times_s = signal.pulse_times_s[signal.pulse_times_s > 0.01]
    assert signal.stretch.first == 120_000
    np.testing.assert_allclose(times_s[:500], np.interp(781 + np.arange(500), turns, t) - 60, atol=1e-3)


def test_pulse_times_that_miss_the_recording_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", x=SWEPT, tach=1e3 * TACHOMETERS["pulse times"], fs=RATE_HZ)
    with pytest.raises(InputError, match="in seconds from its first sample"):
        replay(tmp_path / "a.npz", tach="tach")


@pytest.mark.parametrize(
    ("stated", "note"),
    [
        ({"RPM": 1_750}, "1750 rpm, from variable RPM. --rpm"),
        ({"speed_rpm": np.full(len(STEADY), 1_750)}, "from column speed_rpm. --rpm"),
    ],
)
def test_the_stated_speed_stands_in_for_rpm(tmp_path, capsys, stated, note):
    np.savez(tmp_path / "a.npz", x=STEADY, fs=RATE_HZ, **stated)
    diagnose([tmp_path / "a.npz"], bearing="6205", as_json=True)
    ((found,), notes) = printed(capsys)
    assert (found["fault"], round(found["rpm"]), note in notes) == ("inner", 1_752, True)
    replay(tmp_path / "a.npz", bearing="6205", as_json=True)
    results, notes = printed(capsys)
    assert (results[-1]["rpm"], note in notes) == (pytest.approx(1_751, abs=3), True)


def test_the_users_speed_wins_and_two_stated_ones_are_an_error(tmp_path):
    np.savez(tmp_path / "a.npz", x=STEADY, fs=RATE_HZ, rpm=900)
    notes = []
    assert read_signals(tmp_path / "a.npz", InputOptions(rpm=1_750), True, notes.append)[0].rpm == 1_750
    assert "although variable rpm gives 900 rpm" in notes[-1]
    np.savez(tmp_path / "a.npz", x=STEADY, fs=RATE_HZ, rpm=900, motor_rpm=1_800)
    with pytest.raises(InputError, match=r"rpm gives .* 900 rpm, but variable motor_rpm as 1800"):
        read_signals(tmp_path / "a.npz", InputOptions(), True, print)


def test_a_wind_turbine_with_the_times_of_its_pulses(data, capsys):
    path = data / "wind/data-20130425T232202Z.mat"
    diagnose([path], rate=97_656, tach="tach", pulses=2, bearing="16,18.25,100,0", as_json=True)
    ((found,), _) = printed(capsys)
    assert (found["fault"], found["rpm"]) == ("inner", pytest.approx(1_875, rel=0.005))
