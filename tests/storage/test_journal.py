import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from daqd.errors import ConfigError, UnavailableError
from daqd.outcome import Outcome, RunKey
from daqd.storage.journal import Journal
from daqd.storage.run import Run, list_runs
from tests.disks import full_disk, public_folder, read_only
from tests.outcomes import RUN, START, fill, outcome, stored_backlog, warning

TESTS = Path(__file__).parents[1]


@pytest.fixture
def path():
    with public_folder() as folder:
        with Journal(folder / "journal.sqlite") as journal:
            journal.start_run(RUN, "{}", START)
            journal.commit(RUN, outcome(0, state={"baseline/x": b"learned"}))
        yield journal.path


def recorded(path):
    return list(Run.open(path.parent, RUN.name).trend("x", ["seq"])["seq"])


def test_a_restart_finds_the_run_as_it_was(path):
    first, second = warning(1, "First."), warning(1, "Second.")
    with Journal(path) as journal:
        journal.commit(
            RUN, outcome(1, events=[first, second, warning(1, level="info")], state={"gone": b"1"})
        )
        journal.commit(RUN, Outcome(state={"gone": None}))
        assert journal.acknowledge({first.id}) == [first]
        journal.delivered([1, 2])
    with Journal(path) as journal:
        assert journal.current_run() == RUN
        assert journal.state(RUN) == {"baseline/x": b"learned", "progress": b"1"}
        assert journal.open_events() == [second]
        assert tuple(journal.latest.values()) == outcome(1).results
        assert [message.number for message in journal.unsent(0, 100, [])] == list(range(3, 10))
        assert (journal.backlog, journal.damaged, journal.problem, journal.losses) == (7, False, None, {})


def test_a_new_run_starts_clean_and_the_old_one_keeps_its_backlog(path):
    second = RunKey("second", "rig", "simulated")
    with Journal(path) as journal:
        journal.commit(RUN, Outcome(events=(warning(0),)))
        journal.start_run(second, "{}", START - 5)
    with Journal(path) as journal:
        assert (journal.current_run(), journal.state(second), journal.open_events()) == (second, {}, [])
        assert Run.open(path.parent, RUN.name).state()["baseline/x"] == b"learned"
        assert journal.backlog == 4


def test_commits_are_synced(path):
    with Journal(path) as journal:
        journal.delivered([1])
        fill(journal, [1])
        assert journal._db.execute("PRAGMA synchronous").fetchone() == (2,)


def test_threads_may_commit_at_once(path):
    with Journal(path, durable=False) as journal, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seq: journal.commit(RUN, outcome(seq)), range(1, 100)))
    assert recorded(path) == list(range(100))


def test_a_kill_never_parts_results_from_state(path):
    script = f"""
from pathlib import Path
from daqd.storage.journal import Journal
from tests.outcomes import RUN, fill
journal = Journal(Path({str(path)!r}))
for seq in range(int(journal.state(RUN)["progress"]) + 1, 10**6):
    fill(journal, [seq])
    print(seq, flush=True)
"""
    for _ in range(3):
        with subprocess.Popen(
            [sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=TESTS.parent
        ) as child:
            committed = [int(child.stdout.readline()) for _ in range(10)][-1]
            child.send_signal(signal.SIGKILL)
        with read_only(path.parent):
            count = len(recorded(path))
        with Journal(path) as journal:
            assert count > committed
            assert journal.state(RUN) == {"baseline/x": b"learned", "progress": b"%d" % (count - 1)}
            assert (journal.backlog, journal.damaged) == (3 * count, False)


@pytest.mark.parametrize("refusing", [lambda _: full_disk(), read_only], ids=["full", "read-only"])
def test_a_disk_that_refuses_from_the_start_loses_nothing(path, refusing):
    with refusing(path.parent):
        journal = Journal(path)
        state = journal.state(RUN)
        fill(journal, [1, 2])
        problem, waiting = journal.problem, journal.unsent(0, 100, [])
        journal.delivered([1, 4])
    with journal:
        fill(journal, [3])
        assert state["baseline/x"] == b"learned"
        assert "cannot write" in problem
        assert len(waiting) == 10
        assert (journal.problem, journal.losses, journal.damaged) == (None, {}, False)
        assert journal.backlog == stored_backlog(path) == 12
    assert recorded(path) == [0, 1, 2, 3]


def test_a_first_start_on_a_full_disk_keeps_the_run(tmp_path):
    with full_disk():
        journal = Journal(tmp_path / "journal.sqlite")
        journal.start_run(RUN, "{}", START)
        fill(journal, [0])
    journal.close()
    assert recorded(journal.path) == [0]
    assert not list(tmp_path.glob("*damaged*"))


def test_a_full_buffer_drops_old_results_but_no_event_or_state(path):
    with Journal(path, buffer_messages=14) as journal:
        with full_disk():
            journal.commit(RUN, outcome(1, events=[warning(1)], state={"baseline/y": b"new"}))
            fill(journal, range(2, 10))
        assert journal.losses == {"results": 15}
        fill(journal, [10])
        assert journal.backlog == stored_backlog(path)
    assert recorded(path) == [0, 6, 7, 8, 9, 10]
    assert Run.open(path.parent, RUN.name).state()["baseline/y"] == b"new"
    events = Run.open(path.parent, RUN.name).events()
    assert events[0] == warning(1)
    assert "lost: 15 results" in events[-1].message


def test_seq_moves_past_results_that_never_reached_the_disk(path):
    with full_disk(), Journal(path) as journal:
        fill(journal, [1, 2])
    for _ in range(2):
        with Journal(path) as journal:
            assert journal.state(RUN)["next_seq"] == b"3"
            assert ["Snapshots 1 to 2" in event.message for event in journal.open_events()] == [True]


def test_a_new_run_that_cannot_be_recorded_is_refused_and_no_seq_returns(path):
    with Journal(path) as journal:
        with full_disk():
            fill(journal, [1, 2])
            with pytest.raises(UnavailableError, match="no run was begun"):
                journal.start_run(RunKey("second", "rig", "simulated"), "{}", START)
            assert journal.current_run() == RUN
        after_a_kill = shutil.copytree(path.parent, path.parent / "copy") / path.name
    with Journal(after_a_kill) as journal:
        assert (journal.current_run(), journal.state(RUN)["next_seq"]) == (RUN, b"3")


def test_a_newer_format_is_refused_and_left_alone(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    for opening in (Journal, lambda path: list_runs(path.parent)):
        with pytest.raises(ConfigError, match=r"format 3.*upgrade daqd"):
            opening(path)
    assert path.read_bytes() == before
