"""Replay with a tachometer, a load and temperatures in the file."""

import json

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter

from daqd.cli.replay import replay
from daqd.errors import InputError
from daqd.recordings.life import open_life
from daqd.recordings.process_columns import ProcessColumns

RATE_HZ = 5_000
T = np.arange(6 * RATE_HZ) / RATE_HZ
VIBRATION = np.random.default_rng(0).normal(0, 0.5, len(T))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "life.csv"
    columns = [T, VIBRATION, 5.0 * (T * 80 % 1 < 0.3), 1_200 + 0 * T, 2 + 0 * T, 40 + T]
    header = "time (s),acc (g),tacho (V),speed (rpm),force (kN),temp (°C)"
    np.savetxt(path, np.transpose(columns), "%.5f", ",", header=header, comments="", encoding="utf-8")
    return path


@pytest.mark.parametrize("speed", [{"tach": "tacho", "pulses": 4}, {"tach": "4"}])
def test_the_tachometer_stands_in_for_the_rpm(table, speed, capsys):
    overrides = ["machine.load=2", "machine.rpm=1200"] if "pulses" in speed else []
    replay(
        table, bearing="6205", load="force", temperature="temp", as_json=True, overrides=overrides, **speed
    )
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(result["channel"], round(result["rpm"])) for result in results] == [("acc", 1_200)] * 6
    assert results[-1]["revolutions"] == 120
    assert not overrides or results[-1]["condition"] == "1200rpm+2kN"


def test_the_summary_and_the_report_show_them(table, tmp_path, capsys):
    replay(table, tach="speed", temperature="temp", report=tmp_path / "life.html")
    assert "temp: 40.5 to 45.5 °C; no sensor fault" in capsys.readouterr().out
    assert "40.5 to 45.5 °C" in (tmp_path / "life.html").read_text()


def test_a_slow_channel_is_held_beside_the_vibration(tmp_path):
    with TdmsWriter(tmp_path / "life.tdms") as writer:
        fast = ChannelObject("g", "acc", VIBRATION, {"wf_increment": 1 / RATE_HZ, "unit_string": "g"})
        writer.write_segment([fast, ChannelObject("g", "oil", 50.0 + np.arange(5), {"wf_increment": 0.5})])
    life = open_life(tmp_path / "life.tdms", process=ProcessColumns(temperature="oil"))
    samples = np.hstack([snapshot.samples for snapshot in life.snapshots()])
    assert life.stream.units == {"acc": "g", "oil": "°C"}
    np.testing.assert_array_equal(samples, np.float32([VIBRATION, np.where(T < 2.5, 50 + T // 0.5, np.nan)]))


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"pulses": 2}, "add --tach"),
        ({"load": "weight"}, "no channel 'weight'"),
        ({"load": "5,6"}, "--load takes one column"),
        ({"load": "5", "temperature": "force"}, "asked for twice"),
    ],
)
def test_a_wrong_column_is_refused(table, asked, words):
    with pytest.raises(InputError, match=words):
        open_life(table, process=ProcessColumns(**asked))


def test_a_short_column_with_no_rate_covers_the_file(tmp_path):
    np.savez(tmp_path / "life.npz", acc=VIBRATION, oil=50.0 + np.arange(600))
    life = open_life(tmp_path / "life.npz", RATE_HZ, process=ProcessColumns(temperature="oil"))
    assert [snapshot.samples[1, 0] for snapshot in life.snapshots()] == [50, 150, 250, 350, 450, 550]
    assert any("states no rate" in note for note in life.notes)
