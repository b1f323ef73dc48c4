"""Serve an emulated rig on loopback: `python -m hardware.emulator --help`."""

import argparse
import contextlib
import sys
import threading
from pathlib import Path

from daqd.config.loading import load_settings
from daqd.config.ni import GRPC_PORT
from daqd.errors import DaqdError
from hardware.emulator import Emulator

COMMANDS = {
    "overrun": Emulator.overrun,
    "lose": Emulator.lose_device,
    "stall": Emulator.stall_device,
    "hang": Emulator.hang_server,
    "restart": lambda emulator: (emulator.stop(), emulator.start()),
    "restore": Emulator.restore,
    "loud": lambda emulator: emulator.step_level(20),
    "quiet": lambda emulator: emulator.step_level(1),
    "lines": lambda emulator: print(emulator.lines, flush=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m hardware.emulator",
        description="Emulate NI gRPC Device Server with an SCXI rig, an NI 9234 and an NI 9232.",
        epilog=f"Commands on standard input: {', '.join(COMMANDS)}.",
    )
    parser.add_argument("-c", "--config", type=Path, help="settings, for the simulator's scenario")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="override one setting")
    parser.add_argument("--port", type=int, default=GRPC_PORT, help="0 takes a free one")
    parser.add_argument("--speed", type=float, default=1.0, help="times real time")
    parser.add_argument("--indexed", action="store_true", help="deliver sample numbers, not vibration")
    options = parser.parse_args()
    try:
        settings = load_settings(options.config, options.set)
        emulator = Emulator(settings, options.speed, options.indexed, settling=True, port=options.port)
        emulator.start()
    except (DaqdError, RuntimeError) as error:
        sys.exit(f"emulator: {error}")
    print(f"Emulating a rig. Point daqd at it with --set ni.server={emulator.address}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        for line in sys.stdin:
            COMMANDS.get(line.strip(), lambda _: print(parser.epilog, flush=True))(emulator)
        threading.Event().wait()
    emulator.stop()


if __name__ == "__main__":
    main()
