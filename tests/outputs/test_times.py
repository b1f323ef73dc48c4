"""Times as people type them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.time_parsing import parse_time

NOW = datetime(2026, 3, 14, 16, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14 14:30", " 2026-03-14t14:30:00.000z ", "2026/03/14 14:30 UTC", "20260314T143000Z"),
        *("2026-03-14T15:30+01:00", "2026-03-14 16:30 UTC+2", "2026-03-14 09:30 -0500"),
        *("14/03/2026 14:30", "3/14/2026 2:30 pm", "14.03.2026 14:30", "14.3.2026, 14:30"),
        *("14 Mar 2026 14:30", "March 14th, 2026 at 2:30pm", "Sat, 14 Mar 2026 14:30:00 GMT"),
        *("2h", "2 hours ago", "120min", "-2h", "today 14:30"),
    ],
)
def test_one_moment_in_many_spellings(text):
    assert parse_time(text, NOW)[0] == NOW.replace(hour=14)


@pytest.mark.parametrize(
    ("text", "day"),
    [("2026-03-04", 4), ("4 March 2026", 4), ("03/03/2026", 3), ("20260304", 4), ("Yesterday", 13)],
)
def test_a_date_is_a_whole_day(text, day):
    first, last = parse_time(text, NOW)
    assert (first, last) == (
        datetime(2026, 3, day, tzinfo=UTC),
        datetime(2026, 3, day, 23, 59, 59, 999_000, UTC),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026", "write 2026-04-03 or 2026-03-04"),
        ("03.04.2026 10:00", "could be 3 April or 4 March"),
        ("14:30 03/04/2026", "could be"),
        ("2026-03-04 10:00 CST", "give an offset"),
        ("5m", "minutes or months"),
        *((text, "four-digit year") for text in ("14:30", "March 4", "2026-03", "13/03/26", "Monday", "532")),
        *(
            (text, "not a time")
            for text in ("", "soon", "2026-02-30", "2026-13-04", "9" * 30 + "d", "1" * 9999)
        ),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_the_reason(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(text, NOW)


@given(st.datetimes(datetime(1970, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)))
def test_iso_times_mean_what_they_say(time):
    assert parse_time(time.isoformat(), NOW)[0] == time


@pytest.mark.parametrize(
    ("text", "length_ms"),
    [
        *(("2026-03-14 2pm", 3_600_000), ("2026-03-14 14:30", 60_000), ("2026-03-14 20:00+05:30", 60_000)),
        *(("14.03.2026 14:30:07", 1000), ("2026-03-14T14:30:00Z", 1000), ("2026-03-14 14:30:07,2", 100)),
        *(("2026-03-14T14:30:07.000Z", 1), ("20260314T143007.250Z", 1), ("2 hours ago", 1), ("now", 1)),
    ],
)
def test_a_time_covers_its_last_digit(text, length_ms):
    first, last = parse_time(text, NOW)
    assert last - first == timedelta(milliseconds=length_ms - 1)


PIECES = [
    "2026",
    "03",
    "4",
    "31",
    "99",
    "0001",
    "9999",
    "Mar",
    "T",
    "Z",
    "pm",
    "UTC",
    "h",
    "ago",
    "today",
    *"-/:.+ ,",
]


@settings(max_examples=300)
@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=12).map("".join)))
def test_anything_else_is_a_time_or_a_clear_error(text):
    with suppress(InputError):
        first, last = parse_time(text, NOW)
        assert first <= last and first.tzinfo is UTC
