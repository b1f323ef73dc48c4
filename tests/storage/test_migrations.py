import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from daqd.storage import migrations, upkeep
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import RUN, fill, outcome, run_sql, until, warning

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def path(tmp_path):
    """A journal of format 1, with snapshots 0 to 2."""
    return shutil.copy(FORMATS / "journal-1.sqlite", tmp_path / "journal.sqlite")


def format_of(path):
    return run_sql(path, "PRAGMA user_version")[0][0]


def contents(path):
    run = Run.open(path.parent)
    return run.record, list(run.messages()), run.trend("x"), run.spectra("x").bands_db.tolist(), run.state()


def measured(seq):
    return replace(outcome(seq, condition="1800", growth_db_per_hour=0.5), measurement=b"measured")


def test_format_1_is_read_without_a_change(path):
    run = Run.open(path.parent)
    assert run.trend("x", ["seq", "condition"]) == {"seq": (0, 1, 2), "condition": (None,) * 3}
    assert (list(run.measurements()), run.state()["baseline/x"]) == ([], b"learned")
    assert path.read_bytes() == (FORMATS / "journal-1.sqlite").read_bytes()


def test_format_1_is_migrated_whole_after_a_safety_copy(path):
    before, messages = contents(path), run_sql(path, "SELECT * FROM messages")
    with Journal(path) as journal:
        assert (journal.current_run(), journal.damaged, journal.problem) == (RUN, False, None)
        assert (format_of(path), contents(path)) == (2, before)
        journal.commit(RUN, measured(3))
    assert list(Run.open(path.parent).measurements()) == [(3, b"measured")]
    copy = path.with_name("journal.format1.db")
    assert (format_of(copy), run_sql(copy, "SELECT * FROM messages")) == (1, messages)


@pytest.mark.parametrize("version", range(1, migrations.VERSION + 1))
def test_the_steps_still_give_the_tables_of_each_sample(tmp_path, version):
    sample, made = shutil.copy(FORMATS / f"journal-{version}.sqlite", tmp_path), tmp_path / "made"
    with closing(sqlite3.connect(made)) as db:
        db.executescript("".join(migrations.STEPS[:version]))
    query = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    assert run_sql(made, query) == run_sql(sample, query)


def test_the_sample_of_format_2_opens(tmp_path):
    with Journal(shutil.copy(FORMATS / "journal-2.sqlite", tmp_path / "journal.sqlite")) as journal:
        assert (journal.current_run(), journal.backlog) == (RUN, 10)
        assert [event.message for event in journal.open_events()] == [warning(1).message]
        assert journal.state(RUN) == {"baseline/x": b"learned", "progress": b"2"}
        journal.commit(RUN, measured(3))
    run = Run.open(tmp_path)
    assert list(run.measurements()) == [(seq, b"measured") for seq in range(4)]
    assert run.trend("x", ["condition", "growth_db_per_hour"]) == {
        "condition": ("1800",) * 4,
        "growth_db_per_hour": (0.5,) * 4,
    }


def test_the_spare_copy_of_format_1_opens(tmp_path):
    shutil.copy(FORMATS / "journal-1.baseline.gz", tmp_path / "journal.baseline.gz")
    with Journal(tmp_path / "journal.sqlite") as journal:
        assert (journal.current_run(), journal.state(RUN)["baseline/x"]) == (RUN, b"learned")


def test_without_room_for_the_copy_recording_goes_on_in_format_1(path, monkeypatch):
    usage = shutil.disk_usage(path.parent)
    monkeypatch.setattr(upkeep, "RETRY_S", 0.01)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=110_000))
    with Journal(path) as journal:
        journal.commit(RUN, measured(3))
        assert "no room for a safety copy" in journal.problem
        assert journal.problem in [event.message for event in journal.open_events()]
        assert (format_of(path), Run.open(path.parent).record.snapshots) == (1, 4)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        until(lambda: journal.problem is None)
    run = Run.open(path.parent)
    assert (format_of(path), list(run.measurements())) == (2, [(3, b"measured")])
    assert run.trend("x", ["condition", "growth_db_per_hour"], 2) == {
        "condition": (None, "1800"),
        "growth_db_per_hour": (None, 0.5),
    }


@pytest.mark.parametrize(
    "function", ["upkeep.Upkeep._cancel_if_stopping", "upkeep.migrate", "migrations.schema_checksums"]
)
def test_a_kill_during_the_migration_changes_nothing(path, function):
    before = contents(path)
    script = f"""
import os, pathlib
from daqd.storage import journal, migrations, upkeep
{function} = lambda *_: os._exit(9)
journal.Journal(pathlib.Path({str(path)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (format_of(path), contents(path)) == (1, before)
    Journal(path).close()
    assert (format_of(path), contents(path)) == (2, before)
    assert not list(path.parent.glob(".*partial*"))


def test_a_mistake_in_a_migration_is_reported_and_is_not_damage(path, monkeypatch):
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, "ALTER TABLE trend ADD COLUMN load;"))
    with Journal(path) as journal:
        fill(journal, [3])
        assert "no such table: trend" in journal.problem
    assert (format_of(path), Run.open(path.parent).record.snapshots) == (1, 4)
    assert not list(path.parent.glob("*damaged*"))


@pytest.mark.parametrize("mistake", ["INSERT INTO absent VALUES (1)", "SELECT RAISE(ABORT, 'absent')"])
def test_a_statement_that_fails_on_a_sound_file_is_not_damage(path, mistake):
    with Journal(path) as journal:
        run_sql(path, f"CREATE TRIGGER mistake BEFORE INSERT ON trends BEGIN {mistake}; END")
        fill(journal, [3, 4])
        assert "absent" in journal.problem
        run_sql(path, "DROP TRIGGER mistake")
    assert Run.open(path.parent).trend("x", ["seq"]) == {"seq": (0, 1, 2, 3, 4)}
    assert not list(path.parent.glob("*damaged*"))
