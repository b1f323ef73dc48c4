import json
import shutil
from pathlib import Path

import pytest

from daqd.errors import ConfigError, DaqdError, InputError
from daqd.outcome import RunKey
from daqd.outputs.campaign.measuring import measure
from daqd.storage import move
from daqd.storage.journal import Journal
from daqd.storage.move import move_run
from daqd.storage.run import Run, list_runs
from tests.daemons import SIMULATED, Daemon
from tests.disks import public_folder, read_only
from tests.outcomes import START, fill, run_sql, stored_backlog
from tests.processes import run_daqd
from tests.storage.two_runs import SECOND, rows_of, write_two_runs

WAVEFORMS = {f"{number}.tdms": bytes([number]) * 1000 for number in range(3)}
THIRD = RunKey("third", "rig", "simulated")


@pytest.fixture
def state(tmp_path):
    folder = write_two_runs(tmp_path / "state").parent
    (folder / "waveforms/first").mkdir(parents=True)
    for name, content in WAVEFORMS.items():
        (folder / "waveforms/first" / name).write_bytes(content)
    return folder


def moving(state, folder, name="first", with_unsent=False):
    return move_run(state, name, folder, with_unsent, is_recording=True, measure=measure)


def waveforms_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("waveforms/first/*")}


def assert_moved(state, folder, before):
    assert rows_of(folder) == {row for row in before if row[0] == "first"}
    assert rows_of(state) == before - rows_of(folder)
    assert (waveforms_in(folder), (state / "waveforms/first").exists()) == (WAVEFORMS, False)
    for table in (
        "messages",
        "trends",
        "spectra",
        "events",
        "measurements",
        "channels",
        "state",
        "spare_state",
    ):
        assert run_sql(state / "journal.sqlite", f"SELECT DISTINCT run FROM {table}") == [(2,)]


def test_a_run_moves_whole_and_its_space_comes_back(state):
    before, size = rows_of(state), (state / "journal.sqlite").stat().st_size
    with public_folder() as folder:
        assert moving(state, folder) == 0
        with read_only(folder):
            assert len(list(Run.open(folder).results())) == 36
        assert_moved(state, folder, before)
        with pytest.raises(InputError, match=f"was moved to {folder}"):
            Run.open(state, "first")
        with pytest.raises(ConfigError, match="only for reading"):
            Journal(folder / "journal.sqlite")
    assert (state / "journal.sqlite").stat().st_size < 0.7 * size


