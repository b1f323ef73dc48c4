"""The waveform, spectrum and envelope spectrum of one signal, cut down to the points that a plot shows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from daqd.bearings import parse_bearing
from daqd.diagnosis.finding import diagnose
from daqd.dsp.envelope import Band, envelope_spectrum
from daqd.dsp.spectrum import Spectrum
from daqd.errors import InputError
from daqd.signals import Floats

POINTS = 2048


class Trace(NamedTuple):
    x: Floats
    y: Floats


def is_plottable(signal: Floats) -> bool:
    return len(signal) >= 256 and bool(np.isfinite(signal).all())


def thinned(y: Floats, step: float) -> Trace:
    """Of each stretch of an evenly spaced series, the least and the greatest value, where they occur."""
    keep = np.arange(min(len(y), POINTS))
    if len(y) > POINTS:
        width = -(-2 * len(y) // POINTS)
        stretches = [(start, y[start : start + width]) for start in range(0, len(y), width)]
        keep = np.unique([(start + part.argmin(), start + part.argmax()) for start, part in stretches])
    return Trace(keep * step, y[keep])


def waveform_trace(signal: Floats, rate_hz: float) -> Trace:
    return thinned(signal, 1 / rate_hz)


def spectrum_trace(spectrum: Spectrum, bands: int = 512) -> Trace:
    """Power density in dB re 1 g²/Hz. Bands are averaged, so a narrow tone keeps all its power."""
    power = spectrum.power[1:]
    width = max(1, len(power) // bands)
    density = power[: len(power) // width * width].reshape(-1, width).mean(axis=1) / spectrum.step_hz
    centres = np.arange(len(density)) * width + (width + 1) / 2
    return Trace(centres * spectrum.step_hz, 10 * np.log10(density + 1e-20))


def defect_lines(rpm: float | None, bearing: str | None) -> dict[str, float]:
    """Each part's defect frequency in Hz; none without a speed and a bearing."""
    orders = parse_bearing(bearing).orders._asdict() if bearing else {}
    return {part: order * rpm / 60 for part, order in orders.items()} if rpm else {}


def impact_band(signal: Floats, rate_hz: float, rpm: float | None, bearing: str | None) -> Band:
    """The band in which diagnosis finds the clearest impacts, or a wide one if it finds none."""
    try:
        return diagnose(signal, rate_hz, rpm, bearing).band or wide_band(rate_hz)
    except InputError:
        return wide_band(rate_hz)


def wide_band(rate_hz: float) -> Band:
    return Band(rate_hz / 16, rate_hz / 2)


def envelope_trace(spectrum: Spectrum, band: Band, lines_hz: Mapping[str, float]) -> Trace:
    """Depth of modulation in percent, up to past the third harmonic of the highest line."""
    hz, depth = envelope_spectrum(spectrum, band)
    shown = max(2, int(np.searchsorted(hz, 3.3 * max(lines_hz.values(), default=300))))
    return thinned(100 * depth[:shown], spectrum.step_hz)
