"""The rig under test: each profile on the emulator, or a real rig with `pytest hardware --rig FILE`."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from daqd.acquisition.lock import hold_rig
from daqd.config.loading import load_settings
from daqd.errors import UnavailableError
from hardware.emulator import Emulator

PROFILES = sorted(Path(__file__).with_name("profiles").glob("*.yaml"))


def pytest_addoption(parser):
    parser.addoption(
        "--rig", type=Path, metavar="FILE", help="test the real rig that these settings describe"
    )


def pytest_generate_tests(metafunc):
    if "rig" in metafunc.fixturenames:
        real = metafunc.config.getoption("rig", None)
        paths = [real] if real else PROFILES
        metafunc.parametrize("rig", paths, indirect=True, ids=lambda path: path.stem, scope="module")


@pytest.fixture(scope="module")
def rig(request):
    """Its settings, with the rig held. The digital lines are left out: `daqd check --lines` tests them."""
    overrides = ["source=ni", "trip.line=null", "trip.heartbeat_line=null"]
    with ExitStack() as stack:
        if not request.config.getoption("rig", None):
            emulator = stack.enter_context(Emulator(load_settings(request.param)))
            overrides += [f"ni.server={emulator.address}", "ni.settle_s=0.1"]
        settings = load_settings(request.param, overrides)
        try:
            stack.enter_context(hold_rig(settings))
        except UnavailableError as error:
            pytest.exit(str(error), error.exit_code)
        yield settings
