"""`daqd inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from daqd.cli.options import Channels, Rate


def inspect(
    path: Annotated[Path, Argument(help="A recording.")], rate: Rate = None, channels: Channels = None
) -> None:
    """Show how a recording is read."""
    from daqd.recordings.reader import WaveformFile

    file = WaveformFile(path, rate, channels)
    print(f"{file.rate_hz:g} Hz: {', '.join(file.channels)}", *file.notes, sep="\n")
