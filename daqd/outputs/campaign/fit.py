"""The Weibull fit of a campaign: the lives that it uses, its estimates, and cautions about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from daqd.errors import InputError
from daqd.models.weibull import CONFIDENCE, Estimate, Weibull, fit_weibull
from daqd.outputs.campaign.lives import Campaign, Life
from daqd.outputs.campaign.wording import figure, some_runs
from daqd.outputs.words import capital, counted, listed
from daqd.payloads import SourceKind, significant

BOUNDS = f"{CONFIDENCE:.0%} bounds"
_SOURCES: tuple[SourceKind, ...] = ("ni", "replay", "simulated")
"""Sources in order of preference. A fit uses the runs of only one source."""
_SAME_SPEED = 1.1
_USUAL_HORIZONS = (0.1, 0.5, 1)
"""The default numbers of further hours for which odds are given, as shares of L50."""


@dataclass(frozen=True)
class CampaignFit:
    source: SourceKind | None
    lives: list[Life]
    """Those that are fitted."""
    hours: Weibull | None
    revolutions: Weibull | None
    """None unless every life has its revolutions."""
    refusal: str | None
    """Why there is no fit."""
    running: Life | None
    odds: dict[float, float]
    """By a number of hours, the probability that the running bearing lasts so much longer."""
    cautions: list[str]

    @property
    def failures(self) -> int:
        return sum(life.outcome == "failed" for life in self.lives)

    def conclusion(self) -> str:
        """The fit in one sentence."""
        suspensions = len(self.lives) - self.failures
        counts = f"{counted(self.failures, 'failure')} and {counted(suspensions, 'suspension')}"
        if self.hours is None:
            return f"{capital(self.refusal or '')}. The campaign has {counts}."
        slope, l10, l50 = self.hours.slope, self.hours.life(0.1), self.hours.life(0.5)
        return (
            f"From {counts}, L10 is {figure(l10.value)} h ({BOUNDS}: {_bounds(l10)} h) and L50 is "
            f"{figure(l50.value)} h ({_bounds(l50)} h), with a Weibull slope of {figure(slope.value)}."
        )

    def table(self) -> list[list[str]]:
        """A header, then a row for each estimate. There is none without a fit."""
        rows = []
        for fit, unit, size in ((self.hours, "hours", 1), (self.revolutions, "million revolutions", 1e6)):
            if fit:
                slope, *lives = _estimates(fit).values()
                rows.append([f"Slope, by {unit.split()[-1]}", figure(slope.value), _bounds(slope)])
                for title, life in zip(("L10", "L50", "Characteristic life"), lives, strict=True):
                    scaled = Estimate(*(value / size for value in life))
                    rows.append([f"{title}, {unit}", figure(scaled.value), _bounds(scaled)])
        return [["", "Estimate", BOUNDS], *rows] if rows else []

    def odds_sentence(self) -> str | None:
        if not (self.running and self.odds):
            return None
        odds = [f"{_percent(share)} for another {hours:,g} h" for hours, share in self.odds.items()]
        text = (
            f"Run {self.running.run} is at {figure(self.running.life_hours or 0)} h. Its odds of lasting are "
        )
        if self.running.warning_hours is None:
            return f"{text}{listed(odds)}."
        return f"{text}{listed(odds)}, by its age alone. It has already warned, so expect it to fail sooner."

    def as_json(self) -> dict[str, Any]:
        def estimates(fit: Weibull | None) -> dict[str, Any] | None:
            named = _estimates(fit).items() if fit else ()
            return {
                name: dict(zip(it._fields, map(significant, it), strict=True)) for name, it in named
            } or None

        return {
            "source": self.source,
            "runs": [life.run for life in self.lives],
            "failures": self.failures,
            "suspensions": len(self.lives) - self.failures,
            "confidence": CONFIDENCE,
            "hours": estimates(self.hours),
            "revolutions": estimates(self.revolutions),
            "running": self.running and self.running.run,
            "odds": [{"hours": hours, "probability": round(share, 4)} for hours, share in self.odds.items()],
            "conclusion": self.conclusion(),
            "cautions": self.cautions,
        }


def fit_campaign(campaign: Campaign, more_hours: Sequence[float] = ()) -> CampaignFit:
    """Fit the lives of one source. A running bearing counts as a suspension at its present age."""
    known = [life for life in campaign.lives if life.outcome in ("failed", "suspended", "running")]
    source = next((each for each in _SOURCES if each in {life.source for life in known}), None)
    own = [life for life in known if life.source in (source, None)]
    lives = [life for life in own if life.life_hours]
    failed = [life.outcome == "failed" for life in lives]
    running = next((life for life in own if life.outcome == "running"), None)
    hours, refusal = _fit([life.life_hours for life in lives], failed)
    turns = [life.life_revolutions for life in lives]
    revolutions = _fit(turns, failed)[0] if hours and all(turns) else None
    odds = {}
    # `survival` allows for the age that the running bearing has reached, so its fit must not count it too.
    ended = [life for life in lives if life is not running]
    others = _fit([life.life_hours for life in ended], [life.outcome == "failed" for life in ended])[0]
    if hours and others and running:
        usual = [float(f"{share * hours.life(0.5).value:.1g}") for share in _USUAL_HORIZONS]
        odds = {more: others.survival(running.life_hours or 0, more) for more in more_hours or usual}
    cautions = [*_left_out(campaign, known, own), *(_differences(campaign, lives) if hours else ())]
    if hours and more_hours and not running:
        cautions.append("None of these bearings is running, so there are no odds to give.")
    return CampaignFit(source, lives, hours, revolutions, refusal, running, odds, cautions)


def _fit(lives: list[Any], failed: list[bool]) -> tuple[Weibull | None, str | None]:
    try:
        return fit_weibull(lives, failed), None
    except InputError as error:
        return None, str(error)


def _left_out(campaign: Campaign, known: list[Life], own: list[Life]) -> Iterator[str]:
    unknown = [life for life in campaign.lives if life.outcome == "unknown"]
    unknown += [it for it in own if it.life_hours is None or (it.outcome == "failed" and not it.life_hours)]
    if unknown:
        yield f"The fit may be biased, because it lacks the outcome or the life of {some_runs(unknown)}."
    if excluded := [life for life in campaign.lives if life.outcome == "excluded"]:
        yield f"Excluded from the fit by a user: {some_runs(excluded)}."
    for source in _SOURCES:
        if others := [life for life in known if life.source == source and life not in own]:
            yield f"Left out of the fit, because sources never mix: the {source} {some_runs(others)}."


def _differences(campaign: Campaign, lives: list[Life]) -> Iterator[str]:
    seen = [campaign.measured[life.run] for life in lives if life.run in campaign.measured]
    speeds = [it.end.revolutions / it.end.hours / 60 for it in seen if it.end.revolutions and it.end.hours]
    differences = {
        "bearing": len({tuple(it.bearings) for it in seen if it.bearings}) > 1,
        "nominal load": len({tuple(it.loads) for it in seen if it.loads}) > 1,
        "mean speed": bool(speeds) and max(speeds) > _SAME_SPEED * min(speeds),
    }
    if names := [name for name, differs in differences.items() if differs]:
        yield (
            f"These runs differ in their {listed(names)}, but one fit takes all for the same test. "
            "Name the runs that belong together, as in `daqd runs 'lot-a-*' --weibull`."
        )


def _estimates(fit: Weibull) -> dict[str, Estimate]:
    lives = {"l10": fit.life(0.1), "l50": fit.life(0.5), "characteristic_life": fit.characteristic_life}
    return {"slope": fit.slope, **lives}


def _bounds(estimate: Estimate) -> str:
    return f"{figure(estimate.low)} to {figure(estimate.high)}"


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"
