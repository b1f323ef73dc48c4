"""Workbooks, Parquet, sound, compressed files and zip archives."""

import bz2
import gc
import gzip
import lzma
import tempfile
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from daqd.errors import InputError
from daqd.recordings.life import open_life
from daqd.recordings.reader import read_recording

G = 9.80665
A = np.random.default_rng(7).normal(0, 0.2, 3_000).round(5)
T = np.arange(3_000) / 8_000
TEXT = ("t (s),a (g)\n" + "".join(f"{t:.6f},{a}\n" for t, a in zip(T, A, strict=True))).encode()


def assert_read(path, **options):
    recording = read_recording(path, **options)
    assert recording.rate_hz == 8_000
    np.testing.assert_allclose(recording.samples, [A], atol=1e-6)
    return recording


def test_a_workbook_with_a_sheet_of_settings_and_a_table_away_from_the_corner(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Sample rate", 8, "kHz"], ["Speed (rpm)", 1_500]):
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for row in (["Test 7"], [], [None, "Housing (m/s²)", None, "RMS", 0.2], *([None, a * G] for a in A)):
        sheet.append(row)
    book.create_sheet("Empty")
    book.save(tmp_path / "a.xlsx")
    recording = assert_read(tmp_path / "a.xlsx")
    assert (recording.channels, recording.rpm, recording.notes) == (("Housing",), 1_500, ())


def test_each_long_sheet_gives_channels(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        for name in ("DE", "NDE"):
            pd.DataFrame({"t (s)": T[:200], "a (g)": A[:200]}).to_excel(writer, sheet_name=name)
    assert read_recording(tmp_path / "a.xlsx").channels == ("DE.a", "NDE.a")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_parquet_with_an_index_of_times(tmp_path, zone):
    index = pd.date_range("2024-03-05", periods=len(A), freq="125us", tz=zone)
    frame = pd.DataFrame({"a": A * G, "rig": "north"}, index)
    frame.attrs = {"unit": "m/s2"}
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=1_000)
    assert assert_read(tmp_path / "a.parquet").time == index[0].timestamp()


def test_flac_with_the_level_of_full_scale(tmp_path):
    soundfile.write(tmp_path / "a.flac", A / 2, 8_000, "PCM_24")
    assert_read(tmp_path / "a.flac", unit="2g")


def test_a_wav_file_that_is_cut_short_or_was_never_closed(tmp_path):
    soundfile.write(tmp_path / "a.wav", A, 8_000, "FLOAT")
    whole = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(whole[:-4_000])
    cut = read_recording(tmp_path / "a.wav")
    assert (cut.samples.shape, "cut short" in cut.notes[0]) == ((1, 2_000), True)
    place = whole.index(b"data") + 4
    (tmp_path / "a.wav").write_bytes(b"RIFF\x24\0\0\0" + whole[8:place] + bytes(4) + whole[place + 4 :])
    assert "length of 0" in assert_read(tmp_path / "a.wav").notes[0]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_any_format_may_be_compressed_and_leaves_no_copy(tmp_path, monkeypatch, module):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    savemat(tmp_path / "a.mat", {"x": A, "fs": 8_000})
    for content in (TEXT, (tmp_path / "a.mat").read_bytes()):
        (tmp_path / "a.packed").write_bytes(module.compress(content))
        assert_read(tmp_path / "a.packed")
    gc.collect()
    assert not list((tmp_path / "scratch").iterdir())


def test_a_compressed_file_that_is_cut_short_gives_what_it_has(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT)[:-2_000])
    recording = read_recording(tmp_path / "a.csv.gz")
    assert "cut short" in recording.notes[0]
    np.testing.assert_allclose(recording.samples[0, :2_000], A[:2_000], atol=1e-6)


def test_a_zip_archive_is_a_folder(tmp_path):
    with ZipFile(tmp_path / "lives.zip", "w", ZIP_DEFLATED) as archive:
        for name in ("all/b1/10.csv", "all/b1/9.csv", "all/b2/1.csv", "__MACOSX/all/._b1"):
            archive.writestr(name, TEXT)
    with pytest.raises(InputError, match=r"Name one of the folders in it, such as .*lives\.zip.all.b1"):
        open_life(tmp_path / "lives.zip")
    assert len(list(open_life(tmp_path / "lives.zip/all/b1").snapshots())) == 2
    assert_read(tmp_path / "lives.zip/all/b1/9.csv")
    assert_read(tmp_path / "lives.zip/all/b2")
    with pytest.raises(InputError, match="holds 2 files"):
        read_recording(tmp_path / "lives.zip/all/b1")
    with pytest.raises(InputError, match="no such file"):
        read_recording(tmp_path / "lives.zip/3.csv")


@pytest.mark.parametrize("suffix", ["xls", "mat", "lvm", "dat"])
def test_the_content_decides_the_format(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(TEXT)
    assert_read(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(
    ("start", "words"),
    [(b"7z\xbc\xaf", "Unpack it"), (b"MDF     4.10", "MDF"), (b"\x80\x04", "pickle"), (b"TDSh", "index")],
)
def test_a_format_that_is_not_read_is_named(tmp_path, start, words):
    (tmp_path / "a").write_bytes(start + bytes(range(200)))
    with pytest.raises(InputError, match=words):
        read_recording(tmp_path / "a")
