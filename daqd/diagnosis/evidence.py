"""What one record's envelope says about each part of the bearing, and the answer that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import AliasChoices, Field

from daqd.bearings import PART_NAMES
from daqd.dsp.envelope import Band
from daqd.dsp.families import MOST_WEIGHT

NAMING_DEPTH = 0.125
"""The modulation depth from which a part is named. Healthy bearings show shallower families."""
PLAIN_FACTOR = 1.6
"""A band that is not whitened needs this many times the depth, since beating tones also make deep lines."""
CAGE_FACTOR = 1.4
"""The cage needs this many times the depth, since a healthy cage also rattles once a turn."""
RIVAL = 0.7
"""A second part with this share of the first one's strength makes the answer unclear."""
SUSPECT = 0.7
"""The strength from which a family deserves an engineer's look, and a complete one is named."""
COMPLETE_HARMONICS, COMPLETE_SIDEBANDS = 4, 12
ALONE = 3.0
"""A faint but complete family is named only at this many times the strength of any other part."""
SUSPECT_SIDEBANDS = (4, 10)
"""The numbers of sidebands that make the strongest family, or any family, suspect.

Balls that pass over a healthy race make no sidebands.
"""


class HarmonicFamily(NamedTuple):
    """Lines at one part's rate, in one band, that chance does not explain."""

    part: str
    hz: float
    expected_hz: float
    band: Band
    depth: float
    harmonics: int
    sidebands: int
    score: float
    noise: float
    """The depth of noise in its band, which is also the uncertainty of `depth`."""
    place: int
    """Its index in `Evidence.depths`."""
    bearing: str | None = None
    """Which bearing the part belongs to, where a sensor hears several."""
    slip_factor: float = 1.0
    """A family far from the geometry's rate may be something else, and must be this many times as deep."""

    @property
    def strength(self) -> float:
        """The depth above the noise, as a multiple of what it takes to name a fault without a baseline."""
        needed = naming_depth(self.band) * self.slip_factor * (CAGE_FACTOR if self.part == "cage" else 1)
        return (self.depth - self.noise) / needed

    @property
    def complete(self) -> bool:
        return self.harmonics >= COMPLETE_HARMONICS and self.sidebands >= COMPLETE_SIDEBANDS

    def __str__(self) -> str:
        sidebands = f" and {self.sidebands} sideband{'s' * (self.sidebands > 1)}" if self.sidebands else ""
        part = PART_NAMES[self.part] + (f" of bearing {self.bearing}" if self.bearing else "")
        return (
            f"{self.harmonics} harmonic{'s' * (self.harmonics != 1)}{sidebands} of {self.hz:.1f} Hz "
            f"({part}: {self.expected_hz:.1f} Hz), {self.depth:.0%} deep in the envelope of {self.band}"
        )


class Bursts(NamedTuple):
    """Impacts that keep a ball's interval for a few at a time."""

    hz: float
    expected_hz: float
    band: Band

    def __str__(self) -> str:
        return (
            f"short bursts at about {self.hz:.0f} Hz (ball: {self.expected_hz:.1f} Hz), "
            f"in the envelope of {self.band}"
        )


class Conclusion(NamedTuple):
    fault: str
    sentence: str
    family: HarmonicFamily | None = None
    """The strongest one."""


