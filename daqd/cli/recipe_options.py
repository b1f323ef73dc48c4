"""What `daqd train` and `daqd evaluate` have in common."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from daqd.cli.options import Unit
from daqd.cli.terminal import progress

Manifest = Annotated[
    Path,
    Argument(
        metavar="MANIFEST",
        help="CSV with file, channel, rate_hz, fault, severity, bearing_id; maybe rpm, unit, since, until.",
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


def _shared_options(
    method: Method = "hhmm",
    preset: Preset = "default",
    root: Root = None,
    unit: Unit = None,
    features: Features = None,
    select: Select = None,
    states: States = None,
    seed: Seed = 0,
) -> None:
    """Its signature is the list of the options. They are keywords of `daqd.train` and `daqd.evaluate`."""


def with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which reach it in its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(_shared_options).parameters.values()]

    @wraps(command)
    def extended(**arguments: Any) -> None:
        command(**arguments, progress=announced)

    vars(extended)["__signature__"] = inspect.Signature(parameters)
    extended.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return extended


def announced(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """A bar on a terminal, and one line in a log."""
    if not sys.stderr.isatty():
        print(f"{description}: {total}", file=sys.stderr)
    return progress(items, description, total)
