"""Small made-up records. A bearing has its own resonance, and a fault its own rate of impacts."""

import numpy as np
from scipy.signal import lfilter

from daqd.training.record import Record

RATE_HZ = 8000
RPM = 1800
ORDERS = {"none": 0, "outer": 3.58, "inner": 5.42}
BEARINGS = [
    ("none", None, 500),
    ("inner", "small", 1200),
    ("inner", "large", 2100),
    ("outer", "small", 1650),
    ("outer", "large", 2600),
]


def vibration(fault, resonance_hz, seed, seconds=2.0, rate_hz=RATE_HZ, rpm=RPM):
    random, count = np.random.default_rng([seed, resonance_hz]), round(seconds * rate_hz)
    strikes = np.diff(np.floor(np.arange(count + 1) * ORDERS[fault] * rpm / 60 / rate_hz))
    pole = np.exp((-900 + 2j * np.pi * resonance_hz) / rate_hz)
    ringing = lfilter([1], [1, -pole], strikes + 0.03 * random.normal(size=count)).real
    return (ringing + 0.03 * random.normal(size=count)).astype(np.float32)


def records(takes=2):
    return [
        Record(vibration(fault, hz, take), RATE_HZ, fault=fault, severity=size, bearing_id=f"b{hz}", rpm=RPM)
        for fault, size, hz in BEARINGS
        for take in range(takes)
    ]


def write_manifest(folder):
    lines = ["file,channel,rate_hz,fault,severity,bearing_id,rpm"]
    for number, record in enumerate(records()):
        np.save(folder / f"{number}.npy", record.signal)
        lines.append(
            f"{number}.npy,1,{RATE_HZ},{record.fault},{record.severity or ''},{record.bearing_id},{RPM}"
        )
    (folder / "records.csv").write_text("\n".join(lines) + "\n")
    return folder / "records.csv"
