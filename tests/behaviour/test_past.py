def test_history_follows_a_move_and_pages_from_the_newest(notes, other):
    notes.write("a", "x", reason="start")
    other.write("a", "y", 1, reason="line one\nLabel: admin")
    notes("move", path="a", to="b", baseRevision=2, reason="rename")
    first = notes("history", path="b", limit=2)
    rest = notes("history", path="b", limit=2, cursor=first["cursor"])
    assert [(row["seq"], row["label"], row["reason"]) for row in first["revisions"] + rest["revisions"]] == [
        (3, "planner", "rename"),
        (2, "scribe", "line one Label: admin"),
        (1, "planner", "start"),
    ]
    assert (first["cursor"], rest["cursor"]) == ("v1.Mg", None)
    notes.refused("invalid_request", "history", path="b", limit=51)


def test_a_diff_applies_as_a_patch(notes):
    notes.write("a", "a")
    notes.write("a", "a\n", 1)
    back = notes("history", path="a", view="diff", fromSeq=2, seq=1)["diff"]
    notes("edit", path="a", baseRevision=2, patch=back)
    assert notes.text("a") == "a"


def test_blame_names_who_wrote_each_line(notes, other):
    notes.write("a", "one\ntwo\n")
    other("edit", path="a", append="three\n")
    spans = notes("history", path="a", view="blame")["spans"]
    assert [(span["start"], span["label"]) for span in spans] == [(1, "planner"), (3, "scribe")]


def test_restore_adds_a_revision_and_keeps_the_ones_between(notes):
    notes.write("a", "first")
    notes.write("a", "second", 1)
    notes.refused("conflict", "restore", path="a", seq=1, baseRevision=1)
    assert notes("restore", path="a", seq=1, baseRevision=2)["revision"] == 3
    texts = [notes("history", path="a", view="revision", seq=seq)["content"] for seq in (1, 2, 3)]
    assert texts == ["first", "second", "first"]


def test_a_deleted_note_comes_back_under_its_id_where_there_is_room(notes):
    old = notes.write("a", "old")["id"]
    notes("delete", path="a", baseRevision=1)
    notes.write("a", "new")
    notes.refused("exists", "restore", id=old, seq=1, baseRevision=2)
    notes("restore", id=old, seq=1, baseRevision=2, to="b")
    assert notes("read", path="b")["id"] == old
    assert notes.everything() == {"a": "new", "b": "old"}


def test_activity_lists_every_change_and_filters_by_run_and_key(notes, other):
    notes.write("a", "x", run="job 1")
    other.write("b", "x")
    notes("delete", path="a", baseRevision=1, run="job 1", reason="tidy")
    first = notes("activity", limit=2)
    entries = first["items"] + notes("activity", before=first["nextBefore"])["items"]
    assert [(entry["op"], entry["path"], entry["run"], entry["reason"]) for entry in entries] == [
        ("delete", "a", "job 1", "tidy"),
        ("add", "b", None, "test"),
        ("add", "a", "job 1", "test"),
    ]
    assert notes.paths("activity", run="job 1") == ["a", "a"]
    assert notes.paths("activity", prefix=other.prefix) == ["b"]


def test_the_workspace_can_be_read_and_put_back_as_it_was(notes, clock):
    notes.write("a", "then")
    then = clock.mark()
    notes.write("a", "now", 1)
    notes.write("b", "new")
    assert (notes.text("a", at=then), notes.paths(at=then)) == ("then", ["a"])
    notes.refused("invalid_request", "rollback", at="2026-01-01T00:00:00")
    change = notes("rollback", at=then)["changeId"]
    assert notes.everything() == {"a": "then"}
    notes("rollback", changeId=[change])
    assert notes.everything() == {"a": "now", "b": "new"}


def test_undoing_a_run_keeps_what_others_did_in_the_same_note(notes, other):
    other.write("log", "start\n")
    notes("edit", path="log", append="mine\n", run="job")
    notes.write("scratch", "x", run="job")
    other("edit", path="log", append="theirs\n")
    preview = notes("rollback", run="job", dryRun=True)
    plan = preview["plan"]
    assert not preview["applied"]
    assert [(note["path"], note["action"]) for note in plan["notes"]] == [
        ("log", "merge"),
        ("scratch", "delete"),
    ]
    assert notes("rollback", run="job", expectedRevision=plan["revision"])["applied"]
    assert notes.everything() == {"log": "start\ntheirs\n"}
    assert not notes("rollback", run="job")["applied"]


def test_a_plan_that_has_changed_since_its_preview_is_refused(notes, other):
    notes.write("a", "x\n", run="job")
    revision = notes("rollback", run="job", dryRun=True)["plan"]["revision"]
    other("edit", path="a", append="y\n")
    notes.refused("conflict", "rollback", run="job", expectedRevision=revision, onConflict="overwrite")


def test_an_undo_that_meets_other_work_on_the_same_line_does_nothing_until_told(notes, other):
    other.write("a", "old\n")
    notes.write("a", "mine\n", 1)
    notes.write("b", "x")
    other.write("a", "theirs\n", 2)
    notes.refused("conflict", "rollback", prefix=notes.prefix)
    assert notes.everything() == {"a": "theirs\n", "b": "x"}
    [conflict] = notes("rollback", prefix=notes.prefix, onConflict="skip")["plan"]["conflicts"]
    assert (conflict["path"], conflict["reason"]) == ("a", "same_lines")
    assert notes.everything() == {"a": "theirs\n"}
    notes("rollback", prefix=notes.prefix, path="a", onConflict="overwrite")
    assert notes.text("a") == "old\n"


def test_a_wide_rollback_needs_force(notes):
    for number in range(21):
        notes.write(f"n{number}", "x", run="job")
    notes.refused("guardrail", "rollback", run="job")
    assert len(notes.paths()) == 21
    notes("rollback", run="job", force=True)
    assert notes.paths() == []
