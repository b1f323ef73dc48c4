"""The docs' examples run. `text` blocks hold what needs a rig, root or hours; their commands must parse."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from daqd.cli.main import app
from daqd.config.loading import known_keys

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "hardware" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    fences = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in fences if language in languages]


def examples(page):
    """`.ci/newcomer` and `.ci/run` run the README's `make` commands."""
    return [block for block in blocks(page, "sh", "python") if not block[1].startswith("make ")]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.timeout(300)
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, tmp_path, request):
    if any("DAQD_DATA" in text for _, text in examples(page)):
        request.getfixturevalue("data")
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, text in examples(page):
        command = ["bash", "-euc", text] if language == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{text}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


def test_every_daqd_command_shown_parses():
    commands = get_command(app).commands
    settings = {".".join(map(str, key)) for key in known_keys()}
    texts = [text.replace("\\\n", " ") for page in PAGES for _, text in blocks(page, "text", "sh")]
    texts += [command.help for command in commands.values()]
    lines = re.findall(r"^ *(?:\$ |sudo (?:-u \w+ )?)?daqd ([a-z][^|>&(\n]*)", "\n".join(texts), re.MULTILINE)
    assert len(lines) > 40
    for line in lines:
        command, *arguments = shlex.split(line, comments=True)
        with commands[command].make_context(command, arguments) as context:
            for override in context.params.get("overrides") or ():
                assert re.sub(r"\.\d+", "", override.partition("=")[0]) in settings, line


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in readme] == []
