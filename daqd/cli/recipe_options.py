"""What `daqd train` and `daqd evaluate` have in common."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from daqd.cli.terminal import progress

Manifest = Annotated[
    Path,
    Argument(
        metavar="MANIFEST", help="CSV with file, channel, rate_hz, fault, severity, bearing_id and maybe rpm."
    ),
]
Root = Annotated[
    Path | None,
    Option("--root", metavar="FOLDER", help="Where relative paths start. [default: the manifest's folder]"),
]
Method = Annotated[
    Literal["chmm", "hhmm"], Option("--method", help="The CHMM bank, or the hierarchical HMM.")
]
Preset = Annotated[Literal["default", "paper"], Option("--preset", help="daqd's recipe, or the paper's own.")]
Features = Annotated[
    str | None,
    Option("--features", metavar="LIST", help="Features or whole domains, such as SF1,SF4 or M,F2,F3."),
]
Select = Annotated[
    Literal["none", "forward", "backward", "both"] | None,
    Option("--select", help="Search the training data for each layer's features (hhmm). [default: none]"),
]
States = Annotated[
    int | None, Option("--states", metavar="N", help="States of each HMM. [default: 4 for chmm, 2 for hhmm]")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same result.")]


def announced(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """A bar on a terminal, and one line in a log."""
    if not sys.stderr.isatty():
        print(f"{description}: {total}", file=sys.stderr)
    return progress(items, description, total)
