import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from daqd.acquisition import lock
from tests.needs import missing
from tests.processes import use_fork_server

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

LONG_FILES = (
    "tests/monitor/test_stages.py",
    "tests/faults/",
    "tests/monitor/test_machine.py",
    "tests/test_",
    "tests/monitor/test_lives.py",
    "tests/diagnosis/test_diagnosis_accuracy.py",
    "tests/training/test_cwru.py",
    "tests/service/",
    "tests/outputs/test_report",
    "tests/outputs/test_page",
    "tests/models/test_uncompiled.py",
    "tests/monitor/",
    "tests/acquisition/",
    "hardware/",
    "tests/campaign/",
    "tests/storage/",
    "tests/cli/",
    "tests/outputs/",
)
"""Files that begin so run first, so that no worker is left with a long one at the end."""


def pytest_addoption(parser):
    parser.addoption("--fresh", action="store_true", help="start every daqd process in a new interpreter")


def pytest_configure(config):
    # A background job inherits an ignored SIGINT, and would pass that on to commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not config.getoption("fresh", False):
        use_fork_server()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since many tests wait for a rig that runs in real time."""
    return min((os.cpu_count() or 1) + 3, 10)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, LONG_FILES), True].index(True))


def pytest_collection_finish():
    gc.freeze()  # The garbage collector need not search the imported modules again and again.


def pytest_sessionfinish():
    lock._release_serials()  # Tests that open an emulated device outside `hold_rig` leave its lock open.


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("DAQD_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the public recordings: follow docs/benchmarks/public-data.md and set DAQD_DATA")
    return Path(folder)
