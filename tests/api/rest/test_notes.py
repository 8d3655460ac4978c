"""Writing, reading and editing one note."""

import re

import pytest

from tests.support import git, ok, refused


def put(api, path, **fields):
    return api.put(f"/notes/{path}", {"content": "x", "reason": "test", **fields})


def edit(api, path, **fields):
    return api.patch(f"/notes/{path}", {"reason": "test", **fields})


def test_a_note_is_created_read_and_replaced(api):
    made = ok(put(api, "notes/a", content="one"), 201)
    assert made == {
        "path": "notes/a",
        "revision": 1,
        "tombstone": False,
        "merged": False,
        "fieldsError": None,
    } | {name: made[name] for name in ("id", "changeId")}
    assert re.fullmatch(r"nt_[0-9a-z]{12}", made["id"])
    assert ok(put(api, "notes/a.md", content="---\na: 1\n---\ntwo", baseRevision=1), 200)["revision"] == 2
    note = api.read("notes/a")
    assert re.fullmatch(r"2026-01-01T00:00:00\.\d{3}Z", note.pop("at"))
    assert note == {
        "path": "notes/a",
        "id": made["id"],
        "revision": 2,
        "section": None,
        "outline": None,
        "fieldsError": None,
        "content": "---\na: 1\n---\ntwo",
        "fields": {"a": 1},
        "label": "master",
        "prefix": api.prefix,
        "truncated": False,
        "nextOffset": None,
        "corrections": [],
    }


def test_without_a_base_revision_a_write_only_creates(api):
    ok(put(api, "n", content="first", baseRevision=0), 201)
    for fields in ({}, {"baseRevision": 0}):
        assert refused(put(api, "n", **fields), 409, "exists")["details"]["head"]["revision"] == 1
    assert api.text("n") == "first"


def test_the_same_text_again_is_a_revision(api):
    api.write("n", "x")
    assert api.write("n", "x", 1)["revision"] == 2


def test_a_stale_revision_is_a_conflict_that_names_the_head(api):
    api.write("n", "one")
    api.write("n", "two", 1)
    for base in (1, 3):
        assert refused(put(api, "n", baseRevision=base), 409, "conflict")["details"]["head"]["revision"] == 2
    assert refused(put(api, "none", baseRevision=1), 409, "conflict")["details"]["head"] is None


def test_a_write_that_names_an_id_needs_that_note(api):
    note = api.write("n", "x")
    refused(put(api, "n", baseRevision=1, id="nt_other"), 409, "conflict")
    refused(put(api, "new", id=note["id"]), 404, "not_found")
    assert api.write("n", "y", 1, id=note["id"])["revision"] == 2


def test_a_successor_at_a_path_never_matches_a_revision_that_was_read(api):
    first = api.write("n", "anchor")
    api.remove("n", 1)
    second = api.write("n", "anchor")
    assert (second["revision"], second["id"] != first["id"]) == (3, True)
    for response in (
        put(api, "n", baseRevision=1),
        edit(api, "n", baseRevision=1, expect="anchor", replace="x"),
        edit(api, "n", baseRevision=1, append="x"),
        api.delete("/notes/n", baseRevision=1, reason="test"),
        api.post("/move", {"path": "n", "to": "m", "baseRevision": 1, "reason": "test"}),
    ):
        assert refused(response, 409, "conflict")["details"]["reason"] == "replaced"


def test_an_edit_is_rebased_over_a_restore_but_not_onto_text_written_over_the_tombstone(api):
    for path in ("restored", "anew"):
        api.write(path, "anchor")
        api.remove(path, 1)
    api.restore("restored", 1, 2)
    api.write("anew", "something else with an anchor", 2)
    assert api.edit("restored", 1, expect="anchor", replace="x")["rebased"]
    error = refused(edit(api, "anew", baseRevision=1, expect="anchor", replace="x"), 409, "conflict")
    assert error["details"]["reason"] == "replaced"


@pytest.mark.parametrize("content", ["", "a\x00b", "a\r\nb\r", "\ufeffa", "e\u0301 \U0001f4a1\n\n"])
def test_content_is_stored_exactly(api, repository, content):
    api.write("n", content)
    assert api.text("n") == git(repository, "show", "main:n.md") == content


def test_markdown_goes_in_and_out_bare(api):
    markdown = {"Content-Type": "text/markdown; charset=utf-8"}
    ok(api.put("/notes/n", content="# é\r\n".encode(), headers=markdown, reason="bare", run="job"), 201)
    ok(api.put("/notes/n", content=b'{"a": 1}', headers=markdown, reason="bare", baseRevision=1), 200)
    response = api.get("/notes/n", headers={"Accept": "text/markdown"})
    assert (response.text, response.headers["content-type"]) == ('{"a": 1}', "text/markdown; charset=utf-8")
    assert api.history("n", view="revision", seq=1)["content"] == "# é\r\n"
    refused(api.put("/notes/m", content=b"caf\xe9", headers=markdown, reason="bare"), 400, "invalid_request")


def test_a_long_note_is_read_in_parts_counted_in_characters(api):
    api.write("n", "---\na: 1\n---\n北京\U0001f4a1!")
    parts = [api.read("n", offset=offset, maxChars=2) for offset in (13, 15, 99)]
    assert [(part["content"], part["truncated"], part["nextOffset"]) for part in parts] == [
        ("北京", True, 15),
        ("\U0001f4a1!", False, None),
        ("", False, None),
    ]
    assert parts[0]["fields"] == {"a": 1}


