"""Searching the trash, and restoring a folder from it."""

import unicodedata

import pytest

from notestore.errors import NotFound
from notestore.operations.trash import restore_folder, trash
from tests.support import fsck, ok


def found(access, **fields):
    return [item.path for item in trash(access, **fields).items]


def delete_folder(api, folder):
    return ok(api.delete(f"/folders/{folder}", reason="r"))["changeId"]


def test_words_are_found_in_the_path_or_the_last_text(api, access, store):
    api.write("trips/oslo", unicodedata.normalize("NFD", "The Café by the pier"))
    api.write("work/plan", "A café budget")
    api.write("live", "café")
    for folder in ("trips", "work"):
        delete_folder(api, folder)
    assert found(access, q="CAFÉ") == ["work/plan", "trips/oslo"]
    assert found(access, q="oslo caf") == found(access, q="café", folder="trips") == ["trips/oslo"]
    assert found(access, q="café", limit=1, before=trash(access, limit=1).next_before) == ["trips/oslo"]
    assert found(store.authenticate(api.with_key("limited", folder="work").key), q="café") == ["work/plan"]
    assert trash(access, folder="nowhere").notice == "There is no folder nowhere."


def test_a_folder_comes_back_as_one_change_with_its_ids_and_attachments(api, access, repository):
    api.write("f/long gone", "x")
    api.remove("f/long gone", 1)
    ids = {path: api.write(path, path)["id"] for path in ("f/a", "f/sub/b", "fx/c")}
    ok(api.put("/files/f/p.png", content=b"\xff", reason="r"))
    change = delete_folder(api, "f")
    delete_folder(api, "fx")
    done = restore_folder(access, folder="f", change_id=change, reason="r")
    assert {item["path"]: item["id"] for item in api.items()} == {p: ids[p] for p in ("f/a", "f/sub/b")}
    assert api.get("/files/f/p.png").content == b"\xff"
    api.rollback(changeId=done.change_id)
    assert api.paths() == []
    restore_folder(access, folder="f", reason="r")
    assert api.paths() == ["f/a", "f/long gone", "f/sub/b"]
    with pytest.raises(NotFound):
        restore_folder(access, folder="f", reason="r")
    fsck(repository)


def test_what_cannot_come_back_is_named_and_nothing_is_overwritten(api, store):
    for path in ("f/free", "f/rule", "f/taken"):
        api.write(path, "old")
    delete_folder(api, "f")
    api.write("f/taken", "new")
    ok(api.patch("/settings", {"readOnlyPaths": ["f/rule"]}))
    done = restore_folder(store.authenticate(api.with_key("writer").key), folder="f", reason="r")
    assert [(each.path, each.reason) for each in done.unrestorable] == [
        ("f/rule", "read_only"),
        ("f/taken", "path_taken"),
    ]
    assert api.notes() == {"f/free": "old", "f/taken": "new"}


def test_the_trash_offers_the_original_after_a_write_over_its_tombstone_was_undone(api, access):
    api.write("f/n", "original")
    api.remove("f/n", 1)
    api.write("f/n", "junk", 2, run="job")
    api.write("f/made", "by the run", run="job")
    api.rollback(run="job")
    restore_folder(access, folder="f", reason="r")
    assert api.notes() == {"f/made": "by the run", "f/n": "original"}
