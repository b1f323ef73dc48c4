"""`daqd demo`."""

import signal
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from shutil import get_terminal_size
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Option

from daqd.errors import DaqdError, UnavailableError

if TYPE_CHECKING:
    from subprocess import Popen

    from daqd.config.settings import Settings
    from daqd.outputs.mqtt import Subscription


def demo(
    speed: Annotated[float, Option(min=1, metavar="TIMES", help="Times real time.")] = 2400,
    report: Annotated[Path, Option(metavar="FILE", help="Where to leave the report.")] = Path(
        "daqd-demo.html"
    ),
) -> None:
    """Watch a simulated bearing live and fail, through the real daemon and an embedded broker.

    \b
    Examples:
      daqd demo
      daqd demo --speed 300    (slower, with time to explore the live page)
    """
    from tempfile import TemporaryDirectory

    from daqd.config.loading import load_settings
    from daqd.outputs.mqtt import Subscription
    from daqd.service.demo import child_daemon, embedded_broker, write_settings

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    with TemporaryDirectory(prefix="daqd-demo-") as name:
        log = Path(name, "daemon.log")
        with embedded_broker() as port:
            config = write_settings(Path(name), port, speed)
            settings = load_settings(config)
            print(f"A SIMULATED 6307 bearing at 3,000 rpm, at {speed:,.0f} times real time. Ctrl-C stops it.")
            print(f"MQTT:       mosquitto_sub -h 127.0.0.1 -p {port} -t 'daqd/#'")
            print(f"Status:     daqd status -c {config}", flush=True)
            with (
                suppress(KeyboardInterrupt),
                Subscription(settings) as subscription,
                child_daemon(config, log) as daemon,
            ):
                _watch(settings, subscription, daemon)
                if daemon.returncode:
                    ending = "\n".join(log.read_text(encoding="utf-8", errors="replace").splitlines()[-20:])
                    raise DaqdError(f"the daemon stopped with exit code {daemon.returncode}:\n{ending}")
        _conclude(settings, report)


def _watch(settings: "Settings", subscription: "Subscription", daemon: "Popen[bytes]") -> None:
    from rich.console import Console
    from rich.live import Live

    from daqd.cli.demo_view import View
    from daqd.service.client import ask

    console, view, url = Console(highlight=False), View(round(settings.simulator.minutes)), None
    plain = not console.is_interactive
    with nullcontext() if plain else Live(view, console=console, auto_refresh=False) as live:
        while (messages := subscription.receive(0.2)) or daemon.poll() is None:
            if messages and not url:
                with suppress(UnavailableError):
                    if url := ask(settings.state_dir, "status")["url"]:
                        console.print(f"Live page:  {url}\n")
            for topic, payload in messages:
                for line in view.take(topic, payload, plain):
                    console.print(line, soft_wrap=plain)
            if live and view.is_due():
                live.refresh()


def _conclude(settings: "Settings", report: Path) -> None:
    from daqd.outputs.report.run import write_run_report
    from daqd.outputs.summary import summarise, wording
    from daqd.storage.run import list_runs

    for run in list_runs(settings.state_dir)[-1:]:
        if run.record.snapshots:
            print(f"\n{fill(wording.conclusion(summarise(run)), get_terminal_size().columns)}", flush=True)
            write_run_report(report, run, run.waveforms().read)
            print(f"\nThe report of this simulated life: {report.absolute().as_uri()}")
