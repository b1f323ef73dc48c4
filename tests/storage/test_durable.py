import os

import pytest

from daqd.storage.durable import set_aside, write_atomically
from tests.disks import full_disk


def test_a_full_disk_leaves_the_old_content_and_no_litter(tmp_path):
    path = tmp_path / "baseline"
    write_atomically(path, b"old")
    with pytest.raises(OSError, match="too large"), full_disk():
        write_atomically(path, bytes(1000))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"baseline": b"old"}


def test_the_content_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "baseline", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, path.exists())))
    write_atomically(path, b"new")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_second_damaged_file_does_not_replace_the_first(tmp_path):
    for content in (b"first", b"second"):
        (tmp_path / "file").write_bytes(content)
        set_aside(tmp_path / "file")
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [b"first", b"second"]
