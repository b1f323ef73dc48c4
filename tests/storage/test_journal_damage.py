import random
import shutil
import time

import pytest

from daqd.errors import DaqdError
from daqd.outcome import RunKey
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import RUN, START, fill, outcome, run_sql, stored_backlog, until, warning


@pytest.fixture
def path(tmp_path):
    with Journal(tmp_path / "state" / "journal.sqlite") as journal:
        journal.start_run(RUN, "{}", START)
        journal.commit(RUN, outcome(0, events=[warning(0)], state={"baseline/x": b"learned"}))
        fill(journal, range(1, 5))
    return journal.path


def told(journal):
    return " ".join(event.message for event in journal.open_events())


@pytest.mark.parametrize("content", [b"not a database" * 500, b"", None], ids=lambda c: str(c)[:8])
def test_a_lost_journal_gets_its_run_baseline_and_seq_back(path, content):
    path.unlink() if content is None else path.write_bytes(content)
    with Journal(path) as journal:
        assert (journal.damaged, journal.current_run(), journal.problem) == (True, RUN, None)
        assert journal.state(RUN) == {"baseline/x": b"learned", "next_seq": b"5"}
        assert "baseline came back" in told(journal)
        if content:
            assert path.with_suffix(".sqlite.damaged-1").read_bytes() == content
            assert "journal.sqlite.damaged-1" in told(journal)
    assert Run.open(path.parent, RUN.name).state()["baseline/x"] == b"learned"


@pytest.mark.parametrize("run", [RUN, RunKey("second", "rig", "simulated")], ids=["same run", "next run"])
def test_a_journal_that_lost_its_end_does_not_undo_the_baseline(path, run):
    earlier = path.read_bytes()
    with Journal(path) as journal:
        journal.start_run(run, "{}", START)
        journal.commit(run, outcome(5, run, state={"baseline/x": b"complete"}))
    path.write_bytes(earlier)
    for damaged in (True, False):
        with Journal(path) as journal:
            assert (journal.damaged, journal.current_run()) == (damaged, run)
            assert journal.state(run) == {"baseline/x": b"complete", "next_seq": b"6"}


def test_a_damaged_spare_is_kept_and_made_again(path):
    spare = path.with_suffix(".baseline.gz")
    spare.write_bytes(spare.read_bytes()[:-3])
    with Journal(path) as journal:
        assert not journal.damaged
        assert "journal.baseline.gz.damaged-1" in told(journal)
    path.unlink()
    with Journal(path) as journal:
        assert journal.state(RUN)["baseline/x"] == b"learned"


def test_the_loss_of_both_is_told_to_the_next_run(path):
    path.write_bytes(b"junk" * 500)
    path.with_suffix(".baseline.gz").write_bytes(b"junk")
    with Journal(path) as journal:
        assert (journal.damaged, journal.current_run()) == (True, None)
        journal.start_run(RUN, "{}", START)
        assert told(journal).count("kept as") == 2


@pytest.mark.parametrize("key", ["baseline/x", "progress"])
@pytest.mark.parametrize("tables", [["state"], ["spare_state"], ["state", "spare_state"]], ids=" and ".join)
def test_a_damaged_state_entry_is_kept_aside_and_a_copy_is_used(path, key, tables):
    for table in tables:
        run_sql(path, f"UPDATE {table} SET value = x'00' WHERE key = '{key}'")
    lost = key == "progress" and len(tables) == 2
    with Journal(path) as journal:
        assert journal.damaged == lost
        assert journal.state(RUN) == {"baseline/x": b"learned"} | (
            {"next_seq": b"5"} if lost else {"progress": b"4"}
        )
        assert key in told(journal)
    assert run_sql(path, "SELECT key, value FROM damaged_state") == [(key, b"\0")] * len(tables)


def test_a_journal_that_is_removed_while_running_costs_no_state(path):
    with Journal(path) as journal:
        shutil.rmtree(path.parent)
        fill(journal, [5])
        assert (journal.problem, journal.losses) == (None, {"unsent": 16})
        assert "16 messages not yet published" in told(journal)
        assert journal.backlog == stored_backlog(path)
    with Journal(path) as journal:
        assert not journal.damaged
        assert journal.state(RUN).items() >= {"baseline/x": b"learned", "progress": b"5"}.items()
        assert warning(0) in journal.open_events()
        assert journal.latest["x"].seq == 5


def test_a_changed_result_is_neither_published_nor_exported(path):
    run_sql(path, "UPDATE messages SET payload = replace(payload, '99.0', '19.0') WHERE number = 2")
    with Journal(path) as journal:
        assert [message.number for message in journal.unsent(0, 3, [])] == [1, 3, 4]
        assert journal.losses == {"unsent": 1}
    assert len(list(Run.open(path.parent, RUN.name).results())) == 14


def test_no_scribble_on_the_file_stops_the_journal_or_changes_the_baseline(path, tmp_path):
    sound = path.read_bytes()
    used = [offset for offset, byte in enumerate(sound) if byte and not 60 <= offset < 64]
    for seed in range(60):
        chance, content = random.Random(seed), bytearray(sound)
        for offset in chance.sample(used, chance.choice([1, 10, 100])):
            content[offset] = chance.randrange(256)
        copy = shutil.copytree(path.parent, tmp_path / "copy") / path.name
        copy.write_bytes(content)
        try:
            run = Run.open(copy.parent)
            run.events(), run.state(), run.spectra("x")
        except DaqdError:
            pass
        with Journal(copy, durable=False) as journal:
            assert journal.current_run() == RUN, seed
            assert journal.state(RUN)["baseline/x"] == b"learned", seed
            fill(journal, [5])
            journal.unsent(0, 100, [])
            until(lambda: journal.problem is None)
        shutil.rmtree(copy.parent)


def test_a_late_commit_to_a_run_that_is_gone_is_not_taken_for_damage(path):
    gone = RunKey("earlier", "rig", "simulated")
    with Journal(path) as journal:
        journal.commit(gone, outcome(7, gone))
        assert (journal.problem, len(journal.unsent(16, 100, []))) == (None, 3)
    assert not list(path.parent.glob("*damaged*"))
    assert Run.open(path.parent).name == RUN.name


@pytest.mark.parametrize("source", ["ni", "simulated"])
def test_a_notice_is_dated_by_the_host_unless_the_source_keeps_its_own_time(tmp_path, source):
    run = RunKey("first", "rig", source)
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(run, "{}", START)
        fill(journal, [0], run)
        journal.notify("Something happened.")
        [notice] = journal.open_events()
    assert notice.time.timestamp() == pytest.approx(time.time() if source == "ni" else START, abs=30)
