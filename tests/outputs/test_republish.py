import pytest

from daqd.config.loading import journal_path, load_settings
from daqd.outcome import RunKey
from daqd.payloads import moment, rfc3339
from daqd.storage.journal import Journal
from tests.broker import Broker, free_port
from tests.outcomes import RUN, START, fill, outcome, until, warning
from tests.processes import run_daqd
from tests.publishing import Station, seqs

SECOND = RunKey("second", "rig", "simulated")


@pytest.fixture
def folder(tmp_path):
    with Journal(journal_path(load_settings(None, [f"state_dir={tmp_path}"])), durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        fill(journal, range(10))
        journal.start_run(SECOND, "{}", START)
        fill(journal, range(20, 25), SECOND)
        journal.commit(SECOND, outcome(25, SECOND, events=[warning(25, run=SECOND)]))
    return tmp_path


def republish(folder, port, *options):
    settings = [
        f"--set={text}" for text in (f"state_dir={folder}", "mqtt.host=127.0.0.1", f"mqtt.port={port}")
    ]
    return run_daqd("republish", *settings, *options, cwd=folder)


def test_it_repeats_the_same_messages_beside_a_running_daemon(folder):
    with Broker() as broker:
        live = broker.listen()
        with Station(folder, broker.port, SECOND, client_id="fixed") as station:
            station.wait_for_backlog()
            until(lambda: live.payloads("/event"))
            before = [message for message in live.messages() if message[0].endswith(("result", "event"))]
            logins, again = broker.log().count(" as fixed ("), broker.listen()
            done = republish(folder, broker.port, "--first=24", "--set=mqtt.client_id=fixed")
            assert (done.returncode, "accepted 7 messages" in done.stdout) == (0, True)
            until(lambda: again.payloads("/event"))
            assert [
                message for message in again.messages() if message[0].endswith(("result", "event"))
            ] == before[-7:]
            assert len(again.payloads("/latest")) == 3, "only what was retained before"
            assert broker.log().count(" as fixed (") == logins


def test_a_time_range_spans_runs(folder):
    since, before = (rfc3339(moment(START + 60 * seq)) for seq in (8, 21))
    with Broker() as broker:
        listener = broker.listen()
        assert republish(folder, broker.port, "--since", since, "--until", before).returncode == 0
        until(lambda: len(listener.messages()) == 12)
        assert seqs(listener, "x") == [8, 9, 20, 21]


def test_refusals_are_counted_and_fail_the_command(folder):
    (folder / "acl").write_text("topic daqd/rig/x/#\n")
    with Broker(f"acl_file {folder / 'acl'}") as broker:
        done = republish(folder, broker.port, "--run=first")
    assert done.returncode == 69
    assert "accepted 10 messages" in done.stdout
    assert "10 Not authorized on daqd/rig/y/result" in done.stderr


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--first=99"], 65, "nothing is recorded"),
        ([], 69, "cannot reach"),
        (["--set=mqtt.host=null"], 78, "is off"),
    ],
)
def test_what_cannot_be_done_is_said(folder, options, code, words):
    done = republish(folder, free_port(), *options)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (code, True, False)
