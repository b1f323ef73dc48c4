"""Spectra as they would be at a steady speed, which is what the search for a part's lines needs."""

from collections.abc import Sequence
from typing import NamedTuple

from daqd.dsp.orders import STEADY, ShaftAngle, order_spectrum
from daqd.dsp.spectrum import Spectrum
from daqd.dsp.tacholess import follow_shaft
from daqd.signals import Floats


class SteadySpectra(NamedTuple):
    spectra: Sequence[Spectrum]
    variation: float = 0.0
    """The range of the speed that resampling removed, as a share of its mean; 0 without resampling."""


def at_steady_speed(
    signals: Sequence[Floats], spectra: Sequence[Spectrum], nominal_hz: float, angle: ShaftAngle | None
) -> SteadySpectra:
    """`spectra` are those of the signals as they are. Without a tachometer's `angle`, the signals show it."""
    if not signals:
        return SteadySpectra(spectra)
    rate_hz = spectra[0].rate_hz
    angle = angle or follow_shaft(signals, rate_hz, nominal_hz)
    if angle is None or (variation := angle.variation) < STEADY:
        return SteadySpectra(spectra)
    return SteadySpectra([order_spectrum(signal, rate_hz, angle) for signal in signals], variation)
