import json
import subprocess
import sys

import numpy as np
import pytest

from daqd.errors import InputError
from daqd.outcome import Outcome, RunKey
from daqd.storage.journal import Journal
from daqd.storage.run import Run, Span, list_runs
from daqd.storage.schema import TREND_COLUMNS
from tests.disks import public_folder, read_only
from tests.outcomes import RUN, START, fill, outcome, result, run_sql, warning

SECOND = RunKey("second", "rig", "simulated")


@pytest.fixture(scope="module")
def run():
    with public_folder() as folder:
        with Journal(folder / "a #1?" / "journal.sqlite", durable=False) as journal:
            journal.start_run(RUN, '{"rig": "rig"}', START)
            fill(journal, range(9))
            journal.commit(
                RUN,
                outcome(
                    9,
                    events=[warning(9, "Seen."), warning(9)],
                    pi=float("nan"),
                    condition="1800",
                    growth_db_per_hour=0.5,
                ),
            )
            journal.acknowledge({warning(9, "Seen.").id})
            journal.start_run(SECOND, "{}", START + 1000)
        yield Run.open(journal.path.parent, "first")


def test_a_user_who_can_only_read_gets_answers(run):
    run.channels()
    for log in run.state_dir.glob("*.sqlite-*"):
        log.unlink()
    with read_only(run.state_dir):
        assert len(list(run.messages())) == 32


def test_runs_are_listed_oldest_first(run):
    summaries = [(r.name, r.record.snapshots, r.record.last_time) for r in list_runs(run.state_dir)]
    assert summaries == [("first", 10, START + 540), ("second", 0, None)]
    assert Run.open(run.state_dir).name == "second"
    assert run.settings == {"rig": "rig"}
    with pytest.raises(InputError, match="first, second"):
        Run.open(run.state_dir, "' OR 1 --")


@pytest.mark.parametrize(
    "span", [Span(3, 5), Span(start=START + 180, end=START + 300), Span(3, end=START + 301)]
)
def test_a_span_includes_both_ends(run, span):
    assert [json.loads(line)["seq"] for line in run.results(span, "y")] == [3, 4, 5]


def test_trends_agree_with_the_published_results(run):
    trend, published = (
        run.trend("z"),
        [json.loads(p) for p in run.results(channel="z")],
    )
    for column in set(TREND_COLUMNS) - {"time"}:
        assert list(trend[column]) == [result[column] for result in published]
    assert run.trend("z", ["time"], 2, 3) == {"time": (START + 120, START + 180)}
    assert Run.open(run.state_dir).trend("z", ["pi"]) == {"pi": ()}
    with pytest.raises(InputError, match="no trend"):
        run.trend("z", ["1; DROP TABLE runs"])


def test_spectra_keep_a_tenth_of_a_decibel(run):
    seqs, top_hz, bands_db = run.spectra("x", 4, 5)
    assert (seqs, top_hz) == ([4, 5], [12_800.0] * 2)
    np.testing.assert_allclose(bands_db[1], outcome(5).spectra_db["x"], atol=0.1)


def test_events_and_single_results(run):
    assert run.events() == [warning(9, "Seen."), warning(9)]
    assert run.result("y", 4) == result(4, "y")
    assert [latest.channel for latest in run.latest()] == run.channels() == list("xyz")


def test_measurements_come_back_in_order_without_the_damaged_one(tmp_path):
    values = {seq: bytes([seq % 256]) * 3000 for seq in range(1100)}
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        for seq, value in values.items():
            journal.commit(RUN, Outcome((result(seq),), measurement=value))
    run_sql(journal.path, "UPDATE measurements SET value = x'00' WHERE seq = 7")
    assert list(Run.open(tmp_path).measurements(5)) == [
        (seq, value) for seq, value in values.items() if seq >= 5 and seq != 7
    ]


def test_a_paused_reader_does_not_make_the_log_grow(tmp_path):
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        fill(journal, range(700))
        reading = Run.open(tmp_path).results()
        first = next(reading)
        fill(journal, range(700, 1200))
        assert (tmp_path / "journal.sqlite-wal").stat().st_size < 5e6
        assert [first, *reading] == [
            each.model_dump_json().encode() for seq in range(700) for each in outcome(seq).results
        ]


def test_a_missing_journal_has_no_runs_and_is_not_created(tmp_path):
    assert list_runs(tmp_path) == []
    assert not list(tmp_path.iterdir())


def test_the_import_is_light():
    code = "import sys, daqd.storage.run; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
