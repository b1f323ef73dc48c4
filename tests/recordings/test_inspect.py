"""`daqd inspect`."""

import json

import numpy as np
import pytest
from typer import Exit

from daqd.cli.inspect import inspect
from daqd.cli.replay import replay

A = np.random.default_rng(8).normal(0, 0.5, 500)


def save(path, header, *columns):
    np.savetxt(path, np.transpose(columns), "%.6f", ",", header=header, comments="")
    return path


def seen(capsys, path, **options):
    inspect([path], as_json=True, **options)
    return json.loads(capsys.readouterr().out)


def test_each_column_has_its_kind_unit_and_rate_with_their_sources(tmp_path, capsys):
    header = "RPM: 1500\nt (s),DE (m/s2),NDE,oil temp"
    path = save(tmp_path / "a.csv", header, np.arange(500) / 8_000, A * 9.80665, A, A + 40)
    found = seen(capsys, path)
    assert (found["rate_hz"], found["rate_from"], found["rpm_from"]) == (8_000, "column t (s)", "line 1")
    assert [(each["kind"], each["unit_from"], each["use"][:14]) for each in found["columns"]] == [
        ("time", "its title", "holds a time o"),
        ("acceleration", "its title", "scored"),
        ("unknown", "assumed", "scored"),
        ("temperature", None, "is temperature"),
    ]
    assert found["columns"][1]["rms"] == pytest.approx(A.std(), rel=1e-3)
    inspect([path], unit="mg", rate=16_000)
    text = capsys.readouterr().out
    assert "Rate: 16000 Hz, from --rate" in text
    assert "mg (--unit)" in text


def test_what_would_be_refused_is_still_shown(tmp_path, capsys):
    found = seen(capsys, save(tmp_path / "a.csv", "x", A))
    assert (found["rate_hz"], found["channels"], "Add --rate" in found["notes"][0]) == (None, ["x"], True)
    with pytest.raises(Exit):
        inspect([save(tmp_path / "b.csv", "f (Hz),\x1b[2Jx", np.arange(500), abs(A)), tmp_path / "a.csv"])
    out, err = capsys.readouterr()
    assert ("frequency (its unit)" in out, "a.csv: text" in out, "spectrum" in err) == (True, True, True)
    assert "\x1b" not in out + err


def test_a_folder_shows_its_order_and_what_is_left_out(tmp_path, capsys):
    names = ["31.01.2024 23.00.csv", "01.02.2024 00.00.csv", "01.02.2024 01.00.csv"]
    for name in (*names, "summary.csv"):
        save(tmp_path / name, "x", A)
    found = seen(capsys, tmp_path)
    assert [entry["file"] for entry in found["series"]] == names
    assert (found["interval_s"], list(found["left_out"])) == (3_600, ["summary.csv"])
    inspect([tmp_path])
    assert "Order: by the dates in their names (day first), 3600 s apart" in capsys.readouterr().out


def test_replay_tells_what_is_amiss_with_later_files(tmp_path, caplog):
    for number in range(8):
        save(tmp_path / f"{number}.csv", "x,y", A, A)
    with (tmp_path / "7.csv").open("a") as file:
        file.write("0.1")
    replay(tmp_path, rate=8_000, as_json=True)
    assert "7.csv: Its last row is cut short" in caplog.text
