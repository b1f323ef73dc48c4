"""Figures of a whole run, from the journal alone."""

from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from daqd.monitor.alarms import HEALTH_DEGRADED, HEALTH_FAILURE
from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.report.document import new_figure
from daqd.outputs.report.signal_plots import condition_colour
from daqd.outputs.report.story import Story
from daqd.outputs.trends import FEATURES, Mark, Trends
from daqd.signals import Doubles
from daqd.storage.run import Spectra

CHANNEL_COLOURS = ("#1f6fb4", "#8a4fbf", "#159a86", "#8c6239", "#7f9a12", "#d1569a", "#44506b", "#00a3d1")
_MARK_COLOURS = {"baseline": "#dfebf8", "gap": "#c9ced4", "warning": "#f0b543", "alarm": "#d8434a"}
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}".replace("-", "\N{MINUS SIGN}"))
_COLUMNS = 900
_RANGE_DB = 20


def trends_figure(trends: Trends, marks: list[Mark], lead: str) -> Figure:
    """Health, RMS, PI and kurtosis of every channel, and the singular features of one."""
    figure, dates = new_figure(8.6), _days(trends.axis())
    health, rms, pi, kurtosis, features = figure.subplots(5, sharex=True, height_ratios=(3, 3, 3, 2, 4))
    for number, channel in enumerate(trends.channels):
        style = {"color": CHANNEL_COLOURS[number % len(CHANNEL_COLOURS)], "zorder": 2 + (channel == lead)}
        for axes, column in ((health, "health"), (rms, "rms_g"), (pi, "pi"), (kurtosis, "kurtosis")):
            axes.plot(dates, trends.line(channel, column), label=channel, **style)
    for column, colour in zip(FEATURES, colormaps["viridis"](np.linspace(0, 0.92, 10)), strict=True):
        features.plot(dates, trends.line(lead, column), label=column.upper(), color=colour)

    health.set(title="Health", ylim=(-3, 103), yticks=(0, HEALTH_FAILURE, HEALTH_DEGRADED, 100))
    rms.set(title="RMS, g")
    kurtosis.set(title="Kurtosis")
    pi.set(title="Performance index, log-likelihood per frame")
    features.set(title=f"Singular features of {lead}, g", xlabel="time, UTC")
    if pi.get_ylim()[0] < -100:
        pi.set_yscale("symlog", linthresh=10, linscale=0.5)
        pi.set_ylim(1.5 * pi.dataLim.y0, max(1.5 * pi.dataLim.y1, 1))
        pi.yaxis.set_major_formatter(_PLAIN)
    _logarithmic(rms, trends.floor(trends.channels, "rms_g"))
    _logarithmic(kurtosis, trends.floor(trends.channels, "kurtosis"))
    _logarithmic(features, trends.floor([lead], FEATURES[-1]))
    for axes in figure.axes:
        _shade(axes, marks)
    features.xaxis_date()
    _number_snapshots(health, trends)
    for axes, count in ((health, len(trends.channels)), (features, len(FEATURES))):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + (count - 1) // 32).set_in_layout(False)
    figure.set_layout_engine("constrained", rect=(0, 0, 0.9, 1))
    return figure


def process_figure(trends: Trends, process: ProcessTrends, marks: list[Mark]) -> Figure:
    """Speed, load, temperature and voltages, on the time axis of the trends."""
    plots = process.plots(trends.axis("seq"))
    figure = new_figure(0.5 + 1.4 * len(plots))
    panels = figure.subplots(len(plots), sharex=True, squeeze=False)[:, 0]
    for axes, (heading, lines) in zip(panels, plots.items(), strict=True):
        for colour, (name, values) in zip(cycle(CHANNEL_COLOURS), lines.items(), strict=False):
            axes.plot(_days(trends.axis()), values, label=name, color=colour)
        axes.set_title(", ".join(filter(None, heading)), parse_math=False)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1)).set_in_layout(False)
        axes.set_xlim(*_days(trends.axis()[[0, -1]]))
        _shade(axes, marks)
    panels[-1].xaxis_date()
    panels[-1].set_xlabel("time, UTC")
    figure.set_layout_engine("constrained", rect=(0, 0, 0.9, 1))
    return figure


