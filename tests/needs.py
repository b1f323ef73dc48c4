"""What a test does without a program or a data set: it skips, except in CI."""

import os
import shutil

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name, package):
    path = shutil.which(
        name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    )
    return path or missing(f"{name}: apt install {package}")
