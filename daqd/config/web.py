"""Settings of the live page and the metrics."""

from pydantic import Field

from daqd.config.section import Section


class WebSettings(Section):
    host: str | None = Field(default="127.0.0.1", min_length=1)
    """Address to listen on; null serves nothing. `0.0.0.0` opens the page to the whole network."""
    port: int = Field(default=8470, ge=0, le=65_535)
    """Port of the page and of `/metrics`; 0 takes any free one."""
    names: tuple[str, ...] = ()
    """Host names by which browsers may ask for the page, besides `localhost` and IP addresses."""
