"""Figures of single waveforms: what they look like, and the aids to choosing singular features.

The aids follow section 3.2.1 of "Singular spectrum analysis and continuous hidden Markov model for rolling
element bearing fault diagnosis".
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from daqd.diagnosis.envelope_spectrum import EnvelopeSpectrum
from daqd.dsp.spectrum import spectrum
from daqd.dsp.ssa import component_correlation, reconstruct, singular_features
from daqd.outputs.report.document import new_figure
from daqd.outputs.traces import detail_limits, envelope_limits, spectrum_trace, thinned, waveform_trace
from daqd.signals import Floats

WINDOW = 10
FRAME = 1024

_INK = "#2b4a6f"
_PART_COLOURS = {"outer": "#d9702b", "inner": "#8a4fbf", "ball": "#7f9a12", "cage": "#159a86"}
_CONDITION_COLOURS = {"baseline": "#1f6fb4", "first warning": "#dd9410", "latest, failure": "#c62f37"}
_CONDITION_COLOURS |= {"latest, degraded": "#a3540c", "at the trip": "#8f1d25", "clipping": "#8f1d25"}


def condition_colour(name: str) -> str:
    return _CONDITION_COLOURS.get(name, "#3a4450")


def signal_figure(
    signal: Floats, rate_hz: float, envelope: EnvelopeSpectrum, colour: str = _INK, part: str | None = None
) -> Figure:
    """The waveform, the spectrum with the demodulated band, and its envelope with the defect lines.

    The lines of `part` stand out from the others.
    """
    figure, band = new_figure(2.1), envelope.band
    waveform, density, lines = figure.subplots(1, 3, width_ratios=(3.6, 2.8, 5))
    _draw_waveform(waveform, signal, rate_hz, envelope.shaft_hz, colour)
    hz, level_db = spectrum_trace(spectrum(signal, rate_hz))
    density.plot(hz / 1000, level_db, color=colour, linewidth=0.6)
    density.set(title="Spectrum, dB re 1 g²/Hz", xlabel="kHz", xlim=(0, rate_hz / 2000))
    density.axvspan(band.low_hz / 1000, band.high_hz / 1000, color="#f3eedd", zorder=0)
    _draw_envelope(lines, envelope, part)
    return figure


def _draw_waveform(axes: Axes, signal: Floats, rate_hz: float, shaft_hz: float | None, colour: str) -> None:
    first, end = (round(limit_s * rate_hz) for limit_s in detail_limits(signal, rate_hz, shaft_hz))
    length = end - first
    seconds, values = waveform_trace(signal[first : first + length], rate_hz)
    axes.plot(1000 * seconds, values, color=colour, linewidth=0.4)
    label = (
        "ms" if length == len(signal) else f"ms from {first / rate_hz:.2f} s of {len(signal) / rate_hz:.3g} s"
    )
    title = "Waveform, g" if length == len(signal) else "Waveform at its peak, g"
    axes.set(title=title, xlabel=label, xlim=(0, 1000 * length / rate_hz))


def _draw_envelope(axes: Axes, envelope: EnvelopeSpectrum, part: str | None) -> None:
    shown = max(2, int(np.searchsorted(envelope.hz, envelope_limits(envelope)[1])))
    trace = thinned(100 * envelope.depth[:shown], float(envelope.hz[1]))
    axes.plot(*trace, color=_INK, linewidth=0.7, zorder=3)
    top = 1.35 * max(float(trace.y.max()), 1e-6)
    axes.set(title="Envelope spectrum, %", xlabel="Hz", xlim=(0, trace.x[-1]), ylim=(0, top))
    axes.grid(False)
    for name, rate_hz in envelope.rates_hz.items():
        harmonics = rate_hz * np.arange(1, 2 if name == "cage" != part else 4)
        is_faint = part in envelope.rates_hz and name != part
        axes.vlines(
            harmonics,
            0,
            0.86,
            _PART_COLOURS.get(name),
            "dashed",
            label=f"{name} {rate_hz:.1f}",
            transform=axes.get_xaxis_transform(),
            linewidth=0.8,
            alpha=0.35 if is_faint else 1,
        )
    if envelope.rates_hz:
        axes.legend(ncols=4, fontsize=7, mode="expand", handlelength=1.2, handletextpad=0.3, borderaxespad=0)


def share_scales(figures: Sequence[Figure]) -> None:
    """Give the spectra of several signal figures one scale, and their envelope spectra another."""
    for column in list(zip(*(figure.axes for figure in figures), strict=True))[1:]:
        limits = [limit for axes in column for limit in axes.get_ylim()]
        for axes in column:
            axes.set_ylim(min(limits), max(limits))


def singular_spectra_figure(signals: Mapping[str, Floats]) -> Figure:
    """Each condition's singular values for four window lengths, with their spread over frames."""
    figure = new_figure(2.7)
    for axes, window in zip(figure.subplots(1, 4, sharey=True), (5, 10, 15, 20), strict=True):
        numbers = np.arange(1, window + 1)
        for index, (name, signal) in enumerate(signals.items()):
            values = singular_features(signal, min(FRAME, len(signal)), window)
            low, middle, high = np.maximum(np.percentile(values, (10, 50, 90), axis=0), 1e-9)
            colour = _CONDITION_COLOURS.get(name, f"C{index + 2}")
            axes.semilogy(numbers, middle, "o-", markersize=2.5, color=colour, label=name)
            axes.fill_between(numbers, low, high, color=colour, alpha=0.18, linewidth=0)
        ticks = numbers if window <= 10 else [1, *numbers[4::5]]
        axes.set(title=f"L = {window}", xlabel="singular value", xticks=ticks, xlim=(0.5, window + 0.5))
    figure.axes[0].set_ylabel("g")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3)
    return figure


