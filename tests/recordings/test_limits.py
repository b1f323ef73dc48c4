"""Small files that would take gigabytes are refused, with the limit, before they take much."""

import struct
import tracemalloc
import zlib

import numpy as np
import pytest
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
