"""A life's order is certain or refused, and no file is left out without a true reason."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.recordings.folder import list_life
from daqd.recordings.order import order_of

TIMES = [datetime(2023, 12, 29, 21, 5, 7) + timedelta(hours=11 * n) for n in range(12)]
FORMS = [
    "rig_%Y-%m-%d_%H-%M-%S",
    "%Y.%m.%d.%H.%M.%S",
    "b1_1_%Y_%m_%d_%H_%M_%S",
    "%Y%m%d%H%M%S",
    "data-%Y%m%dT%H%M%SZ",
    "%y%m%d_%H%M%S",
    "%y-%m-%d_%H%M%S",
    "rig %d.%m.%Y %H.%M.%S",
    "%m-%d-%Y %I-%M-%S %p",
    "%Y-%m-%d at %I.%M.%S%p",
    "%d%b%Y_%H%M%S",
    "%d-%b-%y %Hh%Mm%Ss",
    "%B %d, %Y %H_%M_%S",
    "%a %b %d %H-%M-%S %Y",
    "%H-%M-%S_%d-%m-%Y",
    "%d%m%Y_%H%M%S",
    "%Y年%m月%d日%H时%M分%S秒",
]


@pytest.fixture
def listed(tmp_path):
    def listed(names, times=None):
        for name in names:
            (tmp_path / name).write_text("1")
        return list_life(tmp_path, lambda path: (times or {}).get(path.name))

    return listed


@pytest.mark.parametrize("form", FORMS)
def test_dates_in_names_give_the_order_and_the_times(listed, form):
    names = [f"{time:{form}}.csv" for time in TIMES]
    listing = listed(names)
    assert [entry.path.name for entry in listing.entries] == names
    assert [entry.time for entry in listing.entries] == [1_703_883_907 + 39_600 * n for n in range(12)]


@settings(max_examples=150)
@given(
    st.sampled_from(FORMS),
    st.datetimes(datetime(2005, 1, 1), datetime(2035, 1, 1)),
    st.lists(st.integers(0, 60 * 86_400), min_size=2, max_size=6, unique=True),
)
def test_dated_names_are_never_put_in_a_wrong_order(form, start, offsets):
    names = [f"{start + timedelta(seconds=offset):{form}}" for offset in sorted(offsets)]
    try:
        assert order_of(names).places == list(range(len(names)))
    except InputError as error:
        assert "date order" in str(error)


@pytest.mark.parametrize(
    "names",
    [
        "test.csv test_1.csv test_2.csv test_10.csv",
        "test.csv test_1.csv",
        "run.lvm run(2).lvm run(3).lvm",
        "999999999.csv 1000000000.csv",
        "1709632800123.csv 1709636400000.csv",
        "0.5h.csv 1h.csv 1.25h.csv 1.5h.csv 10h.csv",
        "001_new.csv 002_new.csv 003_new.csv 004_worn.csv 005_failed.csv",
        "healthy_1.csv healthy_2.csv healthy_3.csv faulty_4.csv faulty_5.csv",
        "1800rpm_1.csv 900rpm_2.csv 1800rpm_3.csv",
        "day1_1.csv day1_2.csv day2_1.csv day10_1.csv",
        "20240305_058.csv 20240305_060.csv 20240306_001.csv",
        "1_2024-10-27_02-50.csv 2_2024-10-27_02-00.csv 3_2024-10-27_02-10.csv",
        "2024-10-27T0250+0200.csv 2024-10-27T0200+0100.csv",
        "1.csv.gz 2.csv.gz 3.csv",
        "a.001 a.002 a.010",
        "9-59-00.csv 10-00-00.csv 10-01-00.csv",
        "2024-03-05_1000_ok.csv 2024-03-05_1100_ok.csv 2024-03-05_1200_noisy.csv",
    ],
)
def test_other_names_that_are_certain(listed, names):
    listing = listed(names.split())
    assert ([entry.path.name for entry in listing.entries], listing.left_out) == (names.split(), {})


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("01-02-2024.csv 02-01-2024.csv", "day first or month first|month first or day first"),
        ("30-01.csv 31-01.csv 01-02.csv", "more than one number varies"),
        ("ch1_1.csv ch1_2.csv ch2_1.csv ch2_2.csv", "numbered by channel"),
        ("b1_20240305_1000.csv b2_20240305_1000.csv b1_20240305_1100.csv b2_20240305_1100.csv", "same place"),
        ("23-58-00.csv 23-59-00.csv 00-00-00.csv", "midnight"),
        ("235800.csv 235900.csv 000000.csv", "midnight"),
        ("Mar30.csv Mar31.csv Apr01.csv", "cannot be read"),
        ("new.csv worn.csv failed.csv", "do not show"),
        ("3fa9c1.csv 77b0e2.csv c41d09.csv 0be5aa.csv", "do not show|not certain"),
        ("1.csv 01.csv 2.csv", "same place"),
    ],
)
def test_an_uncertain_order_is_refused(listed, names, words):
    with pytest.raises(InputError, match=words):
        listed(names.split())


def test_the_times_in_the_files_settle_what_the_names_leave_open(listed):
    times = {"new.tdms": 10.0, "worn.tdms": 20.0, "failed.tdms": 30.0}
    assert [(entry.path.name, entry.time) for entry in listed(times, times).entries] == list(times.items())


def test_dates_with_two_readings_and_one_order_are_noted(listed):
    listing = listed([f"0{day}-02-2024.csv" for day in (1, 2, 3)])
    assert listing.entries[1].time - listing.entries[0].time == 86_400
    assert "day first" in listing.notes[0]


def test_each_file_left_out_has_its_reason(listed):
    strays = ["2 - Copy.xlsx", "2024_summary.xlsx", "plot.png", "~$1.xlsx"]
    listing = listed(["1.xlsx", "2.xlsx", "3.xlsx", *strays])
    assert len(listing.entries) == 3
    assert list(listing.left_out) == strays
    assert [reason[:11] for reason in listing.left_out.values()] == [
        *["not named l"] * 2,
        "no recordin",
        "a temporary",
    ]
