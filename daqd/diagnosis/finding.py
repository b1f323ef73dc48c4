"""Naming the damaged part in one record, from its envelope and a trained model's verdict."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from daqd.arrays import checked_rate, real_array
from daqd.bearings import PART_NAMES, Bearing, parse_bearing
from daqd.diagnosis.evidence import SPEED_DOUBT, Comb, Evidence, examine
from daqd.diagnosis.line_tracker import Diagnosis, LineTracker
from daqd.dsp.envelope import Band
from daqd.dsp.loudest import loudest_stretches
from daqd.dsp.shaft import find_shaft
from daqd.dsp.spectrum import spectrum
from daqd.errors import InputError
from daqd.models.classifier import Classifier, Verdict
from daqd.signals import Floats

__all__ = ["Diagnosis", "Evidence", "Finding", "LineTracker", "combine", "diagnose", "examine"]

LEAST_SAMPLES = 256


def combine(diagnosis: Diagnosis, verdict: Verdict | None) -> tuple[str, str | None, str]:
    """One fault, severity and sentence from the envelope and a model. A disagreement is told, not settled."""
    fault, sentence = diagnosis.fault, diagnosis.sentence
    if verdict is None:
        return fault, None, sentence
    if verdict.fault == "unclear":
        return fault, None, f"{sentence} The model does not recognise the signal."
    if verdict.fault == fault:
        return fault, verdict.severity, f"{sentence} The model agrees."
    says = verdict.fault + (f" ({verdict.severity})" if verdict.severity else "")
    if fault in PART_NAMES and verdict.fault in (*PART_NAMES, "none"):
        # The envelope rests on geometry, and a model on bearings other than this one.
        return fault, None, f"{sentence} The model disagrees: it says {says}."
    return verdict.fault, verdict.severity, f"The model says {says}. {sentence}"


@dataclass(frozen=True)
class Finding:
    """The diagnosis of one channel of one record."""

    fault: str
    """`none`, `inner`, `outer`, `ball`, `cage`, `unclear` or a model's label."""
    severity: str | None
    evidence: str
    rms_g: float
    envelope_fault: str | None = None
    model_fault: str | None = None
    rpm: float | None = None
    """The shaft speed found in the signal; None when it does not show."""
    comb: Comb | None = None
    """The strongest comb of defect lines."""

    @property
    def band(self) -> Band | None:
        return self.comb.band if self.comb else None


def diagnose(
    signal: ArrayLike,
    rate_hz: float,
    rpm: float | None = None,
    bearing: Bearing | str | None = None,
    model: Classifier | None = None,
) -> Finding:
    """Name the damaged part from one channel of acceleration in g; of a long record, its loudest minute.

    Envelope analysis needs `rpm`, to within a few percent, and `bearing`: a Bearing, a catalogue name or
    `count,element_mm,pitch_mm,angle_deg`. Without a bearing only the `model` is asked.
    """
    geometry = checked_machine(rpm, bearing, has_model=model is not None)
    samples = _checked_signal(signal, checked_rate(rate_hz))
    rms_g = float(samples.std(dtype=np.float64))
    if len(samples) < LEAST_SAMPLES:
        return Finding("unclear", None, f"The record is too short: it has {len(samples)} samples.", rms_g)
    if samples.min() == samples.max():
        return Finding("unclear", None, "The signal is flat: check the sensor and the channel.", 0.0)
    verdict = model.classify(samples, rate_hz, rpm) if model else None
    if rpm is None or geometry is None:
        assert verdict
        sentence = f"Only the model was asked; {verdict.confidence:.0%} of the signal spoke for its answer."
        return Finding(verdict.fault, verdict.severity, sentence, rms_g, model_fault=verdict.fault)

    # At unit level, no file's scale can leave the range of single precision.
    transform, nominal_hz = spectrum((samples - samples.mean()) / rms_g, rate_hz), float(rpm) / 60
    shaft = find_shaft([transform], (1 - SPEED_DOUBT) * nominal_hz, (1 + SPEED_DOUBT) * nominal_hz)
    fault, sentence, comb = examine(transform, shaft.hz if shaft else None, nominal_hz, geometry).conclusion()
    return Finding(
        *combine(Diagnosis(fault, sentence), verdict),
        rms_g,
        envelope_fault=fault,
        model_fault=verdict.fault if verdict else None,
        rpm=60 * shaft.hz if shaft else None,
        comb=comb,
    )


def checked_machine(rpm: float | None, bearing: Bearing | str | None, has_model: bool) -> Bearing | None:
    """The bearing's geometry, once it is sure that there is something to diagnose with."""
    if rpm is not None and (not isinstance(rpm, Real) or not 1 <= rpm <= 1e6):
        raise InputError(f"the shaft speed must be 1 to 1,000,000 rpm, not {rpm!r}")
    if bearing is None and has_model:
        return None
    needs = {"the shaft speed (--rpm)": rpm, "the bearing (--bearing)": bearing}
    if missing := [name for name, value in needs.items() if value is None]:
        raise InputError(f"envelope diagnosis needs {' and '.join(missing)}")
    return bearing if isinstance(bearing, Bearing) else parse_bearing(str(bearing))


def _checked_signal(signal: ArrayLike, rate_hz: float) -> Floats:
    samples = real_array(signal, "the signal")
    if not samples.size or samples.size not in samples.shape:
        raise InputError(
            f"the signal must be the samples of one channel, not an array shaped {samples.shape}"
        )
    samples = loudest_stretches([(samples.reshape(1, -1), False)], rate_hz)[0].samples
    if not (np.abs(samples) < 1e30).all():
        raise InputError("the signal holds NaN or infinity")
    return samples
