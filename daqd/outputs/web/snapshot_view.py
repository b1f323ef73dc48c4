"""The page's view of one channel in one snapshot: its waveform and spectra, beside those of the baseline."""

import io
import wave
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from daqd.diagnosis.envelope_spectrum import EnvelopeSpectrum, envelope_spectrum
from daqd.dsp.envelope import Band
from daqd.dsp.resampling import resample
from daqd.dsp.spectrum import Spectrum, spectrum
from daqd.dsp.velocity import LOW_EDGE_HZ
from daqd.errors import InputError
from daqd.outputs.traces import (
    Limits,
    Trace,
    detail_limits,
    envelope_limits,
    envelope_of,
    is_plottable,
    outline,
    spectrum_trace,
    velocity_trace,
    within,
)
from daqd.outputs.web.baseline import Learned, baseline_snapshots, baseline_spectrum_db
from daqd.outputs.web.rounding import rounded
from daqd.outputs.web.tiles import describe_result
from daqd.outputs.web.waveforms import Waveforms
from daqd.outputs.words import duration
from daqd.payloads import Result
from daqd.signals import Floats
from daqd.storage.channel_samples import ChannelSamples
from daqd.storage.run import Run

PLOTS = ("waveform", "acceleration", "velocity", "envelope")
LONGEST_LINE = 16_384
"""More samples than this would fill a plot with ink, so their peaks and their RMS are drawn instead."""
NEAREST_WITHIN = 64
"""The archive thins old snapshots to no fewer than one in this many."""
LOWEST_SOUND_HZ = 8000
"""Browsers need not play a lower sample rate."""
LONGEST_SOUND_S = 60
_FIGURES = {"seq", "time", "health", "rms_g", "peak_g", "kurtosis", "velocity_mm_s", "rpm", "evidence"}


@dataclass(frozen=True)
class _Spectra:
    result: Result
    transform: Spectrum
    velocity: Trace
    envelope: EnvelopeSpectrum

    def traces(self, limits: Mapping[str, Limits]) -> dict[str, Trace]:
        return {
            "acceleration": spectrum_trace(self.transform, limits=limits["acceleration"]),
            "velocity": within(self.velocity, limits["velocity"]),
            "envelope": within(Trace(self.envelope.hz, 100 * self.envelope.depth), limits["envelope"]),
        }


class SnapshotView:
    """It keeps the snapshot that was asked for last and its baseline, so that a zoom computes little."""

    def __init__(self, waveforms: Waveforms) -> None:
        self._waveforms = waveforms
        self._opened: tuple[object, ChannelSamples, _Spectra, _Spectra | None] | None = None
        self._baseline: tuple[object, _Spectra] | None = None

    def answer(
        self, run: Run, result: Result, bearing: str | None, zoom: Mapping[str, Limits]
    ) -> dict[str, Any]:
        bearings = run.bearings(result.channel)
        bearing = bearing if bearing in bearings else next(iter(bearings), None)
        answer = result.model_dump(mode="json", include=_FIGURES) | describe_result(result)
        answer |= {"channel": result.channel, "bearings": bearings, "bearing": bearing}
        try:
            samples, own, baseline = self._open(run, result, bearing)
        except InputError as error:
            return answer | self._without_samples(run, result) | {"note": str(error)}
        envelope, top_hz = own.envelope, samples.rate_hz / 2
        limits = {
            "waveform": detail_limits(samples.signal, samples.rate_hz, envelope.shaft_hz),
            "acceleration": (0, top_hz),
            "velocity": (0, min(1000, top_hz)),
            "envelope": envelope_limits(envelope),
        } | dict(zoom)
        duration_s = len(samples.signal) / samples.rate_hz
        shaft = {"shaft": envelope.shaft_hz} if envelope.shaft_hz else {}
        return answer | {
            "note": _note(samples, result),
            "duration_s": duration_s,
            "rate_hz": samples.rate_hz,
            "limits": limits,
            "whole": _waveform(samples, (0, duration_s), is_outline=True),
            "waveform": _waveform(samples, limits["waveform"]),
            "spectra": _listed(own.traces(limits)),
            "baseline": _listed(baseline.traces(limits)) if baseline else {},
            "baseline_seq": baseline.result.seq if baseline else None,
            "band_hz": [envelope.band.low_hz, envelope.band.high_hz],
            "rates_hz": shaft | envelope.rates_hz,
            "fault": result.fault,
        }

    def sound(self, run: Run, result: Result) -> bytes:
        """The samples as a WAV file, scaled so that the highest peak is just under full scale."""
        samples = self._read(run, result)
        signal, rate_hz = samples.signal[: round(LONGEST_SOUND_S * samples.rate_hz)], samples.rate_hz
        if rate_hz < LOWEST_SOUND_HZ:
            length, rate_hz = round(len(signal) * LOWEST_SOUND_HZ / rate_hz), LOWEST_SOUND_HZ
            signal = resample(signal.astype(np.float64), length).astype(np.float32)
        signal -= signal.mean()
        signal *= 30_000 / (max(signal.max(), -signal.min()) or 1)
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, round(rate_hz), len(signal), "NONE", ""))
            writer.writeframes(signal.astype(np.int16).data)
        return file.getvalue()

    def _read(self, run: Run, result: Result) -> ChannelSamples:
        if (samples := self._waveforms.read(run, result)) is None:
            raise InputError("The samples of this snapshot were not kept.")
        if not is_plottable(samples.signal):
            raise InputError("The samples of this snapshot are missing or are not numbers.")
        return samples

    def _open(
        self, run: Run, result: Result, bearing: str | None
    ) -> tuple[ChannelSamples, _Spectra, _Spectra | None]:
        key = run, result, bearing
        if self._opened is None or self._opened[0] != key:
            self._opened = None  # Its samples are freed before the next are read.
            samples = self._read(run, result)
            length = min(result.samples, len(samples.signal))
            own = _analyse(run, result, samples, length, bearing)
            self._opened = key, samples, own, self._baseline_of(run, own, length, bearing)
        return self._opened[1:]

    def _baseline_of(self, run: Run, own: _Spectra, length: int, bearing: str | None) -> _Spectra | None:
        """It is cut to the same length and demodulated in the same band, so that the two compare."""
        learned = [each for each in baseline_snapshots(run, own.result) if each.seq != own.result.seq]
        chosen, band = self._best_kept(run, learned), own.envelope.band
        if chosen is None or (result := run.result(own.result.channel, chosen.seq)) is None:
            return None
        key = run, result, length, band, bearing
        if self._baseline is None or self._baseline[0] != key:
            self._baseline = None
            with suppress(InputError):
                self._baseline = key, _analyse(run, result, self._read(run, result), length, bearing, band)
        return self._baseline[1] if self._baseline else None

    def _best_kept(self, run: Run, learned: list[Learned]) -> Learned | None:
        """The first that was kept whole, else the first that has its routine part."""
        routine = None
        for each in learned:
            kind = self._waveforms.kind(run, each.seq, each.time)
            if kind == "routine":
                routine = routine or each
            elif kind:
                return each
        return routine

    def _without_samples(self, run: Run, result: Result) -> dict[str, Any]:
        """The coarse spectrum that the journal has of every snapshot, and the nearest one with samples."""
        channel, seq = result.channel, result.seq
        around = run.trend(channel, ("seq", "time"), seq - NEAREST_WITHIN, seq + NEAREST_WITHIN)
        others = sorted(zip(*around.values(), strict=True), key=lambda other: abs(other[0] - seq))[1:]
        nearest = next((other for other, time in others if self._waveforms.kind(run, other, time)), None)
        answer: dict[str, Any] = {"nearest": nearest, "spectra": {}, "baseline": {}, "rates_hz": {}}
        stored = run.spectra(channel, seq, seq)
        for top_hz, levels_db in zip(stored.top_hz, stored.bands_db, strict=True):
            hz = (np.arange(len(levels_db)) + 0.5) * top_hz / len(levels_db)
            answer["limits"] = {"acceleration": (0, top_hz)}
            answer["spectra"] = _listed({"acceleration": Trace(hz, levels_db)})
            baseline_db = baseline_spectrum_db(run, channel, baseline_snapshots(run, result), top_hz)
            if baseline_db is not None:
                answer["baseline"] = _listed({"acceleration": Trace(hz, baseline_db)})
        return answer


