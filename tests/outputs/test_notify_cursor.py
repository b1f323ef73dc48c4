"""Which notices are queued, and how they are worded. Nothing is sent here."""

import shutil
from datetime import datetime
from pathlib import Path

import pytest

from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.outcome import Outcome, RunKey
from daqd.outputs.campaign.measuring import measure
from daqd.outputs.notify import collector as collector_module
from daqd.outputs.notify.collector import Collector
from daqd.outputs.notify.cursor import Queue, discard_cursor
from daqd.outputs.notify.messages import compose, event_notice
from daqd.payloads import Status, moment
from daqd.storage.journal import Journal
from daqd.storage.move import move_run
from tests.disks import full_disk
from tests.outcomes import RUN, START, result, until, warning
from tests.storage.two_runs import SECOND, write_two_runs

FORMATS = Path(__file__).parents[1] / "formats"
STATUS = Status(rig="rig", run="first", source="ni", state="online", time=moment(START), worst_stage="normal")


def collector_of(journal, status=lambda: STATUS, **notify):
    settings = Settings(state_dir=journal.path.parent, notify=notify)
    return Collector(settings, journal, status, lambda: {"x": result(0)})


def queued(collector):
    collector.collect()
    [queue] = collector.cursor.queues.values()
    return [notice.text.splitlines()[0] for notice in queue.notices]


def warn(journal, message, **fields):
    run = journal.current_run()
    event = warning(20, message, run, **fields)
    journal.commit(run, Outcome(events=(event,)))
    return event


@pytest.fixture
def path(tmp_path):
    """A journal with old warnings, for which notifications have just been turned on."""
    path = write_two_runs(tmp_path / "state", snapshots=4)
    with Journal(path) as journal:
        assert queued(collector_of(journal)) == []
    return path


def test_what_was_recorded_but_not_collected_is_queued_once_also_from_runs_that_ended(path):
    with Journal(path) as journal:
        warn(journal, "Old run.")
        warn(journal, "Only information.", level="info")
        journal.acknowledge()
        journal.start_run(RunKey("third", "rig", "simulated"), "{}", START)
        warn(journal, "New run.")
    for _ in range(3):
        with Journal(path) as journal:
            assert queued(collector_of(journal)) == ["Old run.", "New run."]


def test_what_happened_while_notifications_were_off_is_history(path):
    discard_cursor(path.parent)
    with Journal(path) as journal:
        warn(journal, "Unheard.")
        assert queued(collector_of(journal)) == []


def test_a_salvage_neither_repeats_nor_loses_a_warning(path):
    with Journal(path) as journal:
        warn(journal, "Not yet collected.")
        journal.acknowledge()
    path.write_bytes(b"damaged!" + path.read_bytes()[8:])
    with Journal(path) as journal:
        collector = collector_of(journal)
        warn(journal, "Afterwards.")
        texts = queued(collector)
        assert texts[:2] == ["Not yet collected.", "Afterwards."]
        assert ["was damaged" in texts[2], "were salvaged" in texts[3], len(texts)] == [True, True, 4]
        journal.replace_file("found at work", journal.revision)
        until(lambda: sum("were salvaged" in text for text in queued(collector)) == 2)
        assert [text for text in queued(collector) if "journal" not in text] == texts[:2]


def test_a_journal_that_is_begun_again_is_followed_from_its_first_message(path):
    path.unlink()
    with Journal(path) as journal:
        warn(journal, "Afterwards.")
        journal.acknowledge()
        assert queued(collector_of(journal))[0] == "Afterwards."


def test_a_migration_sends_no_history_and_loses_nothing(tmp_path, monkeypatch):
    path = shutil.copy(FORMATS / "journal-1.sqlite", tmp_path / "journal.sqlite")
    with monkeypatch.context() as patch:
        patch.setattr("daqd.storage.migrations.has_room", lambda *_: False)
        with Journal(path) as journal:
            assert "cannot be migrated" in journal.problem
            assert queued(collector_of(journal)) == []
            warn(journal, "In format 1.")
    with Journal(path) as journal:
        assert (journal.problem, queued(collector_of(journal))) == (None, ["In format 1."])


