"""Moving, deleting and restoring, alone and in a batch."""

from notestore.times import format_time
from tests.api.rest.imported import put_as_imported
from tests.support import fsck, git, ok, refused


def post(api, route, **fields):
    return api.post(route, {"reason": "test", **fields})


def test_a_move_keeps_the_id_and_takes_a_number_new_to_both(api):
    note = api.write("a", "x")
    api.write("b", "y")
    api.write("b", "y", 1)
    api.remove("b", 2)
    moved = api.move("a", "b", 1)
    assert (moved["path"], moved["id"], moved["revision"]) == ("b", note["id"], 4)
    refused(api.get("/notes/a"), 404, "not_found")
    assert api.write("a", "next")["revision"] == 2


def test_the_old_path_says_where_a_note_went_to_those_who_may_see_it(api, clock):
    inside = api.with_key("inside", folder="f")
    before = format_time(clock.now)
    clock.advance(seconds=1)
    api.write("f/a", "x")
    api.move("f/a", "f/b", 1)
    api.move("f/b", "f/c", 2)
    assert refused(inside.get("/notes/f/a"), 404, "not_found")["hint"] == "It was moved to f/c."
    stale = inside.put("/notes/f/a", {"content": "y", "baseRevision": 1, "reason": "test"})
    assert refused(stale, 409, "conflict")["hint"] == "It was moved to f/c."
    assert "moved" not in refused(api.get(f"/notes/f/a?at={before}"), 404, "not_found")["hint"]
    api.move("f/c", "secret", 3)
    assert "moved" not in refused(inside.get("/notes/f/a"), 404, "not_found")["hint"]
    api.remove("secret", 4)
    hint = refused(api.get("/notes/f/a"), 404, "not_found")["hint"]
    assert hint == "It was moved to secret, and then deleted."


def test_a_move_never_overwrites_or_rebases(api):
    api.write("a", "A")
    api.write("b", "B")
    api.write("a", "A", 1)
    refused(post(api, "/move", path="a", to="b", baseRevision=2), 409, "exists")
    refused(post(api, "/move", path="a", to="c", baseRevision=1), 409, "conflict")
    for fields in ({"path": "a"}, {}, {"path": "a", "folder": "f", "baseRevision": 2}):
        refused(post(api, "/move", to="c", **fields), 400, "invalid_request")
    assert [(item["path"], item["revision"]) for item in api.items()] == [("a", 2), ("b", 1)]


def test_a_folder_moves_whole_or_not_at_all(api, access):
    put_as_imported(access, dict.fromkeys(["f/a.md", "f/f/a.md", "f/p.png", "fx/a.md", "full/a.md"], b"x"))
    refused(post(api, "/move", folder="f", to="full"), 409, "exists")
    refused(post(api, "/move", folder="f", to="FX"), 409, "exists")
    refused(post(api, "/move", folder="f", to="f/in"), 400, "invalid_request")
    refused(post(api, "/move", folder="none", to="g"), 404, "not_found")
    moved = ok(post(api, "/move", folder="f", to="g/h"))
    assert [note["path"] for note in moved["notes"]] == ["g/h/a", "g/h/f/a", "g/h/p.png"]
    assert api.paths() == ["full/a", "fx/a", "g/h/a", "g/h/f/a"]


def test_a_folder_moves_up_over_its_own_notes(api):
    api.write("a/b/n", "upper")
    api.write("a/b/b/n", "lower")
    ok(post(api, "/move", folder="a/b", to="a"))
    assert api.notes() == {"a/b/n": "lower", "a/n": "upper"}


def test_a_delete_leaves_a_tombstone_and_repeating_it_adds_nothing(api):
    api.write("n", "x")
    api.write("n", "y", 1)
    refused(api.delete("/notes/n", baseRevision=1, reason="r"), 409, "conflict")
    refused(api.delete("/notes/n", reason="r"), 400, "invalid_request")
    tombstone = api.remove("n", 2)
    assert (tombstone["revision"], tombstone["tombstone"]) == (3, True)
    assert api.remove("n", 2) == api.remove("n", 3) == tombstone
    assert len(api.activity()) == 3
    assert refused(api.get("/notes/n"), 404, "not_found")["details"]["head"]["revision"] == 3


