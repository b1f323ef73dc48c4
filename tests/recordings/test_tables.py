import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.recordings.tables import parse_number, read_rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_rows_keep_their_line_numbers(tmp_path, delimiter):
    path = tmp_path / "manifest.csv"
    content = '\ufeffMy records\r\n\r\n File ,Rate Hz,note\r\n"a b.mat",12000\r\n,,\r\nc.mat, 1.5 ,x\r\n'
    path.write_bytes(content.replace(",", delimiter).encode())
    rows = [(row.line, row.cells) for row in read_rows(path, ("file", "rate_hz"))]
    assert rows == [
        (4, {"file": "a b.mat", "rate_hz": "12000", "note": ""}),
        (6, {"file": "c.mat", "rate_hz": "1.5", "note": "x"}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("file,x\n", "no column named rate"), ("file,rate\na,1,5\n", "line 2"), ("file,rate,file\n", "twice")],
)
def test_a_bad_table_names_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path / "t.csv", ("file", "rate"))


def test_a_number_with_two_readings_is_refused():
    assert parse_number("1796,5") == parse_number("1796.5") == 1796.5
    with pytest.raises(InputError, match="ambiguous"):
        parse_number("12,000")


@given(st.text('a,;"\n\r\0\t'))
def test_any_text_gives_rows_or_a_cause(tmp_path_factory, junk):
    path = tmp_path_factory.getbasetemp() / "junk.csv"
    path.write_text("file,rate\n" + junk)
    try:
        assert all(set(row.cells) == {"file", "rate"} for row in read_rows(path, ("file", "rate")))
    except InputError as error:
        assert "junk.csv" in str(error)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_table_as_excel_saves_it_on_windows(tmp_path, encoding):
    (tmp_path / "t.txt").write_bytes("file\trate\r\nLagerschäden/außen.mat\t1\r\n".encode(encoding))
    assert read_rows(tmp_path / "t.txt", ("file", "rate"))[0].cells["file"] == "Lagerschäden/außen.mat"


@pytest.mark.parametrize("cell", ["10,000", "1,250", "25,601"])
def test_the_advice_for_an_ambiguous_number_works(cell):
    with pytest.raises(InputError) as error:
        parse_number(cell)
    whole, fraction = str(error.value).partition("write ")[2].split(" or ")
    assert parse_number(whole) == pytest.approx(1_000 * parse_number(fraction))
    assert len(fraction.partition(".")[2]) != 3
