import pytest

from tests.support import ok


def test_text_comes_back_exactly_as_it_was_written(notes):
    texts = [
        "",
        "\n",
        "no end",
        "a\r\nb\nc\r\n",
        "a\x00b",
        "\ufeff北京 💡\u2028",
        '{"a": 1}',
        "  padded  \n\n",
    ]
    for number, text in enumerate(texts):
        notes.write(f"n{number}", text)
    assert list(notes.everything().values()) == texts


def test_odd_names_are_distinct_notes_and_one_name_has_many_spellings(notes):
    names = ["50%", "C#", "a b", "a+b", "caf\u00e9", "💡 idea"]
    for name in names:
        notes.write(name, name)
    assert notes.everything() == {name: name for name in names}
    assert notes("read", path="cafe\u0301.md")["path"] == "caf\u00e9"


def test_names_that_a_clone_could_not_hold_are_refused(notes):
    notes.write("Plans/q1", "x")
    notes.refused("exists", "write", path="plans/q2", content="x")
    for path in ("why?", "aux", ".git/x", "git~1/x", "a\\b", "字" * 85):
        notes.refused("invalid_path", "write", path=path, content="x")
    assert notes.paths() == ["Plans/q1"]


@pytest.mark.settings(max_note_bytes=10)
def test_a_refused_write_leaves_no_trace(notes):
    notes.refused("invalid_request", "write", path="a", content="x", reason=" ")
    notes.refused("invalid_request", "write", path="a", content="x", reason=None)
    notes.refused("invalid_request", "write", path="a", content="x", colour="red")
    notes.refused("too_large", "write", path="a", content="x" * 11)
    notes.refused("not_found", "read", path="a")
    assert notes.paths("activity") == []


def test_only_a_writer_who_has_seen_the_head_can_replace_it(notes, other):
    notes.write("a", "first")
    assert other.write("a", "second", 1)["revision"] == 2
    notes.refused("exists", "write", path="a", content="blind")
    head = notes.refused("conflict", "write", path="a", content="stale", baseRevision=1)["head"]
    assert (head["revision"], head["label"]) == (2, "scribe")
    assert notes.refused("conflict", "write", path="b", content="x", baseRevision=1)["head"] is None
    assert notes.everything() == {"a": "second"}


def test_a_revision_read_from_one_note_never_matches_its_successor(notes, other):
    notes.write("a", "same text")
    other("delete", path="a", baseRevision=1)
    assert other.write("a", "same text")["revision"] == 3
    details = notes.refused("conflict", "edit", path="a", baseRevision=1, expect="same", replace="new")
    assert details["reason"] == "replaced"


def test_a_stale_edit_is_rebased_unless_its_own_text_changed(notes, other):
    notes.write("a", "one\r\ntwo\r\n")
    assert not other("edit", path="a", baseRevision=1, expect="one", replace="1")["rebased"]
    assert notes("edit", path="a", baseRevision=1, expect="two", replace="2")["rebased"]
    details = notes.refused("conflict", "edit", path="a", baseRevision=1, expect="one", replace="uno")
    assert details["reason"] == "anchor_changed"
    notes("edit", path="a", append="3\n")
    assert notes.text("a") == "1\r\n2\r\n3\r\n"


def test_an_edit_with_no_single_place_is_refused(notes):
    notes.write("a", "x x\n")
    edit = {"path": "a", "baseRevision": 1}
    assert notes.refused("invalid_request", "edit", **edit, expect="x", replace="y")["matches"] == 2
    notes.refused("invalid_patch", "edit", **edit, patch="please change x to y")
    assert notes("read", path="a")["revision"] == 1


def test_a_move_keeps_the_id_and_never_overwrites(notes):
    first = notes.write("a", "A")
    notes.write("b", "B")
    notes.refused("exists", "move", path="a", to="b", baseRevision=1)
    assert notes("move", path="a", to="old/c", baseRevision=1)["id"] == first["id"]
    assert [note["path"] for note in notes("move", folder="old", to="new")["notes"]] == ["new/c"]
    assert notes.everything() == {"b": "B", "new/c": "A"}


