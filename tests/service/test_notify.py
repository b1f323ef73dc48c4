"""Notifications from the real daemon."""

import time

import psutil
import pytest

from daqd.outputs.summary import summarise, wording
from daqd.outputs.words import utc
from hardware.emulator import Emulator
from tests.daemons import SIMULATED, Daemon, on
from tests.recipients import SECRET, MailServer, Webhook

pytestmark = pytest.mark.timeout(180)

WITHOUT_APPRISE = "import sys; sys.modules['apprise'] = None"
"""The daemon's own process must do without it."""


def problem(daemon):
    return daemon.status().get("problems", {}).get("notify", "")


def test_a_trip_arrives_as_worded_although_the_servers_were_down_and_the_daemon_was_killed(tmp_path):
    mail, hook = MailServer(), Webhook()
    (tmp_path / "notify-urls").write_text(f"{mail.url}\n{hook.url}\n")
    overrides = ("source=simulated", "trip.rms_g=0.1")
    env = {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    with Daemon(tmp_path / "rig", *overrides, fault=WITHOUT_APPRISE, env=env, fresh=True) as daemon:
        daemon.until(lambda: problem(daemon).count("the connection was refused") == 2)
        shown = str(daemon.status())
        daemon.kill()
        with mail, hook:
            daemon.start().until(lambda: daemon.log().count("A notification was delivered") == 2)
            assert not problem(daemon)
            assert daemon.stop() == 0
    [trip] = daemon.events("trip")
    title = f"[SIMULATED] rig-simulated: ALARM, trip at {trip.channel}"
    label = "Simulated data: no real bearing is being measured."
    state = f"Run {trip.run} now. Tripped at ch1.\n{wording.reason(summarise(daemon.stored()))}"
    body = f"{label}\n\n{trip.message}\n{utc(trip.time)} UTC, run {trip.run}\n\n{state}"
    assert mail.messages == hook.messages == [(title, body)]
    assert SECRET not in shown + str(daemon.notices)
    files = [path for path in daemon.folder.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_a_life_that_ends_sends_each_of_its_warnings_once_before_the_daemon_exits(tmp_path):
    life = ("simulator.minutes=60", "simulator.fault={onset_minute: 40}", f"notify.urls_file={tmp_path}/urls")
    with MailServer() as mail:
        (tmp_path / "urls").write_text(mail.url)
        with Daemon(tmp_path, *SIMULATED, *life) as daemon:
            assert daemon.wait() == 0
    warnings = [event for event in daemon.stored().events() if event.level != "info"]
    lines = [line for _, body in mail.messages for line in body.splitlines()]
    assert [lines.count(event.message) for event in warnings] == [1] * len(warnings)
    assert mail.messages[0][0].startswith("[SIMULATED] rig-simulated: WARNING, degraded at ch1")


def test_a_lost_device_is_told_while_a_hung_service_holds_up_nothing(tmp_path):
    notify = (f"notify.urls_file={tmp_path}/urls", "notify.no_data_s=1.5")
    with Webhook(status=None) as hung, Webhook() as hook, Emulator() as emulator:
        (tmp_path / "urls").write_text(f"{hung.url}?rto=60\n{hook.url}")
        with Daemon(tmp_path, *on(emulator), *notify) as daemon:
            daemon.scored(1)
            emulator.lose_device()
            daemon.until(lambda: hung.attempts and "The bearing is not watched." in str(hook.messages))
            daemon.pinged(2)
            [child] = psutil.Process(daemon.process.pid).children()
            began = time.monotonic()
            assert daemon.stop() == 0
            assert time.monotonic() - began < 5
            assert not child.is_running()
    assert hook.messages[0][0].startswith("rig: ALARM, no data")
