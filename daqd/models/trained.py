"""A trained classifier: a recogniser, and the checks on whether to believe it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from daqd.arrays import checked_rate, real_array
from daqd.errors import InputError
from daqd.models.bank import MIXTURES, Bank
from daqd.models.classifier import Verdict
from daqd.models.hierarchy import Hierarchy
from daqd.models.novelty import CLOSE, NoveltyDetector
from daqd.models.recipe import Recipe
from daqd.models.segments import SEGMENT_S, Condition, Example, Segment, cut, observe, shortest_s
from daqd.models.signatures import Signatures
from daqd.models.stored import Stored

UNCLEAR = Condition("unclear")
MAX_SEGMENTS = 5
"""A longer signal is judged on this many segments, spread over its length."""
_CLEARLY_FURTHER = 1.5
_SAME_RIG = 4.0
"""Other bearings on the same rig lie within about this many times `NoveltyDetector.reach`."""


class Source(Stored):
    """A record that a model was trained on."""

    file: str
    channel: str
    rate_hz: float
    condition: Condition
    bearing_id: str
    samples: int
    sha256: str
    """Of the samples as little-endian float32."""


class Model(Stored):
    """Names the fault and its severity in a signal, from what it was trained on."""

    recipe: Recipe
    rate_hz: PositiveFloat
    """The lowest rate in the training data. Faster input is resampled, and slower input is refused."""
    classes: tuple[Condition, ...]
    sources: tuple[Source, ...]
    recogniser: Bank | Hierarchy = Field(discriminator="kind")
    familiarity: NoveltyDetector
    """The novelty detector, under the name that it has in model files."""
    signatures: Signatures

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        rate_hz: float,
        examples: Sequence[Example],
        sources: Sequence[Source] = (),
        advance: Callable[[], object] = lambda: None,
    ) -> "Model":
        """`advance` is called once for each class as it is done."""
        check_classes(recipe, rate_hz, examples)
        kind = Bank if recipe.method == "chmm" else Hierarchy
        return cls(
            recipe=recipe,
            rate_hz=rate_hz,
            classes=tuple(sorted({example.condition for example in examples}, key=str)),
            sources=tuple(sources),
            recogniser=kind.fit(recipe, examples, advance),
            familiarity=NoveltyDetector.fit(examples),
            signatures=Signatures.fit(examples),
        )

    def __str__(self) -> str:
        return f"<Model {self.recipe.method} at {self.rate_hz:g} Hz: {', '.join(map(str, self.classes))}>"

    __repr__ = __str__

    def classify(self, signal: ArrayLike, rate_hz: float, rpm: float | None = None) -> Verdict:
        """Judge one channel, in g. Without `rpm`, the shaft is taken to turn as it did in training."""
        samples, rate_hz = real_array(signal, "the signal"), checked_rate(rate_hz)
        if samples.ndim != 1:
            raise InputError(f"the signal must be one channel, not of shape {samples.shape}")
        length = max(1, round(max(SEGMENT_S, shortest_s(self.recipe, self.rate_hz)) * rate_hz))
        segments = [
            observe(self.recipe, self.rate_hz, part, rate_hz, rpm)
            for part in cut(samples, length, MAX_SEGMENTS)
        ]
        answers = [self.judge(segment) if segment else UNCLEAR for segment in segments]
        fault, votes = Counter(answer.fault for answer in answers).most_common(1)[0]
        if fault == UNCLEAR.fault or 2 * votes <= len(answers):
            return Verdict(UNCLEAR.fault, None, 0.0)
        severity = Counter(answer.severity for answer in answers if answer.fault == fault).most_common(1)[0][
            0
        ]
        return Verdict(fault, severity, votes / len(answers))

    def judge(self, segment: Segment) -> Condition:
        """Classify one segment.

        Close to the training data, the recogniser decides. Further away the signatures are checked too. A
        fault that has a signature is then named only if that is detected, or if all training bearings with
        other faults are clearly further away.
        """
        if not self.familiarity.has_plausible_level(segment):
            return UNCLEAR
        named = self.recogniser.name(segment.observations)
        distance = self.familiarity.distance(segment)
        # Far from the training data this may be another machine, so rates compare only if both speeds are
        # known.
        comparable = (segment.rpm and self.signatures.rpm) or distance <= _SAME_RIG * self.familiarity.reach
        checks_signatures = distance > CLOSE and comparable and segment.harmonic_scores is not None
        detected = self.signatures.detected(segment) if checks_signatures else []
        if checks_signatures and not detected and named.fault in self.signatures.faults:
            others = [k for k, fault in enumerate(self._specimen_faults) if fault != named.fault]
            if others and self.familiarity.distance(segment, others) < _CLEARLY_FURTHER * distance:
                return UNCLEAR
        known = self.familiarity.is_known(distance, len(segment.observations))
        if known and (not detected or named.fault in detected):
            return named
        return Condition(detected[0]) if len(detected) == 1 else UNCLEAR

    @cached_property
    def _specimen_faults(self) -> list[str]:
        return [self.recogniser.name(row[None]).fault for row in self.familiarity.typical_observations()]


def check_classes(recipe: Recipe, rate_hz: float, examples: Sequence[Example]) -> None:
    counts: Counter[Condition] = Counter()
    for example in examples:
        counts[example.condition] += len(example.segment.observations)
    if len(counts) < 2:
        raise InputError(
            f"training needs at least two classes, and has only one: {', '.join(map(str, counts))}"
        )
    least = recipe.states * MIXTURES
    for condition, count in counts.items():
        if count < least:
            seconds = shortest_s(recipe, rate_hz) * (least + 2) / 2
            raise InputError(f"too few samples of the class '{condition}': training needs {seconds:.2g} s")
