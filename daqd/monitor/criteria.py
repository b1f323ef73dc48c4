"""The stop criteria that need a scored snapshot: the baseline, velocity, the stage and the test's length."""

from collections import Counter
from collections.abc import Iterator

from daqd.config.settings import Settings
from daqd.monitor.breach import Breach
from daqd.outcome import Outcome
from daqd.payloads import STAGE_CODES, Result


class Criteria:
    """Checks the stop criteria after each snapshot.

    No criterion is met while the machine stands still, so that a trip can be released. The rig trips again if
    the cause remains.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._over: Counter[tuple[str, str]] = Counter()
        """Snapshots in a row over a limit, by channel and criterion."""

    def check(self, outcome: Outcome) -> Breach | None:
        """Take in the next snapshot's outcome, and give the first reason that it has for a trip."""
        breaches = [
            breach
            for result in outcome.results
            for breach in self._of_channel(result, outcome.baseline_rms_g.get(result.channel))
        ]
        return next(iter(breaches), None) or next(self._of_run(outcome.results[0]), None)

    def _of_channel(self, result: Result, baseline_g: float | None) -> Iterator[Breach]:
        name, stage = result.channel, self._settings.trip.on_stage
        if stage and result.stage_code >= STAGE_CODES[stage]:
            yield Breach(
                name, f"{name} is at the stage {result.stage}, and trip.on_stage is {stage}", "on_stage"
            )
        limits = self._settings.limits_of(name)
        # Clipping lowers the measured level, so a clipped signal over a limit is certainly over it.
        heard = result.sensor in ("ok", "clipping") and result.machine != "stopped"
        comparable = heard and result.machine in ("steady", "unknown")
        factor = (result.rms_g or 0) / baseline_g if comparable and baseline_g else 0
        if self._holds(name, "rms_factor", factor, limits.rms_factor):
            level = f"{result.rms_g:.3g} g RMS, {factor:.3g} times its baseline"
            reason = f"{name} reached {level}, over the limit of {limits.rms_factor:g}"
            yield Breach(name, reason, "rms_factor", factor, limits.rms_factor, "times the baseline")
        velocity = (result.velocity_mm_s or 0) if heard else 0
        if self._holds(name, "velocity", velocity, limits.velocity_mm_s):
            reason = f"{name} reached {velocity:.3g} mm/s, over the limit of {limits.velocity_mm_s:g} mm/s"
            yield Breach(name, reason, "velocity", velocity, limits.velocity_mm_s, "mm/s")

    def _holds(self, channel: str, criterion: str, value: float, limit: float | None) -> bool:
        key = channel, criterion
        self._over[key] = self._over[key] + 1 if limit and value > limit else 0
        return self._over[key] >= self._settings.trip.snapshots

    def _of_run(self, result: Result) -> Iterator[Breach]:
        trip = self._settings.trip
        for key, done, wanted, noun in (
            ("hours", result.running_hours, trip.hours, "running hours"),
            ("revolutions", result.revolutions or 0, trip.revolutions, "revolutions"),
        ):
            if wanted and done >= wanted and result.machine not in ("stopped", "unknown"):
                reason = f"the test is complete, with the {wanted:,.12g} {noun} of trip.{key}"
                yield Breach(None, reason, key, done, wanted, key)