def test_a_folder_is_deleted_as_one_change(api, access):
    put_as_imported(access, dict.fromkeys(["f.md", "f/a.md", "f/g/b.md", "f/p.png", "fx/a.md"], b"x"))
    reply = ok(api.delete("/folders/f", reason="r"))
    assert [(note["path"], note["tombstone"]) for note in reply["notes"]] == [
        (path, True) for path in ("f/a", "f/g/b", "f/p.png")
    ]
    assert {entry["changeId"] for entry in api.activity(op="delete")} == {reply["changeId"]}
    assert ok(api.delete("/folders/f", reason="r")) == {"changeId": None, "notes": []}
    refused(api.delete("/folders/none", reason="r"), 404, "not_found")
    refused(api.delete("/folders/", reason="r"), 400, "invalid_path")
    assert api.paths() == ["f", "fx/a"]


def test_a_restore_adds_a_revision_and_keeps_the_ones_between(api):
    api.write("n", "first")
    api.write("n", "second", 1)
    refused(post(api, "/restore", path="n", seq=1, baseRevision=1), 409, "conflict")
    refused(post(api, "/restore", path="n", seq=9, baseRevision=2), 404, "not_found")
    refused(post(api, "/restore", path="n", seq=1, baseRevision=2, expect="x"), 400, "invalid_request")
    assert api.restore("n", 1, 2)["revision"] == 3
    texts = [api.history("n", view="revision", seq=seq)["content"] for seq in (1, 2, 3)]
    assert texts == ["first", "second", "first"]


def test_a_deleted_note_comes_back_under_its_id_and_its_tombstone_deletes_it_again(api):
    note = api.write("n", "x")
    api.remove("n", 1)
    assert api.restore("n", 1, 2)["id"] == api.read("n")["id"] == note["id"]
    again = api.restore("n", 2, 3)
    assert (again["revision"], again["tombstone"], api.paths()) == (4, True, [])


def test_a_note_whose_path_is_taken_is_restored_to_a_free_one(api):
    first = api.write("n", "first")["id"]
    api.remove("n", 1)
    api.write("n", "second")
    refused(post(api, "/restore", id=first, seq=1, baseRevision=2), 409, "exists")
    error = refused(post(api, "/restore", path="n", seq=1, baseRevision=3), 409, "exists")
    assert error["details"]["id"] == first
    assert ok(post(api, "/restore", id=first, seq=1, baseRevision=2, to="m"))["id"] == first
    assert api.notes() == {"m": "first", "n": "second"}


def test_an_attachment_is_listed_moved_and_restored_by_its_kind(api, access, repository):
    put_as_imported(access, {"p.png": b"old"})
    put_as_imported(access, {"p.png": b"newer"})
    api.move("p.png", "q.png", 2, kind="attachment")
    api.restore("q.png", 1, 3, kind="attachment")
    assert (api.paths(), api.paths(kind="attachment")) == ([], ["q.png"])
    assert len(api.history("q.png", kind="attachment")["revisions"]) == 4
    assert git(repository, "show", "main:q.png") == "old"


def test_a_batch_is_one_change_in_which_each_operation_sees_the_last(api, repository):
    operations = [
        {"op": "write", "path": "a", "content": "one\n"},
        {"op": "edit", "path": "a", "baseRevision": 1, "expect": "one", "replace": "two"},
        {"op": "move", "path": "a", "to": "f/b", "baseRevision": 2},
        {"op": "delete", "path": "f/b", "baseRevision": 3},
        {"op": "restore", "path": "f/b", "seq": 1, "baseRevision": 4},
        {"op": "deleteFolder", "folder": "f"},
    ]
    reply = ok(post(api, "/batch", operations=operations))
    assert [note["revision"] for note in reply["notes"]] == [1, 2, 3, 4, 5, 6]
    rows = api.history("f/b")["revisions"]
    assert {(row["changeId"], row["commit"]) for row in rows} == {
        (reply["changeId"], git(repository, "rev-parse", "main").strip())
    }
    git(repository, "config", "--unset", "extensions.preciousObjects")
    git(repository, "gc", "--quiet", "--prune=now")
    assert api.history("f/b", view="revision", seq=2)["content"] == "two\n"
    fsck(repository)


def test_a_batch_that_fails_names_the_operation_and_writes_nothing(api):
    good = {"op": "write", "path": "a", "content": "x"}
    for bad, status, code in [
        (good, 409, "exists"),
        ({"op": "delete", "path": "a", "baseRevision": 7}, 409, "conflict"),
        ({"op": "write", "path": ".a", "content": "x"}, 400, "invalid_path"),
        ({"op": "write", "path": "b"}, 400, "invalid_request"),
        ({"op": "explode"}, 400, "invalid_request"),
    ]:
        assert refused(post(api, "/batch", operations=[good, bad]), status, code)["details"]["index"] == 1
    refused(post(api, "/batch", operations=[]), 400, "invalid_request")
    assert api.activity() == []
