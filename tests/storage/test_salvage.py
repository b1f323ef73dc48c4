import os
import random
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from daqd.storage import salvage, upkeep
from daqd.storage.journal import Journal
from daqd.storage.run import Run, list_runs
from tests.outcomes import RUN, START, fill, run_sql, stored_backlog, until, warning
from tests.storage.two_runs import SECOND, SETTINGS, rows_of, snapshot, write_two_runs

FLIPS = 1000 if os.environ.get("DAQD_FAULTS") == "long" else 100
PAGE = 4096


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write_two_runs(tmp_path_factory.mktemp("sound")).parent


@pytest.fixture
def path(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "state") / "journal.sqlite"


def wipe(path, page):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))


def root_page(path, table):
    return run_sql(path, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")[0][0]


def told(journal):
    return " ".join(event.message for event in journal.open_events())


def goes_on(journal):
    state = journal.state(SECOND)
    found = journal.current_run(), journal.damaged, state.get("progress"), state.get("baseline/x")
    return found == (SECOND, False, b"11", b"learned" * 1000)


def test_a_flipped_bit_in_the_current_runs_settings_loses_nothing(path, sound):
    run_sql(path, "UPDATE runs SET settings = replace(settings, '6205', '6204') WHERE name = 'second'")
    damaged = path.read_bytes()
    with Journal(path) as journal:
        assert goes_on(journal)
        assert journal.latest["x"].running_hours == 11 / 60
        assert [event for event in journal.open_events() if event.kind == "stage"] == [warning(2, run=SECOND)]
        assert "76 results and events were salvaged from journal.sqlite.damaged-1" in told(journal)
        assert [message.number for message in journal.unsent(0, 100, [])] == list(range(39, 79))
        assert (journal.backlog, journal.losses, journal.problem) == (40, {}, None)
    assert rows_of(path.parent) == rows_of(sound)
    assert path.with_suffix(".sqlite.damaged-1").read_bytes() == damaged


def test_a_damaged_record_of_an_earlier_run_costs_only_its_settings(path, sound):
    path.write_bytes(path.read_bytes().replace(b"firstrigsimulated", b"firs\xf4rigsimulated"))
    expected = rows_of(sound) - {("first", "run", START, SETTINGS)} | {("first", "run", START, "{}")}
    assert rows_of(path.parent) == expected
    Journal(path).close()
    assert rows_of(path.parent) == expected
    assert [run.name for run in list_runs(path.parent)] == ["first", "second"]


@pytest.mark.parametrize("table", [None, "messages", "messages_in_order", "trends", "state", "measurements"])
def test_a_lost_header_or_root_page_hides_no_row(path, sound, table):
    wipe(path, root_page(path, table) if table else 1)
    with Journal(path) as journal:
        assert goes_on(journal)
    assert rows_of(path.parent) == rows_of(sound)


def test_a_lost_page_of_messages_is_counted(path, sound):
    wipe(path, path.read_bytes().index(snapshot(6, SECOND).results[0].model_dump_json().encode()) // PAGE + 1)
    with Journal(path) as journal:
        lost = Counter(row[1] for row in rows_of(sound) - rows_of(path.parent))
        assert lost.keys() == {"result", "trend"}
        assert lost["result"] <= 6
        assert f"At least {lost['result']} could not be read" in told(journal)
        assert journal.losses == {"unsent": lost["result"]}


def test_a_truncated_file_keeps_its_beginning_and_gives_out_no_seq_again(path, sound):
    path.write_bytes(path.read_bytes()[: -20 * PAGE - 100])
    with Journal(path) as journal:
        assert goes_on(journal)
        assert journal.state(SECOND)["next_seq"] == b"12"
    assert {row[0] for row in rows_of(sound) - rows_of(path.parent) if row[1] == "result"} == {"second"}


def test_commits_behind_a_damaged_frame_of_the_log_are_salvaged(path, tmp_path):
    with Journal(path) as journal:
        fill(journal, range(12, 20), SECOND)
        copy = shutil.copytree(path.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    log = bytearray((copy / "journal.sqlite-wal").read_bytes())
    log[32 + 16] ^= 1
    (copy / "journal.sqlite-wal").write_bytes(log)
    Journal(copy / path.name).close()
    assert rows_of(copy) == rows_of(path.parent)


def test_a_damaged_file_of_format_1_is_salvaged(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "formats/journal-1.sqlite", tmp_path / "journal.sqlite")
    before = rows_of(tmp_path)
    wipe(path, 1)
    with Journal(path) as journal:
        assert (journal.current_run(), journal.damaged) == (RUN, False)
    assert rows_of(tmp_path) == before


@pytest.mark.timeout(600)
def test_a_flipped_bit_anywhere_costs_at_most_the_rows_of_its_page(sound, tmp_path):
    content, expected = (sound / "journal.sqlite").read_bytes(), rows_of(sound)
    is_version = range(60, 64).__contains__
    used = [offset for offset, byte in enumerate(content) if byte and not is_version(offset)]
    headers = [offset for offset in range(len(content)) if offset % PAGE < 20 and not is_version(offset)]
    for seed in range(FLIPS):
        rng, damaged = random.Random(seed), bytearray(content)
        offset = rng.choice([used, headers, used[:4000]][seed % 3])
        damaged[offset] ^= 1 << rng.randrange(8)
        path = shutil.copytree(sound, tmp_path / "copy") / "journal.sqlite"
        path.write_bytes(damaged)
        with Journal(path) as journal:
            assert goes_on(journal), seed
            journal.commit(SECOND, snapshot(12, SECOND))
            until(lambda: journal.problem is None)
        found = rows_of(path.parent)
        lost = Counter(row[1] for row in expected - found if row[1] != "state")
        assert max(lost.values(), default=0) <= (15 if offset % PAGE < 120 else 1), (seed, lost)
        checked = [row for row in found - expected if row[1] in ("result", "event", "measurement")]
        assert len(checked) == 4, seed
        shutil.rmtree(path.parent)


def test_recording_and_publishing_go_on_during_a_salvage(path, sound, monkeypatch):
    release, run = threading.Event(), salvage.Salvage.run
    monkeypatch.setattr(salvage.Salvage, "run", lambda self: release.wait(30) and run(self))
    monkeypatch.setattr(upkeep, "QUICK_CHECK_BYTES", 0)
    wipe(path, root_page(path, "trends"))
    with Journal(path) as journal:
        journal.commit(SECOND, snapshot(12, SECOND))
        until(lambda: "is being salvaged" in (journal.problem or ""))
        journal.commit(SECOND, snapshot(13, SECOND))
        assert Run.open(path.parent).record.snapshots == 14
        sent = journal.unsent(0, 100, [])
        release.set()
        until(lambda: journal.problem is None)
        assert journal.unsent(sent[-1].number, 100, [])[0].number == 39
        assert (journal.latest["x"].seq, journal.backlog) == (13, stored_backlog(path))
    assert {row[1:3] for row in rows_of(sound) - rows_of(path.parent)} == {("state", "progress")}
    assert Run.open(path.parent).events().count(warning(2, run=SECOND)) == 1


def test_a_salvage_waits_for_room_and_says_so(path, sound, monkeypatch):
    usage = shutil.disk_usage(path.parent)
    monkeypatch.setattr(upkeep, "RETRY_S", 0.01)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=200_000))
    wipe(path, 1)
    with Journal(path) as journal:
        assert goes_on(journal)
        assert "no room" in journal.problem
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        until(lambda: journal.problem is None)
    assert rows_of(path.parent) == rows_of(sound)


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        ("durable.sync", 0),
        ("batch.Batch.write", 0),
        ("salvage.insert_message", 45),
        ("upkeep.write_atomically", 0),
    ],
)
def test_a_salvage_that_is_killed_is_finished_at_the_next_start(path, sound, function, calls):
    wipe(path, 1)
    script = f"""
import itertools, os, pathlib
from daqd.storage import batch, durable, journal, salvage, upkeep
salvage.TRANSACTION_ROWS, real, count = 10, {function}, itertools.count()
{function} = lambda *arguments: real(*arguments) if next(count) < {calls} else os._exit(9)
journal.Journal(pathlib.Path({str(path)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with Journal(path) as journal:
        assert goes_on(journal)
    assert rows_of(path.parent) == rows_of(sound)
    assert run_sql(path, "SELECT count(*) FROM messages WHERE channel IS NOT NULL") == [(72,)]
    assert run_sql(path, "SELECT count(*) FROM outbox WHERE topic LIKE '%result'") == [(36,)]
