"""Settings of the NI device."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from daqd.config.channels import ChannelSettings
from daqd.config.section import Section

GRPC_PORT = 31763
SCXI_LINES = (0, 1, 2, 4)
"""Lines of the card's port 0 through which it talks to an SCXI chassis."""
SCXI_CLEAN_LOWPASS_HZ = 5_000


PAPER_CHANNELS = tuple(ChannelSettings(name=f"ch{n + 1}", physical=f"SC1Mod1/ai{n}") for n in range(3))


class NiSettings(Section):
    server: str | None = None
    """`host` or `host:port` of NI gRPC Device Server; null for a driver on this machine."""
    ca_file: Path | None = None
    """Certificate that the server's must be signed by. Setting it turns TLS on."""
    cert_file: Path | None = None
    """Our certificate, for a server that asks for one."""
    key_file: Path | None = None
    """The private key of `cert_file`."""
    excitation_ma: float = Field(default=4.0, ge=0, le=20)
    """IEPE current in mA: 4 on the SCXI-1531, 2 on the NI 9234; 0 for sensors with their own supply."""
    lowpass_hz: PositiveFloat | None = 5_000.0
    """Cutoff of the SCXI-1531: 2500, 5000, 10000 or 20000. Null for a device that filters by itself."""
    terminal: Literal["default", "diff", "rse", "pseudo_diff"] = "default"
    """`diff` for sensors grounded through the machine, `rse` for isolated ones on the SCXI-1531."""
    settle_s: float = Field(default=10.0, ge=0, le=120)
    """Seconds not scored after each start, while the sensors' bias dies away. The trip limits apply."""
    shared_scan: bool | None = None
    """Read every channel in one task, for a chassis that runs only one. Null does so for SCXI."""

    @field_validator("server")
    @classmethod
    def _with_port(cls, server: str | None) -> str | None:
        if server is None:
            return None
        match = re.fullmatch(r"([\w.-]{1,253}|\[[0-9a-f:.]+\])(?::(\d{1,5}))?", server.lower(), re.ASCII)
        if not match or not 0 < int(match[2] or GRPC_PORT) < 65_536:
            raise ValueError(f"give a host or host:port, such as rig-pc:{GRPC_PORT}")
        return f"{match[1]}:{int(match[2] or GRPC_PORT)}"

    @field_validator("excitation_ma")
    @classmethod
    def _not_amperes(cls, excitation_ma: float) -> float:
        if 0 < excitation_ma < 0.1:
            raise ValueError(f"is in mA: write {excitation_ma * 1000:g}")
        return excitation_ma

    @model_validator(mode="after")
    def _whole_tls(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None) or (self.cert_file and not self.ca_file):
            raise ValueError("cert_file, key_file and ca_file go together; only ca_file can stand alone")
        if self.ca_file and not self.server:
            raise ValueError("ca_file is for NI gRPC Device Server: set `server` too")
        return self

    def cautions(self, rate_hz: float) -> Iterator[str]:
        """What is allowed but probably unwise."""
        if self.lowpass_hz and self.lowpass_hz > SCXI_CLEAN_LOWPASS_HZ * rate_hz / 25_600:
            yield (
                f"at {rate_hz:g} Hz, a low-pass of {self.lowpass_hz:g} Hz lets vibration above half the rate "
                "fold into the band. Keep ni.lowpass_hz below a fifth of the rate"
            )


def has_scxi(channels: Sequence[ChannelSettings]) -> bool:
    return any(re.match(r"SC\d+Mod", channel.device, re.I) for channel in channels)


def line_problem(line: str, channels: Sequence[ChannelSettings]) -> str | None:
    """Why a digital line cannot carry the trip or the heartbeat; None if it can."""
    match = re.fullmatch(r"[\w -]{1,200}/port(\d{1,2})/line(\d{1,2})", line, re.ASCII | re.I)
    if not match:
        return "name one digital line as NI MAX shows it, such as Dev1/port0/line7"
    if has_scxi(channels) and int(match[1]) == 0 and int(match[2]) in SCXI_LINES:
        return f"{line} is used by the card to talk to the SCXI chassis. Take line 3, 5, 6 or 7"
    return None
