"""No output takes the place of an input or of a file of another kind."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

from daqd.cli.main import app
from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.signals import Snapshot, Stream
from daqd.storage.archive import Archive
from daqd.storage.journal import Journal
from tests.outcomes import RUN, START, fill

DIAGNOSE = "diagnose --rate 12000 --rpm 1800 --bearing 6205"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(size=(1, 24_000)).astype(np.float32)
    for name in ("a.mat", "b.mat"):
        savemat(name, {"x": noise})
    for name in ("a.csv", "recording"):
        np.savetxt(name, noise.T)
    Path("records.csv").write_text(
        "file,channel,rate_hz,fault,severity,bearing_id\nrecording,,12000,none,,1\n"
    )
    Path("config.yaml").write_text("state_dir: state\n")
    Path("old.html").write_text("<!doctype html>")
    Path("link.html").symlink_to("a.mat")
    with Journal(tmp_path / "state/journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, Settings().model_dump_json(), START)
        fill(journal, range(2))
    stream = Stream("simulated", 12_000, ("x",), (None,))
    Archive(tmp_path / "state/waveforms", Settings(), RUN, stream).keep(0, Snapshot(noise, START, 60))
    shutil.copy(next(tmp_path.rglob("*.tdms")), "archived.tdms")
    return tmp_path


def daqd(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{DIAGNOSE} --report a.mat b.mat", "is not an HTML report"),
        (f"{DIAGNOSE} --report recording b.mat", "is not an HTML report"),
        (f"{DIAGNOSE} --report link.html b.mat", "is not an HTML report"),
        (f"{DIAGNOSE} --report old.html old.html b.mat", "also an input"),
        ("replay a.csv --rate 12000 --report a.csv", "also an input"),
        ("report -o out.pdf", "Name it out.html"),
        ("report -o state/journal.sqlite", "is not an HTML report"),
        ("export -o a.csv", "is not a CSV export"),
        ("export --format csv -o out.xlsx", "Name it out.csv"),
        ("export waveforms -o a.csv", "is not a CSV export"),
        ("export waveforms -o archived.tdms", "is not a TDMS export"),
        ("train records.csv -o recording", "is not a model"),
    ],
)
def test_it_is_refused_and_nothing_changes(folder, command, words):
    def files():
        return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}

    before = files()
    with pytest.raises(InputError, match=words):
        daqd(command)
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [
        "export -o out.csv",
        "export -o out.jsonl",
        "export --format csv -o out.txt",
        "export waveforms -o out.csv",
        "export waveforms -o out.tdms",
        f"{DIAGNOSE} a.mat --report out",
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(folder, command):
    output = folder / command.split()[-1]
    output.touch()
    for _ in range(2):
        before = output.stat().st_ino
        assert daqd(command).exit_code == 0
        assert output.stat().st_size > 0
        assert output.stat().st_ino != before
