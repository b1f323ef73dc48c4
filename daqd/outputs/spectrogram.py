"""How one channel's stored spectra change through a run: its spectrogram, and the trends of its bands."""

import numpy as np

from daqd.dsp.bands import BANDS as BAND_COUNT
from daqd.outputs.buckets import CHUNK, Buckets, Extremes
from daqd.signals import Doubles, Floats
from daqd.storage.run import Run
from daqd.storage.schema import BANDS


class Spectrogram:
    """The greatest level of each stored band in each bucket. Spectra of another sample rate are left out."""

    def __init__(self, run: Run, channel: str, top_hz: float, first_seq: int = 0) -> None:
        self.top_hz = top_hz
        self.bands = [Extremes() for _ in range(BAND_COUNT)]
        """The RMS in g within each of the equal bands that warnings name."""
        self.levels_db: Floats = np.empty((0, BANDS), np.float32)
        """Shaped (buckets that have a spectrum, stored bands)."""
        self._run, self._channel, self._next_seq = run, channel, first_seq
        self._seqs: Doubles = np.empty(0)

    def extend(self, end_seq: int, buckets: Buckets) -> None:
        """Take in the spectra before `end_seq` that are not yet in."""
        for first in range(self._next_seq, end_seq, CHUNK):
            last = min(first + CHUNK, end_seq) - 1
            spectra = self._run.spectra(self._channel, first, last)
            stored = self._run.trend(self._channel, ("seq", "time"), first, last)
            chosen = (np.array(spectra.top_hz) == self.top_hz) & np.isin(spectra.seqs, stored["seq"])
            seqs, levels_db = np.array(spectra.seqs, np.float64)[chosen], spectra.bands_db[chosen]
            times = np.array(stored["time"], np.float64)[np.isin(stored["seq"], seqs)]
            density = np.exp(levels_db * np.float32(np.log(10) / 10))
            power = density.reshape(-1, BAND_COUNT, BANDS // BAND_COUNT).sum(axis=2) * self.top_hz / BANDS
            for band, rms_g in zip(self.bands, np.sqrt(power).T, strict=True):
                band.add(buckets, seqs, times, rms_g)
            seqs, levels_db = np.append(self._seqs, seqs), np.vstack([self.levels_db, levels_db])
            starts = buckets.runs(seqs)
            self._seqs, self.levels_db = seqs[starts], np.fmax.reduceat(levels_db, starts)
        self._next_seq = max(self._next_seq, end_seq)

    def rows(self, buckets: Buckets, axis_seqs: Doubles) -> list[int | None]:
        """The row of `levels_db` at each point of `Trends.axis("seq")`; None where there is none."""
        rows = {bucket: row for row, bucket in enumerate(buckets.of(self._seqs).tolist())}
        places = zip(axis_seqs.tolist(), buckets.of(axis_seqs).tolist(), strict=True)
        return [None if seq % 1 else rows.get(bucket) for seq, bucket in places]