def components_figure(signal: Floats, rate_hz: float) -> Figure:
    """The reconstructed components of one frame, their spectra, and the correlation between them."""
    signal = signal[: 32 * FRAME] - signal[: 32 * FRAME].mean()
    components = reconstruct(signal, WINDOW)
    figure = new_figure(3.9)
    series, densities, correlation = figure.subplots(1, 3, width_ratios=(3, 3, 4.2))
    frame = components[:, : FRAME // 2]
    _stack(series, 1000 * np.arange(frame.shape[1]) / rate_hz, frame / (2 * np.abs(frame).max() or 1))
    series.set(title=f"Components, ±{np.abs(frame).max():.2g} g", xlabel="ms")
    traces = [spectrum_trace(spectrum(component, rate_hz), 256) for component in components]
    amplitudes = np.array([10 ** ((trace.y - trace.y.max()) / 20) for trace in traces])
    _stack(densities, traces[0].x / 1000, 0.85 * amplitudes - 0.4)
    densities.set(title="Their spectra, each to its peak", xlabel="kHz")

    matrix, numbers = component_correlation(signal, WINDOW), range(1, WINDOW + 1)
    correlation.imshow(matrix, cmap="Blues", vmin=0, vmax=1, extent=(0.5, WINDOW + 0.5, WINDOW + 0.5, 0.5))
    correlation.set(title="Correlation between components", xticks=numbers, yticks=numbers, anchor="N")
    correlation.grid(False)
    for row, column in np.argwhere(np.triu(matrix, 1) + np.tril(matrix, -1) >= 0.3):
        value = matrix[row, column]
        style = {"color": "white" if value > 0.6 else "black", "size": 6.5, "ha": "center", "va": "center"}
        correlation.text(column + 1, row + 1, f"{value:.2f}", **style)
    return figure


def _stack(axes: Axes, x: Floats, rows: Floats) -> None:
    """One row above the next, the first on top, each within half a unit of its line."""
    offsets = -np.arange(len(rows))
    axes.plot(x, rows.T + offsets, color=_INK, linewidth=0.5)
    axes.set_yticks(offsets, [f"SF{1 - offset}" for offset in offsets])
    axes.set_ylim(0.45 - len(rows), 0.55)
    axes.grid(False, axis="y")