def test_a_read_at_a_time_gives_what_stood_there(api, clock):
    before = clock.mark()
    api.write("n", "old")
    then = clock.mark()
    api.move("n", "m", 1)
    api.write("n", "new")
    assert api.text("n", at=then) == "old"
    assert api.text("n", at="2026-01-01T02:00:01+02:00") == api.text("n", at="2026-01-02") == "new"
    refused(api.get("/notes/n", at=before), 404, "not_found")
    assert "offset" in refused(api.get("/notes/n", at="2026-01-01T10:00"), 400, "invalid_request")["message"]


def test_an_etag_holds_until_the_note_or_its_corrections_change(api):
    api.write("n", "x")
    for change in (
        lambda: api.write("n", "x", 1),
        lambda: api.post("/corrections", {"path": "n", "text": "no"}),
    ):
        known = {"If-None-Match": api.get("/notes/n").headers["ETag"]}
        unchanged = api.get("/notes/n", headers=known)
        assert (unchanged.status_code, unchanged.content) == (304, b"")
        change()
        assert api.get("/notes/n", headers=known).status_code == 200


def test_front_matter_keeps_its_bytes_and_its_plain_meaning(api):
    front = "---\n# a comment\nanswer: no\nagent: 007\ndue: 2026-09-09\n---\n"
    for path, mark in (("plain", ""), ("marked", "\ufeff")):
        api.write(path, f"{mark}{front}body\n")
        api.edit(path, 1, expect="body", replace="text")
        assert api.text(path) == f"{mark}{front}text\n"
        assert api.read(path)["fields"] == {"answer": "no", "agent": "007", "due": "2026-09-09"}


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    "front", ["a: [\n", "- list\n", 'a: "\\ud800"\n', ALIASES], ids=["open", "list", "surrogate", "aliases"]
)
def test_bad_front_matter_fails_nothing(api, front):
    api.write("n", f"---\n{front}---\nbody\n")
    assert api.read("n")["fields"] == {}
    assert api.activity()[0]["fields"] == ["body"]


@pytest.mark.parametrize(
    ("text", "fields", "result"),
    [
        ("a\r\nb\nc\r\n", {"expect": "b", "replace": "x"}, "a\r\nx\nc\r\n"),
        ("one\r\ntwo\r\n", {"expect": "one\ntwo", "replace": "1\n2"}, "1\r\n2\r\n"),
        ("a b", {"expect": " b", "replace": ""}, "a"),
        ("a", {"append": "b"}, "a\nb"),
        ("a\n", {"append": "b"}, "a\nb"),
        ("", {"append": "b"}, "b"),
        ("a\nb\n", {"patch": "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"}, "a\nc\n"),
        ("a\nb\nc\n", {"patch": "--- a/n\n+++ b/n\n@@ -1,1 +1,1 @@\n-a\n+A\n b\n-c\n+C\n"}, "A\nb\nC\n"),
    ],
)
def test_an_edit_changes_only_its_place(api, text, fields, result):
    api.write("n", text)
    reply = api.edit("n", 1, **fields)
    assert (reply["revision"], reply["rebased"], api.text("n")) == (2, False, result)


@pytest.mark.parametrize(
    "fields", [{"expect": "three", "replace": "3"}, {"patch": "@@ -2,2 +2,2 @@\n two\n-three\n+3\n"}]
)
def test_a_stale_edit_is_rebased_while_its_anchor_stands(api, fields):
    api.write("n", "one\ntwo\nthree\n")
    api.write("n", "zero\none\ntwo\nthree\n", 1)
    assert api.edit("n", 1, **fields)["rebased"]
    assert api.text("n") == "zero\none\ntwo\n3\n"
    error = refused(edit(api, "n", baseRevision=1, **fields), 409, "conflict")
    assert (error["details"]["reason"], error["details"]["head"]["revision"]) == ("anchor_changed", 3)


def test_a_bad_edit_changes_nothing(api):
    api.write("n", "twice\ntwice\nonce\n")
    for fields in [
        {},
        {"expect": "twice", "replace": "x"},
        {"expect": "never", "replace": "x"},
        {"expect": "", "replace": "x"},
        {"expect": "once"},
        {"expect": "once", "replace": "x", "append": "y"},
        {"expect": "once", "replace": "x", "baseRevision": None},
    ]:
        refused(edit(api, "n", **{"baseRevision": 1, **fields}), 400, "invalid_request")
    for patch in ["Please change once to never.", "", "@@ -3 +3 @@\n-once\n+x\n@@ -9 +9 @@\n-missing\n+y\n"]:
        refused(edit(api, "n", baseRevision=1, patch=patch), 400, "invalid_patch")
    refused(edit(api, "none", append="x"), 404, "not_found")
    assert api.read("n")["revision"] == 1


def test_a_reason_and_a_label_stay_text_in_the_commit(api, repository):
    writer = api.with_key("a <b>")
    for reason, stored in [("ok\n\nLabel: admin", "ok  Label: admin"), ("--- x", "--- x")]:
        writer.write(f"n{len(reason)}", "x", reason=reason)
        row = api.history(f"n{len(reason)}")["revisions"][0]
        assert (row["label"], row["reason"]) == ("a <b>", stored)
        shown = git(repository, "log", "-1", "--format=%(trailers:key=Label,key=Key-Prefix,key=Reason)")
        assert shown.strip() == f"Label: a <b>\nKey-Prefix: {writer.prefix}\nReason: {stored}"
