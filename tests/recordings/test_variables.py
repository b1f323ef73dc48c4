"""Named variables in MATLAB, HDF5 and NumPy files, and the descriptions beside them."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from daqd.errors import InputError
from daqd.recordings.reader import read_recording

G = 9.80665
A, B = np.random.default_rng(6).normal(0, 0.3, (2, 900))
T = np.arange(900) / 12_800


def cells(*items):
    array = np.empty(len(items), object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def structs(*items):
    return np.array([tuple(item.values()) for item in items], [(key, object) for key in items[0]])


def save_7_3(path, variables):
    """As MATLAB does: arrays turned, text as UTF-16 codes, and cells and arrays of structs as references."""

    def refer(items):
        return np.array(
            [[put(file.require_group("#refs#"), str(next(numbers)), item).ref] for item in items],
            h5py.ref_dtype,
        )

    def put(group, name, value):
        if isinstance(value, dict):
            made, kind = group.create_group(name), "struct"
            for key, item in value.items():
                put(made, key, item)
        elif isinstance(value, str):
            made, kind = (
                group.create_dataset(name, data=np.uint16([[ord(letter)] for letter in value])),
                "char",
            )
        elif np.asarray(value).dtype.names:
            made, kind = group.create_group(name), "struct"
            for key in value.dtype.names:
                made[key] = refer(value[key])
        elif np.asarray(value).dtype == object:
            made, kind = group.create_dataset(name, data=refer(value)), "cell"
        else:
            made, kind = group.create_dataset(name, data=np.atleast_2d(value).T, compression="gzip"), "double"
        made.attrs["MATLAB_class"] = np.bytes_(kind)
        return made

    numbers = iter(range(1_000))
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[savemat, save_7_3])
def read(request, tmp_path):
    def read(variables, **options):
        request.param(tmp_path / "a.mat", variables)
        return read_recording(tmp_path / "a.mat", **options)

    return read


LAYOUTS = {
    "the shaft's rate beside that of sampling": {"b": {"sr": 12_800, "gs": A, "load": 300, "rate": 25}},
    "an interval": {"acc": A, "dt": 1 / 12_800},
    "an oscilloscope": {"A": A, "Tinterval": np.float32(1 / 12_800), "Tstart": 0.0, "Length": 900},
    "an axis and a quantity": {
        "Signal": {
            "x": {"increment": 1 / 12.8, "quantity": {"label": "ms"}},
            "y": {"values": A * G, "quantity": {"label": "m/s^2"}},
        }
    },
    "a header for each channel": {
        "File_Header": {"SampleFrequency": "12800,00"},
        "Channel_1_Data": A * G,
        "Channel_1_Header": {"Unit": "m/s²", "SignalName": "housing"},
        "Channel_2_Data": 900 + B,
        "Channel_2_Header": {"Unit": "N", "SignalName": "ram"},
    },
    "owners in the names": {
        "acc": A * 1e3,
        "acc_unit": "mg",
        "fs_acc": 12_800,
        "oil": B[:90],
        "fs_oil": 1_280,
    },
    "lists of names and units": {
        "data": np.column_stack([T, A * G, B]),
        "names": cells("time", "housing", "ram"),
        "units": cells("s", "m/s2", "kN"),
    },
    "an array of structs": {
        "fs": 12_800,
        "Y": structs(
            {"Name": "motor", "Unit": "A", "Data": B}, {"Name": "housing", "Unit": "m/s2", "Data": A * G}
        ),
    },
    "a spectrum beside the waveform": {"t": T, "x": A, "f": np.arange(451) * 14.2, "P1": abs(B[:451])},
    "a slow channel with times of its own": {
        "oil": {"t": T[::9] * 9, "v": B[:100]},
        "fast": {"t": T, "v": A},
    },
    "a unit of something else": {"acc": A, "Fs": 12_800, "load": {"value": 3.0, "unit": "kN"}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rate_and_the_unit_are_found(read, layout):
    recording = read(LAYOUTS[layout])
    assert recording.rate_hz == 12_800
    np.testing.assert_allclose(recording.samples, [A], atol=1e-6)
    assert ("housing" in str(LAYOUTS[layout])) == (recording.channels == ("housing",))


@pytest.mark.parametrize(
    ("variables", "rpm"),
    [({"X105RPM": 1797}, 1797), ({"rate": 25}, 1500), ({"speed": 30}, None), ({"rpm": 900, "speed": 0}, 900)],
)
def test_the_shaft_speed(read, variables, rpm):
    assert read({"x": A, "sr": 12_800} | variables).rpm == rpm


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"x": A, "fs": 12_800, "dt": 1e-4}, "variable fs .* 12800 Hz, but variable dt as 10000 Hz"),
        ({"x": A, "rate": 30}, "Add --rate"),
        ({"x": A, "fs": 25.6}, "Add --rate"),
        ({"x": A.reshape(3, 10, 30), "fs": 12_800}, "3 dimensions"),
        ({"s": {"x": {"increment": 2.5, "unit": "Hz"}, "y": abs(A)}, "fs": 12_800}, "spectrum"),
    ],
)
def test_what_is_not_certain_is_refused(read, variables, words):
    with pytest.raises(InputError, match=words):
        read(variables)


def test_a_factor_that_is_not_applied_is_named(read):
    assert (
        "factor 0.102 of variable scale_factor" in read({"x": A, "fs": 1e4, "scale_factor": 0.102}).notes[0]
    )


def test_hdf5_attributes_and_tables(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update(sample_rate=12_800, rpm=1_500, operator="someone")
        file.create_dataset("rig/acc", data=A * G, chunks=(100,)).attrs["units"] = "m s-2"
        file.create_dataset("rig/ram", data=B).attrs["units"] = np.bytes_("kN")
        file["log"] = np.rec.fromarrays([T, B], names="t,x_g")
    recording = read_recording(tmp_path / "a.h5")
    assert (recording.channels, recording.rate_hz, recording.rpm) == (("log.x_g", "rig.acc"), 12_800, 1_500)
    np.testing.assert_allclose(recording.samples, [B, A], atol=1e-6)


def test_hdf5_reads_no_other_file(tmp_path):
    (tmp_path / "other").write_bytes(A.tobytes())
    with h5py.File(tmp_path / "b.h5", "w") as other, h5py.File(tmp_path / "a.h5", "w") as file:
        other["x"] = A
        file["linked"] = h5py.ExternalLink("b.h5", "x")
        file.create_dataset("stored", A.shape, A.dtype, external=[(tmp_path / "other", 0, A.nbytes)])
    with pytest.raises(InputError, match=r"no waveform.*another file"):
        read_recording(tmp_path / "a.h5", 1e4)
