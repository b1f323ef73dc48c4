"""The part that a result names, from the envelope, a trained model and the channel's alarm."""

from typing import NamedTuple

from daqd.diagnosis.finding import combine
from daqd.diagnosis.line_tracker import Diagnosis
from daqd.models.classifier import Verdict


class Fault(NamedTuple):
    """These are fields of a result."""

    fault: str
    severity: str | None
    evidence: str
    envelope_fault: str | None
    model_fault: str | None


def name_fault(diagnosis: Diagnosis | None, verdict: Verdict | None, warned: bool) -> Fault | None:
    """None when there is neither an envelope nor a model to go by."""
    model_fault = verdict.fault if verdict else None
    if diagnosis is None:
        if verdict is None:
            return None
        return Fault(verdict.fault, verdict.severity, "From the trained model alone.", None, model_fault)
    # Without a warning, envelope lines name a part only if the model agrees.
    suspicion = not warned and diagnosis.fault not in ("none", model_fault)
    # With a warning, a lack of envelope lines does not mean that the bearing is healthy.
    unexplained = warned and diagnosis.fault == "none"
    fault = "unclear" if suspicion or unexplained else diagnosis.fault
    return Fault(*combine(fault, diagnosis.sentence, verdict), diagnosis.fault, model_fault)