def test_what_waits_outlives_the_move_of_its_run(path, tmp_path):
    with Journal(path) as journal:
        warn(journal, "Waiting.")
        assert queued(collector_of(journal)) == ["Waiting."]
        journal.start_run(RunKey("third", "rig", "simulated"), "{}", START)
        warn(journal, "New run.")
    move_run(
        path.parent, SECOND.name, tmp_path / "moved", with_unsent=True, is_recording=False, measure=measure
    )
    with Journal(path) as journal:
        assert queued(collector_of(journal)) == ["Waiting.", "New run."]


def test_a_full_disk_is_queued_although_nothing_can_be_written(path):
    with Journal(path) as journal:
        collector = collector_of(journal)
        with full_disk():
            collector.offer([warn(journal, "In memory.")])
            first, second = queued(collector)
        assert (first, second[:29]) == ("In memory.", "The journal cannot be written")
        assert "cannot write" in collector.problems[0]


def test_after_damage_to_the_cursor_only_open_warnings_are_sent_again(path):
    path.with_name("notify.json").write_text('{"version": 1, "ru')
    with Journal(path) as journal:
        assert queued(collector_of(journal)) == [event.message for event in journal.open_events()] != []
    assert path.with_name("notify.json.damaged-1").exists()


def test_a_newer_cursor_is_refused(path):
    path.with_name("notify.json").write_text('{"version": 2}')
    with Journal(path) as journal, pytest.raises(ConfigError, match="has format 2"):
        collector_of(journal)


def test_an_absence_of_samples_is_told_once_across_a_restart_and_so_is_its_end(path):
    silent = STATUS.model_copy(update={"no_data_since": moment(START)})
    alarm = "No samples have arrived since 2023-11-14 22:13:20 UTC. The bearing is not watched."
    with Journal(path) as journal:
        assert queued(collector_of(journal, lambda: silent)) == []
        for _ in range(2):
            collector = collector_of(journal, lambda: silent, no_data_s=1e-9)
            collector.collect()
            assert queued(collector) == [alarm]
        assert queued(collector_of(journal)) == [alarm, "Samples are arriving."]


def test_the_summary_comes_once_a_day_at_its_hour_and_replaces_one_that_still_waits(path, monkeypatch):
    def is_due(day, hour):
        now = datetime(2026, 3, day, hour, 30)
        monkeypatch.setattr(collector_module, "datetime", type("Clock", (), {"now": lambda: now}))
        return collector_of(journal, summary_hour=8).collect()

    with Journal(path) as journal:
        times = [(1, 12), (2, 7), (2, 8), (2, 9), (3, 7), (5, 15)]
        assert [is_due(*time) for time in times] == [False, False, True, False, False, True]
        message = compose(collector_of(journal).cursor.queues[""].notices)
    assert message.title == "rig: daily summary, worst stage normal"
    assert "\nx: normal, health 99, 0.1 g RMS.\n" in message.body


def test_a_flood_is_bounded_and_the_trip_in_it_comes_first():
    queue = Queue()
    for seq in range(300):
        queue.add(event_notice(warning(seq, f"Gap {seq}.", kind="gap")))
    queue.add(event_notice(warning(300, "Trip.", kind="trip", level="alarm")))
    title, body, level = compose(queue.notices, queue.omitted)
    assert (title, level, len(queue.notices)) == ("[SIMULATED] rig: ALARM, trip, and 300 more", "alarm", 100)
    assert body.startswith("Simulated data: no real bearing is being measured.\n\nTrip.\n")
    assert body.endswith("Not shown: 291 more. `daqd report` lists every event.")


@pytest.mark.parametrize(
    ("source", "title", "start"),
    [("ni", "rig: WARNING", "Vibration rose."), ("replay", "[REPLAY] rig: WARNING", "Replayed recording")],
)
def test_only_the_rig_goes_without_a_label(source, title, start):
    message = compose([event_notice(warning(0, run=RunKey(RUN.name, "rig", source)))])
    assert message.title.startswith(title)
    assert message.body.startswith(start)
