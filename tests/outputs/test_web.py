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
from daqd.outputs.web import WebServer
from daqd.outputs.web.routes import is_own_name
from daqd.payloads import Status
from daqd.signals import Snapshot, Stream
from daqd.storage.journal import Journal
from tests.outcomes import RUN, START, fill

STATUS = Status(rig=RUN.rig, run=RUN.name, source=RUN.source, state="online")
STREAM = Stream("simulated", 25_600, ("x",), (None,))


@contextmanager
def serving(folder, signal=None, **web):
    settings = Settings.model_validate({"web": {"port": 0} | web})
    latest = None if signal is None else (STREAM, Snapshot(np.float32([signal]), START, 60))
    with Journal(folder / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        fill(journal, range(5))
        server = WebServer(settings, lambda: STATUS, lambda: latest, lambda: b"daqd_up 1\n", journal)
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
        for path in ("/", "/static/page.js", "/api/now", "/api/run", "/api/runs", "/api/signal", "/metrics"):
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
        assert get(server, "/api/run?from=a&to=2")[:2] == (
            400,
            b"`from` and `to` must both be snapshot numbers",
        )
        status, body, headers = get(server, "/api/run?name=%3Cb%3E")
        assert (status, headers.get_content_type()) == (404, "text/plain")
        assert b"there is no run '<b>'" in body
        for query in ("from=9&to=2", f"from={10**30}&to={10**31}", "from=-5&to=-9", "channel=%ff"):
            assert get(server, f"/api/run?{query}")[0] == 200


def test_a_port_in_use_gives_another_and_says_so(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with serving(tmp_path, port=port) as server:
            assert f"port {port} is in use" in server.problem and server.url in server.problem
            assert get(server, "/")[0] == 200


def test_an_address_that_is_not_this_hosts_is_a_problem_and_none_is_not(tmp_path):
    with serving(tmp_path, host="192.0.2.1") as server:
        assert server.url is None and "check web.host" in server.problem
    with serving(tmp_path, host=None) as server:
        assert (server.url, server.problem) == (None, None)


def test_one_knock_in_a_minute_survives_thinning(tmp_path):
    signal = np.random.default_rng(0).normal(0, 0.1, 1_536_000)
    signal[777_777] = -9
    with serving(tmp_path, signal) as server:
        answer = json.loads(get(server, "/api/signal?channel=x")[1])
    seconds, values = answer["waveform"]
    assert len(values) <= 2048 and min(values) == -9
    assert seconds[values.index(-9)] == pytest.approx(777_777 / 25_600, abs=1e-4)
    assert {cursor["part"]: round(cursor["hz"], 1) for cursor in answer["cursors"]}["outer"] == 153.9


@pytest.mark.parametrize("signal", [[], [1.0] * 100, [np.nan] * 2048, [0.0] * 2048, [1.0, -1.0] * 128])
def test_a_broken_signal_is_still_an_answer(tmp_path, signal):
    with serving(tmp_path, signal) as server:
        status, body, _ = get(server, "/api/signal?channel=x")
    assert status == 200 and json.loads(body)["note"]


def test_the_daemon_never_loads_the_reports_libraries():
    modules = "daqd.outputs.web.routes, daqd.outputs.web.glance, daqd.outputs.report.conclusion"
    program = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules or 'jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
