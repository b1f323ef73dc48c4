"""Tables for the terminal, and progress on standard error."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = (), indent: int = 0
) -> list[str]:
    """The lines of a table. Cells are plain text and are never cut; `right` names the columns of numbers."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for title in header:
        grid.add_column(justify="right" if title in right else "left", no_wrap=True)
    for row in (header, *rows):
        grid.add_row(*map(Text, row))
    lines = Console(width=10_000).render_lines(grid, pad=False)
    return [(" " * indent + "".join(segment.text for segment in line)).rstrip() for line in lines]


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Shown only to a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description)
