"""What the headers of analysers, oscilloscopes and loggers state, and what happens where they are silent."""

import numpy as np
import pytest

from daqd.errors import InputError
from daqd.recordings.reader import WaveformFile, read_recording
from daqd.recordings.units import split_title

G = 9.80665
A, B = np.random.default_rng(5).normal(0, 0.3, (2, 600))
N = np.arange(600)
T = N / 12_800


def rows(*columns, mark=",", end=""):
    cells = [[each] * len(A) if isinstance(each, str) else each for each in columns]
    spelled = (
        [f"{cell:.8f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in zip(*cells, strict=True)
    )
    text = "".join(mark.join(row) + end + "\n" for row in spelled)
    return text.replace(".", ",") if mark == ";" else text


def beside(remarks, table):
    lines = table.splitlines()
    return "".join(f"{remarks[n] if n < len(remarks) else ','},,{line}\n" for n, line in enumerate(lines))


def stamps(form):
    return [form.format(10 + t) for t in T]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **options):
        (tmp_path / "a.csv").write_bytes(content.encode(encoding))
        return read_recording(tmp_path / "a.csv", **options)

    return read


STATING_ALL = {
    "keys and values": "Rig: 3\nSample Rate [Hz]: 12800\nUnit: m/s^2\na,b\n" + rows(A * G, B * G),
    "one comment": "# fs=12.8kHz, unit=mg, operator=x\n" + rows(A * 1e3, B * 1e3, mark=" "),
    "grouped digits": "Sampling frequency\t12 800 Hz\nUnits\tG\n" + rows(A, B, mark="\t"),
    "samples per second": "Scan rate,12.8,kS/s\nBaud rate,115200\nx (g),y (g)\n" + rows(A, B),
    "an interval": "Sampling interval: 78.125 µs\nx [g],y [g]\n" + rows(A, B),
    "a rate given as a period": "Sampling rate: 0.078125 ms\nx [g],y [g]\n" + rows(A, B),
    "German": "Abtastrate;12,8 kHz\nZeit;Lager A;Lager B\ns;m/s²;m/s²\n" + rows(T, A * G, B * G, mark=";"),
    "labelled rows": "Channel name,t,a,b\nUnit,s,g,m/s2\nData\n" + rows(T, A, B * G),
    "labels above the times": "fs=12800\nName,a,b\nUnits,m/s2,g\nRange,50,50\n" + rows(T, A * G, B),
    "a unit for each channel": "Ch 1 unit: g\nCh 2 unit: m/s2\nfs: 12800\n" + rows(A, B * G),
    "details below the units": "t\ta\tb\ns\tmm/s²\tg\nT0=0\tT0=0\tT0=0\nHP off\tHP off\tHP off\n"
    + rows(T, A * G * 1e3, B, mark="\t"),
    "names, units and methods": '"TOA5","rig"\n"TIMESTAMP","RECORD","a","b"\n'
    + '"TS","RN","m/s^2","g"\n"","","Smp","Smp"\n'
    + rows(stamps('"2024-03-05 10:00:{:09.6f}"'), N, A * G, B),
    "units amid the titles": "Time/s,Acc [m/s2] DE,Acc <in/s^2> NDE\n" + rows(T, A * G, B * G / 0.0254),
    "units as words": "time in ms,a in m/s^2,b_mg\n" + rows(T * 1e3, A * G, B * 1e3),
    "titles from MATLAB": "Time_s,Acc_m_s_2_,b_ms2\n" + rows(T, A * G, B * G),
    "capitals": "TIME (S),A (M/S^2),B (G)\n" + rows(T, A * G, B),
    "microseconds": "micros,x (g),y (g)\n" + rows(7e6 + T * 1e6, A, B),
    "milliseconds since 1970": "timestamp,x (g),y (g)\n" + rows(1.7e12 + T * 1e3, A, B),
    "day-first stamps": "when;x (g);y (g)\n" + rows(stamps("05/03/2024 10:00:{:09.6f}"), A, B, mark=";"),
    "a date and a time column": "Date,Time,x (g),y (g)\n"
    + rows("3/5/2024", stamps("9:00:{:09.6f} PM"), A, B),
    "a time for each channel": "t1 (s),a (g),t2 (s),b (g)\n" + rows(T, A, T, B),
    "the rate in a column": "a (g),b (g),sample_rate\n" + rows(A, B, "12800"),
    "remarks beside the samples": beside(["Interval,78.125 us", "Y Units,m/s2"], rows(A * G, B * G)),
    "values under their keys": "SampleRate,Channels\n12800,2\na (g),b (g)\n" + rows(A, B),
    "titles with spaces": "Time [s] Acc X [m/s^2] Acc Y [g]\n" + rows(T, A * G, B, mark=" "),
    "comments with semicolons": ";SampleRate, 12800,Hz\n;Headers, time,x_g,y_g\n" + rows(T, A, B),
    "labels before the samples": '"TraceName","a","b"\n"VUnit","m/s2","g"\n'
    + '"HResolution",7.8125E-05,7.8125E-05\n'
    + '"HUnit","s","s"\n"Time",10:00:00.00,10:00:00.00\n'
    + rows("", A * G, B),
    "a clock in four columns": "h,m,s,ms,x (g),y (milli-g)\n" + rows("10", "5", "0", T * 1e3, A, B * 1e3),
    "an empty time": "t (s),a (g),b (g)\n" + rows(["" if n == 9 else t for n, t in enumerate(T)], A, B),
    "totals with no label": "t (s),a (g),b (g)\n" + rows(T, A, B) + ",3.5,-2.25\n",
}


