"""A disk that can be filled or made read-only: a real tmpfs where we may mount one."""

import os
import resource
import shutil
import subprocess
from contextlib import suppress

import pytest


def _mount(*arguments):
    return (
        shutil.which("mount") and subprocess.run(["mount", *arguments], capture_output=True).returncode == 0
    )


class Disk:
    """Use in `with`. Without the right to mount, a limit on file size and file modes stand in."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.folder.mkdir()
        self._real = os.geteuid() == 0 and _mount("-t", "tmpfs", "-o", "size=200m", "none", self.folder)
        return self

    def __exit__(self, *_):
        if self._real:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def fill(self, daemon):
        if not self._real:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (512, resource.RLIM_INFINITY))
            return
        with (self.folder / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(2**20))

    def free(self, daemon):
        if self._real:
            (self.folder / "ballast").unlink()
        else:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def set_writable(self, writable):
        """A mount can only be made read-only while no daemon has a file open."""
        if self._real:
            assert _mount("-o", f"remount,{'rw' if writable else 'ro'}", self.folder)
            return
        for path in self.folder.rglob("*"):
            path.chmod(path.stat().st_mode & ~0o222 | 0o200 * writable)
        if not writable and os.access(self.folder / "state", os.W_OK):
            pytest.skip("this user ignores file modes, and may not mount")
