"""The envelope spectrum that a diagnosis rests on, for the page, the reports and Python."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from daqd.bearings import Bearing
from daqd.diagnosis.finding import checked_machine, diagnose
from daqd.dsp import envelope
from daqd.dsp.envelope import Band
from daqd.dsp.spectrum import spectrum
from daqd.signals import Floats


@dataclass(frozen=True)
class EnvelopeSpectrum:
    hz: Floats
    depth: Floats
    """The modulation depth at each frequency, from 0 to 1."""
    band: Band
    """The band of the signal that was demodulated."""
    shaft_hz: float | None
    """The shaft speed that the diagnosis used; None if none was given."""
    rates_hz: dict[str, float]
    """By part, the defect rate that the diagnosis used. Cursors belong here."""

    @property
    def orders(self) -> Floats | None:
        """The frequencies as multiples of the shaft speed."""
        return self.hz / self.shaft_hz if self.shaft_hz else None


def envelope_spectrum(
    signal: ArrayLike,
    rate_hz: float,
    rpm: float | None = None,
    bearing: Bearing | str | None = None,
    *,
    pulse_times_s: ArrayLike | None = None,
    pulses: int = 1,
    band: Band | None = None,
) -> EnvelopeSpectrum:
    """The envelope spectrum of one channel, in the given band or else the one that decides its diagnosis."""
    shaft_hz, rates_hz = rpm / 60 if rpm else None, {}
    if rpm and (geometry := checked_machine(rpm, bearing, has_model=True)):
        finding = diagnose(signal, rate_hz, rpm, geometry)
        shaft_hz, band = (finding.rpm or rpm) / 60, band or finding.band
        rates_hz = {part: order * shaft_hz for part, order in geometry.orders._asdict().items()}
    band = band or Band(rate_hz / 16, rate_hz / 2)
    hz, depth = envelope.envelope_spectrum(spectrum(np.asarray(signal, np.float32), rate_hz), band)
    return EnvelopeSpectrum(hz, depth, band, shaft_hz, rates_hz)