@pytest.mark.parametrize("header", STATING_ALL)
def test_a_stated_rate_and_unit_are_used_with_no_assumption(read, header):
    recording = read(STATING_ALL[header])
    assert recording.rate_hz == 12_800
    np.testing.assert_allclose(recording.samples, [A, B], atol=1e-6)
    assert not [note for note in recording.notes if "--" in note]


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [("Zeit [µs];Lager außen [m/s²]", "cp1252"), ("时间\uff08us\uff09;加速度\uff08m/s2\uff09", "gbk")],
)
def test_windows_code_pages(read, titles, encoding):
    recording = read(f"{titles}\n" + rows(T * 1e6, A * G, mark=";"), encoding)
    assert (recording.rate_hz, recording.notes) == (12_800, ())
    np.testing.assert_allclose(recording.samples[0], A, atol=1e-6)


SCOPES = {
    "keys above values": "X,CH1,Start,Increment,\nSequence,Volt,-2e-2,7.8125e-05,\n"
    + rows(N, A / 10, end=","),
    "side by side": beside(["Record Length,600", "Source,CH1", "Vertical Units,V"], rows(T, A / 10, end=",")),
    "numbered channels": "x-axis,1\nsecond,Volt\n" + rows(T - 0.02, A / 10),
    "millivolts": "Time,Channel A\n(ms),(mV)\n\n" + rows(T * 1e3, A * 100),
    "a long header": "Model,X\nHorizontal Units,s\nVertical Units,V\nLabel,\nTIME,CH1\n" + rows(T, A / 10),
    "a channel of DAQmx": "Time (s),Voltage_0\n" + rows(T, A / 10),
}


@pytest.mark.parametrize("scope", SCOPES)
def test_volts_are_flagged_until_a_sensitivity_is_given(read, scope):
    flagged = read(SCOPES[scope])
    assert (flagged.rate_hz, len(flagged.channels)) == (12_800, 1)
    assert "--unit 100mV/g" in flagged.notes[0]
    np.testing.assert_allclose(read(SCOPES[scope], unit="100mV/g").samples[0], A, atol=1e-6)


@pytest.mark.parametrize(
    ("unit", "size"),
    [("m/s2", G), ("10,2 mV/(m/s^2)", 0.0102 * G), ("0.5V/g", 0.5), ("2048counts/g", 2048), ("50g", 0.02)],
)
def test_the_users_unit(read, unit, size):
    np.testing.assert_allclose(read(rows(A * size), rate_hz=1e4, unit=unit).samples[0], A, atol=1e-5)


def test_a_unit_for_each_channel_and_a_sensitivity_in_the_file(read):
    content = "t (s),a (V),b (V)\n" + rows(T, A / 10, B / 100)
    np.testing.assert_allclose(read(content, unit="100mV/g,10mV/g").samples, [A, B], atol=1e-5)
    stated = read("Sensitivity (mV/g),100,10\n" + content)
    np.testing.assert_allclose(stated.samples, [A, B], atol=1e-5)
    assert "from line 1" in stated.notes[0]


@pytest.mark.parametrize(
    ("unit", "words"),
    [("V", "sensitivity"), ("N", "cannot be"), ("", "cannot be"), ("0g", "cannot be"), ("g,g", "2 units")],
)
def test_a_wrong_unit_is_refused(read, unit, words):
    with pytest.raises(InputError, match=words):
        read(rows(T, A), unit=unit)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a\n", "no unit was found, so the values are taken as g. --unit"),
        ("All values in m/s2\na\n", "m/s2, from line 1, which mentions it. --unit"),
        ("a (mm/s)\n", "the unit is 'mm/s'"),
        ("Temperature unit: degC\nRange: 500 m/s2\na\n", "no unit was found"),
    ],
)
def test_each_assumption_is_one_line_that_names_its_option(read, content, words):
    (note,) = read(content + rows(A), rate_hz=1e4).notes
    assert words in note


