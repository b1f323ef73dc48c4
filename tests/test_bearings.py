import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.bearings import CATALOGUE, Bearing, parse_bearing
from daqd.errors import InputError
from tests.impacts import ORDERS_6205


def test_orders_match_those_published_for_the_cwru_bearings():
    assert CATALOGUE["6205"].orders._asdict() == pytest.approx(ORDERS_6205, rel=1e-4)
    assert CATALOGUE["6203"].orders == pytest.approx((3.0530, 4.9469, 3.9874, 0.3817), rel=2e-4)


def test_the_contact_angle_counts():
    assert CATALOGUE["ZA-2115"].orders.outer * 2000 / 60 == pytest.approx(236.4, abs=0.1)


def test_names_and_figures_are_parsed():
    assert parse_bearing(" za-2115 ") == parse_bearing("16, 8.407, 71.5, 15.17") == CATALOGUE["ZA-2115"]


@pytest.mark.parametrize("text", ["6205-2RS", "SKF 6205-2RS1/C3", "6205zz", "nsk6205 DDU", "6205 EE"])
def test_makers_seals_and_clearances_change_nothing(text):
    assert parse_bearing(text) == CATALOGUE["6205"]


@pytest.mark.parametrize(
    "text",
    [
        "outer=3.585,inner=5.415",
        "outer=3.585, inner=5.415, ball=4.713, cage=0.398",
        "BPFO=3,585; BPFI=5,415; BSF=2,357; FTF=0,398",
    ],
)
def test_a_makers_rates_are_accepted(text):
    assert parse_bearing(text).orders._asdict() == pytest.approx(ORDERS_6205, rel=1e-3)


@given(st.integers(6, 40), st.floats(0.05, 0.3), st.floats(0, 45), st.sampled_from(["inner", "outer"]))
def test_rates_give_back_the_geometry(count, ratio, angle_deg, rotating):
    orders = Bearing(count, ratio, 1, angle_deg, rotating).orders
    assert Bearing.from_rates(*orders).orders == pytest.approx(orders)


def test_a_rotating_outer_ring_changes_only_the_cage():
    orders = parse_bearing("9,7.94,39.04,0,rotating=outer").orders._asdict()
    assert orders == pytest.approx(ORDERS_6205 | {"cage": 1 - ORDERS_6205["cage"]}, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("62050", "not a bearing"),
        ("6205 ETN9", "not a bearing"),
        ("outer=107.4,inner=162.2", "per turn"),
        ("outer=3.585", "must give outer= and inner="),
        ("outer=3.585,inner=5.415,ball=2.357", "spin="),
        ("6205,rotating=cage", "inner or outer"),
        ("6999", "name one of 6203"),
        ("9,7,94,39,04,0", "not a bearing"),
        ("9,39.04,7.94,0", "below the pitch"),
        ("2,7,39,0", "3 to 200"),
        ("9,nan,39,0", "above 0"),
        ("9,7,39,91", "0 to 90"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_bearing(text)


@given(st.text() | st.lists(st.integers(0, 300) | st.floats(), max_size=5).map(lambda n: str(n)[1:-1]))
def test_any_text_is_a_bearing_or_a_clear_error(text):
    try:
        bearing = parse_bearing(text)
    except InputError:
        return
    assert isinstance(bearing, Bearing)
    assert bearing.orders.outer + bearing.orders.inner == pytest.approx(bearing.count)
