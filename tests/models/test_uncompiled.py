"""The kernels' tests once more as plain Python, where an index out of bounds is an error."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL_TESTS = ["dsp/test_ssa.py", "dsp/test_multidomain.py", "models/test_chmm.py"]


@pytest.mark.timeout(300)
def test_the_kernels_pass_with_compilation_off():
    # Compiled arithmetic on NaN and infinity is silent, where NumPy's scalars warn.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-pno:cacheprovider",
        "-Wignore::RuntimeWarning",
        *KERNEL_TESTS,
    ]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(
        command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-3000:]
