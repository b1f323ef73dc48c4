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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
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
