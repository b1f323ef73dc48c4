"""The entry point: the list of commands, and how errors reach the user."""

import sys
from typing import Annotated

import typer

from daqd import __version__
from daqd.errors import DaqdError

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)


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
    try:
        app(prog_name="daqd")
    except DaqdError as error:
        print(f"daqd: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
