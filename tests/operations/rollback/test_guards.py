"""What stops a rollback, or keeps a note out of it."""

import tracemalloc

import pytest

from notestore.operations.rollback.plan import rollback
from tests.api.rest.imported import put_as_imported
from tests.support import git, ok, refused


def attempt(api, **fields):
    return api.post("/rollback", {"reason": "test", **fields})


def preview(api, **fields):
    return ok(api.post("/rollback", {"dryRun": True, **fields}))["plan"]


def skipped(reply):
    return [(note["path"], note["reason"]) for note in reply["plan"]["unrestorable"]]


def batch(api, operations):
    return ok(api.post("/batch", {"operations": operations, "reason": "test"}))["changeId"]


def create(api, count):
    return batch(api, [{"op": "write", "path": f"{count}/{n}", "content": "x"} for n in range(count)])


def test_bad_input_is_refused_and_writes_nothing(api, repository):
    change = api.write("n", "x", run="job")["changeId"]
    tip = git(repository, "rev-parse", "main")
    for fields in [
        {},
        {"at": "2025-01-01", "changeId": change},
        {"at": "2025-01-01", "run": "job"},
        {"changeId": change, "prefix": api.prefix},
        {"changeId": change, "since": "2025-01-01"},
        {"changeId": []},
        {"run": ""},
        {"at": "2025-01-01T10:00:00"},
        {"at": "2999-01-01"},
        {"at": 1700000000},
        {"run": "job", "since": "2999-01-01"},
        {"run": "job", "reason": None},
        {"run": "job", "reason": " "},
        {"run": "job", "path": "n", "folder": "f"},
        {"run": "job", "folder": ""},
        {"run": "job", "onConflict": "merge"},
    ]:
        refused(attempt(api, **fields), 400, "invalid_request")
    for fields in [{"changeId": "f00"}, {"changeId": [change, "f00"]}, {"run": "job", "noteId": "nt_none"}]:
        refused(attempt(api, **fields), 404, "not_found")
    refused(attempt(api.with_key("reader", role="read"), run="job", dryRun=True), 403, "forbidden")
    assert git(repository, "rev-parse", "main") == tip


def test_deleting_over_twenty_notes_needs_force(api):
    assert api.rollback(changeId=create(api, 20))["applied"]
    change = create(api, 21)
    refused(attempt(api, changeId=change), 409, "guardrail")
    assert preview(api, changeId=change)["guardrails"] == [{"rule": "deletes", "count": 21, "limit": 20}]
    assert len(api.paths()) == 21
    api.rollback(changeId=change, force=True)
    assert api.paths() == []


def test_touching_over_two_hundred_notes_needs_force(api):
    create(api, 201)
    appends = [{"op": "edit", "path": f"201/{n}", "append": "y"} for n in range(201)]
    assert api.rollback(changeId=batch(api, appends[:200]))["applied"]
    change = batch(api, appends)
    refused(attempt(api, changeId=change), 409, "guardrail")
    assert len(api.rollback(changeId=change, force=True)["plan"]["notes"]) == 201


def test_the_revision_of_a_plan_for_one_note_is_its_head(api, clock):
    api.write("other", "x")
    api.write("n", "old")
    then = clock.mark()
    change = api.write("n", "new", 1)["changeId"]
    assert preview(api, at=then, path="n")["revision"] == 2
    assert preview(api, changeId=change, path="n")["revision"] == 2
    refused(attempt(api, at=then, path="n", expectedRevision=1), 409, "conflict")
    assert api.rollback(at=then, path="n", expectedRevision=2)["applied"]


def test_the_revision_of_a_plan_for_a_time_is_the_newest_entry_in_its_scope(api, clock):
    then = clock.mark()
    api.write("f/a", "x")
    api.write("outside", "x")
    outside, inside = (entry["id"] for entry in api.activity())
    assert (preview(api, at=then)["revision"], preview(api, at=then, folder="f")["revision"]) == (
        outside,
        inside,
    )
    api.write("f/b", "x")
    refused(attempt(api, at=then, folder="f", expectedRevision=inside), 409, "conflict")


def test_only_work_on_the_same_notes_spoils_the_preview_of_an_undo(api):
    api.write("n", "start\n")
    api.edit("n", append="job\n", run="job")
    seen = preview(api, run="job")["revision"]
    api.edit("n", append="more\n")
    refused(attempt(api, run="job", expectedRevision=seen), 409, "conflict")
    seen = preview(api, run="job")["revision"]
    api.write("elsewhere", "x")
    assert api.rollback(run="job", expectedRevision=seen)["applied"]


