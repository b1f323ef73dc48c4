import inspect
import json
import logging
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import daqd
from daqd.cli.main import app
from daqd.payloads import Event, Result
from daqd.service.replay import ReplayOptions
from tests.short_life import START, ShortLife


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return ShortLife(tmp_path_factory.mktemp("life")).archive(range(5, 68))


@pytest.fixture(scope="module")
def files(life, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for seq in range(12):
        np.save(folder / f"{seq}.npy", life.snapshots[seq].samples.T)
    return folder


def test_every_public_name_is_listed_and_is_no_module():
    assert {"read", "replay", "simulate", "open_run", "envelope_spectrum", "train"} <= set(dir(daqd))
    assert [name for name in daqd.__all__ if inspect.ismodule(getattr(daqd, name))] == []
    assert {path.stem for path in Path(daqd.__file__).parent.iterdir()}.isdisjoint(daqd.__all__)
    reference = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    assert [name for name in daqd.__all__ if f"daqd.{name}" not in reference] == []


def test_the_functions_load_lazily_and_need_no_posix_module():
    program = """
import sys, daqd
assert not {"numpy", "pandas"} & set(sys.modules)
daqd.read
assert not {"pandas", "numba"} & set(sys.modules)
import daqd.service.replay
for name in daqd.__all__:
    getattr(daqd, name)
posix = {"fcntl", "pwd", "grp", "resource", "termios"}
for name, module in list(sys.modules.items()):
    assert not (name.startswith("daqd") and posix & set(vars(module))), name
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_read_takes_columns_as_numbers_and_a_unit(life, files):
    recording = daqd.read(files / "0.npy", rate=np.float32(25_600), channels=[np.int64(2)], unit="m/s2")
    assert recording.samples == pytest.approx(life.snapshots[0].samples[1:] / 9.80665, abs=1e-6)


def test_replay_has_the_options_and_the_results_of_the_command(files, tmp_path):
    options = {
        word[2:]
        for each in get_command(app).commands["replay"].params
        for word in each.opts
        if word[0] == "-"
    }
    keywords = set(inspect.signature(daqd.replay).parameters)
    assert keywords == options - {"json"} | {"path"}
    assert {field.name for field in fields(ReplayOptions)} - keywords == {"overrides"}

    words = [
        "--rate",
        "25600",
        "--rpm",
        "3000",
        "--bearing",
        "6307",
        "--set",
        "baseline.snapshots=5",
        "--json",
    ]
    printed = CliRunner().invoke(app, ["replay", str(files), *words]).stdout.splitlines()
    bearing = daqd.Bearing(8, 13.494, 58.5)
    run = daqd.replay(files, rate=25_600, rpm=3000, bearing=bearing, set={"baseline.snapshots": np.int64(5)})
    assert list(run.results.columns) == list(json.loads(printed[0]))
    for column in ("seq", "channel", "stage", "rms_g"):
        assert run.results[column].tolist() == [json.loads(line)[column] for line in printed]
    assert (run.waveform(11).samples == np.load(files / "11.npy").T).all()


def test_replay_writes_the_report_and_still_gives_the_tables(files, tmp_path):
    run = daqd.replay(files, rate=25_600, channels=1, baseline=5, report=tmp_path / "life.html")
    assert len(run.results) == 12
    assert "<h1" in (tmp_path / "life.html").read_text()


def test_a_stored_run_opens_by_folder_or_settings_with_typed_columns(life, monkeypatch):
    monkeypatch.chdir(life.config.parent)
    monkeypatch.delenv("DAQD_CONFIG", raising=False)
    ways = [daqd.open_run(), daqd.open_run(life.config, "life"), daqd.open_run("state", simulate=True)]
    assert {(run.name, run.source) for run in ways} == {("life", "simulated")}
    results, events, process = ways[0].results, ways[0].events, ways[0].process
    assert len(results.columns) == len(Result.model_fields)
    assert results["rms_g"].tolist() == [each.rms_g for outcome in life.outcomes for each in outcome.results]
    assert results["time"][0] == pd.Timestamp(START, unit="s", tz="UTC")
    assert (results["growth_db_per_hour"].dtype, results["revolutions"].dtype) == ("float64", "Int64")
    assert len(events.columns) == len(Event.model_fields)
    assert events[events["stage"] == "degraded"]["channel"].iloc[0] == "ch1"
    assert (len(process), process["value"].dtype) == (0, "float64")
    assert (ways[0].waveform(40).samples == life.snapshots[40].samples).all()


def test_a_short_simulated_life_goes_through_every_stage():
    channels = [{"name": "housing"}, {"name": "oil", "kind": "temperature", "sensor": "K"}]
    run = daqd.simulate(90, "outer", seed=3, bearing=6307, set={"channels": channels})
    assert run.results["stage"].unique().tolist() == ["learning", "normal", "degraded", "failure"]
    assert set(run.results["source"]) == {"simulated"}
    assert (len(run.process), set(run.process["channel"])) == (90, {"oil"})
    late = run.waveform(70)
    assert late.samples.std() == pytest.approx(run.results["rms_g"][70], rel=1e-4)
    spectrum = daqd.envelope_spectrum(late.samples[0], late.rate_hz, 3000, "6307")
    assert spectrum.rates_hz["outer"] == pytest.approx(153.9, rel=0.02)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda life, files: daqd.read(np.zeros(9)), r"read\(\): path should be text or a path"),
        (
            lambda life, files: daqd.read(files / "0.npy", rate="fast"),
            "rate should be a number, not 'fast'",
        ),
        (lambda life, files: daqd.read(files / "0.npy"), "rate"),
        (
            lambda life, files: daqd.replay(files, rate=25_600, baseline=2.5),
            "baseline should be a whole number",
        ),
        (lambda life, files: daqd.replay(files, rate=25_600, set={"stage.x": 1}), "Did you mean stages"),
        (lambda life, files: daqd.simulate(fault="roller"), "fault should be 'inner', 'outer'"),
        (lambda life, files: daqd.simulate(-5), "simulator.minutes"),
        (lambda life, files: daqd.simulate(10).waveform(10), "no waveform of snapshot 10"),
        (lambda life, files: daqd.open_run("life"), "name goes in run="),
        (lambda life, files: daqd.open_run(life.config, "other"), "there is no run 'other'"),
        (lambda life, files: daqd.open_run(life.config).waveform(0), "no waveform of snapshot 0"),
        (
            lambda life, files: daqd.open_run(life.config).records("none"),
            "name one channel of run life: ch1, ch2",
        ),
    ],
)
def test_a_bad_argument_is_named(life, files, call, cause):
    with pytest.raises(daqd.DaqdError, match=cause):
        call(life, files)


def test_a_misspelt_keyword_is_a_type_error(files):
    for function in (daqd.replay, daqd.train, daqd.evaluate):
        with pytest.raises(TypeError, match="sead"):
            function(files, sead=1)


def manifest_of(life, folder, *ranges):
    rows = [
        f"{life.stored.waveform_folder},ch1,,{fault},,life,{since},{until}" for fault, since, until in ranges
    ]
    (folder / "m.csv").write_text(
        "\n".join(["file,channel,rate_hz,fault,severity,bearing_id,since,until", *rows])
    )
    return folder / "m.csv"


def test_an_archive_is_labelled_by_time_from_a_manifest_as_from_python(life, tmp_path, caplog):
    manifest = manifest_of(
        life,
        tmp_path,
        ("none", "", "2026-03-04 00:20"),
        ("outer", "2026-03-04T01:42+01:00", "2026-03-04 00:52:00 UTC"),
    )
    with caplog.at_level(logging.WARNING):
        model = daqd.train(manifest)
    assert "line 2: these records are simulated" in caplog.text
    seqs = [int(source.file.split()[-1]) for source in model.sources]
    assert seqs == [*range(5, 21), *range(40, 51)]  # The life has a gap of two minutes at minute 30.
    assert model.signatures.rpm == pytest.approx(3000, rel=0.02)
    assert [model.classify(life.snapshots[seq].samples[0], 25_600).fault for seq in (25, 52)] == [
        "none",
        "outer",
    ]

    run = daqd.open_run(life.config)
    times = run.results.groupby("seq")["time"].first()
    records = run.records("none", until=times[20], channel=1) + run.records(
        "outer", times[40], times[50], channel="ch1"
    )
    assert [source.sha256 for source in daqd.train(records).sources] == [it.sha256 for it in model.sources]


def test_a_range_leaves_out_stops_and_dead_sensors_and_is_thinned():
    incidents = [{"kind": "stop", "minute": 20, "minutes": 5}, {"kind": "flat", "minute": 30, "minutes": 5}]
    run = daqd.simulate(
        80, "none", samples=8192, set={"channels": [{"name": "a"}], "simulator.incidents": incidents}
    )
    seqs = [int(record.file.split()[-1]) for record in run.records("none")]
    assert (len(seqs), seqs[-1]) == (60, 79)
    assert set(seqs).isdisjoint([*range(21, 25), *range(30, 35)])


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (("outer", "2026-03-04 00:20", ""), "line 3: snapshot 20 is also in the range of .*line 2"),
        (("outer", "2026-03-05", ""), "no waveform of ch1 in this range .* some from 2026-03-04T00:05"),
        (("outer", "3/4/2026 00:40", ""), "line 3: '3/4/2026 00:40'"),
        (("outer", "2026-03-04 00:50", "2026-03-04 00:40"), "ends .* before it begins"),
    ],
)
def test_a_bad_range_is_refused_with_its_line(life, tmp_path, second, cause):
    with pytest.raises(daqd.DaqdError, match=cause):
        daqd.train(manifest_of(life, tmp_path, ("none", "", "2026-03-04 00:20"), second))
