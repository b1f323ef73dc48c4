"""Runs the analysis commands and functions with what Windows lacks hidden from daqd's own code.

Other packages still see all of it, since they choose their calls by the name of the platform.
"""

import builtins
import ctypes
import errno
import fcntl
import io
import json
import os
import signal
import socket
import sqlite3
import sys
import threading
import time
import types
import urllib.request
from contextlib import suppress
from pathlib import Path

MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
NAMES = {
    os: (
        *(
            "EX_IOERR",
            "EX_DATAERR",
            "O_CLOEXEC",
            "O_DIRECTORY",
            "O_DSYNC",
            "O_NOFOLLOW",
            "O_NONBLOCK",
            "O_PATH",
        ),
        *(
            "O_SYNC",
            "chown",
            "fchmod",
            "fchown",
            "fdatasync",
            "fork",
            "geteuid",
            "getgid",
            "getloadavg",
            "getuid",
        ),
        *(
            "killpg",
            "mkfifo",
            "nice",
            "posix_fadvise",
            "pread",
            "pwrite",
            "register_at_fork",
            "sched_getaffinity",
        ),
        *("setsid", "statvfs", "sync", "sysconf", "uname"),
    ),
    signal: ("SIGALRM", "SIGCHLD", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGQUIT", "SIGUSR1", "alarm", "pause"),
    socket: ("AF_UNIX", "SO_PEERCRED", "SO_REUSEPORT"),
    time: ("CLOCK_BOOTTIME", "CLOCK_MONOTONIC", "clock_gettime", "tzset"),
}


def from_daqd():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("daqd")


def refuse(owner, name, when, error, anyone=False):
    real = getattr(owner, name)

    def call(*arguments, **keywords):
        if (anyone or from_daqd()) and when(*arguments, **keywords):
            raise error
        return real(*arguments, **keywords)

    setattr(owner, name, call)


def is_open(path, *_, dir_fd=None, **__):
    with suppress(OSError):
        wanted = os.stat(path, dir_fd=dir_fd)
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                if os.path.samestat(descriptor.stat(), wanted):
                    return True
    return False


def hide():
    class Hiding(types.ModuleType):
        def __getattribute__(self, name):
            if name in NAMES[self] and from_daqd():
                raise AttributeError(f"Windows has no {name}")
            return super().__getattribute__(name)

    for module in NAMES:
        module.__class__ = Hiding
    refuse(builtins, "__import__", lambda name, *_, **__: name in MODULES, ModuleNotFoundError("POSIX only"))
    denied = PermissionError(errno.EACCES, "Windows denies this")
    refuse(os, "open", lambda path, *_, **__: Path(path).is_dir(), denied)
    refuse(os, "fsync", lambda fd: not fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE, denied)
    refuse(
        sqlite3,
        "connect",
        lambda address, *_, **__: "vfs=unix" in str(address),
        sqlite3.OperationalError("vfs"),
    )
    refuse(
        ctypes.CDLL, "__init__", lambda _, name, *__, **___: name is None, TypeError("no C library by None")
    )
    for name in ("unlink", "replace", "rename"):
        refuse(os, name, is_open, denied, anyone=True)


def command(*arguments):
    from daqd.cli.main import main

    sys.argv = ["daqd", *arguments]
    try:
        main()
    except SystemExit as ending:
        return ending.code


def view(*arguments):
    """Serves the page until it has answered."""
    answers = []

    def visit():
        while "Ctrl-C" not in printed.getvalue():
            time.sleep(0.05)
        try:
            with urllib.request.urlopen(printed.getvalue().split()[4]) as answer:
                answers.append(answer.status)
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    printed = io.StringIO()
    real, sys.stdout = sys.stdout, printed
    threading.Thread(target=visit, daemon=True).start()
    code = command("view", *arguments, "--port", "0")
    sys.stdout = real
    return code or answers != [200]


if __name__ == "__main__":
    hide()
    import daqd

    life = ("life", "--rate", "12800", "--baseline", "20")
    codes = {
        "inspect": command("inspect", "life", "life/0.csv.gz"),
        "diagnose": command(
            "diagnose", "inner.npy", "--rate=12800", "--rpm=1750", "--bearing=6205", "--report=d.html"
        ),
        "train": command("train", "records.csv", "--method", "chmm", "-o", "rig.model"),
        "replay": command("replay", *life, "--model", "rig.model", "--report", "life.html"),
        "report": command("report", "-c", "config.yaml", "-o", "run.html"),
        "view of a life": view(*life),
        "view of runs": view("state"),
        "read": daqd.read("inner.npy", 12_800).samples.size == 0,
        "replay function": len(daqd.replay("life", rate=12_800, report="python.html").results) == 0,
        "open_run": len(daqd.open_run("state").results) == 0,
        "simulate": daqd.simulate(minutes=1) is None,
    }
    print(json.dumps(codes))
