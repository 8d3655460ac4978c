import os
import shutil

import pytest

from notestore.git.packing import FRESH_LIMIT, repack
from notestore.jobs.maintenance import maintain
from notestore.operations.writing import write
from notestore.verify.data_folder import verify


def kinds(repository):
    return sorted(pack.name.partition("-")[0] for pack in repository.glob("objects/pack/*.pack"))


def test_writes_are_packed_as_they_go_and_settled_by_a_full_run(access, store, repository):
    for number in range(3 * FRESH_LIMIT):
        write(access, path=f"n{number}", content=str(number), reason="test")
    store.close()
    assert "rough" in kinds(repository)
    assert len(kinds(repository)) < 2 * FRESH_LIMIT + 3
    repack(repository)
    assert set(kinds(repository)) == {"pack"}
    assert verify(store) == []


def test_large_objects_are_packed_against_one_another_in_a_hurry_too(access, store, repository):
    text = "".join(f"{number * 7919 % 100_003:x} {number**3}\n" for number in range(40_000))
    for base in range(10):
        write(access, path="long", content=f"{text}{base}", base_revision=base, reason="test")
    repack(repository, hurried=True)
    (pack,) = repository.glob("objects/pack/*.pack")
    assert pack.stat().st_size < len(text)
    assert verify(store) == []


def test_packing_does_not_read_the_older_history(access, repository):
    (oldest,) = repository.glob("objects/pack/*.pack")
    write(access, path="a", content="one", reason="test")
    for file in (oldest, oldest.with_suffix(".idx")):
        file.rename(file.with_stem("older"))
    older = oldest.with_stem("older")
    older.write_bytes(older.read_bytes().replace(b"Reason: created", b"Reason: damaged"))
    repack(repository, hurried=True)
    assert kinds(repository) == ["older.pack", "rough"]
    repack(repository)
    assert kinds(repository) == ["older.pack", "pack"]


def test_no_pack_is_removed_if_git_leaves_objects_out(access, store, repository, tmp_path, monkeypatch):
    write(access, path="a", content="one", reason="test")
    (forgetful := tmp_path / "git").write_text(f'#!/bin/sh\nhead -n 1 | exec {shutil.which("git")} "$@"\n')
    forgetful.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(OSError, match="left objects out"):
        repack(repository)
    monkeypatch.undo()
    assert kinds(repository) == ["fresh", "fresh", "pack"]
    assert verify(store) == []


def test_maintenance_says_so_when_git_is_stopped_by_a_signal(access, store, tmp_path, monkeypatch):
    (stopped := tmp_path / "git").write_text("#!/bin/sh\nkill $$\n")
    stopped.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert "stopped by the signal 15 (Terminated" in maintain(store, access.record).error
