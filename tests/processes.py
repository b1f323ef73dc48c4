"""`daqd` as a process of its own, without paying for its start each time.

A new interpreter needs seconds to import daqd and load its kernels. Under pytest, each process is therefore
forked from a server that has done both once (tests/preloaded.py). It still has its own id, signals, files and
exit code. A test of the start itself asks for a `fresh` interpreter, and `pytest --fresh` gives one to all.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

MAIN = "from daqd.cli.main import main\nmain()"
PATIENCE_S = 90
"""Generous, for a cold kernel cache on a loaded machine."""

_forks = None


def use_fork_server():
    """The benchmarks do not call this, since they measure a real start."""
    global _forks
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # `main` sets it, but the server has NumPy by then.
    _forks = multiprocessing.get_context("forkserver")
    _forks.set_forkserver_preload(["tests.preloaded"])


def _run_forked(code, words, cwd, env, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for descriptor, path in enumerate(outputs, 1):
        with Path(path).open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = ["daqd", *words]
    exec(code, {"__name__": "__main__"})


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, *arguments):
        self._process = _forks.Process(target=_run_forked, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("daqd", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def start_daqd(words, stdout, stderr, *, cwd=None, env=None, fault="", fresh=False):
    """Output is appended to the two files. `fault` is Python code that runs in the process before daqd."""
    code, words, env = f"{fault}\n{MAIN}", list(map(str, words)), os.environ | (env or {})
    for path in (stdout, stderr):
        Path(path).open("ab").close()
    if _forks and not fresh:
        return Forked(code, words, cwd or Path.cwd(), env, (stdout, stderr))
    with Path(stdout).open("ab") as out, Path(stderr).open("ab") as err:
        command = [sys.executable, "-c", code, *words]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=cwd, env=env)


def run_daqd(*words, **options):
    """What `subprocess.run` would return for this command, with its output as text."""
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        process = start_daqd(words, stdout, stderr, **options)
        try:
            process.wait(PATIENCE_S)
        finally:
            process.kill()
            process.wait()
        return subprocess.CompletedProcess(words, process.returncode, stdout.read_text(), stderr.read_text())
