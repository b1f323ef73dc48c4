"""Tables of samples as people save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.recordings.formats import text
from daqd.recordings.reader import read_recording

X = np.random.default_rng(0).normal(0, 0.2, (2, 400)).round(4)
TIME = np.arange(400) / 25_600


def table(*columns, delimiter=",", form="{:.8f}"):
    return "".join(delimiter.join(map(form.format, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(content, rate_hz=25_600, channels=None):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_recording(path, rate_hz, channels)

    return read


CLEAN = "left,right\n" + table(*X)
SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", "  ").replace(".", ","),
    "quoted decimal commas": '"left","right"\n' + table(*X, form='"{}"').replace(".", ","),
    "aligned": "  left  right\n" + table(*X, delimiter="", form="{:14.5E}"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title rows": "Rig 3, test 2.1\nGain,1.5\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "row of units": CLEAN.replace("right\n", "right\ng,g\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "no final line feed": CLEAN.strip(),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "footer": CLEAN + "\nEnd of data\nSamples,400\n" + "Checked by: someone\n" * 30,
    "totals": CLEAN + "Mean,0.01\nMax,0.7\n",
    "padding of a memory card": CLEAN + "\0" * 500,
    "last row cut short": CLEAN + "0.12",
    "last row cut after a comma": CLEAN + "0.12,",
    "last exponent cut": "left,right\n" + table(*X, form="{:.4e}") + "1.2000e-01,3.1",
    "header again": "left,right\n" + table(*X[:, :90]) + "left,right\n" + table(*X[:, 90:]),
    "numbers in the header": "25600,2\nleft,right\n" + table(*X),
    "row numbers of R": '"left","right"\n' + table(range(1, 401), *X, form="{}"),
    "a title for comments": "left,right,Comment\n" + table(*X),
    "a row for each channel": "left," + table(*X[:1].T) + "right," + table(*X[1:].T),
    "comment mark": "# " + CLEAN,
    "index of pandas": ",left,right\n" + table(range(400), *X, form="{}"),
    "column of words": "left,right,state\n" + table(*X, ['"fine, so far"'] * 400, form="{}"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_recording(read, way):
    recording = read(SAVED_AS[way])
    assert recording.channels == ("left", "right")
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


@pytest.mark.parametrize("top", ["", "\ufeff", "0,1\n", "Bearing test\n"])
def test_unnamed_columns_are_numbered(read, top):
    recording = read(top + table(*X))
    assert recording.channels == ("ch1", "ch2")
    np.testing.assert_array_equal(recording.samples, X.astype(np.float32))


def test_one_column_with_decimal_commas_is_not_two(read):
    np.testing.assert_array_equal(read(table(X[0]).replace(".", ",")).samples, X[:1].astype(np.float32))


@pytest.mark.parametrize("title", ["a (m/s^2)", "a [m/s²]", "a_m_s2", "a (m s-2)"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_metres_per_second_squared_become_g(read, title, encoding):
    recording = read(f"{title}\n{table(X[0] * 9.80665)}".encode(encoding))
    np.testing.assert_allclose(recording.samples[0], X[0], atol=1e-6)


def test_other_quantities_are_left_out_or_flagged(read):
    content = "a (g),b (V),Temperature\n" + table(*X, X[0] + 40)
    assert read(content).channels == ("a",)
    assert "2 (b) is in V; 3 (Temperature) is temperature by its title" in read(content).notes[0]
    assert "'V'" in read(content, channels="b").notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "time,a\n" + table(TIME, X[0]),
        "t (ms),a\n" + table(TIME * 1e3, X[0]),
        "Time [s],a\n" + table(TIME + 1.7e9, X[0], form="{:.6f}"),
        "time,a\n" + table(TIME.round(4), X[0]),
        "n,time,a\n" + table(range(400), TIME, X[0]),
        "stamp,a\n" + table([f"2024-05-01T10:00:{t:09.6f}" for t in TIME], X[0], form="{}"),
        "Sample rate: 25.6 kHz\na\n" + table(X[0]),
        table(TIME, X[0]),
    ],
    ids=range(8),
)
def test_a_stated_rate_is_used_and_time_is_not_scored(read, content):
    recording = read(content, None)
    assert recording.rate_hz == 25_600
    np.testing.assert_array_equal(recording.samples, X[:1].astype(np.float32))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        table(range(400), X[0]),
        "time,a\n" + table(TIME * 1e3, X[0]),
        "time,a\n" + table(np.sort(abs(X[1])) / 50, X[0]),
        "Sample rate: 25,600\n" + CLEAN,
    ],
    ids=["none", "index", "unknown unit", "uneven", "ambiguous"],
)
def test_a_rate_is_never_guessed(read, content):
    with pytest.raises(InputError, match="Add --rate"):
        read(content, None)


def test_channels_by_name_and_number(read):
    content = "time,<script>,=1+1,=1+1\n" + table(TIME, *X, X[0])
    assert read(content).channels == ("script", "1_1", "1_1_4")
    np.testing.assert_array_equal(read(content, channels="3, script").samples, X[::-1].astype(np.float32))
    for channels, cause in [("1", "a time or an index"), ("9", "no channel '9'"), ("2,2", "twice")]:
        with pytest.raises(InputError, match=cause):
            read(content, channels=channels)


def test_empty_cells_are_not_finite_and_shift_nothing(read):
    lines = CLEAN.splitlines()
    lines[1], lines[7], lines[9] = ",0.5", "NaN,-inf", "0.25,"
    expected = X.astype(np.float32)
    expected[:, [0, 6, 8]] = [[np.nan, np.nan, 0.25], [0.5, -np.inf, np.nan]]
    np.testing.assert_array_equal(read("\n".join(lines)).samples, expected)


@pytest.mark.parametrize(
    ("line", "row", "cause"),
    [
        (2, "n/a,0.5", "line 2, column 1: 'n/a'"),
        (2, "0.5", "line 2 has 1 cells"),
        (50, "0.5,0.1.2", "line 50, column 2"),
        (50, "0.5,0.5,0.5", "line 50 has 3 cells"),
        (300, "Total,3.5", "line 300, column 1"),
        (399, "0.5,oops", "line 399, column 2"),
    ],
)
def test_a_bad_row_is_named(read, line, row, cause):
    lines = CLEAN.splitlines()
    lines[line - 1] = row
    with pytest.raises(InputError, match=cause):
        read("\r\n".join(lines))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("left,right\n", "no table of numbers"),
        (bytes(range(256)), "binary file"),
        (table(*X).replace(".", ","), "commas mark both"),
        (table(*(X * 5_000), delimiter=";", form="{:,.0f}"), "thousands"),
        (table(*X.T[:100]) * 60, "one column per channel"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_says_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_chunks_join_without_a_seam(read, monkeypatch, ending):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1_001)
    np.testing.assert_array_equal(read(CLEAN.replace("\n", ending)).samples, X.astype(np.float32))


@settings(max_examples=60)
@given(st.floats(1e-30, 1e30) | st.floats(-1e3, -1e-9), st.sampled_from("efgE"), st.sampled_from(".,"))
def test_numbers_agree_with_python(tmp_path_factory, value, style, mark):
    cell = f"{value:.17{style}}"
    path = tmp_path_factory.getbasetemp() / "number.csv"
    path.write_text((CLEAN.replace(",", ";") + f"0.5;{cell}\n").replace(".", mark))
    assert read_recording(path, 25_600).samples[1, -1] == np.float32(float(cell))


@settings(max_examples=200)
@given(st.integers(0, 300), st.text('01.,;\t\r\n" e-#:(x', max_size=20), st.sampled_from([0, 60, 600]))
def test_a_mangled_table_is_read_or_refused_with_a_cause(tmp_path_factory, at, junk, length):
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_text(CLEAN[:length][:at] + junk + CLEAN[at:length])
    try:
        assert read_recording(path, 25_600).samples.size
    except InputError as error:
        assert "damaged" not in str(error)
