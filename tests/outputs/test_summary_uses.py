"""`daqd status` and notifications tell of a damaged bearing although the machine has stopped."""

import json

import pytest

from daqd.cli.status import concern, describe
from daqd.outputs.notify.messages import compose, event_notice, summary_notice
from daqd.outputs.summary import current_summary
from daqd.payloads import Status
from daqd.service.status import summary_fields
from daqd.storage.journal import Journal
from tests.outcomes import warning
from tests.outputs.test_summary import CLIPPING, NORMAL, OPEN, RUN, STOPPED, degraded, stored, warned

STATUS = Status(rig="rig", run="first", source="ni", state="online", worst_stage="normal")


@pytest.fixture
def journal(tmp_path):
    x = [NORMAL] * 5 + [OPEN] * 10 + [NORMAL] * 5 + [STOPPED] * 5
    y = [NORMAL] * 5 + [OPEN] * 2 + [NORMAL] * 3 + [degraded("inner")] * 10 + [STOPPED] * 5
    stored(tmp_path, warned(10, "y", "y"), x=x, y=y)
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        yield journal


def reply(journal):
    rest = {"events": [], "trip_limits_g": {}, "broker": None, "url": None}
    channels = [result.model_dump(mode="json") for result in journal.latest.values()]
    summary = json.loads(json.dumps(summary_fields(journal)))
    return STATUS.model_dump(mode="json") | rest | {"channels": channels, "summary": summary}


def test_status_begins_with_the_worst_and_keeps_the_part(journal):
    lines = [" ".join(line.split()) for line in describe(reply(journal))]
    assert lines[1] == "Bearing Degraded at y: inner race fault"
    assert "the 8-10 kHz band was 6.0 dB above" in lines[2]
    assert lines[3].startswith("Unseen 2 min of 25 min (8%)")
    assert lines[-1].startswith("y was degraded") and " inner ok " in lines[-1]
    assert reply(journal)["summary"]["first_warning"]["time"] == "2023-11-14T22:23:20.000Z"


def test_check_minds_a_sensor_that_clipped_before_the_stop(tmp_path):
    stored(tmp_path, x=[NORMAL] * 5 + [CLIPPING] * 2 + [STOPPED])
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        assert concern(reply(journal)) == 1


def test_a_routine_notification_ends_with_the_damage(journal):
    stop = event_notice(warning(20, "The machine has stopped.", RUN, kind="machine"))
    *_, headline, reason = compose([stop], 0, current_summary(journal)).body.splitlines()
    assert headline == "Run first now. Degraded at y: inner race fault."
    assert reason.startswith("Since 2023-11-14 22:23 UTC (snapshot 10), when the 8-10 kHz band")


def test_the_daily_summary_keeps_stage_part_and_sensor_faults(journal):
    x, y, unobserved = summary_notice(STATUS, journal.latest.values(), current_summary(journal)).text.split(
        "\n"
    )[2:5]
    assert x.startswith("x: normal when last judged") and x.endswith("open circuit for 10 min.")
    assert y.startswith("y: degraded when last judged") and "inner race fault" in y
    assert unobserved == "Not observed: 2 min of 25 min (8%)."
