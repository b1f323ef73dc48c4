"""The analysis commands and functions need nothing that only POSIX has. Windows itself is not run."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from daqd.service.replay import Replay, ReplayOptions
from tests.impacts import damaged


@pytest.mark.timeout(240)
def test_analysis_runs_with_posix_hidden(tmp_path):
    rows = ["file,channel,rate_hz,fault,severity,bearing_id,rpm"]
    for part in ("inner", "none"):
        np.save(tmp_path / f"{part}.npy", damaged(part, 3, 12_800))
        rows.append(f"{part}.npy,1,12800,{part},,{part},1752")
    (tmp_path / "records.csv").write_text("\n".join(rows))
    (tmp_path / "life").mkdir()
    for number, part in enumerate(np.array_split(damaged("none", 4, 12_800), 24)):
        text = "时间 (s),驱动端 (g)\n" + "".join(f"{n / 12_800},{x:.4f}\n" for n, x in enumerate(part))
        (tmp_path / f"life/{number}.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "state").mkdir()
    replay = Replay(tmp_path / "life", ReplayOptions(rate=12_800, baseline=20))
    replay.store(replay.outcomes(), tmp_path / "state")
    (tmp_path / "config.yaml").write_text("rig: replay\nstate_dir: state\n")

    # Windows writes to a pipe in its code page, and takes that for any file that names no encoding.
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
    script = Path(__file__).with_name("like_windows.py")
    done = subprocess.run(
        [sys.executable, "-P", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        encoding="cp1252",
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert not any(json.loads(done.stdout.splitlines()[-1]).values()), done.stderr
    assert not [
        line for line in done.stderr.splitlines() if "EncodingWarning" in line and "site-packages" not in line
    ]
    assert all(
        (tmp_path / name).stat().st_size for name in ("d.html", "life.html", "run.html", "python.html")
    )
