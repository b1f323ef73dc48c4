import json
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.errors import DaqdError
from daqd.service.client import SOCKET_NAME, NotRunningError, ask, socket_address
from daqd.service.control import ControlServer, answer
from daqd.service.workers import Worker


@pytest.fixture
def folder(tmp_path):
    (tmp_path / SOCKET_NAME).write_text("left by a crash")
    server = ControlServer(tmp_path, lambda request: request.model_dump())
    worker = Worker("control", server.step, server.finish)
    yield tmp_path
    server.interrupt()
    worker.join(time.monotonic() + 20)
    with pytest.raises(NotRunningError):
        ask(tmp_path, "status")


def test_a_client_that_says_nothing_holds_up_nobody(folder):
    with socket.socket(socket.AF_UNIX) as idle, socket_address(folder) as address:
        idle.connect(address)
        assert ask(folder, "ack", timeout_s=4, trip=True).items() >= {("command", "ack"), ("trip", True)}


@pytest.mark.parametrize("text", ["x" * 1001, "two\nlines", "\x1b[2J"], ids=["long", "two lines", "escape"])
def test_text_must_be_one_short_line(folder, text):
    with pytest.raises(DaqdError, match="one line") as caught:
        ask(folder, "capture", text=text)
    assert caught.value.exit_code == 65


VALUES = st.none() | st.booleans() | st.text() | st.sampled_from(["status", "ack", [], {}])


@given(
    st.binary() | st.dictionaries(st.sampled_from(["command", "trip", "text", "x"]), VALUES).map(json.dumps)
)
def test_any_request_gets_an_answer(line):
    reply = json.loads(answer(line, lambda request: request.command))
    assert reply.get("result") in ("status", "ack") or reply["exit_code"] == 65
