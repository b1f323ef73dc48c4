"""The trends of a whole run, from the journal alone."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from daqd.monitor.alarms import HEALTH_DEGRADED, HEALTH_FAILURE
from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.report.document import new_figure
from daqd.outputs.report.time_axis import TimeAxis
from daqd.outputs.trends import FEATURES, Mark, Trends
from daqd.signals import Doubles

CHANNEL_COLOURS = ("#1f6fb4", "#8a4fbf", "#159a86", "#8c6239", "#7f9a12", "#d1569a", "#44506b", "#00a3d1")
OTHER_COLOUR = "#b4bbc3"
MARK_COLOURS = {
    "baseline": "#dfebf8",
    "sensor": "#fbe9d9",
    "gap": "#dcdfe3",
    "warning": "#f0b543",
    "alarm": "#d8434a",
}
PLOTTED = ("health", "rms_g", "pi", "kurtosis")
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}".replace("-", "\N{MINUS SIGN}"))


def trends_figure(trends: Trends, features: Trends, colours: Mapping[str, str], marks: list[Mark]) -> Figure:
    """Health, RMS, PI and kurtosis of every channel, and the singular features of one.

    The first channel of `colours` is drawn on top, and those that it lacks are grey.
    """
    figure, times = new_figure(6.6), trends.axis()
    axis, (lead,) = TimeAxis(times[0], times[-1]), features.channels
    *panels, singular = figure.subplots(5, sharex=True, height_ratios=(3, 4, 2.6, 2.6, 4))
    health, rms, pi, kurtosis = panels
    for channel in (*(name for name in trends.channels if name not in colours), *reversed(list(colours))):
        for axes, column in zip(panels, PLOTTED, strict=True):
            _line(axes, axis.place(times), trends.line(channel, column), colours.get(channel, OTHER_COLOUR))
    for column, colour in zip(FEATURES, colormaps["viridis"](np.linspace(0, 0.92, 10)), strict=True):
        _line(singular, axis.place(features.axis()), features.line(lead, column), to_hex(colour))

    health.set(title="Health", ylim=(-5, 105), yticks=(0, HEALTH_FAILURE, HEALTH_DEGRADED, 100))
    rms.set(title="RMS, g")
    kurtosis.set(title="Kurtosis")
    pi.set(title="Performance index, log-likelihood per frame")
    singular.set(title="Singular features SF1 (top) to SF10, g", xlim=axis.place(times[[0, -1]]))
    if pi.get_ylim()[0] < -100:
        pi.set_yscale("symlog", linthresh=10, linscale=0.5)
        pi.set_ylim(1.5 * pi.dataLim.y0, max(1.5 * pi.dataLim.y1, 1))
        pi.yaxis.get_major_locator().set_params(numticks=4)
        pi.yaxis.set_major_formatter(_PLAIN)
    _logarithmic(rms, trends.floor(trends.channels, "rms_g"))
    _logarithmic(kurtosis, trends.floor(trends.channels, "kurtosis"))
    _logarithmic(singular, features.floor([lead], FEATURES[-1]))
    for axes in figure.axes:
        _shade(axes, marks, axis)
    axis.label(singular, most_ticks=8)
    _number_snapshots(health, trends, axis)
    return figure


def process_figure(trends: Trends, process: ProcessTrends, marks: list[Mark]) -> Figure:
    """Speed, load, temperature and voltages, on the time axis of the trends."""
    plots, times = process.plots(trends.axis("seq")), trends.axis()
    figure, axis = new_figure(0.5 + 1.3 * len(plots)), TimeAxis(times[0], times[-1])
    panels = figure.subplots(len(plots), sharex=True, squeeze=False)[:, 0]
    for axes, (heading, lines) in zip(panels, plots.items(), strict=True):
        for colour, (name, values) in zip(cycle(CHANNEL_COLOURS), lines.items(), strict=False):
            _line(axes, axis.place(times), values, colour, name)
        axes.set_title(", ".join(filter(None, heading)), parse_math=False)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0, borderpad=0.2)
        axes.set_xlim(*axis.place(times[[0, -1]]))
        _shade(axes, [mark for mark in marks if mark.kind != "sensor"], axis)
    axis.label(panels[-1], most_ticks=8)
    return figure


def _line(axes: Axes, x: Doubles, y: Doubles, colour: str, label: str | None = None) -> None:
    """Plot a line. A single value between two gaps would be invisible, so it gets a dot."""
    known = np.pad(np.isfinite(y), 1)
    alone = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:]).tolist()
    axes.plot(x, y, color=colour, label=label, marker="." if alone else "", markersize=2, markevery=alone)


def _number_snapshots(axes: Axes, trends: Trends, axis: TimeAxis) -> None:
    """A second scale along the top, since the conclusion and the events cite snapshots."""
    seqs = trends.axis("seq")
    rounded = MaxNLocator(6, steps=(1, 2, 5, 10), integer=True).tick_values(seqs[0], seqs[-1])
    ticks = [seq for seq in rounded if seqs[0] <= seq <= seqs[-1]]
    top = axes.secondary_xaxis("top", xlabel="snapshot")
    top.xaxis.labelpad = 2
    top.set_xticks(axis.place(np.interp(ticks, seqs, trends.axis())), [f"{seq:,.0f}" for seq in ticks])


def _logarithmic(axes: Axes, low: float) -> None:
    """Give the axes a logarithmic scale from `low`, or a linear one if the values span a factor below 4."""
    high = axes.dataLim.y1
    if not 0 < 4 * low < high:
        axes.set_ylim(0, 1.15 * high if high > 0 else 1)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        return
    axes.set(yscale="log", ylim=(low / 1.25, high * 1.25))
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1,) if high > 300 * low else (1, 3) if high > 20 * low else (1, 2, 5))
    )
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.yaxis.set_minor_formatter(NullFormatter())


def _shade(axes: Axes, marks: list[Mark], axis: TimeAxis) -> None:
    for kind, colour in MARK_COLOURS.items():
        spans = axis.place([(mark.start, mark.end) for mark in marks if mark.kind == kind])
        bars = [(start, end - start) for start, end in spans]
        whole_height, depth = axes.get_xaxis_transform(), 1 if kind in ("baseline", "sensor") else 1.8
        axes.broken_barh(bars, (0, 1), transform=whole_height, color=colour, lw=0.8, zorder=depth)
