"""The waveforms that a run's report shows, each with the envelope spectrum that its diagnosis rests on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from daqd.diagnosis.envelope_spectrum import EnvelopeSpectrum
from daqd.outputs.report.conditions import BASELINE, conditions, judged
from daqd.outputs.summary import ChannelSummary, Part, RunSummary
from daqd.outputs.traces import envelope_of, is_plottable
from daqd.outputs.words import fault_name
from daqd.payloads import Result
from daqd.signals import Floats, Snapshot, Stream
from daqd.storage.channel_samples import channel_samples
from daqd.storage.run import Run

Waveforms = Callable[[int], tuple[Stream, Snapshot] | None]
"""Gives a snapshot's samples by its `seq`, if they were kept."""

TRIED = 64
"""How many snapshots of a condition are tried, since the archive keeps only every 64th of old ones."""
COMPARED = 8
"""The clearest picture of a part is chosen among this many of the snapshots that name it."""
PLAIN = 5.0
"""Lines at least this many times the envelope spectrum's median count as clearly visible."""
SLIP = 0.02
"""The share by which a line may lie from its calculated frequency."""


@dataclass(frozen=True)
class Example:
    """One waveform that stands for a condition."""

    name: str
    channel: str
    seq: int
    time: float
    result: Result | None
    """None for samples that a trip kept and that were never scored."""
    signal: Floats
    rate_hz: float
    envelope: EnvelopeSpectrum

    @property
    def is_partial(self) -> bool:
        """Whether the archive kept fewer samples than were scored."""
        return self.result is not None and len(self.signal) < self.result.samples

    def prominence(self, part: str | None) -> float:
        """The mean height of the part's first two lines, over the median of the spectrum around them."""
        hz, depth = self.envelope.hz, self.envelope.depth
        if not (rate_hz := self.envelope.rates_hz.get(part or "")):
            return 0.0
        near = [np.abs(hz - line_hz) <= max(SLIP * line_hz, hz[1]) for line_hz in (rate_hz, 2 * rate_hz)]
        height = np.mean([depth[chosen].max(initial=0) for chosen in near])
        return float(height / (np.median(depth[hz <= 3 * rate_hz]) + 1e-12))


def choose_examples(
    run: Run, summary: RunSummary, lead: ChannelSummary, waveform: Waveforms
) -> list[Example]:
    """In order of time. The baseline is demodulated in the band of the first example that shows the part."""
    reader, wanted = _Reader(run, lead, waveform), conditions(run, lead, TRIED)
    baseline_seqs = wanted.pop(BASELINE, [])
    examples = [example for name, seqs in wanted.items() if (example := reader.first(name, seqs))]
    naming = next((channel for channel in (lead, *summary.worst_first) if channel.parts), lead)
    for part in naming.parts:
        examples += filter(None, [_showing(run, naming, part, waveform, examples)])
    if lead.present_fault and lead.present_fault.sensor == "clipping":
        clipped = range(lead.present_fault.first_seq, lead.present_fault.last_seq + 1)
        examples += filter(None, [reader.first("clipping", clipped[:TRIED])])
    trip = summary.trip
    if trip and trip.code in ("vibration", None) and (tripped := summary.channel(trip.channel)):
        at_trip = _Reader(run, tripped, waveform).first("at the trip", [trip.at.seq], whole=True)
        if at_trip:
            examples = [e for e in examples if (e.channel, e.seq) != (at_trip.channel, at_trip.seq)]
            examples.append(at_trip)
    examples.sort(key=lambda example: example.seq)
    like = examples[first_showing(examples, lead.fault)] if examples else None
    baseline = reader.first(BASELINE, baseline_seqs, like)
    return [baseline, *examples] if baseline else examples


def first_showing(examples: list[Example], part: str | None) -> int:
    """The index of the first example after the baseline in which the part is plain, or else of the last."""
    plain = (n for n, each in enumerate(examples) if each.name != BASELINE and each.prominence(part) >= PLAIN)
    return next(plain, len(examples) - 1)


def _showing(
    run: Run, channel: ChannelSummary, part: Part, waveform: Waveforms, shown: list[Example]
) -> Example | None:
    """The clearest example of a part, if none of those already shown makes its lines clearly visible."""
    best = max((example.prominence(part.fault) for example in shown), default=0.0)
    if best >= PLAIN:
        return None
    rows = judged(run, channel.name, part.first_seq, channel.latest.seq)
    seqs = np.array([row.seq for row in rows if row.fault == part.fault])
    reader, name = _Reader(run, channel, waveform), f"the {fault_name(part.fault)}"
    found = (reader.first(name, each[:TRIED].tolist()) for each in np.array_split(seqs, COMPARED))
    clearest = max(filter(None, found), key=lambda example: example.prominence(part.fault), default=None)
    return clearest if clearest and clearest.prominence(part.fault) > best else None


class _Reader:
    def __init__(self, run: Run, channel: ChannelSummary, waveform: Waveforms) -> None:
        self._run, self._channel, self._waveform = run, channel, waveform
        self._bearings: Sequence[str | None] = run.bearings(channel.name) or [None]

    def first(
        self, name: str, seqs: Iterable[int], like: Example | None = None, whole: bool = False
    ) -> Example | None:
        """The first of these snapshots whose waveform is still there. It is cut to what was scored."""
        channel = self._channel.name
        for seq in seqs:
            if (found := self._waveform(seq)) is None:
                continue
            (stream, snapshot), result = found, self._run.result(channel, seq)
            length = result.samples if result and not whole else None
            if (samples := channel_samples(stream, snapshot.samples[:, :length], channel)) is None:
                continue
            signal = samples.signal
            if not is_plottable(signal):
                continue
            band = like.envelope.band if like and like.rate_hz == stream.rate_hz else None
            known = result if result and result.stage != "unknown" else self._channel.last_judged
            rpm = (known.rpm or known.point_rpm) if known else None
            envelopes = (envelope_of(samples, rpm, each, band) for each in self._bearings)
            examples = (
                Example(name, channel, seq, snapshot.time, result, signal, stream.rate_hz, envelope)
                for envelope in envelopes
            )
            return max(examples, key=lambda example: example.prominence(self._channel.fault))
        return None
