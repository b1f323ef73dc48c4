"""A channel's stage: it rises when a sign holds, and falls only when the alarm proves to have been brief."""

from daqd.monitor.signs import PERSISTENCE, Signs
from daqd.monitor.stored import Part
from daqd.payloads import STAGE_CODES, Stage

ESTABLISHED = 10
"""Snapshots past its threshold after which a stage is kept for the rest of the run. Damage does not heal."""
CALM = 60
"""Snapshots running under half its threshold after which a briefer stage is withdrawn."""
HEALTH_DEGRADED = 70.0
HEALTH_FAILURE = 30.0


class Standing(Part):
    """What has been concluded about one channel. It carries across operating points."""

    stage: Stage = "normal"
    worst: Stage = "unknown"
    onset_seq: int | None = None
    """The first abnormal snapshot of the warning in force."""
    held: int = 0
    calm: int = 0

    @property
    def warned(self) -> bool:
        return self.stage != "normal"

    def weigh(self, signs: Signs, onset_seq: int) -> None:
        """Take in one snapshot's signs."""
        reached: Stage = "failure" if signs.failure >= 1 else "degraded" if signs.sustained >= 1 else "normal"
        if STAGE_CODES[reached] > STAGE_CODES[self.stage]:
            if not self.warned:
                self.onset_seq = onset_seq
            self.stage, self.held, self.calm = reached, PERSISTENCE, 0
            return
        if not self.warned or self.held >= ESTABLISHED:
            return
        score = signs.failure if self.stage == "failure" else signs.sustained
        self.held += score >= 1
        self.calm = self.calm + 1 if score < 0.5 else 0
        if self.calm < CALM:
            return
        self.calm = 0
        if self.stage == "failure":
            self.stage, self.held = "degraded", ESTABLISHED
        else:
            self.stage, self.held, self.onset_seq = "normal", 0, None

    def threatened(self, signs: Signs) -> bool:
        """Whether this snapshot could be the first of three that raise the stage."""
        return {"normal": signs.stirring, "degraded": signs.failure_now >= 1}.get(self.stage, False)

    def shown(self, learning: bool) -> Stage:
        """The stage of a judged snapshot, which also counts towards the worst."""
        stage: Stage = "learning" if learning and not self.warned else self.stage
        self.worst = max(self.worst, stage, key=STAGE_CODES.__getitem__)
        return stage

    def health(self, signs: Signs) -> float:
        """From 100 to 70 while normal, from 70 to 30 while degraded, and from 30 to 0 in failure."""
        if self.stage == "normal":
            return _between(100, HEALTH_DEGRADED, signs.sustained)
        if self.stage == "degraded":
            return _between(HEALTH_DEGRADED, HEALTH_FAILURE, signs.failure)
        return _between(HEALTH_FAILURE, 0, signs.failure - 1)


def _between(start: float, end: float, share: float) -> float:
    return round(start + (end - start) * min(max(share, 0), 1), 1)
