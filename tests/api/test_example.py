import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_finds_the_onset_of_the_ims_life(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["ims_life.py", str(data / "ims/2nd_test"), str(tmp_path / "life.png")])
    onset = runpy.run_path(str(ROOT / "examples/ims_life.py"))["onset"]
    assert 530 <= onset <= 535  # Band spectrograms show the first change at file 532.
    assert capsys.readouterr().out in (ROOT / "docs/reference/python.md").read_text()
    assert (tmp_path / "life.png").read_bytes().startswith(b"\x89PNG")
