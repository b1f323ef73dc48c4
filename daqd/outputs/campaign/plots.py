"""The Weibull plot, and the runs' trends against running time."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from daqd.models.weibull import Weibull, median_ranks
from daqd.outputs.campaign.fit import BOUNDS
from daqd.outputs.campaign.lives import Life
from daqd.outputs.campaign.wording import figure as worded
from daqd.outputs.report.document import PHONE_WIDTH_INCHES, new_figure
from daqd.signals import Doubles
from daqd.storage.run_files import Course

MOST_NAMED = 10
"""More runs than this are told apart by their outcome, and not by name."""
_OUTCOME_COLOURS = {"failed": "#c62f37", "suspended": "#7b8591", "running": "#1f6fb4", "unknown": "#9a6400"}
_INK = "#1c232b"
_PERCENTS = (0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 30, 50, 70, 90, 99)
_TRENDS = {"rms_g": "RMS, g", "health": "Health", "kurtosis": "Kurtosis"}


def weibull_figure(fit: Weibull, lives: Sequence[Life], is_narrow: bool) -> Figure:
    figure = _figure(4.3, is_narrow)
    axes = figure.subplots()
    hours = np.array([life.life_hours for life in lives], np.float64)
    failures, ranks = median_ranks(hours, [life.outcome == "failed" for life in lives])
    ends = _height([min(0.03, ranks[0] / 1.5), max(0.99, (1 + ranks[-1]) / 2)])
    heights = np.linspace(ends[0], ends[1], 30)
    line, low, high = np.transpose([fit.life(share) for share in -np.expm1(-np.exp(heights))])
    blue = _OUTCOME_COLOURS["running"]
    axes.fill_betweenx(heights, low, high, color=blue, alpha=0.13, linewidth=0, label=BOUNDS)
    axes.plot(line, heights, color=blue, linewidth=1.3, label=f"fit, slope {worded(fit.slope.value)}")
    size = 4.5 if len(failures) < 40 else 2.5
    axes.plot(
        failures, _height(ranks), "o", color=_OUTCOME_COLOURS["failed"], markersize=size, label="failed"
    )
    # Wide bounds and very early suspensions must not squeeze the failures into a corner.
    left = max(min(low[0], hours.min()), min(line[0], failures[0]) / 5) / 1.1
    right = max(min(high[-1], 4 * line[-1]), hours.max()) * 1.1
    for outcome, marker in (("suspended", "|"), ("running", ">")):
        if ages := [max(life.life_hours or 0, left) for life in lives if life.outcome == outcome]:
            floor, colour = [ends[0] + 0.15] * len(ages), _OUTCOME_COLOURS[outcome]
            axes.plot(ages, floor, marker, color=colour, markersize=8, mew=1.3, label=outcome, clip_on=False)
    for name, share in (("L10", 0.1), ("L50", 0.5)):
        life, height = fit.life(share).value, float(_height(share))
        axes.plot([left, life, life], [height, height, ends[0]], color=_INK, linestyle=":", zorder=1.5)
        text = f"{name} {worded(life)} h"
        axes.annotate(text, (left, height), (4, 3), textcoords="offset points", color=_INK)
    axes.set_yticks(_height(np.divide(_PERCENTS, 100)), [f"{percent:g}" for percent in _PERCENTS])
    axes.set(xscale="log", xlim=(left, right), ylim=ends, xlabel="running hours", title="Share failed, %")
    _plain_ticks(axes, "x", right / left, 1 if is_narrow else 2)
    axes.legend(loc="upper left", fontsize=8, labelspacing=0.25)
    return figure


def trends_figure(runs: Sequence[tuple[Life, Course]], is_narrow: bool) -> Figure:
    is_named = len(runs) <= MOST_NAMED
    colours: list[ColorType] = [
        colormaps["tab10"](number) if is_named else _OUTCOME_COLOURS[life.outcome]
        for number, (life, _) in enumerate(runs)
    ]
    names = [life.run if is_named else life.outcome for life, _ in runs]
    keys = [
        Line2D([], [], color=it, label=name, linewidth=2)
        for name, it in dict(zip(names, colours, strict=True)).items()
    ]
    marks = {"warning": "^", "failure": "X"}
    keys += [
        Line2D([], [], color=_INK, marker=mark, linestyle="", label=name) for name, mark in marks.items()
    ]
    columns = max(1, (52 if is_narrow else 115) // (8 + max(map(len, [*names, *marks]))))
    figure = _figure(5.4 + 0.17 * -(-len(keys) // columns), is_narrow)
    panels = figure.subplots(len(_TRENDS), sharex=True, height_ratios=(4, 3, 2))
    alphas = [
        1.0 if is_named or life.outcome == "running" else max(0.25, 4 / len(runs) ** 0.5 / 1.5)
        for life, _ in runs
    ]
    for axes, (column, title) in zip(panels, _TRENDS.items(), strict=True):
        lines = [np.array([course.hours, getattr(course, column)], np.float64).T for _, course in runs]
        axes.add_collection(LineCollection(lines, colors=colours, alpha=alphas, rasterized=not is_named))
        axes.set_title(title)
        low, high = axes.dataLim.intervaly
        if column != "health" and 0 < 4 * low < high:
            axes.set_yscale("log")
            _plain_ticks(axes, "y", high / low, 1)
        axes.autoscale_view()
    for name, mark in marks.items():
        points = [
            (hours, np.interp(hours, course.hours, np.array(course.rms_g, np.float64)), colour)
            for (life, course), colour in zip(runs, colours, strict=True)
            if (hours := getattr(life, f"{name}_hours")) is not None
        ]
        if points:
            x, y, fills = zip(*points, strict=True)
            panels[0].scatter(
                x, y, 36 if is_named else 12, fills, marker=mark, edgecolors=_INK, lw=0.5, zorder=3
            )
    panels[1].set_ylim(-3, 103)
    panels[-1].set(xlabel="running hours", xlim=(0, 1.02 * max(course.hours[-1] for _, course in runs) or 1))
    figure.legend(handles=keys, loc="outside upper left", ncols=columns, fontsize=8, labelspacing=0.25)
    return figure


def _figure(height_inches: float, is_narrow: bool) -> Figure:
    """A narrow figure is for a phone, where the usual one's text would be too small to read."""
    figure = new_figure(height_inches)
    if is_narrow:
        figure.set_figwidth(PHONE_WIDTH_INCHES)
    return figure


def _height(shares: ArrayLike) -> Doubles:
    """The height of each share failed on Weibull paper, where the distribution is a straight line."""
    return np.log(-np.log1p(-np.asarray(shares, np.float64)))


def _plain_ticks(axes: Axes, which: str, span: float, room: int) -> None:
    """Plain numbers on a logarithmic axis whose ends differ by the factor `span`."""
    axis, decades = getattr(axes, f"{which}axis"), np.log10(span) / room
    if span < 4:
        axis.set_major_locator(MaxNLocator(4 * room))
    else:
        axis.set_major_locator(LogLocator(subs=(1,) if decades > 3 else (1, 3) if decades > 2 else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())
