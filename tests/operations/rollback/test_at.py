"""Going back to a time."""

import pytest

from tests.api.rest.imported import put_as_imported
from tests.support import fsck, git, ok, refused


def tree(repository):
    rows = git(repository, "ls-tree", "-r", "main").splitlines()
    return [row for row in rows if "\t.notestore/" not in row]


def test_text_paths_deletions_and_attachments_go_back_and_forth(api, access, clock, repository):
    for path in ("edited", "moved", "deleted", "long gone"):
        api.write(path, f"{path}\n")
    api.remove("long gone", 1)
    put_as_imported(access, {"a.png": b"\x89one", "b.png": b"\xff"})
    then, old = clock.mark(), tree(repository)
    api.write("edited", "changed\n", 1)
    api.move("moved", "f/moved", 1)
    api.remove("deleted", 1)
    api.write("deleted", "another note in its place\n")
    api.restore("long gone", 1, 2)
    api.move("b.png", "c.png", 1, kind="attachment")
    put_as_imported(access, {"a.png": b"\x89two", "new.png": b"\xfe"})
    new = tree(repository)

    back = api.rollback(at=then)
    assert tree(repository) == old
    assert api.activity()[0]["context"]["rollback"] == {"at": then}
    api.rollback(changeId=back["changeId"])
    assert tree(repository) == new
    fsck(repository)


def test_a_plan_holds_a_diff_from_today_to_then(api, clock):
    note = api.write("n", "old\n")
    then = clock.mark()
    api.write("n", "new\n", 1)
    diff = "diff --git a/n.md b/n.md\n--- a/n.md\n+++ b/n.md\n@@ -1 +1 @@\n-new\n+old\n"
    plan = ok(api.post("/rollback", {"at": then, "dryRun": True}))["plan"]
    assert plan == {
        "revision": 2,
        "digest": plan["digest"],
        "notes": [{"path": "n", "id": note["id"], "kind": "note", "action": "restore", "diff": diff}],
        "selected": 1,
        "alreadyUndone": [],
        "conflicts": [],
        "unrestorable": [],
        "guardrails": [],
    }
    assert api.text("n") == "new\n"


def test_a_change_made_at_the_very_time_is_kept(api):
    api.write("kept", "x")
    api.write("later", "x")
    api.rollback(at=api.read("kept")["at"])
    assert api.paths() == ["kept"]


def test_a_time_before_the_first_note_leaves_only_tombstones(api):
    api.write("n", "x")
    api.rollback(at="1999-01-01")
    assert (api.paths(), api.paths(deleted=True)) == ([], ["n"])


def test_a_folder_gets_back_what_left_and_gives_back_what_came(api, clock):
    for path in ("f/left", "f/edited", "came", "fx/other"):
        api.write(path, "old")
    then = clock.mark()
    api.move("f/left", "left", 1)
    api.move("came", "f/came", 1)
    api.write("f/edited", "new", 1)
    api.write("fx/other", "new", 1)
    api.rollback(at=then, folder="f")
    assert api.notes() == {"came": "old", "f/edited": "old", "f/left": "old", "fx/other": "new"}


def test_a_path_gets_back_the_note_that_stood_there(api, clock):
    first = api.write("n", "first")
    then = clock.mark()
    api.remove("n", 1)
    api.write("n", "second")
    api.rollback(at=then, path="n")
    note = api.read("n")
    assert (note["id"], note["content"], note["revision"]) == (first["id"], "first", 5)


def test_a_path_does_not_reach_a_note_that_was_only_a_tombstone_there(api, clock):
    api.write("n", "first")
    api.remove("n", 1)
    then = clock.mark()
    api.restore("n", 1, 2, to="elsewhere")
    api.write("n", "second")
    api.rollback(at=then, path="n")
    assert api.notes() == {"elsewhere": "first"}


def test_a_note_is_followed_by_its_id(api, clock):
    note = api.write("a", "old")
    then = clock.mark()
    api.move("a", "b", 1)
    api.write("b", "new", 2)
    api.write("other", "x")
    api.rollback(at=then, noteId=note["id"])
    assert api.notes() == {"a": "old", "other": "x"}


