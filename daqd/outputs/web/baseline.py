"""Finds the snapshots that a baseline was learned from, to show beside a later one."""

from typing import NamedTuple

import numpy as np

from daqd.outputs.buckets import CHUNK
from daqd.payloads import STAGE_CODES, Result
from daqd.signals import Floats
from daqd.storage.run import Run

_HEALTHY = (STAGE_CODES["learning"], STAGE_CODES["normal"])
_COLUMNS = ("seq", "time", "stage_code", "baseline_progress", "point_rpm", "condition")
MOST_SNAPSHOTS = 130
"""The archive keeps at least every 64th snapshot, so this many around the middle include a waveform."""


class Learned(NamedTuple):
    seq: int
    time: float
    progress: float


def baseline_snapshots(run: Run, result: Result) -> list[Learned]:
    """The snapshots of the baseline that applies to a result, nearest the middle of its learning first."""
    learned: list[Learned] = []
    is_complete = False
    last_change = max((event.seq for event in run.events() if event.kind == "baseline"), default=0)
    for first in range(0, run.record.snapshots, CHUNK):
        if is_complete and first > min(result.seq, last_change):
            break
        stored = run.trend(result.channel, _COLUMNS, first, first + CHUNK - 1)
        for seq, time, stage, progress, rpm, condition in zip(*stored.values(), strict=True):
            if stage not in _HEALTHY or rpm != result.point_rpm or condition not in (None, result.condition):
                continue
            if learned and progress < learned[-1].progress:  # The baseline was begun again.
                if seq > result.seq:
                    break
                learned, is_complete = [], False
            if not is_complete:
                learned.append(Learned(seq, time, progress))
                is_complete = progress >= 1
    middle = learned[-1].progress / 2 if learned else 0
    return sorted(learned, key=lambda each: abs(each.progress - middle))[:MOST_SNAPSHOTS]


def baseline_spectrum_db(run: Run, channel: str, learned: list[Learned], top_hz: float) -> Floats | None:
    """The median of their stored spectra; None if there are none at this sample rate."""
    seqs = [each.seq for each in learned]
    spectra = run.spectra(channel, min(seqs, default=0), max(seqs, default=-1))
    chosen = spectra.bands_db[np.isin(spectra.seqs, seqs) & (np.array(spectra.top_hz) == top_hz)]
    return np.median(chosen, axis=0) if len(chosen) else None
