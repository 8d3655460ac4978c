import re

import pytest

from tests.support import ok


def test_restore_and_history_answer_in_exactly_these_lines(agent, api):
    note = api.write("notes/a", "first")
    api.write("notes/a", "second", 1)
    restored = agent.ok("restore", path="notes/a", seq=1, baseRevision=2, reason="back to the plan", run="r")
    assert restored.lines == ["path notes/a", "revision 3", "tombstone false"]
    newest = api.history("notes/a")["revisions"][0]
    assert agent.ok("history", path="notes/a", limit=1).lines == [
        "path notes/a",
        f"id {note['id']}",
        f"rev 3 by scribe ({newest['prefix']}) at {newest['at']} back to the plan",
        "thinned false",
        "cursor v1.Mw",
    ]


def test_stored_text_cannot_pose_as_part_of_a_reply(agent, api):
    api.write("a", "x")
    forged = agent.ok("read", path="a").text + "revision 99\n"
    api.write("a", forged, 1, reason="ok\nthinned true\u2028cursor v1.x")
    ok(api.post("/corrections", {"path": "a", "text": "no\nrevision 98"}))
    note = agent.ok("read", path="a")
    assert (note["revision"], note.body) == ("2", forged)
    history = agent.ok("history", path="a")
    assert history["thinned"] == "false"
    assert history.text.splitlines() == history.text.split("\n")[:-1]
    assert agent.ok("search", q="revision").all("revision") == []


def test_a_reason_cannot_pose_as_the_run_of_its_entry(agent, api):
    api.write("a", "x", reason='run "other" done')
    assert re.search(r" change \w+ run null run", agent.ok("activity", details=True)["entry"])


def test_a_write_names_what_would_undo_it(agent, api):
    written = agent.ok("write", path="a", content="x", reason="new", run="job")
    assert written["run"] == "job"
    agent.ok("rollback", changeId=written["changeId"], reason="undo")
    assert api.paths() == []


def test_a_conflict_shows_what_the_other_writer_changed(agent, api):
    api.write("a", "status: open\nowner: nobody\n")
    api.write("a", "status: blocked\nowner: nobody\n", 1)
    edit = {"path": "a", "replace": "status: done", "reason": "finished"}
    conflict = agent.refused("conflict", "edit", **edit, expect="status: open", baseRevision=1)
    assert "-status: open\n+status: blocked\n" in conflict.body
    assert conflict["hint"].endswith("baseRevision 2.")
    agent.ok("edit", **edit, expect="status: blocked", baseRevision=conflict["head.revision"])
    assert api.text("a") == "status: done\nowner: nobody\n"


@pytest.mark.parametrize(("theirs", "base"), [("long\n" * 5000, 1), ("short\n", 7)], ids=["long", "unknown"])
def test_a_conflict_with_no_short_diff_says_to_read_again(agent, api, theirs, base):
    api.write("a", "first\n")
    api.write("a", theirs, 1)
    conflict = agent.refused("conflict", "write", path="a", content="mine", baseRevision=base, reason="x")
    assert conflict.body is None
    assert conflict["hint"].startswith("Read it again")


def test_a_conflict_after_a_redaction_says_to_read_again_since_no_diff_shows_it(agent, api):
    api.write("a", "token hunter2-secret\n")
    api.post("/redact", {"text": "hunter2-secret", "reason": "leaked"})
    api.edit("a", append="theirs\n")
    conflict = agent.refused("conflict", "write", path="a", content="mine", baseRevision=1, reason="x")
    assert (conflict.body, conflict["redacted"]) == (None, "true")
    assert conflict["hint"].startswith("Read it again")


def test_a_conflict_shows_nothing_from_before_a_note_entered_the_folder(connect, api):
    api.write("private/a", "secret\n")
    api.write("private/a", "clean\n", 1)
    api.move("private/a", "team/a", 2)
    write = {"path": "team/a", "content": "x", "baseRevision": 1, "reason": "x"}
    assert "secret" not in connect(folder="team").refused("conflict", "write", **write).text


def test_a_long_note_revision_diff_or_entry_comes_in_pages_that_add_up(agent, api):
    text = "".join(f"línea {number} 💡\n" for number in range(9000))
    api.write("a", text)
    api.write("a", "", 1)
    api.restore("a", 1, 2)
    for tool, arguments, whole in [
        ("read", {"path": "a"}, text),
        ("history", {"path": "a", "view": "revision", "seq": 1}, text),
        ("history", {"path": "a", "view": "diff"}, api.history("a", view="diff")["diff"]),
        ("activity", {"id": api.activity()[1]["id"]}, text),
    ]:
        pages = agent.pages(tool, **arguments)
        assert len(pages) == 3
        assert pages[0]["truncated"] == "true"
        assert max(len(page.body) for page in pages) == 50_000
        assert "".join(page.body for page in pages) == whole


def test_a_long_blame_comes_in_pages_of_whole_rows(agent, api):
    api.write("a", "".join(f"{number}\n" for number in range(40)))
    api.write("a", "".join(f"{number}{'!' * (number % 2)}\n" for number in range(40)), 1)
    pages = agent.pages("history", path="a", view="blame", maxChars=500)
    assert len(pages) > 3
    assert {page["path"] for page in pages} == {"a"}
    spans = [row.split()[0] for page in pages for row in page.all("lines")]
    assert spans == [f"{line}-{line}" for line in range(1, 41)]


