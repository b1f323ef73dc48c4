"""The page's server, over real HTTP."""

import http.client
import json
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.config.settings import Settings
from daqd.config.web import WebSettings
from daqd.outputs.web.live import LivePage
from daqd.outputs.web.routes import is_own_name
from daqd.payloads import Status
from daqd.signals import Snapshot, Stream
from daqd.storage.journal import Journal
from tests.outcomes import RUN, START, fill, outcome, until

STATUS = Status(rig=RUN.rig, run=RUN.name, source=RUN.source, state="online")
STREAM = Stream("simulated", 25_600, ("x",), (None,))


@contextmanager
def serving(folder, signal=None, **web):
    settings = Settings.model_validate({"web": {"port": 0} | web})
    latest = None if signal is None else (STREAM, Snapshot(np.float32([signal]), START + 240, 60))
    with Journal(folder / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, settings.model_dump_json(), START)
        fill(journal, range(4))
        journal.commit(RUN, outcome(4, samples=0 if signal is None else len(signal), rpm=3000))
        server = LivePage(settings, lambda: STATUS, lambda: latest, lambda: b"daqd_up 1\n", journal)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def get(server, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=50)) as connection:
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read(), answer.headers


def test_it_listens_on_loopback_and_leaves_no_thread(tmp_path):
    before = set(threading.enumerate())
    with serving(tmp_path) as server:
        assert server.url.startswith("http://127.0.0.1:")
        status, body, headers = get(server, "/metrics")
        assert (status, body, server.problem) == (200, b"daqd_up 1\n", None)
        assert headers["Content-Type"].startswith("text/plain")
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()
    socket.create_server(("127.0.0.1", urlsplit(server.url).port)).close()


def test_idle_connections_shut_nobody_out(tmp_path):
    with serving(tmp_path) as server, ExitStack() as idle:
        for number in range(300):
            connection = idle.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
            )
            connection.sendall(b"GET / HT" * (number % 2))
        assert [get(server, path)[0] for path in ("/metrics", "/api/now")] == [200, 200]


def test_every_path_checks_the_host_and_sets_the_policy(tmp_path):
    with serving(tmp_path, names=["Rig7.lab"]) as server:
        views = ("now", "run", "runs", "events", "trends", "snapshot")
        for path in ("/", "/static/page.js", "/metrics", *(f"/api/{view}" for view in views)):
            assert get(server, path, Host="other.example")[0] == 403
            assert get(server, path, "POST")[0] == 405
            status, _, headers = get(server, path, Host="rig7.lab:8470")
            assert status == 200
            assert "default-src 'none'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8470", "127.0.0.1:1", "[::1]:8470", "192.0.2.7"])
def test_addresses_and_localhost_are_its_own(host):
    assert is_own_name(host, WebSettings())


@given(st.text(max_size=20).filter(lambda text: not set(text) & set("/?#@:[]")))
def test_a_name_that_only_contains_its_own_is_not(text):
    assert not is_own_name(f"localhost{text}.example", WebSettings())
    assert not is_own_name(f"127.0.0.1.x{text}", WebSettings())
    assert not is_own_name("", WebSettings())


def test_bad_requests_get_a_reason(tmp_path):
    with serving(tmp_path) as server:
        assert get(server, "/static/..%2Froutes.py")[0] in (403, 404)
        assert get(server, "/api/trends?from=a&to=2")[:2] == (400, b"`from` must be a snapshot's number")
        for limits in ("2,1", "1", "nan,1", "0,inf", "-1,1"):
            assert get(server, f"/api/snapshot?envelope={limits}")[0] == 400
        assert get(server, "/api/sound?seq=2")[:2] == (404, b"The samples of this snapshot were not kept.")
        status, body, headers = get(server, "/api/run?run=%3Cb%3E")
        assert (status, headers.get_content_type()) == (404, "text/plain")
        assert b"there is no run '<b>'" in body
        for query in ("from=9&to=2", f"from={10**30}&to={10**31}", "from=-5&to=-9", "channel=%ff"):
            assert get(server, f"/api/trends?channel=x&{query}")[0] == 200


def test_a_port_in_use_is_a_problem_until_it_is_free(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with serving(tmp_path, port=port) as server:
            assert server.url is None and f"port {port} is in use" in server.problem
            other.close()
            until(lambda: server.problem is None)
            assert server.url == f"http://127.0.0.1:{port}/"
            assert get(server, "/")[0] == 200


def test_an_address_that_is_not_this_hosts_is_a_problem(tmp_path):
    with serving(tmp_path, host="192.0.2.1") as server:
        assert server.url is None and "check web.host" in server.problem


def test_one_knock_in_a_minute_survives_thinning(tmp_path):
    signal = np.random.default_rng(0).normal(0, 0.1, 1_536_000)
    signal[777_777] = -9
    with serving(tmp_path, signal) as server:
        answer = json.loads(get(server, "/api/snapshot?channel=x")[1])
    seconds, values = answer["waveform"]["x"], answer["waveform"]["values"]
    assert min(answer["whole"]["trough"]) == -9
    assert len(values) <= 2048 and min(values) == -9
    assert seconds[values.index(-9)] == pytest.approx(777_777 / 25_600, abs=1e-4)
    assert answer["rates_hz"]["outer"] == pytest.approx(153.9, abs=0.1)


@pytest.mark.parametrize("signal", [[], [1.0] * 100, [np.nan] * 2048, [0.0] * 2048, [1.0, -1.0] * 128])
def test_a_broken_signal_is_still_an_answer(tmp_path, signal):
    with serving(tmp_path, signal) as server:
        status, body, _ = get(server, "/api/snapshot?channel=x")
        assert get(server, "/api/sound?channel=x")[0] in (200, 404)
    answer = json.loads(body)
    assert status == 200 and (answer["note"] or answer["waveform"]["values"])


def test_the_daemon_never_loads_the_reports_libraries():
    modules = "daqd.outputs.web.live, daqd.service.commands"
    program = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules or 'jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
