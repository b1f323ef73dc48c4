"""Small files that would take gigabytes are refused, with the limit, before they take much."""

import gzip
import struct
import tracemalloc
import zlib
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from daqd.errors import InputError
from daqd.recordings.reader import read_recording
from daqd.training.manifest import read_manifest
from daqd.training.modelfile import load_model

HEADER = "file,channel,rate_hz,fault,severity,bearing_id"
CELL, STRUCT, CHAR, DOUBLE = 1, 2, 4, 6


def assert_refused(read, path, words):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("columns", "row", "rows", "words"),
    [
        (20_000, "a\n", 20_000, "limit of 1,000"),
        (0, "a\n", 8_000_000, "limit of 100,000 rows"),
        (994, "a\n", 20_000, "limit of 2,000 rows of 1,000 columns"),
        (0, ",", 16_000_000, "limit of 200,000 characters"),
    ],
)
def test_a_manifest(tmp_path, columns, row, rows, words):
    (tmp_path / "m.csv").write_text(HEADER + "".join(f",c{n}" for n in range(columns)) + "\n" + row * rows)
    assert_refused(read_manifest, tmp_path / "m.csv", words)


@pytest.mark.parametrize(("lists", "words"), [(30_000_000, "64 MB"), (10_000_000, "2,000,000 values")])
def test_a_model(tmp_path, lists, words):
    (tmp_path / "m").write_bytes(b'{"format": "daqd model", "model": [' + b"[]," * lists + b"[]]}")
    assert_refused(load_model, tmp_path / "m", words)


def array(kind, count, content=b"", claimed=0):
    """The element of an array named x, whose last `claimed` bytes the caller may supply."""
    head = struct.pack("<4I", 6, 8, kind, 0) + struct.pack("<4I", 5, 8, count, 1) + b"\1\0\1\0x\0\0\0"
    return struct.pack("<2I", 14, len(head) + len(content) + claimed) + head + content


def doubles(count):
    return array(DOUBLE, count, struct.pack("<2I", 9, 8 * count), claimed=8 * count)


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        (doubles(200_000_000), "more than 1000 MB"),
        (array(CELL, 1, doubles(200_000_000)), "more than 1000 MB"),
        (array(CHAR, 400_000_000), "more than 1000 MB"),
        (array(CELL, 1_000_000_000), "more than 200,000 variables"),
        (array(STRUCT, 1, struct.pack("<2I", 14, 0) * 300_000), "more than 200,000 variables"),
    ],
    ids=["vector", "nested", "text", "cells", "fields"],
)
def test_a_compressed_matlab_file(tmp_path, variable, words):
    packed = zlib.compress(variable)
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    (tmp_path / "x.mat").write_bytes(header + struct.pack("<2I", 15, len(packed)) + packed)
    assert_refused(read_recording, tmp_path / "x.mat", words)


@pytest.mark.parametrize("compressed", [False, True])
def test_the_variables_of_a_matlab_file_count_together(tmp_path, monkeypatch, compressed):
    path, signal = tmp_path / "x.mat", np.random.default_rng(0).normal(size=200_000)
    variables = {"a": signal, "s": {"b": signal, "fs": 1000, "note": "text"}, "c": signal}
    savemat(path, variables, do_compression=compressed)
    monkeypatch.setattr("daqd.recordings.formats.matlab_size.LARGEST_LOADED_MB", 4.9)
    assert read_recording(path, 1000, "c").samples.shape == (1, 200_000)
    monkeypatch.setattr("daqd.recordings.formats.matlab_size.LARGEST_LOADED_MB", 4.7)
    assert_refused(read_recording, path, "unpacks to more than")


def test_a_workbook_with_one_cell_in_the_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1.5
    book.save(tmp_path / "a.xlsx")
    assert_refused(read_recording, tmp_path / "a.xlsx", "more than 10,000,000 cells")


@pytest.mark.parametrize(
    ("shape", "chunks", "words"),
    [((10**12,), (1_000,), "200 times its size"), ((90_000_000,), (90_000_000,), "chunks of more than")],
)
def test_an_hdf5_data_set_that_was_never_written(tmp_path, shape, chunks, words):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", shape, "f8", chunks=chunks)
    assert_refused(read_recording, tmp_path / "a.h5", words)


def test_hdf5_groups_that_contain_themselves(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["again"] = file["/"]
    assert_refused(read_recording, tmp_path / "a.h5", "nested more than 16 deep")


@pytest.mark.parametrize("name", ["a.gz", "a.zip", "a.parquet", "a.flac"])
def test_a_file_that_shrank_more_than_any_recording(tmp_path, monkeypatch, name):
    monkeypatch.setattr("daqd.recordings.unpacking.SMALL_BYTES", 100_000)
    path, zeros = tmp_path / name, np.zeros(1_000_000)
    if name == "a.gz":
        path.write_bytes(gzip.compress(b"0\n" * 1_000_000))
    elif name == "a.zip":
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", b"0\n" * 1_000_000)
    elif name == "a.flac":
        soundfile.write(path, zeros, 8_000)
    else:
        pd.DataFrame({"x": zeros}).to_parquet(path)
    assert_refused(read_recording, path, "200 times its size")
