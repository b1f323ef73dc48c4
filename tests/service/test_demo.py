import json
import re
import signal
import subprocess
import sys
import urllib.request

import pytest
from rich.console import Console

from daqd.cli.demo_view import View
from daqd.errors import UnavailableError
from daqd.service.demo import embedded_broker


@pytest.mark.timeout(180)
def test_the_demo_shows_results_serves_its_page_and_leaves_a_report_when_interrupted(tmp_path):
    command = [sys.executable, "-m", "daqd", "demo"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = ""
            while not re.search(r"minute +100 +ch3", shown):
                shown += (line := demo.stdout.readline())
                assert line, shown
            with urllib.request.urlopen(re.search(r"http://127\.0\.0\.1:\d+/", shown)[0]) as page:
                assert page.status == 200
            demo.send_signal(signal.SIGINT)
            ending = demo.stdout.read()
        except BaseException:
            demo.terminate()
            raise
    assert demo.returncode == 0
    assert "SIMULATED" in shown
    assert "\x1b" not in shown
    assert (tmp_path / "daqd-demo.html").as_uri() in ending
    assert "Simulated data" in (tmp_path / "daqd-demo.html").read_text()


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "amqtt.broker", None)
    with pytest.raises(UnavailableError, match=r"\[demo\]"), embedded_broker():
        pass


def test_the_view_ignores_repeats_and_shows_the_latest_result():
    view, console = View(minutes=10), Console(width=80)
    result = {"channel": "ch1", "stage": "degraded", "health": 60, "pi": None, "rms_g": 1, "fault": "inner"}
    event = json.dumps(
        {"id": "a", "seq": 4, "kind": "stage", "level": "warning", "message": "[bold]Degraded"}
    )
    for seq, stage in ((4, "degraded"), (3, "normal")):
        assert not list(view.take("r/ch1/result", json.dumps(result | {"seq": seq, "stage": stage}), False))
    assert [line.plain for _ in range(2) for line in view.take("r/event", event, False)] == [
        "minute    4  [bold]Degraded"
    ]
    with console.capture() as screen:
        console.print(view)
    assert all(text in screen.get() for text in ("Simulated", "Minute 5 of 10", "degraded", "inner race"))
