"""Delivery through the real Apprise to servers on loopback, without a daemon."""

import os
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from daqd.config.loading import load_settings
from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.outcome import RunKey
from daqd.outputs.notify import dispatcher as dispatcher_module
from daqd.outputs.notify import sender as sender_module
from daqd.outputs.notify.collector import Collector
from daqd.outputs.notify.dispatcher import Dispatcher
from daqd.outputs.notify.messages import Message, compose, event_notice
from daqd.outputs.notify.sender import Sender
from daqd.outputs.notify.urls import read_urls
from daqd.payloads import Status
from daqd.storage.journal import Journal
from tests.outcomes import START, until, warning
from tests.recipients import SECRET, MailServer, Webhook

RIG = RunKey("first", "rig", "ni")
STATUS = Status(rig="rig", run="first", source="ni", state="online")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_urls_is_read_as_people_save_it(tmp_path, encoding):
    text = '# Jürgen\r\n\r\n  json://a/b  # the lab\r\n"slack://t/#room"\r\njson://a/b\r\nntfy://c'
    (tmp_path / "urls").write_bytes(text.encode(encoding))
    assert read_urls(tmp_path / "urls") == {3: "json://a/b", 4: "slack://t/#room", 6: "ntfy://c"}


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda path: None, "No such file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("# json://a\n"), "holds no URL"),
        (lambda path: path.write_text("x" * 64_001), "more than 64,000 bytes"),
        (lambda path: path.write_text("\n".join(map(str, range(21)))), "at most 20"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, make, complaint):
    make(tmp_path / "urls")
    with pytest.raises(ConfigError, match=complaint):
        read_urls(tmp_path / "urls")


@pytest.mark.parametrize("key", ["notify", "notify.urls_file", "notify.urls"])
def test_a_url_in_the_settings_is_refused_and_not_repeated(key):
    with pytest.raises(ConfigError, match="notify") as refusal:
        load_settings(None, [f"{key}=json://127.0.0.1/{SECRET}"], simulate=True)
    assert SECRET not in str(refusal.value)


def send(message, *urls):
    with closing(Sender()) as sender:
        for url in urls:
            sender.submit(url, message)
        replies = []
        while sender.busy:
            replies += sender.replies(0.05)
    return [reply[1:] for reply in sorted(replies, key=lambda reply: urls.index(reply.url))]


def test_a_users_text_stays_text():
    text = "<b>Größe</b> & *x* :smile: \\n {run} %s\r\nBcc: other@example.org\x00"
    message = compose([event_notice(warning(0, text, RIG))])
    with MailServer() as mail, MailServer() as html, Webhook() as hook, Webhook() as ntfy:
        urls = mail.url, html.url + "&format=html", hook.url, f"ntfy://127.0.0.1:{ntfy.port}/rig?mode=private"
        assert send(message, *urls) == [(True, None)] * 4
    assert mail.messages == hook.messages == ntfy.messages == [message[:2]]
    assert message.body.splitlines()[0] == text.replace("\r\n", "  ").replace("\x00", " ")
    assert (mail.mails[0].get_content_type(), mail.mails[0]["Bcc"]) == ("text/plain", None)
    assert "&lt;b&gt;Größe" in html.mails[0].get_body(["html"]).get_content()


def test_one_wrong_address_does_not_make_the_others_get_repeats():
    with MailServer() as mail:
        [(delivered, problem)] = send(
            Message("a", "b", "info"), mail.url_to("nobody@example.org,me@example.org")
        )
    assert (delivered, len(mail.mails)) == (True, 1)
    assert problem == "only some of its recipients got the last message: the mail server refused a recipient"


def test_an_attempt_that_hangs_is_ended_with_its_process(monkeypatch):
    monkeypatch.setattr(sender_module, "TIMEOUT_S", 0.8)
    before = psutil.Process().children()
    with Webhook(status=None) as hook:
        assert send(Message("a", "b", "info"), hook.url) == [(False, "no answer came in 0.8 s")]
    assert psutil.Process().children() == before