@dataclass(frozen=True)
class Evidence:
    """It is stored in every measurement, whose format 1 calls the families `combs`."""

    families: Annotated[
        tuple[HarmonicFamily, ...], Field(validation_alias=AliasChoices("families", "combs"))
    ] = ()
    depths: tuple[float, ...] = ()
    """The depth of each part's best family in each band, significant or not. It is at least the noise's."""
    obstacle: str | None = None
    """Why damage could not have been seen."""
    oddity: str | None = None
    """Impacts that no part accounts for."""
    bursts: Bursts | None = None
    """They are looked for only when no family decides."""
    scores: tuple[float, ...] = ()
    """By part, the best score of its lines in any band, significant or not. A run accumulates them."""
    observation: str | None = None
    """A strong vibration of the shaft, which is no fault of the bearing."""

    def conclusion(self) -> Conclusion:
        """The diagnosis when there is no baseline to compare with."""
        first, rival = leaders(self.families)
        if self.bursts:
            return Conclusion("ball", f"Impacts show as {self.bursts}.", first)
        if first and first.strength >= 1:
            if rival:
                return Conclusion("unclear", f"Two parts fit: {first}; and {rival}.", first)
            return Conclusion(first.part, f"Impacts show as {first}.", first)
        if first and self._is_complete_and_alone(first):
            return Conclusion(first.part, f"Faint impacts show as a complete pattern of {first}.", first)
        if doubt := self.obstacle or self.oddity:
            return Conclusion("unclear", doubt, first)
        if suspect := first and self._suspect(first):
            return Conclusion("unclear", f"Too faint to name, but worth watching: {suspect}.", suspect)
        sentence = "The envelope shows no impacts at the rate of a race, a ball or the cage."
        if first:
            sentence += f" Sound bearings often show faint lines like its {first}."
        return Conclusion("none", sentence, first)

    def _is_complete_and_alone(self, first: HarmonicFamily) -> bool:
        """A bearing that is rough all over shows both races faintly. A single flaw shows one part only."""
        others = (family.strength for family in self.families if family.part != first.part)
        return first.complete and first.strength >= max(SUSPECT, ALONE * max(others, default=0))

    def _suspect(self, first: HarmonicFamily) -> HarmonicFamily | None:
        if first.strength >= SUSPECT or first.sidebands >= SUSPECT_SIDEBANDS[0]:
            return first
        modulated = (family for family in self.families if family.sidebands >= SUSPECT_SIDEBANDS[1])
        return max(modulated, key=lambda family: family.strength, default=None)


def naming_depth(band: Band) -> float:
    return NAMING_DEPTH * (1 if band.whitened else PLAIN_FACTOR)


def merged(by_bearing: Mapping[str, Evidence]) -> Evidence:
    """Merge one sensor's evidence about several bearings. Lines that any of them explains are no oddity."""
    each = list(by_bearing.values())
    if len(each) == 1:
        return each[0]
    families: list[HarmonicFamily] = []
    depths: list[float] = []
    for bearing, evidence in by_bearing.items():
        families += [f._replace(place=len(depths) + f.place, bearing=bearing) for f in evidence.families]
        depths += evidence.depths
    return Evidence(
        tuple(families),
        tuple(depths),
        obstacle=next((evidence.obstacle for evidence in each if evidence.obstacle), None),
        oddity=each[0].oddity if all(evidence.oddity for evidence in each) else None,
        bursts=next((evidence.bursts for evidence in each if evidence.bursts), None),
        scores=tuple(map(max, zip(*(e.scores or (0.0,) * len(PART_NAMES) for e in each), strict=True))),
        observation=each[0].observation,
    )


def leaders(families: Iterable[HarmonicFamily]) -> tuple[HarmonicFamily | None, HarmonicFamily | None]:
    """The strongest family, and another part's if it comes close."""
    if not (best := best_by_part(families)):
        return None, None
    strongest = max((family.strength for family in best.values()), default=0)
    # The outer race's rate is a multiple of the cage's, so a knocking cage fills that family too.
    if "cage" in best and best["cage"].strength * CAGE_FACTOR >= RIVAL * strongest:
        return best["cage"], None
    ranked = [family for family in best.values() if family.strength >= RIVAL * strongest]
    ranked = [family for family in ranked if not any(_fits_worse(family, other) for other in ranked)]
    first, rival, *_ = *ranked, None, None
    return first, rival


def best_by_part(families: Iterable[HarmonicFamily]) -> dict[str, HarmonicFamily]:
    """Each part's strongest family, the strongest first."""
    best: dict[str, HarmonicFamily] = {}
    for family in sorted(families, key=lambda family: -family.strength):
        best.setdefault(family.part, family)
    return best


def _fits_worse(family: HarmonicFamily, other: HarmonicFamily) -> bool:
    """Whether another part's family has the same harmonics and about two more sidebands."""
    return abs(family.hz / other.hz - 1) < 0.005 and other.score > family.score + 1.75 * MOST_WEIGHT
