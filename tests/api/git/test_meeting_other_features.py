"""Git at the storage cap, on an expired workspace, and after a recovery."""

import random

import pytest

from notestore.backup.recovery import recover
from notestore.backup.saving import back_up
from notestore.control.idleness import Idleness
from notestore.settings import Settings
from notestore.storage.blobs import open_destination
from tests.api.git.clones import Clone, attempt, url_of
from tests.support import Command, Server, fsck


@pytest.fixture
def change(access):
    workspaces = access.store.workspaces
    return lambda **fields: workspaces.save(workspaces.get(access.record.id)._replace(**fields))


def test_at_the_cap_a_push_can_delete_but_not_add(api, clone, change):
    api.write("old", "text")
    change(storage_cap=1)
    mine = clone()
    mine.commit("add", {"new.bin": random.Random(1).randbytes(100_000)})
    assert "past its cap" in mine.refused()
    mine.commit("hide it", {"new.bin": None, "old.md": None})
    assert "past its cap" in mine.refused()
    mine.git("reset", "--hard", "origin/main")
    mine.commit("delete", {"old.md": None})
    mine.push()
    assert api.notes() == {}


def test_an_expired_workspace_can_be_cloned_but_not_pushed_to(api, clone, change, nothing_written):
    api.write("old", "text")
    change(plan="free", idleness=Idleness(0, "expired"))
    mine = clone()
    assert mine.files() == {"old.md": "text"}
    mine.commit("add", {"new.md": "text"})
    with nothing_written():
        assert "read-only until it is reactivated" in mine.refused()


@pytest.mark.parametrize("pull", [None, "--rebase", "--no-rebase", "--ff-only"])
def test_a_clone_that_is_ahead_of_a_recovery_pushes_its_notes_back(store, key, serve, tmp_path, pull):
    lost = serve().api(key)
    moved = lost.write("a", "saved\n")
    lost.write("gone", "other\n")
    back_up(store, backup := open_destination(str(tmp_path / "backup")))
    lost.move("a", "b", 1)
    lost.remove("gone", 1)
    lost.write("c", "lost\n")
    mine = Clone(tmp_path / "clone", lost)
    recover(backup, Settings(data=tmp_path / "fresh"))
    server = Server(Command(tmp_path / "fresh"))
    try:
        api = server.api(key)
        mine.git("remote", "set-url", "origin", url_of(api))
        if pull:
            api.write("since", "new\n")
            mine.follow(attempt(mine.path, "pull", "--no-edit", pull)[1])
        else:
            # With nothing to fetch, the server cannot speak. The documented commands still hold.
            mine.git("pull", "--rebase")
            mine.git("merge", "--no-edit", "origin/main@{1}")
            mine.git("merge", "--no-edit", "origin/main")
            mine.push()
        api.write("since", "new\n", api.read("since")["revision"] if pull else None)
        assert "recovered" not in attempt(mine.path, "pull")[1]
        assert api.notes() == {"b": "saved\n", "c": "lost\n", "since": "new\n"}
        assert api.read("b")["id"] == moved["id"]
        fsck(tmp_path / "fresh/workspaces/default.git")
    finally:
        server.kill()


def test_one_merging_push_brings_back_what_a_recovery_lost(store, key, serve, tmp_path):
    lost = serve().api(key)
    lost.write("log", "saved\n")
    back_up(store, backup := open_destination(str(tmp_path / "backup")))
    lost.edit("log", append="lost\n")
    mine = Clone(tmp_path / "clone", lost)
    recover(backup, Settings(data=tmp_path / "fresh"))
    server = Server(Command(tmp_path / "fresh"))
    try:
        api = server.api(key)
        api.write("log", "since\nsaved\n", base=api.read("log")["revision"])
        mine.git("remote", "set-url", "origin", url_of(api))
        mine.push("origin", "HEAD:refs/for/main")
        mine.pull()
        assert mine.files() == {"log.md": "since\nsaved\nlost\n"}
    finally:
        server.kill()