def test_the_command_tries_each_line_and_quotes_none(tmp_path):
    with MailServer() as mail, Webhook(status=403) as hook:
        lines = ["# lab", mail.url, hook.url, Webhook().url, SECRET, f"{mail.url} {hook.url}"]
        (tmp_path / "urls").write_text("\n".join(lines))
        (tmp_path / "config.yaml").write_text("notify: {urls_file: urls}")
        command = [sys.executable, "-m", "daqd", "notify", "--test", "--simulate"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "Line 2: the test message was accepted",
        "Line 3: FAILED: the server answered with HTTP status 403",
        "Line 4: FAILED: the connection was refused",
        "Line 5: FAILED: it is not a URL that Apprise can use",
        "Line 6: FAILED: it holds more than a URL. Give each URL a line of its own",
    ]
    assert (done.returncode, done.stderr) == (69, f"daqd: 4 of the 5 URLs in {tmp_path}/urls failed\n")
    assert [title for title, _ in mail.messages] == ["[SIMULATED] rig-simulated: test message"]


@pytest.fixture
def dispatcher(tmp_path, monkeypatch):
    """It reads the file `urls`, and waits far less than the daemon's."""
    waits = {"STEP_S": 0.01, "IDLE_S": 0.01, "QUIET_S": 0.3, "FIRST_RETRY_S": 0.1, "REREAD_S": 0.05}
    for name, seconds in waits.items():
        monkeypatch.setattr(dispatcher_module, name, seconds)
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RIG, "{}", START)
        made = Dispatcher(
            tmp_path / "urls", Collector(Settings(state_dir=tmp_path), journal, lambda: STATUS, dict)
        )
        yield made
        made.finish()


def step_until(dispatcher, condition):
    until(lambda: dispatcher.step() and condition())


def test_failing_destinations_neither_block_nor_repeat_the_others(dispatcher, tmp_path):
    with Webhook(status=None) as hung, Webhook(status=500) as broken, Webhook() as sound:
        (tmp_path / "urls").write_text(f"{hung.url}?rto=60\n{broken.url}\n{sound.url}")
        for seq in range(3):
            dispatcher.collector.offer([warning(seq, run=RIG)])
            dispatcher.step()
        step_until(dispatcher, lambda: broken.attempts >= 2 and sound.posts)
        assert dispatcher.problem == f"line 2 of {tmp_path}/urls: the server answered with HTTP status 500"
        dispatcher.collector.offer([warning(3, "Trip.", RIG, "trip", "alarm")])
        step_until(dispatcher, lambda: len(sound.posts) == 2)
        broken.status = 200
        step_until(dispatcher, lambda: dispatcher.problem is None)
    assert [title for title, _ in sound.messages] == ["rig: WARNING, stage, and 2 more", "rig: ALARM, trip"]
    assert ([title for title, _ in broken.messages], hung.attempts) == (["rig: ALARM, trip, and 3 more"], 1)


def test_a_warning_waits_for_a_missing_file_and_for_a_corrected_url(dispatcher, tmp_path):
    dispatcher.collector.offer([warning(0, run=RIG)])
    step_until(dispatcher, lambda: "No such file" in dispatcher.problem)
    (tmp_path / "urls").write_text(f"\njsn://{SECRET}")
    step_until(dispatcher, lambda: "line 2" in (dispatcher.problem or ""))
    with Webhook() as hook:
        (tmp_path / "urls").write_text(hook.url)
        step_until(dispatcher, lambda: hook.posts and dispatcher.problem is None)
    assert hook.messages == [("rig: WARNING, stage", "Vibration rose.\n2023-11-14 22:13:20 UTC, run first")]


def test_a_recurring_warning_waits_until_something_else_takes_it_along(dispatcher, tmp_path):
    with Webhook() as hook:
        (tmp_path / "urls").write_text(hook.url)
        dispatcher.collector.offer([warning(0, run=RIG, kind="gap")])
        step_until(dispatcher, lambda: hook.posts)
        dispatcher.collector.offer([warning(1, run=RIG, kind="gap")])
        later = time.monotonic() + 0.8
        step_until(dispatcher, lambda: time.monotonic() > later)
        dispatcher.collector.offer([warning(2, run=RIG)])
        step_until(dispatcher, lambda: len(hook.posts) == 2)
    assert hook.messages[1][0] == "rig: WARNING, stage, and 1 more"
