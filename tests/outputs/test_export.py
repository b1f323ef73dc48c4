"""`daqd export`, read back by the libraries that users read it with."""

import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from nptdms import TdmsFile
from scipy.io import wavfile
from typer.testing import CliRunner

from daqd.cli.main import app
from daqd.errors import InputError
from daqd.outcome import Outcome, RunKey
from daqd.outputs.export.tables import write_table
from daqd.payloads import Result, moment
from daqd.recordings import writers
from daqd.recordings.reader import read_recording
from daqd.storage.journal import Journal
from tests.outcomes import result
from tests.short_life import MARKUP, START, ShortLife

LATER = RunKey("later", "rig", "simulated")


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    """With a second run, of one result a day later."""
    life = ShortLife(tmp_path_factory.mktemp("life")).archive(range(8, 14))
    later = result(0, run=LATER).model_copy(update={"time": datetime(2026, 3, 5, 12, 0, 0, 437_000, UTC)})
    with Journal(life.journal_path, durable=False) as journal:
        journal.start_run(LATER, "{}", START)
        journal.commit(LATER, Outcome((later,)))
    return life


def export(life, *words):
    done = CliRunner().invoke(
        app, ["export", "-c", str(life.config), *map(str, words)], catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return done.stdout


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_json_lines_are_what_was_published(life):
    done = life.cli("export", "--run", "life", "--format", "jsonl")
    assert done.stdout.splitlines() == [payload.decode() for payload in life.stored.results()]
    assert done.stderr == f"Exported {2 * len(life.snapshots)} results of run life.\n"


def test_csv_has_every_field_and_no_formula(life, tmp_path):
    export(life, "--run", "life", "-o", tmp_path / "r.csv")
    table = rows((tmp_path / "r.csv").read_text(encoding="utf-8"))
    for row, payload in zip(table, map(json.loads, life.stored.results()), strict=True):
        assert row.pop("location") == {MARKUP: MARKUP, "=1+1": "'=1+1"}[payload.pop("location")]
        assert row == {key: "" if value is None else str(value) for key, value in payload.items()}


@pytest.mark.parametrize("text", ["+1", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_text_that_begins_like_a_formula_stays_text(tmp_path, text):
    write_table(tmp_path / "r.csv", [result(0, location=text).model_dump_json().encode()], Result, "csv")
    with (tmp_path / "r.csv").open(newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert (row["location"], row["pi"]) == (f"'{text}", "-3.5")


def test_the_current_run_is_the_default_and_times_reach_across_runs(life):
    assert [row["run"] for row in rows(export(life))] == ["later"]
    assert [row["run"] for row in rows(export(life, "--since", "2026-03-04 01:09"))] == [
        "life",
        "life",
        "later",
    ]
    assert len(rows(export(life, "--until", "4 March 2026"))) == 2 * len(life.snapshots)
    both_ends = rows(export(life, "--since", "2026-03-04T01:10+01:00", "--until", "2026-03-04 00:11"))
    assert [row["seq"] for row in both_ends] == ["10", "10", "11", "11"]


def test_events(life):
    (gap,) = rows(export(life, "events", "--since", "2026-03-04 00:29", "--until", "2026-03-04 00:31"))
    assert (gap["kind"], gap["duration_s"]) == ("gap", "120.0")
    assert rows(export(life, "events")) == []


def test_waveforms_come_back_exactly(life, tmp_path):
    times = ("--since", "2026-03-04 00:10", "--until", "2026-03-04 00:11")
    expected = np.hstack([snapshot.samples for snapshot in life.snapshots[10:12]])
    export(life, "waveforms", *times, "-o", tmp_path / "w.tdms")
    groups = TdmsFile.read(tmp_path / "w.tdms").groups()
    assert np.array_equal(np.hstack([[channel[:] for channel in g.channels()] for g in groups]), expected)
    export(life, "waveforms", *times, "-o", tmp_path / "w.csv")
    table = np.loadtxt(tmp_path / "w.csv", delimiter=",", skiprows=1)
    assert table[0, 0] == START + 600
    assert np.array_equal(table[:, 1:].T.astype(np.float32), expected)


@pytest.mark.parametrize(
    ("words", "name", "cause"),
    [
        (["--since", "2030-01-01"], "old.csv", "no results .* up to 2026-03-05 12:00:00 UTC"),
        (["--since", "2026-03-05", "--until", "2026-03-04"], "old.csv", "before it begins"),
        (["--until", "03/04/2026"], "old.csv", "3 April or 4 March"),
        (["waveforms"], "old.tdms", "no waveforms in run later"),
        (["waveforms"], "old.jsonl", "tdms or csv or wav"),
        ([], "old.xlsx", "csv or jsonl"),
    ],
)
def test_a_refusal_leaves_the_old_file(life, tmp_path, words, name, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=cause):
        export(life, *words, "-o", tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("printed", ["2026-03-05 12:00", "2026-03-05 12:00:00", "2026-03-05T12:00:00.437Z"])
def test_a_time_as_daqd_prints_it_includes_that_row(life, printed):
    assert [row["run"] for row in rows(export(life, "--since", printed, "--until", printed))] == ["later"]


@given(st.integers(0, 799), st.integers(0, 799))
def test_a_range_inside_a_kept_file_gives_just_its_samples(life, one_ms, other_ms):
    first_ms, last_ms = sorted((one_ms, other_ms))
    since, until = (moment(START + 600 + ms / 1000).timestamp() for ms in (first_ms, last_ms))
    ((_, cut),) = life.stored.waveforms().between(since, until)
    tenths_of_ms = np.arange(20_480) * 10_000 // 25_600
    wanted = np.flatnonzero((10 * first_ms <= tenths_of_ms) & (tenths_of_ms < 10 * last_ms + 10))
    assert np.array_equal(cut.samples, life.snapshots[10].samples[:, wanted])
    assert cut.time == pytest.approx(START + 600 + wanted[0] / 25_600, abs=1e-6)


def test_every_format_gives_the_range_and_says_where_it_is_from(life, tmp_path):
    times = ("--since", "2026-03-04 00:10:00.5", "--until", "2026-03-04 00:11:00.1")
    expected = np.hstack([life.snapshots[10].samples[:, 12_800:], life.snapshots[11].samples[:, :5120]])
    origin = f"simulated run life of rig {life.run.rig}"
    for name in ("w.tdms", "w.csv", "w.wav") * 2:  # An export may replace an earlier one.
        export(life, "waveforms", *times, "-o", tmp_path / name)
        assert np.array_equal(read_recording(tmp_path / name).samples, expected)
    tdms = TdmsFile.read(tmp_path / "w.tdms")
    assert tdms.properties["name"] == origin
    places = [[group.properties[key] for key in ("run", "seq", "source")] for group in tdms.groups()]
    assert places == [["life", 10, "simulated"], ["life", 11, "simulated"]]
    assert (tmp_path / "w.csv").read_text().startswith(f"time in {origin} (s),ch1 (g),ch2 (g)\n")
    with soundfile.SoundFile(tmp_path / "w.wav") as wav:
        assert (wav.title, wav.date) == (origin, "2026-03-04T00:10:00.500Z")
        assert (
            wav.comment == "In g at 25600 Hz: ch1, ch2. 2 parts are joined, without the pauses between them."
        )


@pytest.mark.filterwarnings("ignore:Chunk")
def test_scipy_reads_a_wav_export_in_g(life, tmp_path):
    export(life, "waveforms", "--run", "life", "--until", "2026-03-04 00:08", "-o", tmp_path / "w.wav")
    rate_hz, samples = wavfile.read(tmp_path / "w.wav")
    assert rate_hz == 25_600 and np.array_equal(samples.T, life.snapshots[8].samples)


def test_what_a_wav_file_cannot_give_is_refused(life, tmp_path, monkeypatch):
    unkept = ("--since", "2026-03-04 00:10:05", "--until", "2026-03-04 00:10:06")
    with pytest.raises(InputError, match="only the first samples are kept"):
        export(life, "waveforms", *unkept, "-o", tmp_path / "w.wav")
    with pytest.raises(InputError, match="disk is full"):
        export(life, "waveforms", "--run", "life", "--format", "wav", "-o", "/dev/full")
    monkeypatch.setattr(writers, "WAV_BYTES", 200_000)
    with pytest.raises(InputError, match="at most 4 GB"):
        export(life, "waveforms", "--run", "life", "-o", tmp_path / "w.wav")
    assert list(tmp_path.iterdir()) == []
