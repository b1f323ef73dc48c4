import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import missing
from tests.processes import use_fork_server

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--fresh", action="store_true", help="start every daqd process in a new interpreter")


def pytest_configure(config):
    if not config.getoption("fresh", False):
        use_fork_server()


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("DAQD_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the public recordings: follow docs/benchmarks/public-data.md and set DAQD_DATA")
    return Path(folder)
