"""Every speed figure, each ratio from one run. It needs DAQD_DATA, Mosquitto and 15 quiet minutes.

Usage: python -m benchmarks.speed [kernels] [analysis] [daemon] [history] [report] [campaign]
"""

import os
import platform
import re
import sys
from pathlib import Path

from benchmarks import (
    speed_analysis,
    speed_campaign,
    speed_daemon,
    speed_history,
    speed_kernels,
    speed_report,
)
from benchmarks.speed_kernels import Ratio


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def cells(row):
    if not isinstance(row, Ratio):
        return row.trial, row.measured, "", "", row.target + ": MISSED" * (row.met is False)
    ratio = row.rival_s / row.ours_s
    target = "" if row.target is None else f"{row.target:g}x" + ("" if ratio >= row.target else ": MISSED")
    return row.work, duration(row.ours_s), f"{row.rival}: {duration(row.rival_s)}", f"{ratio:.3g}x", target


def main():
    data = Path(os.environ["DAQD_DATA"])
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = name[1] if name else platform.machine()
    print(f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("\n| Work | daqd | Rival | Ratio | Target |\n" + "|---" * 5 + "|")
    groups = {
        "kernels": speed_kernels.rows,
        "analysis": lambda: speed_analysis.rows(data),
        "daemon": speed_daemon.rows,
        "history": speed_history.rows,
        "report": speed_report.rows,
        "campaign": speed_campaign.rows,
    }
    for group in sys.argv[1:] or groups:
        for row in groups[group]():
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
