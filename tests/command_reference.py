"""The command reference. After changing a command's help, run `python -m tests.command_reference`."""

import re
import textwrap
from pathlib import Path

from typer.main import get_command

from daqd.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"
MARK = "<!-- From here on, written by `python -m tests.command_reference`. -->\n"


def parameters(command):
    """The name and the meaning of each argument and option, as `--help` shows them."""
    context = command.context_class(command)
    return [parameter.get_help_record(context) for parameter in command.params]


def limits(match):
    low, high = match["low"] or match["least"], match["high"] or match["most"]
    return f"from {low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"


def row(name, meaning):
    name = re.sub(r" <(path|str|list\[\w+])>", "", name)
    meaning = re.sub(
        r"(?P<low>[\d.]+)<=x<=(?P<high>[\d.]+)|x>=(?P<least>[\d.]+)|x<=(?P<most>[\d.]+)", limits, meaning
    )
    meaning = re.sub(r"\[(.)(.*?)]", lambda note: f"{note[1].upper()}{note[2]}.", meaning)
    cells = (f"`{name}`", " ".join(meaning.split()).replace("*", r"\*"))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def table(records):
    return "| Argument or option | Meaning |\n|---|---|\n" + "".join(row(*record) for record in records)


def section(name, command, shared):
    description, examples = re.split(r"\x08?\s*Examples?:", command.help)
    records = parameters(command)
    own = [record for record in records if record not in shared]
    also = [f"`{record[0].split()[0].rstrip(',')}`" for record in records if record in shared]
    parts = [
        f"## `daqd {name}`\n",
        f"{description.strip()}\n",
        f"```text\n{textwrap.dedent(examples).strip()}\n```\n",
        table(own) if own else "",
        f"It takes the [shared options](#shared-options) {', '.join(also)}.\n" if also else "",
    ]
    return "\n".join(filter(None, parts))


def page():
    commands = get_command(app).commands
    shared = parameters(commands["run"])
    index = "".join(f"| [`{name}`](#daqd-{name}) | {each.short_help} |\n" for name, each in commands.items())
    parts = [
        PAGE.read_text().partition(MARK)[0] + MARK,
        f"| Command | Purpose |\n|---|---|\n{index}",
        f"## Shared options\n\n{table(shared)}",
        *(section(name, command, shared) for name, command in commands.items()),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
