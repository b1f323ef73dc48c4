"""The connection to NI gRPC Device Server. Every call on it has a deadline."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from daqd.acquisition.ni_errors import DriverError
from daqd.config.ni import NiSettings
from daqd.errors import ConfigError

DEADLINE_S = 2.5
SET_UP_DEADLINE_S = 20.0
"""For calls that may load the driver or program a chassis."""
_SET_UP = ("Create", "Cfg", "Set", "Start", "GetChan", "GetDevice", "GetSystem", "GetTiming")
_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),  # Else a new channel inherits the back-off of the last.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
    # A fixed, wide window: probing for one wakes gRPC's threads several times for every read.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 16 * 2**20),
    ("grpc.http2.max_frame_size", 2**22),
    ("grpc.max_receive_message_length", 64 * 2**20),
)


class _Details(NamedTuple):
    method: str
    timeout: float
    metadata: Any


class Link(grpc.UnaryUnaryClientInterceptor):
    """Once a call has missed its deadline, later ones fail at once, so that cleaning up takes no time."""

    def __init__(self, settings: NiSettings) -> None:
        self._server, self._silent = settings.server, False
        target = f"dns:///{settings.server}"
        if settings.ca_file is None:
            channel = grpc.insecure_channel(target, _OPTIONS)
        else:
            files = map(_read, (settings.ca_file, settings.key_file, settings.cert_file))
            channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(*files), _OPTIONS)
        self.channel = grpc.intercept_channel(channel, self)

    def intercept_unary_unary(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        if not self._silent:
            slow = details.method.rpartition("/")[2].startswith(_SET_UP)
            timeout_s = SET_UP_DEADLINE_S if slow else DEADLINE_S
            call = continuation(_Details(details.method, timeout_s, details.metadata), request)
            if call.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                return call
            self._silent = True
        raise DriverError(
            "transient",
            f"NI gRPC Device Server at {self._server} does not answer. Check that PC and the network",
        )


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise ConfigError(f"ni: cannot read {path}: {error.strerror}") from None
