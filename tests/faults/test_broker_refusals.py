"""The broker is there, and says no."""

import logging
import random
import socket
import subprocess
import threading

import pytest

from daqd.errors import UnavailableError
from daqd.outcome import RunKey
from daqd.outputs.mqtt import probe
from tests.broker import Broker
from tests.needs import program
from tests.outcomes import stored_backlog, until, warning
from tests.publishing import Station, assert_complete, seqs, settings_for

STATUS = "daqd/rig/status"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("daqd.outputs.mqtt.publisher.LONGEST_PAUSE_S", 0.1)
    monkeypatch.setattr("daqd.outputs.mqtt.session.RETRY_S", 0.2)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Self-signed: NAME.pem with NAME.key."""
    folder = tmp_path_factory.mktemp("certificates")
    for name, address in {"broker": "127.0.0.1", "client": "127.0.0.1", "elsewhere": "127.0.0.2"}.items():
        options = (
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} "
            f"-addext subjectAltName=IP:{address} -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(
            [program("openssl", "openssl"), *options.split()], cwd=folder, check=True, capture_output=True
        )
    return folder


def test_a_denied_topic_waits_blocks_no_other_and_is_retried(tmp_path):
    rules = tmp_path / "acl"
    rules.write_text("topic daqd/rig/x/#\ntopic daqd/rig/z/#\ntopic daqd/rig/+\n")
    with Broker(f"acl_file {rules}") as broker, Station(tmp_path, broker.port, messages_per_s=800) as station:
        listener = broker.listen()
        station.score(range(200))  # At this pace, retries fall in the middle of the backlog.
        assert_complete(listener, 200, "xz")
        station.wait_for_backlog(200)
        assert stored_backlog(station.journal.path) == 200
        until(lambda: "daqd/rig/y/" in broker.retained(STATUS)["problems"].get("mqtt", ""))
        assert "Not authorized" in station.publisher.problem
        rules.write_text("topic daqd/#\n")
        broker.reload()
        assert_complete(listener, 200)
        assert until(lambda: broker.retained("daqd/rig/y/latest"))["seq"] == 199
        until(lambda: station.publisher.problem is None)
        assert seqs(listener, "x") == list(range(200))


@pytest.mark.parametrize("limit", ["max_packet_size 2000", "message_size_limit 2000"])
def test_an_oversize_message_is_held_back_until_the_broker_takes_it(tmp_path, limit):
    large = warning(5, "long " * 600)
    with Broker(limit, "persistence true") as broker, Station(tmp_path, broker.port) as station:
        listener = broker.listen(client_id="recorder")
        station.score(range(5))
        station.score([5], events=[large, warning(5)])
        station.score(range(6, 10))
        assert_complete(listener, 10)
        station.wait_for_backlog(1)
        station.wait_for_problem("too large")
        assert {event["id"] for event in listener.payloads("/event")} == {warning(5).id}
        broker.stop()
        station.wait_for_problem("cannot reach")
        broker.config.remove(limit)
        broker.start()
        until(lambda: listener.payloads("/event")[-1]["id"] == large.id)


def test_an_oversize_status_still_says_online(tmp_path):
    with Broker("max_packet_size 280") as broker, Station(tmp_path, broker.port) as station:
        station.score([0])
        station.wait_for_problem("too large")
        assert until(lambda: broker.retained(STATUS))["state"] == "online"
        assert station.journal.backlog == 3


@pytest.mark.parametrize("kept_by", ["file", "systemd"])
def test_a_wrong_password_is_named_never_shown_and_mended_without_a_restart(
    tmp_path, monkeypatch, caplog, kept_by
):
    caplog.set_level(logging.DEBUG)
    users, secret = tmp_path / "users", tmp_path / "mqtt-password"
    subprocess.run(
        [program("mosquitto_passwd", "mosquitto"), "-c", "-b", users, "rig", "sésame right"], check=True
    )
    secret.write_text("sésame wrong\n")
    login = {"password_file": secret} if kept_by == "file" else {}
    if kept_by == "systemd":
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with (
        Broker(f"password_file {users}") as broker,
        Station(tmp_path, broker.port, username="rig", **login) as station,
    ):
        station.score([0])
        problem = station.wait_for_problem("refused the login")
        assert station.journal.backlog == 3
        secret.write_bytes("\ufeffsésame right\r\n".encode())
        station.wait_for_backlog()
    assert "same" not in problem + caplog.text + station.settings.model_dump_json()


@pytest.mark.parametrize(
    ("server", "client", "words"),
    [
        ("broker", {"ca_file": "client.pem"}, "is not trusted"),
        ("broker", {}, "is not trusted"),
        ("elsewhere", {"ca_file": "elsewhere.pem"}, "address mismatch"),
        ("broker", {"ca_file": "absent.pem"}, "absent.pem"),
        ("broker", {"ca_file": "broker.pem"}, "mqtt.cert_file"),
        ("broker", None, "mqtt.tls"),
        ("broker", {"ca_file": "broker.pem", "cert_file": "client.pem", "key_file": "client.key"}, None),
    ],
)
def test_tls_works_only_with_the_right_certificates(tmp_path, certificates, server, client, words):
    files = {"certfile": f"{server}.pem", "keyfile": f"{server}.key", "cafile": "client.pem"}
    config = [f"{option} {certificates / name}" for option, name in files.items()]
    tls = {} if client is None else {"tls": True} | {key: certificates / name for key, name in client.items()}
    with (
        Broker(*config, "require_certificate true") as broker,
        Station(tmp_path, broker.port, **tls) as station,
    ):
        listener = broker.listen()
        station.score(range(50))
        if words:
            station.wait_for_problem(words)
            assert station.journal.backlog == 150
        else:
            assert_complete(listener, 50)


@pytest.mark.parametrize(
    ("rig", "client_id", "words"),
    [("rig", None, "another daemon publishes as rig rig"), ("other", "one", "the id one")],
)
def test_two_daemons_with_one_name_or_id_are_told_and_both_deliver(tmp_path, rig, client_id, words):
    with Broker() as broker:
        listener = broker.listen()
        with Station(tmp_path / "a", broker.port, client_id=client_id) as first:
            until(lambda: broker.retained(STATUS))
            with Station(
                tmp_path / "b", broker.port, RunKey("twin", rig, "ni"), client_id=client_id
            ) as second:
                first.wait_for_problem(words)
                second.wait_for_problem(words)
                first.score(range(20), channels="x")
                second.score(range(20), channels="y")
                assert_complete(listener, 20, "xy")


def test_a_server_that_is_no_broker_gives_a_clear_error():
    chance = random.Random(0)
    replies = [
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        b"\x20\x01\x00",
        b"\x20\x03\x00\x33\x00",
        b"\x40\x02\x00\x07",
    ]
    for reply in replies + [chance.randbytes(12) for _ in range(20)]:
        with socket.create_server(("127.0.0.1", 0)) as server:

            def answer(server=server, reply=reply):
                while True:
                    try:
                        with server.accept()[0] as connection:
                            connection.recv(1000)
                            connection.sendall(reply)
                    except OSError:
                        return

            thread = threading.Thread(target=answer)
            thread.start()
            try:
                with pytest.raises(UnavailableError, match=r"127\.0\.0\.1"):
                    probe(settings_for(server.getsockname()[1]))
            finally:
                server.shutdown(socket.SHUT_RDWR)
                thread.join()
