"""One channel's spectra before and after, and the spectrogram of its life."""

import numpy as np
from matplotlib.figure import Figure

from daqd.outputs.buckets import CHUNK
from daqd.outputs.report.conditions import conditions
from daqd.outputs.report.document import new_figure
from daqd.outputs.report.signal_plots import condition_colour
from daqd.outputs.report.time_axis import TimeAxis
from daqd.outputs.summary import ChannelSummary
from daqd.signals import Doubles, Floats
from daqd.storage.run import Run
from daqd.storage.schema import BANDS

AVERAGED = 9
_COLUMNS = 900
_RANGE_DB = 20


def spectra_figure(run: Run, channel: ChannelSummary, times: Doubles) -> Figure | None:
    """`times` are those of the run's trends. None if the channel has no spectrum that was judged."""
    last = channel.last_judged
    if not (last and (tops_hz := run.spectra(channel.name, last.seq, last.seq).top_hz)):
        return None
    top_hz, levels = tops_hz[0], {}
    for name, seqs in conditions(run, channel, AVERAGED).items():
        stored = (run.spectra(channel.name, seq, seq) for seq in seqs)
        if found := [each.bands_db[0] for each in stored if each.top_hz == [top_hz]]:
            levels[name] = np.median(found, axis=0)
    figure = new_figure(2.2)
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    centres_khz = (np.arange(BANDS) + 0.5) * top_hz / 1000 / BANDS
    for name, level_db in levels.items():
        left.plot(centres_khz, level_db, label=name, color=condition_colour(name), linewidth=1)
    left.set(title="Spectra, dB re 1 g²/Hz", xlabel="kHz")
    left.set_ylim(top=left.get_ylim()[1] + 0.15 * np.ptp(left.get_ylim()))
    left.legend(ncols=3, loc="upper center", fontsize=7.5, handlelength=1, columnspacing=1, borderaxespad=0)

    reference, axis = next(iter(levels)), TimeAxis(times[0], times[-1])
    picture, ends = _spectrogram(run, channel, top_hz, times)
    start, end = axis.place(ends)
    shown = {"cmap": "RdBu_r", "vmin": -_RANGE_DB, "vmax": _RANGE_DB, "aspect": "auto", "origin": "lower"}
    rise_db = (picture - levels[reference]).T
    image = right.imshow(rise_db, extent=(start, end, 0, top_hz / 1000), interpolation="nearest", **shown)
    right.set(title=f"Spectrogram, dB above the {reference}", ylabel="kHz", facecolor="#9aa3ad")
    axis.label(right, most_ticks=7)
    right.grid(False)
    figure.colorbar(image, extend="both", pad=0.02)
    return figure


def _spectrogram(run: Run, channel: ChannelSummary, top_hz: float, times: Doubles) -> tuple[Floats, Doubles]:
    """The greatest judged level of each band in each column of time, and the times of the picture's edges."""
    opening = np.diff(run.trend(channel.name, ["time"], 0, CHUNK)["time"])
    step_s = max(float(np.ptp(times)) / _COLUMNS, float(np.median(opening)) if len(opening) else 0, 1e-3)
    picture = np.full((round(np.ptp(times) / step_s) + 1, BANDS), np.nan, np.float32)
    for first in range(0, channel.latest.seq + 1, CHUNK):
        place = (first, min(first + CHUNK - 1, channel.latest.seq))
        trend = run.trend(channel.name, ("seq", "time", "stage_code"), *place)
        judged = {seq: time for seq, time, code in zip(*trend.values(), strict=True) if code >= 0}
        seqs, tops_hz, bands_db = run.spectra(channel.name, *place)
        rows = [row for row, seq in enumerate(seqs) if seq in judged and tops_hz[row] == top_hz]
        columns = np.rint((np.array([judged[seqs[row]] for row in rows]) - times[0]) / step_s).astype(int)
        columns, starts = np.unique(
            np.maximum.accumulate(columns.clip(0, len(picture) - 1)), return_index=True
        )
        if rows:
            picture[columns] = np.fmax(picture[columns], np.fmax.reduceat(bands_db[rows], starts))
    return picture, times[0] + step_s * np.array([-0.5, len(picture) - 0.5])
