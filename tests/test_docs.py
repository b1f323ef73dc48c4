"""The docs' examples run. `text` blocks hold what needs a rig, root or hours; their commands must parse."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pytest
from typer.main import get_command

from daqd.cli.main import app
from daqd.config.loading import known_keys
from tests import command_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "hardware" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    fences = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in fences if language in languages]


def examples(page):
    """Blocks of one language run as one script, as in one terminal. `.ci/run` runs the `make` commands."""
    runnable = [block for block in blocks(page, "sh", "python") if not block[1].startswith("make ")]
    groups = groupby(runnable, key=lambda block: block[0])
    return [(language, "".join(text for _, text in group)) for language, group in groups]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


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
        log = tmp_path / "examples.log"
        with log.open("wb") as output:
            script = subprocess.Popen(
                command,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            assert script.wait() == 0, f"{text}\n{log.read_text()[-4000:]}"
        finally:
            with suppress(ProcessLookupError):  # A script that fails may leave its daemon running.
                os.killpg(script.pid, signal.SIGKILL)
            script.wait()


def test_the_command_reference_is_current():
    current = command_reference.page()
    assert command_reference.PAGE.read_text() == current, "run `python -m tests.command_reference`"


def test_every_daqd_command_shown_parses():
    commands = get_command(app).commands
    settings = {".".join(map(str, key)) for key in known_keys()}
    texts = [text.replace("\\\n", " ") for page in PAGES for _, text in blocks(page, "text", "sh")]
    lines = re.findall(r"^ *(?:\$ |sudo (?:-u \w+ )?)?daqd ([a-z][^|>&(\n]*)", "\n".join(texts), re.MULTILINE)
    assert len(lines) > 40
    for line in lines:
        command, *arguments = shlex.split(line, comments=True)
        with commands[command].make_context(command, arguments) as context:
            for override in context.params.get("overrides") or ():
                assert re.sub(r"\.\d+", "", override.partition("=")[0]) in settings, line


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / "config.yaml", *ROOT.glob("hardware/profiles/*"), *ROOT.glob("daqd/**/*.py")]
    named = {path for file in files for path in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in readme] == []
