"""The waveform, spectrum and envelope spectrum of one signal, cut down to the points that a plot shows."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from daqd.diagnosis.envelope_spectrum import EnvelopeSpectrum, envelope_spectrum
from daqd.dsp.envelope import Band
from daqd.dsp.levels import density_db
from daqd.dsp.spectrum import Spectrum, hann, taper
from daqd.errors import InputError
from daqd.gravity import G_M_S2
from daqd.signals import Floats
from daqd.storage.channel_samples import ChannelSamples

POINTS = 2048
OUTLINE_COLUMNS = 512
DETAIL_TURNS = 5
DETAIL_S = (0.02, 0.1, 0.5)
"""The least, the usual and the greatest length of a waveform's detail."""

Limits: TypeAlias = tuple[float, float]
"""The two ends of a plot's horizontal axis."""
EVERYTHING: Limits = (0, np.inf)


class Trace(NamedTuple):
    x: Floats
    y: Floats


def is_plottable(signal: Floats) -> bool:
    return len(signal) >= 256 and bool(np.isfinite(signal).all())


def thinned(y: Floats, step: float) -> Trace:
    """Thin an evenly spaced series to about `POINTS`, keeping the extremes of each stretch."""
    keep = np.arange(min(len(y), POINTS))
    if len(y) > POINTS:
        width = -(-2 * len(y) // POINTS)
        stretches = [(start, y[start : start + width]) for start in range(0, len(y), width)]
        keep = np.unique([(start + part.argmin(), start + part.argmax()) for start, part in stretches])
    return Trace(keep * step, y[keep])


def waveform_trace(signal: Floats, rate_hz: float) -> Trace:
    return thinned(signal, 1 / rate_hz)


def within(trace: Trace, limits: Limits = EVERYTHING) -> Trace:
    """The part between two limits and a point beyond each, thinned."""
    first, end = np.searchsorted(trace.x, limits)
    part = slice(max(first - 1, 0), end + 1)
    places, values = thinned(trace.y[part], 1)
    return Trace(trace.x[part][places.astype(int)], values)


def outline(signal: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Split a signal into equal stretches, and give the centre, minimum, maximum and RMS of each."""
    parts = np.array_split(signal, min(OUTLINE_COLUMNS, max(len(signal) // 32, 1)))
    lengths, least, greatest, rms = np.array([(len(p), p.min(), p.max(), p.std()) for p in parts]).T
    return np.cumsum(lengths) - lengths / 2, least, greatest, rms


def detail_limits(signal: Floats, rate_hz: float, shaft_hz: float | None) -> Limits:
    """A few turns of the shaft around the highest peak, in seconds. Single impacts show at that scale."""
    least_s, usual_s, greatest_s = DETAIL_S
    length_s = min(max(DETAIL_TURNS / shaft_hz, least_s), greatest_s) if shaft_hz else usual_s
    duration_s, mean = len(signal) / rate_hz, signal.mean()
    peak = max(int(signal.argmax()), int(signal.argmin()), key=lambda place: abs(signal[place] - mean))
    start_s = max(min(peak / rate_hz - length_s / 2, duration_s - length_s), 0)
    return start_s, min(start_s + length_s, duration_s)


def spectrum_trace(spectrum: Spectrum, bands: int = 512, limits: Limits = EVERYTHING) -> Trace:
    """Power density in dB re 1 g²/Hz, in `bands` bands or up to twice as many.

    Bands are averaged, so a narrow tone keeps all its power.
    """
    first, end = np.clip(np.add(np.divide(limits, spectrum.step_hz), (0, 2)), 1, len(spectrum.power)).astype(
        int
    )
    width = max((end - first) // bands, 1)
    count = (end - first) // width
    if count <= 0:
        return Trace(np.empty(0), np.empty(0))
    levels_db = density_db(replace(spectrum, power=spectrum.power[first : first + count * width]), count)
    return Trace((first + (np.arange(count) + 0.5) * width - 0.5) * spectrum.step_hz, levels_db)


def velocity_trace(spectrum: Spectrum, low_hz: float) -> Trace:
    """The RMS of each line in mm/s, under a Hann window. Below `low_hz` it would show only drift."""
    window_gain = taper(spectrum.length).max() * spectrum.length / np.sqrt(8)
    rms_g = np.sqrt((np.abs(hann(spectrum.low_bins)) ** 2).mean(axis=0)) / window_gain
    hz = np.arange(len(rms_g)) * spectrum.step_hz
    shown = hz >= max(low_hz, 2 * spectrum.step_hz)
    return Trace(hz[shown], 1000 * G_M_S2 * rms_g[shown] / (2 * np.pi * hz[shown]))


def envelope_of(
    samples: ChannelSamples, rpm: float | None, bearing: str | None, band: Band | None = None
) -> EnvelopeSpectrum:
    """The envelope spectrum as the monitor makes it, with order tracking if there is a tachometer."""
    signal, rate_hz = samples.signal, samples.rate_hz
    if samples.tacho:
        pulses, times_s = samples.tacho
        with suppress(InputError):  # A standing shaft or a faulty tachometer gives no angle to resample to.
            return envelope_spectrum(
                signal, rate_hz, rpm, bearing, pulse_times_s=times_s, pulses=pulses, band=band
            )
    return envelope_spectrum(signal, rate_hz, rpm, bearing, band=band)


def envelope_limits(envelope: EnvelopeSpectrum) -> Limits:
    """The frequencies to plot: from 0 to just past the third harmonic of the highest defect frequency."""
    return 0, min(3.3 * max(envelope.rates_hz.values(), default=300), float(envelope.hz[-1]))