@pytest.mark.parametrize(
    ("content", "words", "word", "note"),
    [
        (
            "fs: 20000\nt (s),a (g)\n",
            "line 1 .* 20000 Hz, but column t .* 12800 Hz.*--rate",
            {"rate_hz": 20_000},
            "12800",
        ),
        ("t (s),a (g)\ns,m/s2\n", "line 2 .* 'm/s2', but its title as 'g'.*--unit", {"unit": "g"}, "m/s2"),
    ],
)
def test_two_statements_that_disagree_are_named_and_the_user_decides(read, content, words, word, note):
    with pytest.raises(InputError, match=words):
        read(content + rows(T, A))
    recording = read(content + rows(T, A), **word)
    assert recording.rate_hz == word.get("rate_hz", 12_800)
    assert note in recording.notes[0]
    np.testing.assert_allclose(recording.samples[0], A, atol=1e-6)


@pytest.mark.parametrize(
    "header",
    [
        "Frequency (Hz),Amplitude (g)\n",
        "f,P1\n",
        "X unit: Hz\nline,a\n",
        "x,PSD (g^2/Hz)\n",
        "x,y\nHz,g rms\n",
    ],
)
def test_a_spectrum_is_refused(read, header):
    with pytest.raises(InputError, match="spectrum"):
        read(header + rows(N * 2.5, abs(A)), rate_hz=1e4)


def test_a_spectrum_without_titles_is_at_least_noted(read):
    assert "suits a spectrum" in read(rows(N * 2.5, abs(A)), rate_hz=1e4).notes[0]


def test_a_unit_that_is_not_known_is_not_taken_for_g(read):
    recording = read("t (s),a (g),ram (kips),air (%RH)\n" + rows(T, A, B, B))
    assert (recording.channels, "3 (ram_kips) is in kips" in recording.notes[0]) == (("a",), True)


def test_other_quantities_are_scored_only_by_the_users_word(read):
    content = "t (s),Load (lbf),Oil temp,a (g),spare (g)\n" + rows(T, 500 + B, 40 + T, A, "")
    assert read(content).channels == ("a",)
    assert "although it is temperature" in read(content, channels="Oil temp").notes[0]
    with pytest.raises(InputError, match=r"2 \(Load\) is load, by its unit.*--channels"):
        read("t (s),Load (kN)\n" + rows(T, A))


@pytest.mark.parametrize(
    "titles", ["acc_H,acc_V", "Acc (H),Acc (V)", "samples,n", "Load side,high_speed_acc", "a_min,b_s"]
)
def test_titles_that_only_look_like_something_else(read, titles):
    recording = read(f"{titles}\n" + rows(A, B), rate_hz=1e4)
    assert len(recording.channels) == 2
    assert len(recording.notes) == 1


@pytest.mark.parametrize(
    "title", ["analog_in", "bearing_a", "Accel 16 g", "Acc (100 mV/g)", "X105_DE_time", "Acc (DE)"]
)
def test_no_unit_is_made_up(title):
    assert split_title(title) == (title, "")


@pytest.mark.parametrize(
    ("line", "rpm"),
    [
        ("RPM: 1797", 1797),
        ("Shaft speed [1/min];1797", 1797),
        ("Speed = 30 Hz", 1800),
        ("Max speed: 3000 rpm", None),
        ("Speed: 1,800 rpm", None),
    ],
)
def test_the_stated_shaft_speed(read, line, rpm):
    assert read(f"{line}\nt (s),a (g)\n" + rows(T, A)).rpm == rpm


def test_a_pause_in_the_time_stamps_shows(tmp_path):
    times = np.datetime64("2024-03-05T23:59:59.98") + ((T + 60 * (N >= 400)) * 1e6).round().astype("m8[us]")
    (tmp_path / "a.csv").write_text("time,a (g)\n" + rows([f"{time}+01:00" for time in times], A))
    file = WaveformFile(tmp_path / "a.csv")
    assert (file.rate_hz, file.time) == (12_800, pytest.approx(1_709_679_599.98, abs=1e-5))
    assert [piece.pause_s for piece in file.pieces()] == [0, pytest.approx(60)]
