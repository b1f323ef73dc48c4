"""Settings of the link to the MQTT broker."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from daqd.config.places import systemd_credential
from daqd.config.section import Section

PASSWORD_NAME = "mqtt-password"


def password_credential() -> Path | None:
    """The file in which systemd hands the password to the service, if it does."""
    return systemd_credential(PASSWORD_NAME)


def _checked_host(host: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,253}|[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,7}(%\w+)?", host):
        raise ValueError("give a bare name or address; the port, user and TLS have settings of their own")
    return host


def _checked_prefix(prefix: str) -> str:
    levels = prefix.split("/")
    if not all(levels) or not prefix.isprintable() or prefix.startswith("$") or re.search("[+#]", prefix):
        raise ValueError("give topic levels such as site/hall/daqd, with no '+', '#', '$' or empty level")
    return prefix


class MqttSettings(Section):
    host: Annotated[str, AfterValidator(_checked_host)] | None = "localhost"
    """Name or address of the broker; null turns MQTT off."""
    port: int | None = Field(default=None, ge=1, le=65_535)
    """Port of the broker; null means 1883, or 8883 with TLS."""
    prefix: Annotated[str, Field(max_length=200), AfterValidator(_checked_prefix)] = "daqd"
    """First levels of every topic."""
    username: str | None = Field(default=None, max_length=1000)
    """User to log in as."""
    password_file: Path | None = None
    """File with the password; null takes `mqtt-password` from systemd, or from beside these settings."""
    tls: bool = False
    """Encrypt the link, and check the broker's certificate and name."""
    ca_file: Path | None = None
    """Certificates to trust; null trusts those of the system."""
    cert_file: Path | None = None
    """Certificate of this client, where the broker asks for one."""
    key_file: Path | None = None
    """Its key, unless `cert_file` holds that too."""
    client_id: str | None = Field(default=None, pattern=r"^[!-~]{1,200}$")
    """Client id; null derives one from the rig, the computer and the state folder."""
    keepalive_s: int = Field(default=20, ge=1, le=600)
    """Seconds without an answer after which the broker counts as gone."""
    messages_per_s: float | None = Field(default=None, ge=1)
    """Pace of a backlog. Null means 100, or twice the rate at which results are made if that is more."""
    home_assistant: bool = False
    """Announce the rig to Home Assistant."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates are given but tls is false: set mqtt.tls to true")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password_file and self.username is None:
            raise ValueError("password_file needs username")
        return self

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)

    @property
    def address(self) -> str:
        return f"{self.host}:{self.broker_port}"
