"""One connection to the broker, driven by the thread that owns it. The only module that imports paho.

Each connection gets a fresh client, so paho queues and resends nothing and packet ids never outlive it.
"""

import selectors
import socket
import ssl
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from daqd.config.mqtt import MqttSettings, password_credential
from daqd.errors import UnavailableError

CONNECT_S = 5.0
WINDOW = 20
"""Most messages that may await their acknowledgement."""


class LinkError(UnavailableError):
    """The broker cannot be reached, refuses us or has gone."""


class ConnectionClosedError(LinkError):
    """The other end closed the connection."""


class _OldBrokerError(LinkError):
    """The broker refused MQTT 5."""


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Link:
    """Publishes at QoS 1. `poll` fills `answers` and `received`, which the owner empties."""

    def __init__(
        self, settings: MqttSettings, client_id: str, will: tuple[str, bytes] | None, v5: bool
    ) -> None:
        self.settings, self.v5 = settings, v5
        self.window, self.max_packet = WINDOW, 2**28
        self.answers: list[tuple[int, str | None]] = []
        """Packet id of each answered message, with the reason if it was refused."""
        self.received: list[Received] = []
        self.subscribing = False
        self._login: ReasonCode | None = None
        self._reason = ""
        self._awaited = 0
        self._last_answer = time.monotonic()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if v5 else MQTTv311,
            reconnect_on_failure=False,
        )
        client.connect_timeout = CONNECT_S
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_subscribe = self._on_publish, self._on_subscribe
        client.on_message, client.on_log = self._on_message, self._on_log
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._log_in()
        except BaseException:
            self.close(clean=False)
            raise

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> int:
        if not self._awaited:
            self._last_answer = time.monotonic()
        self._awaited += 1
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def subscribe(self, topics: Iterable[str], qos: int) -> None:
        self.subscribing = True
        self._client.subscribe([(topic, qos) for topic in topics])

    def poll(self, timeout_s: float, wake_socket: socket.socket | None = None) -> None:
        """Wait until the broker's socket or `wake_socket` is ready, and then read and write what is due."""
        client, connection = self._client, self._client.socket()
        if isinstance(connection, socket.socket):
            decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending()
            with selectors.PollSelector() as selector:
                selector.register(
                    connection, selectors.EVENT_READ | selectors.EVENT_WRITE * client.want_write()
                )
                if wake_socket:
                    selector.register(wake_socket, selectors.EVENT_READ)
                selector.select(0 if decrypted else timeout_s)
            try:
                failed = client.loop_read() or client.loop_write() or client.loop_misc()
            except Exception as error:  # paho's parser raises many kinds
                raise LinkError(f"{self.settings.address} does not speak MQTT ({error!r})") from error
            silent = self._awaited and time.monotonic() - self._last_answer > self.settings.keepalive_s
            if silent or self._reason == "Keep alive timeout":
                raise LinkError(f"the broker at {self.settings.address} has stopped answering")
            if not failed:
                return
        raise ConnectionClosedError(
            f"the broker at {self.settings.address} closed the connection{self._because()}"
        )

    def close(self, clean: bool = True) -> None:
        """Close the connection. Unless `clean` is true, the broker then publishes the will."""
        if clean:
            self._client.disconnect()
        if connection := self._client.socket():
            connection.close()

    def _log_in(self) -> None:
        settings, client = self.settings, self._client
        if settings.username is not None:
            client.username_pw_set(settings.username, _password(settings))  # type: ignore[arg-type]
        if settings.tls:
            client.tls_set_context(_tls_context(settings))
        try:
            client.connect(settings.host or "", settings.broker_port, settings.keepalive_s)
            if isinstance(connection := client.socket(), socket.socket):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except ssl.SSLCertVerificationError as error:
            raise LinkError(
                f"the certificate of {settings.address} is not trusted ({error.verify_message}): "
                "check mqtt.ca_file and mqtt.host"
            ) from error
        except (OSError, ValueError) as error:
            hint = "mqtt.host, mqtt.port and mqtt.tls"
            raise LinkError(
                f"cannot reach the broker at {settings.address} ({error}): check {hint}"
            ) from error
        deadline = time.monotonic() + CONNECT_S
        while self._login is None:
            if time.monotonic() > deadline:
                raise LinkError(f"the broker at {settings.address} does not answer")
            try:
                self.poll(0.2)
            except ConnectionClosedError as error:
                if self._login is None:
                    raise ConnectionClosedError(
                        f"{error} at login: check mqtt.port, mqtt.tls and mqtt.cert_file"
                    ) from error
        if self._login.is_failure:
            kind = _OldBrokerError if self._login == "Unsupported protocol version" else LinkError
            hint = "mqtt.username and the password"
            raise kind(f"the broker at {settings.address} refused the login ({self._login}): check {hint}")
        client.on_log = None

    def _because(self) -> str:
        return f" ({self._reason})" if self._reason else ""

    def _on_connect(self, _client: Client, _data: None, _flags: Any, code: ReasonCode, limits: Any) -> None:
        self._login = code
        self.window = min(WINDOW, getattr(limits, "ReceiveMaximum", WINDOW))
        self.max_packet = getattr(limits, "MaximumPacketSize", self.max_packet)

    def _on_disconnect(self, _client: Client, _data: None, _flags: Any, code: ReasonCode, _: Any) -> None:
        if code.is_failure and code != "Unspecified error":
            self._reason = str(code)

    def _on_publish(self, _client: Client, _data: None, packet_id: int, code: ReasonCode, _: Any) -> None:
        self._awaited -= 1
        self._last_answer = time.monotonic()
        self.answers.append((packet_id, str(code) if code.is_failure else None))

    def _on_subscribe(self, *_: Any) -> None:
        self.subscribing = False

    def _on_message(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        self.received.append(Received(message.topic, bytes(message.payload), bool(message.retain)))

    def _on_log(self, _client: Client, _data: None, level: int, text: str) -> None:
        # A TLS alert after the handshake, such as for a missing client certificate, shows only here.
        if level == MQTT_LOG_ERR:
            self._reason = text


def packet_size(topic: str, payload: bytes) -> int:
    """Bytes in a PUBLISH packet, with the longest header that it can have."""
    return len(topic.encode()) + len(payload) + 10


def connect(settings: MqttSettings, client_id: str) -> Link:
    """Log in with MQTT 5, or with 3.1.1 if the broker refuses 5 or twice hangs up on it.

    There is no will, because an old broker may misread an MQTT 5 login that has one and never answer.
    """
    with suppress(_OldBrokerError):
        for _ in range(2):
            with suppress(ConnectionClosedError):
                return Link(settings, client_id, None, v5=True)
    return Link(settings, client_id, None, v5=False)


def _password(settings: MqttSettings) -> bytes | None:
    """Read at each login, so that a corrected file needs no restart."""
    path = settings.password_file or password_credential()
    if path is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(10_000).rstrip("\n").encode()
    except OSError as error:
        remedy = ". Give it the group daqd and the mode 640" * isinstance(error, PermissionError)
        raise LinkError(f"cannot read the password file {path}: {error.strerror}{remedy}") from error
    except UnicodeError:
        raise LinkError(f"the password file {path} is not UTF-8 text") from None


class _TlsSocket(ssl.SSLSocket):
    """paho leaves a socket open when its handshake fails."""

    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()
            raise


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    reading = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if reading := settings.cert_file:
            # Without a password argument, OpenSSL would wait at the terminal for an encrypted key.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise LinkError(f"cannot use the certificate {reading}, or its key: {error}") from error
    context.sslsocket_class = _TlsSocket
    return context
