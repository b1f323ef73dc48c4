import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.cli.main import main
from daqd.errors import InputError
from daqd.training.manifest import read_manifest
from daqd.training.modelfile import load_model
from tests.training.bearings import write_manifest


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path)


@pytest.fixture
def daqd(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["daqd", *map(str, arguments)])
        monkeypatch.setattr("sys.excepthook", sys.excepthook)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_writes_a_model_that_records_its_data(daqd, manifest):
    code, out, err = daqd("train", manifest, "--method", "hhmm", "--output", manifest.with_name("m"))
    assert code == 0
    assert "Reading records" in err
    assert "per turn mark outer" in out
    model = load_model(manifest.with_name("m"))
    assert [str(each) for each in model.classes][:3] == ["inner large", "inner small", "none"]
    assert [source.file for source in model.sources] == [f"{number}.npy" for number in range(10)]


def test_a_manifest_from_a_spreadsheet_gives_the_same_model(daqd, manifest, tmp_path):
    header, *rows = (
        manifest.read_text().replace(",1,8000,", ",1.0,8 000.0 Hz,").replace(",", ";").splitlines()
    )
    rows = [row.replace("none;", "Normal;-").replace("outer", "Outer race") for row in rows]
    rows[1::2] = [row.replace("b", "B").replace("small", "SMALL ") for row in rows[1::2]]
    (tmp_path / "elsewhere").mkdir()
    untidy = tmp_path / "elsewhere" / "list.csv"
    untidy.write_text("\r\n".join(["Rig 2", header.title(), *rows, rows[0], ";;;"]), "utf-8-sig", newline="")
    daqd("train", manifest, "-o", tmp_path / "a")
    daqd("train", untidy, "--root", tmp_path, "-o", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("bearing_id", "unit", "no column named bearing_id"),
        ("3.npy", "lost.npy", "line 5: "),
        ("3.npy,1", "3.npy,7", "line 5: "),
        ("3.npy,1,8000", "3.npy,1,fast", "line 5: rate_hz: 'fast' is not a number"),
        ("3.npy,1,8000", "3.npy,1,-1", "line 5: rate_hz must be at least 100"),
        ("3.npy,1,8000", "3.npy,1,8.000", "line 5: rate_hz: '8.000' is ambiguous"),
        ("3.npy,1,8000", '3.npy,1,"8,000"', "'8,000' is ambiguous: write 8000\n"),
        ("3.npy,1,8000", "3.npy,1,", "line 5: "),
        ("3.npy,1,8000", "3.npy,1,8000000", "line 5: 16000 samples are too few"),
        ("3.npy,1,8000,inner", "3.npy,1,8000,", "line 5: fault is empty"),
        ("3.npy,1,8000,inner", "3.npy,1,8000,unclear", "line 5: `unclear`"),
        ("3.npy", "0.npy", "line 2, with other labels"),
    ],
)
def test_a_bad_manifest_names_the_row_and_keeps_the_old_model(daqd, manifest, old, new, cause):
    manifest.write_text(manifest.read_text().replace(old, new))
    model = (Path(__file__).parents[1] / "formats/hhmm-1.model").read_text()
    manifest.with_name("m").write_text(model)
    code, _, err = daqd("train", manifest, "-o", manifest.with_name("m"))
    assert (code, manifest.with_name("m").read_text()) == (65, model)
    assert cause in err


@pytest.mark.parametrize(("lines", "cause"), [(1, "lists no records"), (3, "at least two classes")])
def test_too_few_classes_are_refused(daqd, manifest, lines, cause):
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:lines]))
    assert cause in daqd("train", manifest, "-o", manifest.with_name("m"))[2]
    assert cause in daqd("evaluate", manifest)[2]
    assert not manifest.with_name("m").exists()


@pytest.mark.parametrize("output", ["records.csv", "nowhere/m", "."])
def test_an_unusable_output_is_refused_before_training(daqd, manifest, output):
    code, _, err = daqd("train", manifest, "-o", manifest.parent / output)
    assert code == 65
    assert "Reading" not in err


def test_evaluate_splits_by_bearing_and_says_what_it_cannot_test(daqd, manifest):
    code, out, _ = daqd("evaluate", manifest)
    assert code == 0
    assert "Confusion" in out
    assert "not testable this way: healthy (none)" in out


def test_the_random_split_is_labelled_optimistic(daqd, manifest):
    assert "OPTIMISTIC" in daqd("evaluate", manifest, "--split", "random", "--repeats", 1)[1]
    summary = json.loads(daqd("evaluate", manifest, "--split", "random", "--repeats", 1, "--json")[1])
    assert summary["optimistic"]
    assert summary["severity"]["confusion"]["inner large"] == {"inner large": 2}


def test_a_model_is_not_tested_on_its_own_training_data(daqd, manifest):
    daqd("train", manifest, "-o", manifest.with_name("m"))
    summary = json.loads(daqd("evaluate", manifest, "--model", manifest.with_name("m"), "--json")[1])
    assert summary["fault"]["not_testable"] == ["inner", "none", "outer"]


@given(
    cells=st.lists(st.text(max_size=8) | st.sampled_from([".", "1", "nan", "1e999", "x" * 999]), max_size=8)
)
def test_any_row_is_read_or_refused_by_name(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text("file,channel,rate_hz,fault,severity,bearing_id,rpm\n" + ",".join(cells), "utf-8")
    try:
        assert all(record.rate_hz > 0 for record in read_manifest(path))
    except InputError as error:
        assert "fuzzed.csv" in str(error)


def test_a_row_without_its_speed_among_rows_with_one_is_pointed_out(daqd, manifest, caplog):
    manifest.write_text(manifest.read_text().replace(",1800\n", ",\n", 1))
    assert daqd("train", manifest, "--method", "chmm", "-o", manifest.with_name("m"))[0] == 0
    assert "line 2 has no rpm, so the model will not hold at other speeds" in caplog.text


def test_a_row_s_unit_overrules_the_option(manifest):
    header, first, *rest = manifest.read_text().splitlines()
    in_g = [record.signal() for record in read_manifest(manifest)[:2]]
    manifest.write_text("\n".join([f"{header},unit", f"{first},g", *rest]))
    own, usual = (record.signal() for record in read_manifest(manifest, unit="m/s2")[:2])
    assert (own, usual * 9.80665) == (pytest.approx(in_g[0]), pytest.approx(in_g[1], rel=1e-5))


def test_a_note_of_the_reader_is_logged_once(manifest, caplog):
    for record in read_manifest(manifest):
        record.signal()
    [message] = caplog.messages
    assert "0.npy" in message and "no unit was found" in message


def test_the_unit_option_reaches_the_model(daqd, manifest):
    for name, options in {"a": [], "b": ["--unit", "m/s2"]}.items():
        daqd("train", manifest, "--method", "chmm", "-o", manifest.with_name(name), *options)
    in_g, in_si = (load_model(manifest.with_name(name)).familiarity.levels_db[0] for name in "ab")
    assert in_g - in_si == pytest.approx(19.83, abs=0.01)
