"""Reading a source in tests, on a machine that may be busy."""

import time

from daqd.acquisition.source import Position, StillStartingError
from daqd.config.settings import Settings

PATIENCE_S = 45


def emulated(emulator, ni=(), **settings):
    return Settings.model_validate(
        {"ni": {"server": emulator.address, "settle_s": 0, **dict(ni)}, **settings}
    )


def opened(source, position=None):
    while True:
        try:
            return source.open(position or Position())
        except StillStartingError:
            continue


def blocks(source):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        assert time.monotonic() < deadline, source.problem
        try:
            block = source.read()
        except EOFError:
            return
        if block and not block.settling:
            yield block
            deadline = time.monotonic() + PATIENCE_S