def test_a_delete_leaves_one_tombstone_however_often_it_is_sent(notes):
    for path in ("a", "f/b", "f/g/c"):
        notes.write(path, "x")
    assert notes("delete", path="a", baseRevision=1) == notes("delete", path="a", baseRevision=1)
    assert notes.refused("not_found", "read", path="a")["head"]["revision"] == 2
    assert len(notes("deleteFolder", folder="f")["notes"]) == 2
    assert (notes.paths(), notes.paths(deleted=True)) == ([], ["a", "f/b", "f/g/c"])


def test_a_repeated_request_gets_its_first_reply_and_writes_nothing(notes):
    first = notes.write("a", "x", idempotencyKey="k")
    notes.write("a", "later", 1)
    assert notes.write("a", "x", idempotencyKey="k") == first
    notes.refused("idempotency_mismatch", "write", path="a", content="y", idempotencyKey="k")
    assert notes.text("a") == "later"


def test_the_pages_of_a_list_show_one_moment(notes):
    for path in "abc":
        notes.write(path, "x")
    cursor = notes("list", limit=2)["cursor"]
    notes("delete", path="c", baseRevision=1)
    rest = notes("list", limit=2, cursor=cursor)
    assert ([item["path"] for item in rest["items"]], rest["cursor"]) == (["c"], None)


def test_a_note_can_be_read_in_parts(notes):
    notes.write("a", "ab💡de")
    first = notes("read", path="a", maxChars=3)
    assert (first["content"], first["truncated"], first["nextOffset"]) == ("ab💡", True, 3)
    rest = notes("read", path="a", offset=3)
    assert (rest["content"], rest["truncated"], rest["nextOffset"]) == ("de", False, None)


def test_a_correction_comes_with_every_read_until_it_is_resolved(notes, other):
    notes.write("a", "It opens at 9.")
    other("correct", path="a", text="It opens at 10.")
    note = notes("read", path="a")
    [correction] = note["corrections"]
    assert (note["revision"], correction["label"], correction["text"]) == (1, "scribe", "It opens at 10.")
    notes("resolve", id=correction["id"])
    assert notes("read", path="a")["corrections"] == []


def test_search_sees_every_write_and_no_deleted_note(notes):
    notes.write("harbour", "The café by the quay.")
    notes.write("meeting", "明天在北京开会, near the harbour")
    assert notes.paths("search", q="HARBOUR") == ["harbour", "meeting"]
    assert notes.paths("search", q="北京") == ["meeting"]
    assert "café by" in notes("search", q='"cafe by')["items"][0]["snippet"]
    notes("delete", path="harbour", baseRevision=1)
    assert notes.paths("search", q="quay") == []


def test_a_read_key_changes_nothing_and_no_key_changes_a_read_only_note(notes, notes_for, api):
    notes.write("rules", "x")
    reader = notes_for("reader", role="read")
    reader.refused("forbidden", "edit", path="rules", append="y")
    reader.refused("forbidden", "rollback", prefix=notes.prefix)
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))
    notes.refused("read_only", "edit", path="rules", append="y")
    assert reader.everything() == {"rules": "x"}


def test_a_key_with_a_folder_sees_nothing_outside_it(notes, notes_for):
    notes.write("teamwork", "word")
    notes.write("private/a", "secret")
    notes.write("private/a", "word", 1)
    notes("move", path="private/a", to="team/a", baseRevision=2)
    limited = notes_for("limited", folder="team")
    assert limited.paths() == limited.paths("search", q="word") == limited.paths("activity") == ["team/a"]
    limited.refused("forbidden", "read", path="teamwork")
    limited.refused("forbidden", "move", path="team/a", to="b", baseRevision=3)
    limited.refused("not_found", "history", path="team/a", view="revision", seq=1)
