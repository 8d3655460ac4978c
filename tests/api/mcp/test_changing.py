"""Guardrails, batches, and what a change's reply must not hide."""

from tests.support import ok


def test_a_page_of_a_long_note_is_not_written_back_as_the_whole(agent, api):
    api.write("a", text := "A line of a long note.\n" * 1400)
    write = {"path": "a", "content": agent.ok("read", path="a", maxChars=500).body, "baseRevision": 1}
    agent.refused("guardrail", "write", **write, reason="x")
    agent.refused("guardrail", "batch", operations=[{"op": "write", **write}], reason="x")
    assert api.text("a") == text
    agent.ok("write", **write, force=True, reason="x")
    assert len(api.text("a")) == 500


def test_a_large_folder_is_deleted_only_with_force(agent, api):
    writes = [{"op": "write", "path": f"big/{number}", "content": "x"} for number in range(21)]
    agent.ok("batch", operations=writes, reason="many")
    agent.refused("guardrail", "delete", folder="big", reason="x")
    agent.refused("guardrail", "batch", operations=[{"op": "delete", "folder": "big"}], reason="x")
    assert len(agent.ok("delete", folder="big", force=True, reason="x").all("tombstone")) == 21


def test_a_batch_is_all_or_none_and_names_what_went_wrong(agent, api):
    api.write("a", "[[b]]")
    api.write("b", "x")
    steps = [
        {"op": "write", "path": "c", "content": "---\nk: a: b\n---\n", "baseRevision": None},
        {"op": "move", "path": "b", "to": "d", "baseRevision": 9},
    ]
    assert agent.refused("conflict", "batch", operations=steps, reason="x")["index"] == "1"
    for junk in ("write", ["write"], [], [{}]):
        agent.refused("invalid_request", "batch", operations=junk, reason="x")
    assert api.paths() == ["a", "b"]
    steps[1]["baseRevision"] = 1
    done = agent.ok("batch", operations=steps, reason="x")
    assert (done["relinked"], done.all("about")[0]) == ("a", '"c" fieldsError.line 2')
    agent.ok("rollback", run=done["run"], reason="undo")
    assert api.notes() == {"a": "[[b]]", "b": "x"}


def test_a_move_names_the_links_that_it_broke_or_could_not_check(connect, api):
    api.write("team/a", "x")
    api.write("team/locked", "[[a]]")
    ok(api.patch("/settings", {"readOnlyPaths": ["team/locked"]}))
    moved = connect(folder="team").ok("move", path="team/a", to="team/b", baseRevision=1, reason="x")
    assert (moved["links"], moved["broken"]) == ("relinked 0 broken 1", "team/locked")
    assert "outside" in moved["warnings"]


def test_a_reply_tells_of_a_merge_and_of_a_field_that_was_not_there(agent, api):
    api.write("a", "---\nk: 1\n---\nOne.\n\nTwo.\n")
    assert "gone" in agent.ok("edit", path="a", baseRevision=1, unset=["k", "gone"], reason="x")["warnings"]
    stale = {"path": "a", "baseRevision": 1, "content": "---\nk: 1\n---\nOne.\n\nThree.\n"}
    assert agent.ok("write", **stale, merge=True, reason="x")["merged"] == "true"
    assert "k: 1" not in api.text("a")


def test_a_field_is_changed_under_the_spelling_that_the_note_has(agent, api):
    api.write("a", "---\nStatus: open\nDue: soon\n---\n")
    done = agent.ok("edit", path="a", baseRevision=1, set={"status": "done"}, unset="due", reason="x")
    assert (api.text("a"), done.get("warnings")) == ("---\nStatus: done\n---\n", None)
    agent.refused("conflict", "edit", path="a", baseRevision=1, set={"status": "late"}, reason="x")
    agent.ok("edit", path="a", baseRevision=2, set={"status": "done"}, unset="Status", reason="x")
    assert api.text("a") == "---\nstatus: done\n---\n"


def test_a_section_is_not_replaced_by_text_that_repeats_other_sections(agent, api):
    api.write("a", text := "# Trip\n## Plan\nold\n## Costs\n1\n")
    edit = {"path": "a", "baseRevision": 1, "section": "Plan", "reason": "x"}
    for new in (text.replace("old", "new"), "new\n## Costs\n2\n"):
        agent.refused("invalid_request", "edit", **edit, replace=new)
    agent.ok("edit", **edit, replace="### Costs\n## Risks\n")
    assert api.text("a") == "# Trip\n## Plan\n### Costs\n## Risks\n## Costs\n1\n"


def test_a_batch_tells_of_a_missing_field_and_of_a_note_begun_where_one_moved_away(agent, api):
    api.write("log", "old\n")
    api.move("log", "diary", 1)
    steps = [
        {"op": "edit", "path": "log", "append": "new", "create": True},
        {"op": "edit", "path": "diary", "baseRevision": 2, "unset": "due"},
    ]
    assert agent.ok("batch", operations=steps, reason="x").all("warnings") == [
        "log: This is a new note. The one that was there has moved to diary.",
        "diary: There was no field due.",
    ]


def test_a_dry_run_of_a_batch_names_what_it_would_relink_and_writes_nothing(agent, api):
    api.write("a", "")
    api.write("n", "[[a]]")
    batch = {"operations": [{"op": "move", "path": "a", "to": "b", "baseRevision": 1}], "reason": "x"}
    tried = agent.ok("batch", **batch, dryRun=True, idempotencyKey="k")
    assert (tried["relinked"], tried.get("changeId"), api.text("n")) == ("n", None, "[[a]]")
    assert "nothing was written" in tried["notice"]
    agent.ok("batch", **batch, idempotencyKey="k")
    assert api.text("n") == "[[b]]"


def test_a_dry_run_proposes_nothing(connect):
    agent = connect(role="propose")
    agent.ok("batch", operations=[{"op": "write", "path": "a", "content": ""}], dryRun=True, reason="x")
    agent.refused("not_found", "read", path="a")


def test_a_request_that_may_be_repeated_needs_a_fixed_time_and_is_told_which(agent):
    run = agent.ok("write", path="a", content="x", reason="x")["run"]
    undo = {"run": run, "idempotencyKey": "k", "reason": "x"}
    time = agent.refused("invalid_request", "rollback", **undo, since="2h")["hint"].split()[-1].rstrip(".")
    first, again = (agent.ok("rollback", **undo, since=time) for _ in range(2))
    assert first["changeId"] == again["changeId"]