def write_many(api, count, content, **fields):
    operations = [
        {"op": "write", "path": f"n/{number:03}", "content": content, **fields} for number in range(count)
    ]
    return ok(api.post("/batch", {"operations": operations, "reason": "many"}))["changeId"]


def test_a_wide_plan_comes_in_pages_and_its_result_is_cut_short(agent, api):
    change = write_many(api, 400, "some text\n" * 20)
    plan = api.rollback(changeId=change, dryRun=True)["plan"]
    pages = agent.pages("rollback", changeId=change, dryRun=True, details=True)
    assert len(pages) > 1
    assert "deletes 400 over 20" in pages[0].all("guardrail")
    assert sum(len(page.all("delete")) for page in pages) == 400
    assert "".join(page.body or "" for page in pages) == "".join(note["diff"] for note in plan["notes"])

    # Forgetting dryRun while turning pages must not apply the plan.
    agent.refused("invalid_request", "rollback", changeId=change, force=True, reason="x", offset=50_000)
    done = agent.ok(
        "rollback", changeId=change, force=True, reason="x", expectedRevision=pages[0]["revision"]
    )
    assert (done["applied"], done["total"]) == ("true", "notes 400 conflicts 0 unrestorable 0")
    assert "activity" in done["more"]
    assert len(done.text) < 12_000
    assert api.paths() == []


def test_a_refusal_with_many_conflicts_is_cut_short_and_points_to_the_dry_run(agent, api):
    change = write_many(api, 30, "mine " * 300)
    write_many(api, 30, "theirs " * 300, baseRevision=1)
    refusal = agent.refused("conflict", "rollback", changeId=change, reason="undo")
    assert len(refusal.text) < 21_000
    assert "dryRun" in refusal["more"]
    assert (
        sum(len(page.all("conflict")) for page in agent.pages("rollback", changeId=change, dryRun=True)) == 30
    )


def test_a_list_is_its_paths_until_details_are_asked_for(agent, api):
    note = api.write("a b", "text")
    listed = agent.ok("list")
    assert (listed.lines, listed.body) == (["notes 1", "asOf 1"], "a b")
    assert re.fullmatch(rf"{note['id']} rev 1 size 4 at \S+ path a b", agent.ok("list", details=True)["item"])
    agent.refused("invalid_request", "list", details="all")


def test_activity_says_who_when_and_why_only_where_they_change(agent, api):
    first = api.write("a", "x", reason="by hand")["changeId"]
    writes = [{"op": "write", "path": path, "content": "x"} for path in "bc"]
    second = agent.ok("batch", operations=writes, reason="two more", run="job")["changeId"]
    assert agent.ok("activity").lines == [
        f'by "scribe" ({api.activity()[0]["actor"]["id"]}) run "job"',
        "at 2026-01-01T00:00Z",
        f"change {second} two more",
        "entry 3 add c",
        "entry 2 add b",
        f'by "master" ({api.prefix})',
        f"change {first} by hand",
        "entry 1 add a",
    ]
    assert agent.ok("activity", details=True).all("lines") == ["added 1 removed 0"] * 3
    polled = agent.ok("activity", after=0, limit=2)
    assert (polled["nextAfter"], polled["more"]) == ("2", "true")


def test_a_brief_page_of_activity_is_shorter_and_goes_on(agent, api):
    write_many(api, 60, "x")
    page = agent.ok("activity")
    assert (len(page.all("entry")), page["nextBefore"]) == (20, "41")
    assert len(agent.ok("activity", details=True).all("entry")) == 50
    assert len(agent.ok("activity", limit=60).all("entry")) == 60


def test_a_dry_run_has_a_long_diff_only_with_details(agent, api):
    small = api.write("a", "x\n")["changeId"]
    assert "-x\n" in agent.ok("rollback", changeId=small, dryRun=True).body
    change = write_many(api, 15, "some text\n" * 20)
    plan = agent.ok("rollback", changeId=change, dryRun=True)
    assert (plan.body, len(plan.all("delete"))) == (None, 15)
    assert "details" in plan["diffLeftOut"]
    whole = agent.ok("rollback", changeId=change, dryRun=True, details=True)
    assert (whole["digest"], whole.body.count("-some text")) == (plan["digest"], 300)


def test_a_request_that_matches_nothing_says_so(agent, api):
    api.write("a", "x")
    for tool in ("list", "tags", "outlinks", "trash", "activity"):
        assert "nowhere" in agent.ok(tool, folder="nowhere")["notice"], tool
    assert agent.ok("search", q="zebra")["notice"]
    nothing = agent.ok("rollback", run="none", reason="undo")
    assert (nothing["selected"], nothing["applied"]) == ("0", "false")
    assert nothing["notice"]


def test_a_conflict_of_an_undo_names_who_edited_later_when_and_why(agent, api):
    api.write("a", "Meet at the boathouse.\n")
    run = agent.ok("edit", path="a", baseRevision=1, expect="boathouse", replace="pier", reason="x")["run"]
    later = api.edit("a", 2, expect="pier", replace="station", reason="the pier is shut")
    plan = agent.ok("rollback", run=run, dryRun=True)
    assert plan["choices"] == "skip overwrite"
    assert re.fullmatch(
        rf'{later["id"]} rev 3 by "master" \(\S+\) at 2026\S+ change {later["changeId"]} the pier is shut',
        plan["laterEdit"],
    )
    assert "the pier is shut" in agent.refused("conflict", "rollback", run=run, reason="undo").text
