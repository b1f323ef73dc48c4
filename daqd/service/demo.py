"""What the demo runs: a broker inside this process, and the real daemon as a child."""

import asyncio
import json
import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daqd.errors import UnavailableError


@contextmanager
def embedded_broker() -> Iterator[int]:
    """An amqtt broker on a free loopback port, which is yielded."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise UnavailableError(
            "the demo needs its embedded broker. Install daqd with the `demo` extra: "
            "pip install '.[demo]' in the checkout"
        ) from None
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Any:
        broker = Broker(config)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    broker = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def write_settings(folder: Path, broker_port: int, speed: float) -> Path:
    """The paper's life in the paper's snapshots. JSON is valid YAML."""
    settings = {
        "rig": "demo",
        "source": "simulated",
        "state_dir": ".",
        "simulator": {"speed": speed},
        "snapshot": {"samples": 20_480},
        "archive": {"budget_gb": 0.1},
        "mqtt": {"host": "127.0.0.1", "port": broker_port},
        "web": {"port": 0},
    }
    path = folder / "config.yaml"
    path.write_text(json.dumps(settings, indent=2), encoding="utf-8")
    return path


@contextmanager
def child_daemon(config: Path, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "daqd", "run", "--config", str(config)]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as daemon:
        try:
            yield daemon
        finally:
            daemon.terminate()
