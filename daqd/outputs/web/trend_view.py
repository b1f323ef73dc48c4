"""The page's trends of a run: every channel's levels, and one channel's features, bands and spectrogram."""

import base64
from typing import Any

import numpy as np

from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.spectrogram import Spectrogram
from daqd.outputs.trends import FEATURES, Trends
from daqd.outputs.web.baseline import baseline_snapshots, baseline_spectrum_db
from daqd.outputs.web.rounding import rounded
from daqd.signals import Doubles, Floats
from daqd.storage.run import Run

BUCKETS = 512
"""Each bucket gives two points, and a plot is less than a thousand pixels wide."""
_LEVELS = {
    "health": ("Health", "", "health"),
    "rms_g": ("RMS", "g", "log"),
    "kurtosis": ("Kurtosis", "", "log"),
    "velocity_mm_s": ("Velocity", "mm/s", "log"),
    "pi": ("Performance index", "log-likelihood per frame", "signed"),
}
"""By column: the title, the unit and the kind of scale."""


class TrendView:
    """The trends from `first_seq` on. Each later call reads only the new results."""

    def __init__(self, run: Run, first_seq: int = 0) -> None:
        self._first_seq = first_seq
        self._levels = Trends(run, first_seq, (*_LEVELS, "rpm"), bucket_count=BUCKETS)
        self._process = ProcessTrends(run, first_seq, BUCKETS)
        self._features: Trends | None = None
        self._spectrogram: Spectrogram | None = None
        self._chosen: tuple[str | None, float] | None = None
        self._reference_db: Floats | None = None
        self._is_learned = False

    def answer(self, run: Run, channel: str | None, end_seq: int) -> dict[str, Any]:
        levels = self._levels
        levels.extend(end_seq)
        self._process.extend(end_seq)
        plots = [
            _plot(column, *words, "channels", floor=levels.floor(levels.channels, column))
            | {"lines": [self._line(name, levels.points(name, column)) for name in levels.channels]}
            for column, words in _LEVELS.items()
        ]
        spectrogram = None
        if channel and len(levels.axis()):
            own_plots, spectrogram = self._of_channel(run, channel, end_seq)
            plots += own_plots + self._process_plots(channel)
        return {
            "time": levels.axis().tolist(),
            "seq": levels.axis("seq").tolist(),
            "marks": levels.marks(run.events()),
            "plots": plots,
            "spectrogram": spectrogram,
        }

    def _of_channel(self, run: Run, channel: str, end_seq: int) -> tuple[list[dict[str, Any]], object]:
        seqs, buckets = self._levels.axis("seq"), self._levels.buckets
        measured = self._levels.points(channel, "rms_g")[0]
        last_seq = int(np.fmax.reduce(measured, initial=0))
        top_hz = next(iter(run.spectra(channel, last_seq, last_seq).top_hz), 0.0)
        if self._features is None or self._spectrogram is None or self._chosen != (channel, top_hz):
            self._features = Trends(run, self._first_seq, FEATURES, channel, BUCKETS)
            self._spectrogram = Spectrogram(run, channel, top_hz, self._first_seq)
            self._chosen, self._reference_db, self._is_learned = (channel, top_hz), None, False
        features, spectrogram = self._features, self._spectrogram
        features.extend(end_seq)
        spectrogram.extend(end_seq, buckets)
        if not self._is_learned and (result := run.result(channel, last_seq)):
            learned = baseline_snapshots(run, result)
            self._reference_db = baseline_spectrum_db(run, channel, learned, top_hz)
            self._is_learned = result.baseline_progress >= 1

        khz = np.linspace(0, top_hz / 1000, len(spectrogram.bands) + 1)
        bands = [
            self._line(f"{low:.3g} to {high:.3g} kHz", band.along(buckets, seqs))
            for low, high, band in zip(khz[:-1], khz[1:], spectrogram.bands, strict=True)
        ]
        singular = [self._line(name.upper(), features.points(channel, name, seqs)) for name in FEATURES]
        judged = ~np.isnan(self._levels.line(channel, "health"))
        least = np.fmin.reduce([band.along(buckets, seqs)[2] for band in spectrogram.bands])[judged]
        plots = [
            _plot(
                "features", "Singular features", "g", "log", "ramp", features.floor([channel], FEATURES[-1])
            )
            | {"lines": singular},
            _plot(
                "bands", "Bands", "g RMS", "log", "ramp", float(np.median(least)) / 2 if len(least) else None
            )
            | {"lines": bands},
        ]
        if not len(spectrogram.levels_db):
            return plots, None
        reference_db = spectrogram.levels_db[0] if self._reference_db is None else self._reference_db
        rises = np.nan_to_num(2 * (spectrogram.levels_db - reference_db)).clip(-128, 127)
        return plots, {
            "top_hz": top_hz,
            "reference": "start" if self._reference_db is None else "baseline",
            "bands": len(reference_db),
            "rows": spectrogram.rows(buckets, seqs),
            "half_db": base64.b64encode(np.rint(rises).astype(np.int8).tobytes()).decode(),
        }

    def _process_plots(self, channel: str) -> list[dict[str, Any]]:
        """Without a tachometer, the speed is the one found in the vibration."""
        seqs = self._levels.axis("seq")
        groups = {
            heading: {name: self._process.points(name, seqs) for name in names}
            for heading, names in self._process.plots(seqs).items()
        }
        found = self._levels.points(channel, "rpm")
        if ("Speed", "rpm") not in groups and not np.isnan(found[2]).all():
            groups = {("Speed", "rpm"): {"from the vibration": found}} | groups
        return [
            _plot(f"process {title} {unit}", title, unit, "linear", "process")
            | {"lines": [self._line(name, points, 5) for name, points in lines.items()]}
            for (title, unit), lines in groups.items()
        ]

    def _line(self, label: str, points: Doubles, digits: int = 4) -> dict[str, Any]:
        """One line of a plot.

        Each point's `seq` and time are offsets from the axis, to keep the JSON short.
        """
        axes = [self._levels.axis("seq"), self._levels.axis()]
        seqs, seconds = np.nan_to_num(np.floor(points[:2]) - np.floor(axes)).astype(int).tolist()
        return {"label": label, "values": rounded(points[2], digits), "seqs": seqs, "seconds": seconds}


def _plot(
    name: str, title: str, unit: str, scale: str, colours: str, floor: float | None = None
) -> dict[str, Any]:
    return {"id": name, "title": title, "unit": unit, "scale": scale, "colours": colours, "floor": floor}
