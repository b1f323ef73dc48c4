"""Where the kernels are compiled, and what the daemon keeps of the compiler."""

import importlib
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from daqd.config.settings import Settings
from daqd.service import kernels
from daqd.service.memory import unmap_compiler


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """A kernel that is in no cache, in place of those of the warm-up."""
    source = "from daqd.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    (tmp_path / "new_kernel.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    twice = importlib.import_module("new_kernel").twice
    monkeypatch.setattr(kernels, "warm_up", lambda _: twice(1))
    yield twice
    del sys.modules["new_kernel"]


def replace_child(monkeypatch, code, folder):
    run, calls = subprocess.run, []
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: calls.append(run([sys.executable, "-c", code], cwd=folder))
    )
    return calls


def test_a_child_compiles_what_the_cache_lacks_and_only_then(new_kernel, tmp_path, monkeypatch):
    children = replace_child(monkeypatch, "import new_kernel; new_kernel.twice(1)", tmp_path)
    for _ in range(2):
        kernels.prepare_kernels(Settings(), None)
    assert len(children) == 1
    assert new_kernel.stats.cache_hits.total() == 1


def test_the_daemon_compiles_for_itself_if_the_child_fails(new_kernel, tmp_path, monkeypatch):
    replace_child(monkeypatch, "raise SystemExit(1)", tmp_path)
    kernels.prepare_kernels(Settings(), None)
    assert len(new_kernel.signatures) == 1 and not new_kernel.stats.cache_hits


def test_the_compiler_still_works_after_its_code_was_unmapped(new_kernel):
    def resident_mb():
        maps = psutil.Process().memory_maps()
        return sum(each.rss for each in maps if Path(each.path).name == "libllvmlite.so") / 1e6

    new_kernel(1)
    before_mb = resident_mb()
    unmap_compiler()
    assert resident_mb() < before_mb / 4
    assert new_kernel(1.5) == 3
