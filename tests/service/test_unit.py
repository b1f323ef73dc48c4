"""The systemd files, checked offline: no test runs them under a live systemd."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import program

SYSTEMD = Path(__file__).parents[2] / "systemd"


def analyze(folder, *arguments, drop_in=None):
    """The unit is copied with a program that exists, which `verify` insists on."""
    unit = folder / "daqd.service"
    unit.write_text((SYSTEMD / unit.name).read_text().replace("/opt/daqd/bin/daqd", sys.executable))
    if drop_in:
        (folder / "daqd.service.d").mkdir()
        shutil.copy(drop_in, folder / "daqd.service.d")
    command = [program("systemd-analyze", "systemd"), *arguments, unit]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "drop_in", [None, *sorted(SYSTEMD.glob("drop-ins/*"))], ids=lambda path: path and path.name
)
def test_the_unit_is_valid(tmp_path, drop_in):
    result = analyze(tmp_path, "verify", "--recursive-errors=no", drop_in=drop_in)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_check_would_notice_a_misspelt_key(tmp_path):
    (tmp_path / "typo.conf").write_text("[Service]\nWatchdogSecs=60\n")
    assert analyze(tmp_path, "verify", "--recursive-errors=no", drop_in=tmp_path / "typo.conf").returncode


def test_the_unit_is_hardened(tmp_path):
    result = analyze(tmp_path, "security", "--offline=true", "--threshold=25")
    assert result.returncode == 0, result.stdout
