"""The entry point: the list of commands, and how errors reach the user."""

import io
import os
import re
import sys
from typing import Annotated

import typer

from daqd import __version__
from daqd.cli import (
    ack,
    capture,
    check,
    demo,
    devices,
    diagnose,
    engineer,
    evaluate,
    export,
    init,
    inspect,
    move,
    new_run,
    notify,
    replay,
    report,
    republish,
    rescore,
    run,
    runs,
    schema,
    status,
    train,
    view,
)
from daqd.errors import DaqdError

IO_ERROR = 74
"""EX_IOERR of sysexits.h, which Python has only on Unix."""

COMMANDS = (
    demo.demo,
    run.run,
    inspect.inspect,
    replay.replay,
    diagnose.diagnose,
    train.train,
    evaluate.evaluate,
    devices.devices,
    init.init,
    check.check,
    status.status,
    new_run.new_run,
    ack.ack,
    engineer.dismiss,
    engineer.condition,
    engineer.note,
    rescore.rescore,
    capture.capture,
    notify.notify,
    runs.runs,
    view.view,
    report.report,
    export.export,
    republish.republish,
    move.move,
    schema.schema,
)

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command(short_help=re.split(r"\.(?:\s|$)", command.__doc__ or "")[0] + ".")(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"daqd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Watch a bearing test rig, warn of damage and name the damaged part. Start with `daqd demo`."""


def main() -> None:
    # The matrices are tiny: a pool of BLAS threads would only spin, and take a core from the reader.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take every letter of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="daqd")
    except DaqdError as error:
        print(f"daqd: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"daqd: {error}", file=sys.stderr)
        sys.exit(IO_ERROR)
