"""The envelope spectrum that a diagnosis rests on, for the page, the reports and Python."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from daqd.bearings import Bearing
from daqd.diagnosis.evidence import best_by_part
from daqd.diagnosis.examination import envelopes_for
from daqd.diagnosis.record import Record, checked_bearing
from daqd.dsp.envelope import Band, Envelopes, envelopes
from daqd.dsp.spectrum import Spectrum
from daqd.errors import InputError
from daqd.signals import Floats

USUAL_DEFECT_ORDER = 6.0
USUAL_DEFECT_HZ = 200.0
"""What the bands are made for when the bearing, or the speed too, is not known."""


@dataclass(frozen=True)
class EnvelopeSpectrum:
    hz: Floats
    """Where the speed changed, these are the frequencies at its mean."""
    depth: Floats
    """The modulation depth at each frequency, from 0 to 1."""
    band: Band
    """The band of the signal that was demodulated."""
    shaft_hz: float | None
    """The shaft speed that the diagnosis used; None if none was given."""
    rates_hz: dict[str, float]
    """By part, the rate at which its lines were found, or else the geometry's. Cursors belong here."""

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
    band: Band | tuple[float, float] | None = None,
) -> EnvelopeSpectrum:
    """The envelope spectrum of one channel, in the given band or else the one that decides its diagnosis.

    The other arguments are those of `diagnose`. Where no band decides, all whitened bands are summed.
    """
    record = Record(signal, rate_hz, rpm, pulse_times_s, pulses)
    geometry = None if bearing is None else checked_bearing(bearing)
    band = None if band is None else _checked_band(Band(*band), record.rate_hz)
    if len(record.samples) < 64:
        raise InputError(f"an envelope spectrum takes 64 samples or more, not {len(record.samples)}")
    steady = record.at_steady_speed()
    shaft_hz, rates_hz, found = steady.shaft_hz or (record.rpm and record.rpm / 60), {}, None
    if geometry and shaft_hz:
        evidence, shaft_hz, found = record.examine(steady, geometry)
        rates_hz = {part: order * shaft_hz for part, order in geometry.orders._asdict().items()}
        rates_hz |= {part: each.hz for part, each in best_by_part(evidence.families).items()}
        decisive = evidence.bursts or evidence.conclusion().family
        band = band or (decisive.band if decisive else None)
    found = found or _without_geometry(steady.spectrum, shaft_hz)
    band = band or found.bands[-1]
    if (row := _row_of(band, found)) is None:
        if geometry and shaft_hz:
            found = envelopes_for(steady.spectrum, shaft_hz, geometry.orders, band)
        else:
            found = _without_geometry(steady.spectrum, shaft_hz, band)
        row = int(band.whitened)
    hz = np.arange(found.power.shape[1]) * found.step_hz
    return EnvelopeSpectrum(hz, np.sqrt(found.power[row]), found.bands[row], shaft_hz, rates_hz)


def _without_geometry(spectrum: Spectrum, shaft_hz: float | None, band: Band | None = None) -> Envelopes:
    defect_hz = USUAL_DEFECT_ORDER * shaft_hz if shaft_hz else USUAL_DEFECT_HZ
    return envelopes(spectrum, defect_hz, max(5 * defect_hz, 16 * spectrum.step_hz), band)


def _row_of(band: Band, found: Envelopes) -> int | None:
    """Another record of the same rig has the same bands, but for the rounding of their edges."""
    reach_hz = 0.01 * (band.high_hz - band.low_hz)
    for row, (low_hz, high_hz, whitened) in reversed(list(enumerate(found.bands))):
        if (
            whitened == band.whitened
            and max(abs(low_hz - band.low_hz), abs(high_hz - band.high_hz)) < reach_hz
        ):
            return row
    return None


def _checked_band(band: Band, rate_hz: float) -> Band:
    if not 0 <= band.low_hz < min(band.high_hz, rate_hz / 2) or band.high_hz > 0.51 * rate_hz:
        raise InputError(
            f"a band must rise from 0 Hz or more to {rate_hz / 2:g} Hz or less, "
            f"not from {band.low_hz:g} to {band.high_hz:g} Hz"
        )
    return band
