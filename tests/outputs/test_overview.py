"""What the tiles and banners say as time passes."""

import pytest

from daqd.config.settings import Settings
from daqd.outputs.summary import summarise
from daqd.outputs.web.overview import Overview
from daqd.payloads import Status, moment
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import RUN, START, outcome

DEGRADED = {"stage": "degraded", "stage_code": 2, "worst_stage": "degraded", "fault": "outer"}
STOPPED = {"stage": "unknown", "stage_code": -1, "machine": "stopped"}


class Rig:
    """A daemon that has just restarted, with one old result in its journal."""

    def __init__(self, journal):
        self.journal, self.clock, self.seq, self.summary = journal, 0, 0, None
        self.status = Status(rig="rig", run=RUN.name, source="ni", state="online", machine="steady")
        journal.start_run(RUN, "{}", START)
        self.score()
        self.overview = Overview(Settings(), lambda: self.status, journal, lambda: self.clock)

    def score(self, **fields):
        self.journal.commit(RUN, outcome(self.seq, channels=["x"], **{"baseline_progress": 1} | fields))
        self.seq += 1

    def after(self, seconds, sampling=True):
        for _ in range(seconds):
            self.clock += 1
            if sampling:
                self.status = self.status.model_copy(update={"last_sample_time": moment(START + self.clock)})
            self.overview.look()
        self.now = now = self.overview.now(60, self.summary or summarise(Run.open(self.journal.path.parent)))
        return now["tiles"][0], [banner["title"] for banner in now["banners"]]


@pytest.fixture
def rig(tmp_path):
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        yield Rig(journal)


def test_a_result_from_before_the_start_is_old(rig):
    tile, banners = rig.after(50)
    assert (tile["tone"], tile["headline"], tile["last_known"]) == ("stale", "Waiting", "Last known: normal")
    assert banners == []
    rig.score()
    assert rig.after(59)[0]["tone"] == "normal"


def test_samples_that_stop_are_noticed_though_the_status_says_nothing(rig):
    rig.score()
    rig.after(5)
    tile, banners = rig.after(11, sampling=False)
    assert (tile["tone"], tile["headline"], banners) == ("stale", "No data", ["No data"])


def test_scoring_that_stalls_is_noticed_though_samples_arrive(rig):
    rig.score()
    tile, banners = rig.after(110)
    assert (tile["tone"], banners) == ("stale", ["Scoring has stalled"])


def test_a_dead_sensor_keeps_its_worst_stage_and_the_age_of_its_last_good_sample(rig):
    rig.score(**DEGRADED)
    rig.after(60)
    rig.score(stage="unknown", stage_code=-1, sensor="open", worst_stage="degraded")
    tile, _ = rig.after(30)
    assert (tile["tone"], tile["detail"]) == (
        "sensor",
        "Open circuit. Last judged: degraded, outer race fault",
    )
    assert tile["good_age_s"] == pytest.approx(90, abs=1)


def test_the_top_is_green_only_while_the_bearing_is_being_judged(rig):
    rig.score()
    rig.after(1)
    assert (rig.now["summary"]["tone"], rig.now["summary"]["headline"]) == ("normal", "Normal")
    rig.score(**STOPPED)
    rig.after(1)
    assert (rig.now["summary"]["tone"], rig.now["summary"]["headline"]) == ("unknown", "Stopped")
    rig.after(11, sampling=False)
    assert rig.now["summary"]["tone"] == "stale"
    assert rig.now["summary"]["reason"].startswith("Last known: normal.")


def test_damage_is_on_top_although_the_disk_is_behind(rig):
    rig.summary = summarise(Run.open(rig.journal.path.parent))
    rig.score(**DEGRADED)
    rig.after(1)
    card = rig.now["summary"]
    assert (card["tone"], card["headline"], card["reason"]) == (
        "degraded",
        "Degraded at x",
        "Outer race fault",
    )


@pytest.mark.parametrize(
    ("fields", "headline", "detail"),
    [
        ({"stage": "learning", "baseline_progress": 0.999}, "Learning", "Baseline 99% learned"),
        ({"stage": "unknown", "machine": "stopped"}, "Stopped", "The bearing is not being judged"),
        ({"fault": "none", "baseline_late": True}, "Normal", "No fault found, baseline begun late"),
        ({"stage": "degraded", "fault": "none"}, "Degraded", "No part named"),
        ({"stage": "failure", "fault": "ball", "severity": "L2"}, "Failure", "Ball fault (L2)"),
        ({"fault": "outer", "model_fault": "cage"}, "Normal", "Outer race fault, the model says cage fault"),
    ],
)
def test_wording(rig, fields, headline, detail):
    rig.score(**fields)
    tile, _ = rig.after(1)
    assert (tile["headline"], tile["detail"]) == (headline, detail)
