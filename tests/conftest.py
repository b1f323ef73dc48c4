import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import missing

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("DAQD_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the public recordings: follow docs/benchmarks/public-data.md and set DAQD_DATA")
    return Path(folder)
