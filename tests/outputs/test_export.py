"""`daqd export`, read back by the libraries that users read it with."""

import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest
from nptdms import TdmsFile
from typer.testing import CliRunner

from daqd.cli.main import app
from daqd.errors import InputError
from daqd.outcome import Outcome, RunKey
from daqd.outputs.export.tables import write_table
from daqd.payloads import Result
from daqd.storage.journal import Journal
from tests.outcomes import result
from tests.short_life import MARKUP, START, ShortLife

LATER = RunKey("later", "rig", "simulated")


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    """With a second run, of one result a day later."""
    life = ShortLife(tmp_path_factory.mktemp("life")).archive(range(8, 14))
    later = result(0, run=LATER).model_copy(update={"time": datetime(2026, 3, 5, 12, tzinfo=UTC)})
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
        (["waveforms"], "old.jsonl", "tdms or csv"),
        ([], "old.xlsx", "csv or jsonl"),
    ],
)
def test_a_refusal_leaves_the_old_file(life, tmp_path, words, name, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=cause):
        export(life, *words, "-o", tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
