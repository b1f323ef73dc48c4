"""Envelope diagnosis on rigs other than CWRU's, and on the healthy records of all rigs."""

from collections import Counter

from benchmarks.lives import LIVES, RUN, opened, settings_for
from benchmarks.rows import Row, listed, outcomes
from daqd.diagnosis.finding import diagnose
from daqd.monitor.monitor import Monitor
from daqd.recordings.reader import read_recording

PIECE_S = 2
TURBINE_RPM = {"20130331T193818Z": 1802, "20130410T231407Z": 1870, "20130425T232202Z": 1875}
CWRU_HEALTHY_RPM = {98: 1772, 99: 1750}


def labelled():
    """The file, channel, rate, rpm, bearing and part of each record.

    docs/benchmarks/public-data.md credits the labels.
    """
    for rpm in 800, 1200:
        for part in "none", "inner", "outer":
            yield f"uestc/{part[0].upper()}_{rpm}_1.mat", "Data", 20_000, rpm, "UER204", part
    for day, rpm in TURBINE_RPM.items():
        yield f"wind/data-{day}.mat", "vibration", 97_656, rpm, "16,18.25,100,0", "inner"
    for number, rpm in CWRU_HEALTHY_RPM.items():
        for end, bearing in ("DE", "6205"), ("FE", "6203"):
            yield f"cwru-healthy/{number}.mat", f"X0{number}_{end}_time", 12_000, rpm, bearing, "none"
    for number in 85, 100, 115:
        for channel in "1", "2":
            yield f"xjtu/Bearing1_1/{number}.csv", channel, 25_600, 2100, "UER204", "outer"


def healthy():
    yield "cwru/normal/97.mat", "X097_DE_time", 48_000, 1796, "6205", "none"
    yield from (record for record in labelled() if record[0].startswith("cwru"))
    for rpm in 600, 900, 1200:
        yield f"harbin/Normal_{rpm}.mat", None, 51_200, rpm, "6205", "none"


def rows(data):
    pairs = list(answers(data, labelled()))
    faulty, sound = (outcomes(pair for pair in pairs if (pair[0] == "none") == wanted) for wanted in (0, 1))
    met = faulty["right"] >= 11 and not faulty["wrong"]
    yield Row(
        "UESTC, wind turbine and XJTU-SY, 13 faulty records",
        "",
        "11 named, none wrongly",
        listed(faulty),
        met,
    )
    met = sound["right"] >= 5 and not sound["wrong"]
    yield Row("UESTC and CWRU 98 and 99, 6 healthy records", "", "5 `none`, none named", listed(sound), met)
    share = xjtu_outer_share(data)
    yield Row("XJTU-SY Bearing1_1 in a run, from 80 on", "", "outer on 90%", f"{share:.1%}", share >= 0.9)
    for trial, counts in healthy_answers(data).items():
        met = counts["none"] >= 0.8 * counts.total() and set(counts) <= {"none", "unclear"}
        yield Row(trial, "", "80% `none`, none named", listed(counts), met)


def answers(data, records, piece_s=None):
    """As (truth, answer), for whole records or for each of their pieces."""
    for file, channel, rate_hz, rpm, bearing, part in records:
        [signal] = read_recording(data / file, rate_hz, channel).samples
        length = piece_s * rate_hz if piece_s else len(signal)
        for first in range(0, len(signal) - length + 1, length):
            yield part, diagnose(signal[first : first + length], rate_hz, rpm, bearing).fault


def healthy_answers(data):
    ims = zip(range(500), opened(LIVES[0], data).snapshots(), strict=False)
    signals = (signal for _, snapshot in ims for signal in snapshot.samples[1:])
    return {
        "Healthy Harbin and CWRU records": Counter(answer for _, answer in answers(data, healthy())),
        "  in pieces of 2 s": Counter(answer for _, answer in answers(data, healthy(), PIECE_S)),
        "IMS channels 2-4 before 500, single files of 1 s": Counter(
            diagnose(signal, 20_480, 2000, "ZA-2115").fault for signal in signals
        ),
    }


def xjtu_outer_share(data):
    life = opened(LIVES[-1], data)
    monitor = Monitor(settings_for(LIVES[-1]), RUN, life.stream)
    results = [result for snapshot in life.snapshots() for result in monitor.step(snapshot).results]
    faults = [result.fault for result in results if result.seq >= 80]
    return faults.count("outer") / len(faults)