@pytest.mark.parametrize("names", [("README", "Readme"), ("Plans/a", "plans/b"), ("aux", "why?")])
def test_names_from_a_real_disk_come_back(api, access, clock, names):
    put_as_imported(access, {f"{name}.md": b"x" for name in names})
    then = clock.mark()
    gone = api.remove(names[1], 1)
    back = api.rollback(at=then)
    assert api.paths() == list(names)
    api.rollback(changeId=back["changeId"])
    api.rollback(changeId=gone["changeId"])
    assert api.paths() == list(names)


def test_a_file_and_a_folder_trade_one_name(api, clock, repository):
    api.write("a.md/below", "x")
    then = clock.mark()
    api.remove("a.md/below", 1)
    api.write("a", "y")
    back = api.rollback(at=then)
    assert api.paths() == ["a.md/below"]
    api.rollback(changeId=back["changeId"])
    assert api.paths() == ["a"]
    fsck(repository)


def test_imported_twins_that_went_together_come_back_together(api, access):
    put_as_imported(access, dict.fromkeys(["f/A/1.md", "f/A/2.md", "f/a/3.md", "f/n.md", "f/N.md"], b"x"))
    paths = api.paths()
    api.rollback(changeId=ok(api.delete("/folders/f", reason="r"))["changeId"])
    assert api.paths() == paths


def test_an_entry_tells_apart_two_changes_that_share_a_time(api, clock):
    now = clock()
    for number in range(2):
        clock.now = now - 100 * number
        api.write("n", f"text {number + 1}", number)
    second, first = api.activity()
    assert first["createdAt"] == second["createdAt"]
    clock.advance(seconds=5)
    api.write("n", "text 3", 2)
    api.rollback(entry=first["id"])
    assert (api.text("n"), api.activity()[0]["context"]["rollback"]) == ("text 1", {"entry": first["id"]})
    api.rollback(entry=second["id"])
    assert api.text("n") == "text 2"
    refused(api.post("/rollback", {"entry": 99, "reason": "r"}), 404, "not_found")
    refused(api.post("/rollback", {"entry": 1, "at": "2020-01-01", "reason": "r"}), 400, "invalid_request")


class TestAFolder:
    @pytest.mark.parametrize("made", ["before", "after"])
    @pytest.mark.parametrize("end", ["stays", "is deleted", "moves on"])
    def test_gives_back_a_note_as_it_arrived(self, api, clock, made, end):
        then = clock.mark()
        api.write("other/n", "draft")
        then = clock.mark() if made == "before" else then
        api.write("other/n", "as it arrived", 1)
        api.move("other/n", "g/n", 2)
        api.write("g/n", "edited inside", 3)
        if end == "is deleted":
            api.remove("g/n", 4)
        elif end == "moves on":
            api.move("g/n", "third/n", 4)
        api.rollback(at=then, folder="g")
        assert api.notes() == {"other/n": "as it arrived"}

        api.write("other/n", "work goes on", api.read("other/n")["revision"])
        again = api.rollback(at=then, folder="g")
        assert (again["applied"], len(again["plan"]["alreadyUndone"])) == (False, again["plan"]["selected"])

    @pytest.mark.parametrize("returned", [False, True])
    def test_does_not_silently_take_back_an_edit_that_was_made_outside(self, api, clock, returned):
        api.write("g/n", "old\n")
        then = clock.mark()
        api.move("g/n", "other/n", 1)
        api.with_key("editor").write("other/n", "new\n", 2, reason="outside")
        if returned:
            api.move("other/n", "g/n", 3)
        error = refused(api.post("/rollback", {"at": then, "folder": "g", "reason": "r"}), 409, "conflict")
        (conflict,) = error["details"]["conflicts"]
        assert conflict["reason"] == "edited"
        assert [(edit["label"], edit["reason"]) for edit in conflict["laterEdits"]] == [("editor", "outside")]
        limited = api.with_key("limited", folder="g").rollback(at=then)
        assert [each["reason"] for each in limited["plan"]["unrestorable"]] == ["outside_folder"]
        assert "other" not in str(limited)
        api.rollback(at=then, folder="g", onConflict="overwrite")
        assert api.notes() == {"g/n": "old\n"}

    def test_keeps_a_note_whose_old_place_is_read_only(self, api, clock):
        api.write("other/n", "x")
        then = clock.mark()
        api.move("other/n", "g/n", 1)
        ok(api.patch("/settings", {"readOnlyPaths": ["other"]}))
        plan = api.with_key("writer").rollback(at=then, folder="g")["plan"]
        assert [(each["path"], each["reason"]) for each in plan["unrestorable"]] == [("g/n", "read_only")]
