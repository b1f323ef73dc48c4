import json
import subprocess
import sys

import numpy as np
import pytest

from daqd.errors import InputError
from daqd.outcome import Run
from daqd.storage.database import TREND_COLUMNS
from daqd.storage.history import History, Span
from daqd.storage.journal import Journal
from tests.disks import public_folder, read_only
from tests.outcomes import RUN, START, fill, outcome, result, warning

SECOND = Run("second", "rig", "simulated")


@pytest.fixture(scope="module")
def history():
    with public_folder() as folder:
        with Journal(folder / "a #1?.sqlite", durable=False) as journal:
            journal.start_run(RUN, '{"rig": "rig"}', START)
            fill(journal, range(9))
            journal.commit(RUN, outcome(9, events=[warning(9, "Seen."), warning(9)], pi=float("nan")))
            journal.acknowledge({warning(9, "Seen.").id})
            journal.start_run(SECOND, "{}", START + 1000)
        yield History(journal.path)


def test_a_user_who_can_only_read_gets_answers(history):
    history.run()
    for log in history.path.parent.glob("*.sqlite-*"):
        log.unlink()
    with read_only(history.path.parent):
        assert history.backlog() == 32


def test_runs_are_listed_oldest_first(history):
    summaries = [(run.name, run.snapshots, run.last_time) for run in history.runs()]
    assert summaries == [("first", 10, START + 540), ("second", 0, None)]
    assert history.run().name == "second"
    assert history.run("first").settings_json == '{"rig": "rig"}'
    with pytest.raises(InputError, match="first, second"):
        history.run("' OR 1 --")


@pytest.mark.parametrize(
    "span", [Span(3, 5), Span(start=START + 180, end=START + 300), Span(3, end=START + 301)]
)
def test_a_span_includes_both_ends(history, span):
    assert [json.loads(line)["seq"] for line in history.results("first", span, "y")] == [3, 4, 5]


def test_trends_agree_with_the_published_results(history):
    trend, published = (
        history.trend("first", "z"),
        [json.loads(p) for p in history.results("first", channel="z")],
    )
    for column in set(TREND_COLUMNS) - {"time"}:
        assert list(trend[column]) == [result[column] for result in published]
    assert history.trend("first", "z", ["time"], 2, 3) == {"time": (START + 120, START + 180)}
    assert history.trend("second", "z", ["pi"]) == {"pi": ()}
    with pytest.raises(InputError, match="no trend"):
        history.trend("first", "z", ["1; DROP TABLE runs"])


def test_spectra_keep_a_tenth_of_a_decibel(history):
    seqs, top_hz, bands_db = history.spectra("first", "x", 4, 5)
    assert (seqs, top_hz) == ([4, 5], [12_800.0] * 2)
    np.testing.assert_allclose(bands_db[1], outcome(5).spectra_db["x"], atol=0.1)


def test_events_and_single_results(history):
    assert history.events("first") == [warning(9, "Seen."), warning(9)]
    assert history.events("first", only_open=True) == [warning(9)]
    assert history.result("first", "y", 4) == result(4, "y")
    assert [latest.channel for latest in history.latest("first")] == history.channels("first") == list("xyz")


def test_a_slow_reader_does_not_hold_up_the_writer(tmp_path):
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        fill(journal, range(400))
        reading = History(journal.path).results("first")
        next(reading)
        fill(journal, [400])
        assert journal.problem is None
        assert len(list(reading)) == 1199


def test_a_missing_journal_has_no_runs_and_is_not_created(tmp_path):
    assert History(tmp_path / "journal.sqlite").runs() == []
    assert not list(tmp_path.iterdir())


def test_the_import_is_light():
    code = "import sys, daqd.storage.history; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
