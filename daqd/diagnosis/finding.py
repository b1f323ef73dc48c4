"""Naming the damaged part in one record, from its envelope and a trained model's verdict."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from daqd.bearings import PART_NAMES, Bearing
from daqd.diagnosis.evidence import HarmonicFamily
from daqd.diagnosis.record import Record, checked_bearing, checked_rpm
from daqd.errors import InputError
from daqd.models.classifier import Classifier, Verdict


def combine(fault: str, sentence: str, verdict: Verdict | None) -> tuple[str, str | None, str]:
    """Combine the envelope's and the model's answers. If they disagree, the sentence reports both."""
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
    """The mean shaft speed from the tachometer or the signal; None when it does not show."""
    family: HarmonicFamily | None = None
    """The strongest harmonic family at a part's rate."""
    speed_variation: float = 0.0
    """The range of the speed that order tracking removed, as a share of its mean."""
    observation: str | None = None
    """A strong vibration of the shaft, which is no fault of the bearing."""


def diagnose(
    signal: ArrayLike,
    rate_hz: float,
    rpm: float | None = None,
    bearing: Bearing | str | None = None,
    model: Classifier | None = None,
    *,
    pulse_times_s: ArrayLike | None = None,
    pulses: int = 1,
) -> Finding:
    """Name the damaged part from one channel of acceleration in g; of a long record, its loudest minute.

    Envelope analysis needs the `bearing`, as a Bearing or as the text of `--bearing`, and the speed: either
    `rpm`, to within a few percent, or the times of a tachometer's pulses in seconds from the first sample,
    with its `pulses` in one turn. Without a bearing only the `model` is asked.
    """
    geometry = checked_machine(rpm, bearing, model is not None, has_speed=pulse_times_s is not None)
    record = Record(signal, rate_hz, rpm, pulse_times_s, pulses)
    if record.obstacle:
        return Finding("unclear", None, record.obstacle, record.rms_g)
    verdict = model.classify(record.samples, rate_hz, record.rpm) if model else None
    if geometry is None:
        assert verdict
        sentence = f"Only the model was asked; {verdict.confidence:.0%} of the signal spoke for its answer."
        return Finding(verdict.fault, verdict.severity, sentence, record.rms_g, model_fault=verdict.fault)

    steady = record.at_steady_speed()
    evidence = record.examine(steady, geometry).evidence
    fault, sentence, family = evidence.conclusion()
    # Faint lines are normal, but not in a signal that is also unlike all that the model has learned.
    doubted = fault == "none" and family and verdict and verdict.fault == "unclear"
    return Finding(
        *combine("unclear" if doubted else fault, sentence, verdict),
        record.rms_g,
        envelope_fault=fault,
        model_fault=verdict.fault if verdict else None,
        rpm=steady.shaft_hz and 60 * steady.shaft_hz,
        family=family,
        speed_variation=steady.variation,
        observation=evidence.observation,
    )


def checked_machine(
    rpm: float | None, bearing: Bearing | str | None, has_model: bool, has_speed: bool = False
) -> Bearing | None:
    """The bearing's geometry, once it is sure that there is something to diagnose with.

    `has_speed` says that the speed will come from elsewhere than `rpm`.
    """
    has_speed |= checked_rpm(rpm) is not None
    if bearing is None and has_model:
        return None
    if bearing is None or not has_speed:
        needs = {
            "the shaft speed (--rpm or --tach)": has_speed,
            "the bearing (--bearing)": bearing is not None,
        }
        raise InputError(f"envelope diagnosis needs {' and '.join(n for n in needs if not needs[n])}")
    return checked_bearing(bearing)
