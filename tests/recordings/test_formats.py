"""Each format, written by its usual library or by the instruments of others."""

import pickle
import tracemalloc

import numpy as np
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, RootObject, TdmsFile, TdmsWriter
from scipy.io import savemat

from daqd.errors import InputError
from daqd.recordings.formats import lvm, tdms_index
from daqd.recordings.reader import WaveformFile, read_recording
from daqd.recordings.writers import write_csv, write_tdms
from daqd.signals import Snapshot, Stream

X = np.random.default_rng(1).normal(0, 0.2, (2, 3_000)).astype(np.float32)
G = 9.80665


def save_tdms(path, samples, **properties):
    with TdmsWriter(path) as writer:
        channels = zip(("drive end", "fan end"), samples, strict=True)
        writer.write_segment([ChannelObject("run", name, row, properties) for name, row in channels])


def lvm_text(separator, starts):
    lines = ["LabVIEW Measurement|", f"Separator|{'Comma' if separator == ',' else 'Tab'}", "X_Columns|No"]
    lines.append("***End_of_Header***|")
    for start, part in zip(starts, np.hsplit(X, len(starts)), strict=True):
        lines += ["|", "Channels|2||", "Date|2024/05/01|2024/05/01|", f"Time|{start}|{start}|"]
        lines += [
            "Y_Unit_Label|g|g|",
            "Delta_X|0.001|0.001|",
            "***End_of_Header***|||",
            "X_Value|a|b|Comment",
        ]
        lines += [f"|{a:.9g}|{b:.9g}" for a, b in part.T]
    return "\r\n".join(lines).replace("|", separator)


def test_tdms_gives_names_rate_time_and_units(tmp_path):
    start = np.datetime64("2024-05-01T00:00:00")
    save_tdms(tmp_path / "a.tdms", X * G, wf_increment=1 / 25_600, unit_string="m/s^2", wf_start_time=start)
    recording = read_recording(tmp_path / "a.tdms")
    assert (recording.channels, recording.rate_hz) == (("drive_end", "fan_end"), 25_600)
    assert recording.time == 1_714_521_600
    np.testing.assert_allclose(recording.samples, X, rtol=1e-6)


def test_labviews_default_increment_is_no_rate(tmp_path):
    save_tdms(tmp_path / "a.tdms", X, wf_increment=1.0)
    with pytest.raises(InputError, match="Add --rate"):
        read_recording(tmp_path / "a.tdms")


def test_a_tdms_file_of_one_huge_chunk_is_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(tdms_index, "LARGEST_CHUNK_BYTES", 1 << 20)
    samples = np.tile(X, 2_000)
    save_tdms(tmp_path / "a.tdms", samples, wf_increment=1e-4)
    tracemalloc.start()
    assert sum(1 for _ in WaveformFile(tmp_path / "a.tdms").pieces()) > 5
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples[0].nbytes
    np.testing.assert_array_equal(read_recording(tmp_path / "a.tdms").samples, samples)


