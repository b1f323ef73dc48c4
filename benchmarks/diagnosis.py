"""How well daqd names the damaged part, beside the published figures. Seeded.

Usage: python -m benchmarks.diagnosis [--envelope]     --envelope leaves the trained models out.
Needs DAQD_DATA.
"""

import os
import sys
from pathlib import Path

from benchmarks import classifiers, envelope

CAVEAT = (
    "The papers do not say which CWRU records they used, and only one healthy record is used here. "
    "Random splits put one bearing on both sides, so they are optimistic."
)


def main():
    data = Path(os.environ["DAQD_DATA"])
    print("| Trial | Published or prototype | Target | Measured | Met |", "|---" * 5 + "|", sep="\n")
    for trials in (envelope,) if "--envelope" in sys.argv else (classifiers, envelope):
        for row in trials.rows(data):
            met = "" if row.met is None else "yes" if row.met else "NO"
            print("|", " | ".join([*row[:4], met]), "|", flush=True)
    print(f"\n{CAVEAT}")


if __name__ == "__main__":
    main()