def test_a_run_moves_out_of_a_journal_of_format_1(tmp_path):
    (tmp_path / "state").mkdir()
    path = shutil.copy(
        Path(__file__).parents[1] / "formats/journal-1.sqlite", tmp_path / "state/journal.sqlite"
    )
    before = rows_of(path.parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("daqd.storage.migrations.has_room", lambda *_: False)
        with Journal(path) as journal:
            journal.start_run(SECOND, "{}", START)
    assert moving(path.parent, tmp_path / "away", with_unsent=True) == 0
    assert (rows_of(tmp_path / "away"), run_sql(path, "PRAGMA user_version")) == (before, [(1,)])
    with Journal(path) as journal:
        assert (journal.current_run(), journal.problem) == (SECOND, None)
    assert not list(path.parent.glob("*damaged*"))


def test_what_cannot_be_moved_is_refused_with_its_cause(state, tmp_path):
    before = rows_of(state)
    other = write_two_runs(tmp_path / "other", snapshots=1).parent
    for name, folder, cause in [
        ("second", tmp_path / "away", "is the current run"),
        ("absent", tmp_path / "away", "there is no run"),
        ("../first", tmp_path / "away", "cannot be a name"),
        ("first", state / "waveforms/first/away", "inside the state folder"),
        ("first", other, "already holds another run"),
        ("first", other / "journal.seq", "File exists"),
    ]:
        with pytest.raises(DaqdError, match=cause):
            moving(state, folder, name)
    assert (rows_of(state), waveforms_in(state), (tmp_path / "away").exists()) == (before, WAVEFORMS, False)


def test_unsent_messages_move_only_when_asked_and_leave_the_backlog(state, tmp_path):
    with Journal(state / "journal.sqlite") as journal:
        journal.start_run(THIRD, "{}", START)
        with pytest.raises(InputError, match=r"not yet accepted 38 .*--unsent"):
            moving(state, tmp_path / "away", "second")
        moving(state, tmp_path / "away", "second", with_unsent=True)
        fill(journal, [0], THIRD)
        assert (journal.problem, journal.backlog, stored_backlog(journal.path)) == (None, 3, 3)
    assert len(list(Run.open(tmp_path / "away").messages())) == 38


def test_a_copy_that_differs_deletes_nothing(state, tmp_path, monkeypatch):
    before = rows_of(state)
    monkeypatch.setattr(
        shutil, "copyfile", lambda file, copy: copy.write_bytes(file.read_bytes()[::2] * 2 + b"!")
    )
    with pytest.raises(DaqdError, match="differs from the original"):
        moving(state, tmp_path / "away")
    monkeypatch.setattr(
        move, "_drop_from_cache", lambda copy: run_sql(copy, "DELETE FROM spectra WHERE seq = 11")
    )
    with pytest.raises(DaqdError, match=r"spectra .* differs from the original"):
        moving(state, tmp_path / "away")
    assert (rows_of(state), waveforms_in(state)) == (before, WAVEFORMS)


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        ("migrate", 0),
        ("_copy_file", 2),
        ("write_atomically", 1),
        ("open_to_write", 0),
        ("_repeat", 4),
        ("_shrink", 0),
    ],
)
def test_an_interrupted_move_loses_nothing_and_can_be_finished(state, tmp_path, function, calls):
    before, folder, real, made = rows_of(state), tmp_path / "away", getattr(move, function), []

    def interrupted(*arguments):
        if len(made) == calls:
            raise KeyboardInterrupt
        made.append(real(*arguments))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(move, function, interrupted)
        moving(state, folder)
    assert rows_of(state) | rows_of(folder) == before
    assert waveforms_in(state) | waveforms_in(folder) == WAVEFORMS
    moving(state, folder)
    assert_moved(state, folder, before)


def test_a_reader_is_told_when_its_run_moves_away(state, tmp_path, monkeypatch):
    monkeypatch.setattr("daqd.storage.run.PAGE_ROWS", 10)
    reading = Run.open(state, "first").results()
    next(reading)
    moving(state, tmp_path / "away")
    with pytest.raises(InputError, match="while it was being read"):
        list(reading)


@pytest.mark.timeout(180)
def test_a_run_moves_from_under_a_daemon_and_opens_elsewhere(tmp_path):
    with Daemon(tmp_path / "rig", *SIMULATED, "simulator.speed=600") as daemon:
        first = daemon.scored(5).run()
        daemon.ask("new-run", text="second")
        results = daemon.results(run=first)
        moved = daemon.cli("move", first, str(tmp_path / "away"))
        assert moved.returncode == 0, moved.stderr
        assert "already a run" in daemon.cli("new-run", first).stderr
        assert daemon.scored(2).status()["problems"] == {}
        assert daemon.stop() == 0
    assert [run.name for run in list_runs(daemon.settings.state_dir)] == ["second"]

    folder = (tmp_path / "away").rename(tmp_path / "elsewhere")
    reader = Daemon(tmp_path / "laptop", f"state_dir={folder}")
    for options in ([], ["--simulate"]):
        exported = reader.cli("export", "--format", "jsonl", *options).stdout
        assert [json.loads(line) for line in exported.splitlines()] == results
    assert reader.cli("report", "-o", str(tmp_path / "report.html")).returncode == 0
    replayed = run_daqd("replay", folder / "waveforms" / first, "--json")
    assert replayed.returncode == 0
    assert sum("rms_g" in json.loads(line) for line in replayed.stdout.splitlines()) >= len(results)