def test_the_revision_of_a_plan_for_a_path_covers_both_notes_that_it_would_change(api, clock):
    api.write("n", "first")
    then = clock.mark()
    api.move("n", "away", 1)
    seen = preview(api, at=then, path="n")["revision"]
    api.write("n", "second")
    refused(attempt(api, at=then, path="n", expectedRevision=seen), 409, "conflict")
    seen = preview(api, at=then, path="n")["revision"]
    api.write("away", "unseen", 2)
    refused(attempt(api, at=then, path="n", expectedRevision=seen), 409, "conflict")
    assert api.notes() == {"away": "unseen", "n": "second"}


@pytest.mark.parametrize("obstacle", ["path", "rule"])
def test_a_digest_refuses_a_plan_that_would_now_change_a_note_that_the_preview_left_alone(api, obstacle):
    writer = api.with_key("writer")
    api.write("n", "x")
    api.move("n", "moved", 1, run="job")
    if obstacle == "path":
        api.write("n", "in the way")
    else:
        ok(api.patch("/settings", {"readOnlyPaths": ["n"]}))
    seen = preview(writer, run="job")
    assert seen["notes"] == []
    if obstacle == "path":
        api.remove("n", 2)
    else:
        ok(api.patch("/settings", {"readOnlyPaths": []}))
    error = refused(attempt(writer, run="job", expectedDigest=seen["digest"]), 409, "conflict")
    assert (error["details"]["reason"], api.paths()) == ("stale", ["moved"])
    seen = preview(writer, run="job")
    api.write("elsewhere", "x")
    assert writer.rollback(run="job", expectedDigest=seen["digest"])["plan"] == seen


def test_a_plan_holds_only_the_start_of_each_conflict(api, access):
    text = "x" * 1_000_000
    change = batch(api, [{"op": "write", "path": f"n{n}", "content": text} for n in range(30)])
    batch(api, [{"op": "edit", "path": f"n{n}", "append": "y"} for n in range(30)])
    tracemalloc.start()
    try:
        plan = rollback(access, change_id=change, dry_run=True).plan
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [[len(hunk.written) for hunk in each.hunks] for each in plan.conflicts] == [[2000]] * 30
    assert peak < 30 * len(text)


def test_read_only_notes_are_named_and_left_even_with_force(api):
    writer = api.with_key("writer")
    for path, text in {"rules": "x", "ticket": "---\nstatus: open\n---\n", "free": "x"}.items():
        writer.write(path, text, run="job")
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"], "readOnlyFields": ["status"]}))
    assert skipped(writer.rollback(run="job", force=True)) == [
        ("rules", "read_only"),
        ("ticket", "read_only"),
    ]
    assert api.paths() == ["rules", "ticket"]
    api.rollback(run="job")
    assert api.paths() == []


@pytest.mark.parametrize("selector", ["at", "run"])
def test_notes_that_crossed_the_edge_of_a_keys_folder_are_named_and_left(api, clock, selector):
    for path in ("f/leaves", "f/stays", "hidden/comes", "hidden/other"):
        api.write(path, "old")
    then = clock.mark()
    api.move("f/leaves", "hidden/left", 1, run="job")
    api.move("hidden/comes", "f/came", 1, run="job")
    api.write("f/stays", "new", 1, run="job")
    api.write("hidden/other", "new", 1, run="job")
    reply = api.with_key("limited", folder="f").rollback(**{selector: {"at": then, "run": "job"}[selector]})
    assert skipped(reply) == [("f/came", "outside_folder"), ("f/leaves", "outside_folder")]
    assert "hidden" not in str(reply)
    assert api.notes() == {"f/came": "old", "f/stays": "old", "hidden/left": "old", "hidden/other": "new"}


def test_a_plan_does_not_tell_a_folder_key_of_edits_to_a_note_that_left(api, clock):
    limited = api.with_key("limited", folder="f")
    api.write("f/n", "x")
    then = clock.mark()
    api.move("f/n", "hidden", 1)
    before = preview(limited, at=then, path="f/n")
    api.write("hidden", "y", 2)
    assert preview(limited, at=then, path="f/n") == before


def test_an_attachment_that_another_replaced_since_is_a_conflict(api, access, repository):
    for data in (b"\xff1", b"2", b"3"):
        put_as_imported(access, {"a.bin": data})
    first, second, _ = (entry["changeId"] for entry in reversed(api.activity()))
    refused(attempt(api, changeId=first), 409, "conflict")
    refused(attempt(api, changeId=second), 409, "conflict")
    api.rollback(changeId=second, onConflict="overwrite")
    assert git(repository, "cat-file", "-s", "main:a.bin") == "2\n"
