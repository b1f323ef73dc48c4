"""One line of the diagnosis table."""

from collections import Counter
from typing import NamedTuple


class Row(NamedTuple):
    trial: str
    published: str
    target: str
    measured: str
    met: bool | None = None
    """None for a figure that is only reported."""


def outcomes(pairs):
    """Counts of (truth, answer): right, a wrong part, or else the answer `none` or `unclear`."""
    return Counter(
        "right" if answer == truth else answer if answer in ("none", "unclear") else "wrong"
        for truth, answer in pairs
    )


def listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
