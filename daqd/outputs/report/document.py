"""From figures and facts to the HTML file."""

import base64
import io
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from daqd import __version__
from daqd.outputs import words
from daqd.outputs.destination import REPORT, replacing_file

WIDTH_INCHES = 9.0
PHONE_WIDTH_INCHES = 4.4
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa3ad",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.xmargin": 0,
    "date.converter": "concise",
    "font.size": 8.5,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "lines.linewidth": 0.8,
    "svg.hashsalt": "daqd",
    "timezone": "UTC",
    "xtick.color": "#56606b",
    "ytick.color": "#56606b",
}


@contextmanager
def plot_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


def new_figure(height_inches: float) -> Figure:
    return Figure((WIDTH_INCHES, height_inches), dpi=150, layout="constrained")


def embedded(figure: Figure) -> str:
    """The figure as a data URL."""
    image = io.BytesIO()
    figure.savefig(
        image, format="svg", metadata={"Creator": None, "Date": None, "Type": None, "Format": None}
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def embedded_twice(figure: Figure, stack: bool = False) -> dict[str, str]:
    """The figure as it is and as wide as a phone, for the macro `picture` of base.html.

    `stack` puts panels that stand side by side below each other on the phone.
    """
    wide = embedded(figure)
    figure.set_figwidth(PHONE_WIDTH_INCHES)
    if stack:
        figure.set_figheight(0.8 * len(figure.axes) * figure.get_figheight())
        rows = figure.add_gridspec(len(figure.axes))
        for row, axes in enumerate(figure.axes):
            axes.set_subplotspec(rows[row])
    return {"wide": wide, "narrow": embedded(figure)}


def write_document(path: Path, template: str, settings: Mapping[str, object], **content: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    versions = {"daqd": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "scipy", "numba", "matplotlib")}
    pieces = templates.get_template(template).generate(
        content, words=words, settings=dict(_flat(settings)), versions=versions, made=datetime.now(UTC)
    )
    with (
        replacing_file(path, REPORT) as partial,
        partial.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(pieces)


def _flat(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings under dotted keys, leaving out those that are not set."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        for number, item in enumerate(value):
            yield f"{key}.{number}", ", ".join(f"{name} {text}" for name, text in _flat(item))
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _flat(item, f"{key}.{name}".lstrip("."))
    elif value not in (None, []):
        yield key, ", ".join(map(_as_typed, value if isinstance(value, list) else [value]))


def _as_typed(value: object) -> str:
    return str(value).lower().removesuffix(".0") if isinstance(value, bool | float) else str(value)
