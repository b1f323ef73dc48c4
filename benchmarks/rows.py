"""One line of the diagnosis table."""

from typing import NamedTuple


class Row(NamedTuple):
    trial: str
    published: str
    target: str
    measured: str
    met: bool | None = None
    """None for a figure that is only reported."""