def channel_figure(story: Story, spectra: Spectra) -> Figure | None:
    """Spectra before and after, beside the life's spectrogram. None if the channel was never judged."""
    rows = {seq: row for row, seq in enumerate(spectra.seqs) if spectra.top_hz[row] == spectra.top_hz[-1]}
    judged = [row for row in story.judged if row.seq in rows]
    if not judged:
        return None
    top_khz, bands = spectra.top_hz[-1] / 1000, spectra.bands_db.shape[1]
    figure = new_figure(2.35)
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    levels = {"start": spectra.bands_db[rows[judged[0].seq]]}
    for name, chosen in story.conditions().items():
        if found := [rows[row.seq] for row in chosen if row.seq in rows]:
            levels[name] = np.median(spectra.bands_db[found], axis=0)
            centres = (np.arange(bands) + 0.5) * top_khz / bands
            left.plot(centres, levels[name], label=name, color=condition_colour(name), linewidth=1)
    left.set(title=f"Spectra of {story.channel}", xlabel="kHz", ylabel="dB re 1 g²/Hz")
    left.set_ylim(top=left.get_ylim()[1] + 0.15 * np.ptp(left.get_ylim()))
    left.legend(ncols=3, loc="upper center", fontsize=7.5, handlelength=1, columnspacing=1, borderaxespad=0)

    reference = "baseline" if "baseline" in levels else "start"
    times = np.array([row.time for row in judged])
    step_s = max(np.ptp(times) / _COLUMNS, float(np.median(np.diff(times))) if len(times) > 1 else 0, 1e-3)
    column = np.rint((times - times.min()) / step_s).astype(int)
    picture = np.full((column.max() + 1, bands), np.nan, np.float32)
    np.fmax.at(picture, column, spectra.bands_db[[rows[row.seq] for row in judged]] - levels[reference])
    start, end = _days(times.min() + step_s * np.array([-0.5, len(picture) - 0.5]))
    shown = {"cmap": "RdBu_r", "vmin": -_RANGE_DB, "vmax": _RANGE_DB, "aspect": "auto", "origin": "lower"}
    image = right.imshow(picture.T, extent=(start, end, 0, top_khz), interpolation="nearest", **shown)
    right.set(
        title=f"Spectrogram, dB above the {reference}", xlabel="time, UTC", ylabel="kHz", facecolor="#9aa3ad"
    )
    right.xaxis_date()
    right.tick_params("x", labelsize=7)
    right.grid(False)
    figure.colorbar(image, extend="both", pad=0.02)
    return figure


def _days(seconds: Doubles) -> Doubles:
    """Matplotlib counts dates in days since 1970."""
    return seconds / 86_400


def _number_snapshots(axes: Axes, trends: Trends) -> None:
    """A second scale along the top, since the conclusion and the events cite snapshots."""
    seqs = trends.axis("seq")
    rounded = MaxNLocator(8, steps=(1, 2, 5, 10), integer=True).tick_values(seqs[0], seqs[-1])
    ticks = [seq for seq in rounded if seqs[0] <= seq <= seqs[-1]]
    top = axes.secondary_xaxis("top", xlabel="snapshot")
    top.set_xticks(_days(np.interp(ticks, seqs, trends.axis())), [f"{seq:,.0f}" for seq in ticks])


def _logarithmic(axes: Axes, low: float) -> None:
    """Unless the values span so little that a linear axis reads better."""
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


def _shade(axes: Axes, marks: list[Mark]) -> None:
    axes.set_xlim(axes.get_xlim())
    for kind, colour in _MARK_COLOURS.items():
        bars = _days(np.array([(mark.start, mark.end - mark.start) for mark in marks if mark.kind == kind]))
        whole_height, depth = axes.get_xaxis_transform(), 1 if kind == "baseline" else 1.8
        axes.broken_barh(bars.tolist(), (0, 1), transform=whole_height, color=colour, lw=0.8, zorder=depth)