@pytest.mark.parametrize("separator", ",\t")
def test_lvm_segments_join_and_their_pauses_show(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(lvm, "HEAD", 700)
    (tmp_path / "a.lvm").write_bytes(lvm_text(separator, ["10:00:00", "10:00:01.01", "10:01:00"]).encode())
    (tmp_path / "a.lvm.pkl").write_bytes(pickle.dumps("never loaded"))
    file = WaveformFile(tmp_path / "a.lvm")
    assert (file.channels, file.rate_hz, file.time) == (("a", "b"), 1_000, 1_714_557_600)
    assert [piece.pause_s for piece in file.pieces() if piece.pause_s] == [pytest.approx(57.99)]
    np.testing.assert_array_equal(np.hstack([piece.samples for piece in file.pieces()]), X)


def test_wav_is_flagged_as_uncalibrated(tmp_path):
    soundfile.write(tmp_path / "a.WAV", X.T, 48_000, "PCM_24")
    recording = read_recording(tmp_path / "a.WAV", channels="2")
    assert (recording.channels, recording.rate_hz) == (("ch2",), 48_000)
    assert "full scale" in recording.notes[0]
    np.testing.assert_allclose(recording.samples, X[1:], atol=1e-6)


def test_matlab_structs_with_their_rate_and_unit(tmp_path):
    bearing = {"fs": 48_828, "unit": "m/s^2", "t": np.arange(3_000) / 48_828, "raw": {"acc": X.T * G}}
    savemat(tmp_path / "a.mat", {"bearing": bearing, "loads": [1.0, 3.0, 2.0], "who": "someone"})
    recording = read_recording(tmp_path / "a.mat")
    assert (recording.channels, recording.rate_hz) == (("bearing.raw.acc_1", "bearing.raw.acc_2"), 48_828)
    np.testing.assert_allclose(recording.samples, X, rtol=1e-6)


@pytest.mark.parametrize("array", [X, X.T, np.vstack([np.arange(3_000), X]).T, np.rec.fromarrays(X)])
def test_numpy_arrays_in_any_orientation(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(read_recording(tmp_path / "a.npy", 1_000).samples, X)


def test_numpy_archives_but_no_pickles(tmp_path):
    np.savez(tmp_path / "a.npz", fs=12_000, x=X[0])
    assert read_recording(tmp_path / "a.npz").rate_hz == 12_000
    np.save(tmp_path / "b.npy", np.array([{}, {}]))
    np.savez(tmp_path / "b.npz", x=np.array([{}, {}]))
    for name in ("b.npy", "b.npz"):
        with pytest.raises(InputError, match=r"[oO]bject"):
            read_recording(tmp_path / name, 1_000)


@pytest.mark.parametrize("suffix", ["tdms", "lvm", "uff", "wav", "mat", "npy", "npz", "csv"])
def test_a_damaged_or_missing_file_is_named(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with pytest.raises(InputError, match="No such file"):
        read_recording(path, 1_000)
    path.write_bytes(np.random.default_rng(2).bytes(5_000))
    with pytest.raises(InputError, match=path.name):
        read_recording(path, 1_000)


@pytest.mark.parametrize(("name", "write"), [("a.tdms", write_tdms), ("a.csv", write_csv)])
def test_exports_read_back_exactly(tmp_path, name, write):
    stream = Stream("simulated", 25_600.0, ("x", "y"), (None, None))
    waveforms = [(stream, Snapshot(X * n, 1.7e9 + 60 * n, 60)) for n in (1, 2)]
    assert write(tmp_path / name, iter(waveforms)) == 2
    recording = read_recording(tmp_path / name)
    assert (recording.channels, recording.rate_hz, recording.time) == (("x", "y"), 25_600, 1.7e9 + 60)
    assert "2 parts were joined" in recording.notes[-1]
    np.testing.assert_array_equal(recording.samples, np.hstack([X, X * 2]))


@pytest.mark.parametrize(
    ("name", "shape", "rate_hz", "first"),
    [
        ("big_endian.tdms", (2, 3_500), 1_000, 0),
        ("raw1.tdms", (7, 2_000), 50_000, -0.18402661),
        ("binary8byte.uff", (1, 250), 100, 0),
        ("time-history-not-all-columns-filled.uff", (1, 13), 20_000, -3.81956 / G),
        ("long_single_header_multi_ch.lvm", (3, 16_384), 1_024, 0.05253),
        ("multi_time_column.lvm", (1, 3), 51_200, 0.532608),
        ("short.lvm", (1, 10), 25_600, 1.204792 / G),
        ("with_empty_fields.lvm", (3, 7), 1_000, -0.011923),
    ],
)
def test_real_files(data, name, shape, rate_hz, first):
    recording = read_recording(data / "formats" / name)
    assert recording.samples.shape == shape
    assert (recording.rate_hz, recording.samples[0, 0]) == pytest.approx((rate_hz, first))


@pytest.mark.parametrize(
    ("name", "cause"), [("Digital_Input.tdms", "digital"), ("sample_dataset58_psd.uff", "spectrum")]
)
def test_real_files_without_a_waveform(data, name, cause):
    with pytest.raises(InputError, match=f"no waveform.*{cause}"):
        read_recording(data / "formats" / name)


def test_public_matlab_records(data):
    cwru = read_recording(data / "cwru/12k_DE/118.mat", 12_000)
    assert cwru.channels == ("X118_DE_time", "X118_FE_time", "X118_BA_time")
    assert read_recording(data / "harbin/Normal_600.mat", 51_200).samples.shape == (1, 262_144)


def test_uff_records_take_the_files_own_units_where_they_name_none(tmp_path):
    units = {"type": 164, "units_code": 5, "units_description": "mm", "temp_mode": 1}
    sets = [units | {"length": 1_000.0, "force": 1_000.0, "temp": 1.0, "temp_offset": 273.15}]
    for node, row in enumerate(X.astype(float), 1):
        record = {"type": 58, "binary": 0, "func_type": 1, "abscissa_spacing": 1, "rsp_ent_name": "housing"}
        record |= {"rsp_node": node, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0, "orddenom_spec_data_type": 0}
        record |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
        sets.append(record | {"x": np.arange(3_000) / 2_000, "data": row * G * 1_000})
    pyuff.UFF(str(tmp_path / "a.uff")).write_sets(sets, "overwrite")
    recording = read_recording(tmp_path / "a.uff")
    assert (recording.channels, recording.rate_hz) == (("housing", "housing_2"), 2_000)
    np.testing.assert_allclose(recording.samples, X, rtol=1e-5)


def test_uff_in_inches_under_any_name(tmp_path):
    units = {"type": 164, "units_code": 7, "units_description": "IN", "temp_mode": 1, "force": 0.2248}
    sets = [units | {"length": 1 / 0.0254, "temp": 1.8, "temp_offset": 459.67}]
    for kind, row in ((13, X[1]), (12, X[0] * G / 0.0254)):
        record = {
            "type": 58,
            "binary": 0,
            "func_type": 1,
            "abscissa_spacing": 1,
            "ordinate_spec_data_type": kind,
        }
        record |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0, "orddenom_spec_data_type": 0}
        sets.append(
            record
            | {"abscissa_spec_data_type": 17, "x": np.arange(3_000) / 51_200, "data": row.astype(float)}
        )
    pyuff.UFF(str(tmp_path / "a.dat")).write_sets(sets, "overwrite")
    recording = read_recording(tmp_path / "a.dat")
    assert recording.rate_hz == 51_200
    assert "is load by its record's data type" in recording.notes[0]
    np.testing.assert_allclose(recording.samples, X[:1], rtol=1e-5)


@pytest.mark.parametrize("times", [True, False])
def test_an_lvm_step_of_six_decimals_is_refined_by_the_times_or_noted(tmp_path, times):
    lines = lvm_text("|", ["10:00:00"]).replace("0.001|", "0.000020|").splitlines()
    if times:
        lines[2] = "X_Columns|One"
        lines[-3_000:] = [f"{n / 51_200:.6f}{line}" for n, line in enumerate(lines[-3_000:])]
    (tmp_path / "a.txt").write_text("\n".join([*lines, lines[-1][:11]]).replace("|", "\t"))
    recording = read_recording(tmp_path / "a.txt")
    assert recording.rate_hz == (51_200 if times else 50_000)
    assert ["two digits" in note for note in recording.notes] == [False] + [True] * (not times)
    np.testing.assert_array_equal(recording.samples, X)


def test_tdms_with_a_channel_of_times_and_the_speed_as_a_property(tmp_path):
    times = np.datetime64("2024-05-01", "us") + 125 * np.arange(3_000)
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        channels = [ChannelObject("run", "Time", times), ChannelObject("run", "acc", X[0])]
        writer.write_segment([RootObject({"Shaft_Speed_RPM": 1_500}), *channels])
    recording = read_recording(tmp_path / "a.tdms")
    assert (recording.channels, recording.rate_hz, recording.rpm) == (("acc",), 8_000, 1_500)
    assert recording.time == 1_714_521_600


def test_bursts_in_one_tdms_channel_keep_their_times(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for start_ms, part in zip((0, 103, 600_000), np.split(X[0], 3), strict=True):
            properties = {"wf_increment": 1e-4, "wf_start_time": np.datetime64("2024-05-01", "ms") + start_ms}
            writer.write_segment([ChannelObject("run", "acc", part, properties)])
    file = WaveformFile(tmp_path / "a.tdms")
    assert file.time == 1_714_521_600
    assert [piece.pause_s for piece in file.pieces()] == [0, 0, pytest.approx(599.797)]
    np.testing.assert_array_equal(np.hstack([piece.samples for piece in file.pieces()]), X[:1])


def test_a_start_time_that_daqmx_writes_after_the_first_values(data):
    assert read_recording(data / "formats/raw1.tdms").time == 1_481_841_321


@pytest.mark.parametrize("largest", [100, 1 << 20])
def test_a_tdms_scale_is_applied_or_named(tmp_path, monkeypatch, largest):
    monkeypatch.setattr(tdms_index, "LARGEST_CHUNK_BYTES", largest)
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Linear_Slope": 2.0, "NI_Scale[0]_Linear_Y_Intercept": 0.0}
    for kind, size in (("Linear", 2), ("Reciprocal", 1)):
        save_tdms(tmp_path / "a.tdms", X, unit_string="g", **scale, **{"NI_Scale[0]_Scale_Type": kind})
        recording = read_recording(tmp_path / "a.tdms", 1_000)
        np.testing.assert_array_equal(recording.samples, X * size)
        assert ("Reciprocal scale is not applied" in str(recording.notes)) == (size == 1)


@pytest.mark.parametrize("name", ["big_endian.tdms", "raw1.tdms", "Digital_Input.tdms"])
def test_the_index_of_real_tdms_files_agrees_with_nptdms(data, monkeypatch, name):
    monkeypatch.setattr(tdms_index, "LARGEST_CHUNK_BYTES", 0)
    path = data / "formats" / name
    index = tdms_index.read_index(path)
    for channel in (channel for group in TdmsFile.read(path).groups() for channel in group.channels()):
        assert index[channel.path].length == len(channel)
        for chunk in index[channel.path].chunks:
            values = np.ndarray(chunk.count, chunk.dtype, path.read_bytes(), chunk.offset, (chunk.stride,))
            np.testing.assert_array_equal(values, channel[chunk.first : chunk.first + chunk.count])
