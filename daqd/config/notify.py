"""Settings of the notifications."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from daqd.config.places import systemd_credential
from daqd.config.section import Section

URLS_CREDENTIAL = "notify-urls"


def _not_a_url(written: object) -> object:
    """Settings are stored with each run and shown in reports, so a URL must not get into them."""
    if "://" in str(written):
        raise ValueError("takes the name of a file, not a URL. Put the URL in a file and name that")
    return written


class NotifySettings(Section):
    urls_file: Annotated[Path | None, BeforeValidator(_not_a_url)] = None
    """File with one Apprise URL on each line; null takes `notify-urls` from systemd, if it has that."""
    no_data_s: float = Field(default=60.0, gt=0, le=86_400)
    """Seconds without samples after which that is notified."""
    summary_hour: int | None = Field(default=None, ge=0, le=23)
    """Hour of the daily summary, in the computer's time zone; null sends none."""

    @property
    def urls_path(self) -> Path | None:
        """None when notifications are off."""
        return self.urls_file or systemd_credential(URLS_CREDENTIAL)