def warm_up() -> None:
    """Load the compiled kernels before the first snapshot is opened. A daemon has done so for its scoring."""
    envelope_spectrum(np.random.default_rng(0).standard_normal(8192, np.float32), 25_600, 3000, "6307")


def _analyse(
    run: Run,
    result: Result,
    samples: ChannelSamples,
    length: int,
    bearing: str | None,
    band: Band | None = None,
) -> _Spectra:
    """Of the first `length` samples, which are those that were scored."""
    signal, rate_hz = samples.signal[:length], samples.rate_hz
    envelope = envelope_of(samples._replace(signal=signal), result.rpm or result.point_rpm, bearing, band)
    transform = spectrum(signal, rate_hz)
    velocity = velocity_trace(transform, run.settings.get("machine", {}).get("velocity_low_hz", LOW_EDGE_HZ))
    no_phases = np.empty((0, 0), np.complex64)
    return _Spectra(result, replace(transform, bins=no_phases, low_bins=no_phases), velocity, envelope)


def _note(samples: ChannelSamples, result: Result) -> str | None:
    kept, scored = (duration(count / samples.rate_hz) for count in (len(samples.signal), result.samples))
    if len(samples.signal) < result.samples:
        return f"Only the routine part was kept: the first {kept} of the {scored} that were scored."
    if len(samples.signal) > result.samples:
        return f"The spectra are of the first {scored}, which were scored."
    return "The routine part was kept, and it holds all that was scored." if samples.is_routine else None


def _waveform(samples: ChannelSamples, limits: Limits, is_outline: bool = False) -> dict[str, list[float]]:
    signal, rate_hz = samples.signal, samples.rate_hz
    first, end = (int(np.clip(seconds * rate_hz, 0, len(signal) - 1)) for seconds in limits)
    part: Floats = signal[first : end + 2]
    if is_outline or len(part) > LONGEST_LINE:
        centres, least, greatest, rms = outline(part)
        middle = float(part.mean())
        lines = {"peak": greatest, "trough": least, "upper": middle + rms, "lower": middle - rms}
        return {"x": rounded((first + centres) / rate_hz, 8)} | {k: rounded(v) for k, v in lines.items()}
    seconds, values = within(Trace((first + np.arange(len(part))) / rate_hz, part))
    return {"x": rounded(seconds, 8), "values": rounded(values)}


def _listed(traces: Mapping[str, Trace]) -> dict[str, list[list[float]]]:
    return {name: [rounded(x, 7), rounded(y)] for name, (x, y) in traces.items()}
