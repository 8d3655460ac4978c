"""Undoing a change, a run or a key, and keeping what everyone else did."""

import pytest

from tests.support import fsck, git, ok, refused


@pytest.fixture
def agent(api):
    return api.with_key("agent")


def actions(reply):
    return [(note["path"], note["action"]) for note in reply["plan"]["notes"]]


def reasons(reply, part):
    return [(note["path"], note["reason"]) for note in reply["plan"][part]]


def test_undoing_an_append_keeps_the_append_after_it(api, agent):
    api.write("log", "start")
    agent.edit("log", append="from the agent")
    api.edit("log", append="from a person")
    reply = api.rollback(prefix=agent.prefix)
    assert (reply["applied"], actions(reply), reply["plan"]["conflicts"]) == (True, [("log", "merge")], [])
    assert api.text("log") == "start\nfrom a person"


def test_edits_of_neighbouring_lines_do_not_conflict(api, agent):
    api.write("n", "one\ntwo\nthree\n")
    agent.edit("n", 1, expect="two", replace="two, says the agent")
    api.write("n", "one!\ntwo, says the agent\nthree!\n", 2)
    api.rollback(prefix=agent.prefix)
    assert api.text("n") == "one!\ntwo\nthree!\n"


class TestSameLines:
    @pytest.fixture(autouse=True)
    def clash(self, api, agent):
        self.id = api.write("n", "title\nstatus: open\nowner: ops\nend\n")["id"]
        api.write("other", "old\n")
        agent.write("n", "title\nstatus: closed\nowner: ops\nend, at last\n", 1)
        agent.write("other", "new\n", 1)
        self.late = api.write("n", "the title\nstatus: late\nowner: ops\nend, at last\n", 2)

    @pytest.mark.parametrize("options", [{}, {"force": True}, {"onConflict": "fail"}])
    def test_fail_the_whole_rollback(self, api, agent, options):
        error = refused(
            api.post("/rollback", {"prefix": agent.prefix, "reason": "r", **options}), 409, "conflict"
        )
        hunk = {"before": "status: open\n", "written": "status: closed\n", "current": "status: late\n"}
        edit = {"changeId": self.late["changeId"], "id": self.id, "revision": 3, "reason": "test"}
        edit |= {"label": "master", "prefix": api.prefix, "at": api.read("n")["at"]}
        assert error["details"]["conflicts"] == [
            {"path": "n", "id": self.id, "kind": "note", "reason": "same_lines", "hunks": [hunk]}
            | {"laterEdits": [edit], "inTheWay": None, "choices": ["skip", "overwrite"]}
        ]
        assert api.text("other") == "new\n"

    def test_are_shown_by_a_dry_run(self, api, agent):
        reply = ok(api.post("/rollback", {"prefix": agent.prefix, "dryRun": True}))
        assert (reply["applied"], reply["changeId"]) == (False, None)
        assert reasons(reply, "conflicts") == [("n", "same_lines")]

    def test_are_left_with_their_whole_note_by_skip(self, api, agent):
        api.rollback(prefix=agent.prefix, onConflict="skip")
        assert api.notes() == {"n": "the title\nstatus: late\nowner: ops\nend, at last\n", "other": "old\n"}

    def test_alone_are_replaced_by_overwrite(self, api, agent):
        api.rollback(prefix=agent.prefix, onConflict="overwrite")
        assert api.notes() == {"n": "the title\nstatus: open\nowner: ops\nend\n", "other": "old\n"}


def test_undoing_a_creation_that_others_added_to_is_a_conflict(api, agent):
    agent.write("n", "by the agent\n")
    api.edit("n", append="by a person\n")
    refused(api.post("/rollback", {"prefix": agent.prefix, "reason": "r"}), 409, "conflict")
    api.rollback(prefix=agent.prefix, onConflict="overwrite")
    assert api.text("n") == "by a person\n"


def test_a_run_is_undone_as_one_change_and_can_be_redone_and_undone_again(api, agent, repository):
    ids = {path: api.write(path, f"{path}\n")["id"] for path in ("edited", "moved", "deleted")}
    before = api.notes()
    agent.edit("edited", append="more\n", run="job")
    agent.move("moved", "there", 1, run="job")
    agent.remove("deleted", 1, run="job")
    agent.write("made", "new\n", run="job")
    after, commits = api.notes(), int(git(repository, "rev-list", "--count", "main"))

    undo = api.rollback(run="job")
    assert sorted(actions(undo)) == [
        ("deleted", "recreate"),
        ("edited", "restore"),
        ("made", "delete"),
        ("moved", "move"),
    ]
    assert api.notes() == before
    assert {item["path"]: item["id"] for item in api.items()} == ids
    assert int(git(repository, "rev-list", "--count", "main")) == commits + 1

    api.rollback(changeId=undo["changeId"])
    assert api.notes() == after
    api.rollback(run="job")
    assert api.notes() == before
    fsck(repository)


def test_what_is_already_undone_is_left_out(api, agent, repository):
    api.write("n", "start\n")
    agent.edit("n", append="agreed\n")
    api.rollback(prefix=agent.prefix)
    api.edit("n", append="agreed\n")
    tip = git(repository, "rev-parse", "main")
    reply = api.rollback(prefix=agent.prefix)
    assert (reply["applied"], reply["changeId"], actions(reply)) == (False, None, [])
    assert api.text("n") == "start\nagreed\n"
    assert git(repository, "rev-parse", "main") == tip


def test_what_a_restore_took_back_is_left_out(api, agent):
    api.write("n", "first\n")
    agent.write("n", "second\n", 1)
    api.restore("n", 1, 2)
    api.write("n", "third\n", 3)
    reply = api.rollback(prefix=agent.prefix)
    assert (actions(reply), reply["plan"]["conflicts"]) == ([], [])


def test_a_key_that_undoes_itself_twice_does_not_redo(api, agent):
    api.write("n", "first\n")
    agent.write("n", "second\n", 1)
    agent.rollback(prefix=agent.prefix)
    assert not agent.rollback(prefix=agent.prefix)["applied"]
    assert api.text("n") == "first\n"


def test_a_note_that_another_deleted_stays_deleted(api, agent):
    api.write("n", "first\n")
    agent.write("n", "second\n", 1)
    api.remove("n", 2)
    assert reasons(api.rollback(prefix=agent.prefix), "unrestorable") == [("n", "deleted")]
    assert api.paths() == []


def test_a_note_that_the_key_edited_and_later_brought_back_is_deleted_again(api, agent):
    api.write("n", "first\n")
    agent.write("n", "second\n", 1)
    api.remove("n", 2)
    agent.restore("n", 2, 3)
    assert actions(api.rollback(prefix=agent.prefix)) == [("n", "delete")]


def test_run_and_prefix_together_select_what_both_name(api, agent):
    agent.write("both", "x", run="job")
    agent.write("key", "x")
    api.write("run", "x", run="job")
    api.rollback(prefix=agent.prefix, run="job")
    assert api.paths() == ["key", "run"]


def test_since_is_inclusive_and_until_exclusive(api, agent):
    for path in "abcd":
        agent.write(path, "x")
    api.rollback(prefix=agent.prefix, since=api.read("b")["at"], until=api.read("d")["at"])
    assert api.paths() == ["a", "d"]


def test_a_list_of_changes_is_undone_around_the_ones_between(api):
    api.write("n", "0\n")
    changes = [api.edit("n", append=f"{line}\n")["changeId"] for line in (1, 2, 3)]
    api.rollback(changeId=[changes[0], changes[2]])
    assert api.text("n") == "0\n2\n"


def test_a_batch_that_touched_one_note_many_times_is_undone_whole(api):
    api.write("a", "first\n")
    steps = [
        {"op": "edit", "path": "a", "append": "second\n"},
        {"op": "move", "path": "a", "to": "b", "baseRevision": 2},
        {"op": "delete", "path": "b", "baseRevision": 3},
        {"op": "write", "path": "a", "content": "another\n"},
    ]
    api.rollback(changeId=ok(api.post("/batch", {"operations": steps, "reason": "r"}))["changeId"])
    assert api.notes() == {"a": "first\n"}


@pytest.mark.parametrize(
    ("scope", "left"), [("path", ["f/b", "g"]), ("noteId", ["f/b", "g"]), ("folder", ["g"])]
)
def test_a_scope_narrows_an_undo(api, agent, scope, left):
    first, *_ = [agent.write(path, "x") for path in ("f/a", "f/b", "g")]
    api.rollback(prefix=agent.prefix, **{scope: {"path": "f/a", "noteId": first["id"], "folder": "f"}[scope]})
    assert api.paths() == left


def test_an_edit_is_undone_where_another_has_moved_the_note(api, agent):
    api.write("a", "first\n")
    agent.write("a", "second\n", 1)
    api.move("a", "b", 2)
    api.rollback(prefix=agent.prefix)
    assert api.notes() == {"b": "first\n"}


def test_a_move_is_undone_with_the_edits_made_since(api, agent):
    api.write("a", "first\n")
    agent.move("a", "b", 1)
    api.write("b", "second\n", 2)
    api.rollback(prefix=agent.prefix)
    assert api.notes() == {"a": "second\n"}


def test_a_move_after_the_one_to_undo_is_a_conflict(api, agent):
    api.write("a", "x")
    agent.move("a", "b", 1)
    api.move("b", "c", 2)
    assert reasons(api.rollback(prefix=agent.prefix, onConflict="skip"), "conflicts") == [("c", "moved")]


def test_notes_that_swapped_paths_swap_back(api, agent, repository):
    api.write("a", "A")
    api.write("b", "B")
    agent.move("a", "spare", 1)
    agent.move("b", "a", 1)
    agent.move("spare", "b", 2)
    api.rollback(prefix=agent.prefix)
    assert api.notes() == {"a": "A", "b": "B"}
    assert git(repository, "show", "main:a.md") == "A"


@pytest.mark.parametrize(
    ("gone", "since"), [("n", "n"), ("n", "N"), ("f/n", "F/other"), ("n", "n.md/below"), ("n.md/below", "n")]
)
def test_a_path_that_is_taken_is_a_conflict_that_overwrite_never_clears(api, agent, gone, since):
    api.write(gone, "old")
    agent.remove(gone, 1)
    api.write(since, "new")
    error = refused(api.post("/rollback", {"prefix": agent.prefix, "reason": "r"}), 409, "conflict")
    assert [each["reason"] for each in error["details"]["conflicts"]] == ["path_taken"]
    reply = api.rollback(prefix=agent.prefix, onConflict="overwrite")
    assert reasons(reply, "unrestorable") == [(gone, "path_taken")]
    assert api.notes() == {since: "new"}


def test_a_note_that_cannot_move_back_blocks_those_behind_it(api, agent):
    for path in "abc":
        api.write(path, path)
    for path, to in ("cd", "bc", "ab"):
        agent.move(path, to, 1)
    api.write("a", "new")
    reply = api.rollback(prefix=agent.prefix, onConflict="skip")
    assert reasons(reply, "conflicts") == [(path, "path_taken") for path in "bcd"]
    assert api.notes() == {"a": "new", "b": "a", "c": "b", "d": "c"}


def test_a_rename_of_a_folder_to_another_case_is_undone(api):
    api.write("Plans/a", "x")
    api.write("Plans/b", "x")
    moved = ok(api.post("/move", {"folder": "Plans", "to": "plans", "reason": "r"}))
    api.rollback(changeId=moved["changeId"])
    assert api.paths() == ["Plans/a", "Plans/b"]


def test_a_correction_is_named_as_not_undone(api, agent):
    api.write("n", "x")
    ok(agent.post("/corrections", {"path": "n", "text": "wrong"}))
    assert reasons(api.rollback(prefix=agent.prefix), "unrestorable") == [("n", "correction")]


@pytest.mark.settings(max_note_bytes=30)
def test_an_undo_that_would_make_a_note_too_large_is_never_half_applied(api, agent):
    api.write("n", "top\nthe longest line of all\n")
    agent.write("n", "top\n", 1)
    api.write("n", "another long line\ntop\n", 2)
    (conflict,) = api.rollback(prefix=agent.prefix, dryRun=True)["plan"]["conflicts"]
    assert (conflict["reason"], conflict["choices"]) == ("too_large", ["skip"])
    reply = api.rollback(prefix=agent.prefix, onConflict="overwrite")
    assert (reasons(reply, "unrestorable"), api.read("n")["revision"]) == ([("n", "too_large")], 3)


def test_a_rollback_is_logged_with_its_selector_and_no_run(api, agent):
    agent.write("n", "x", run="job")
    reply = api.rollback(run="job", reason="bad run")
    entry = api.activity()[0]
    assert (entry["op"], entry["run"], entry["reason"]) == ("delete", None, "bad run")
    assert (entry["changeId"], entry["context"]["rollback"]) == (reply["changeId"], {"run": "job"})


def test_a_repeated_rollback_gives_its_first_reply(api, agent):
    agent.write("n", "x")
    request = {"prefix": agent.prefix, "reason": "r", "idempotencyKey": "once"}
    first = ok(api.post("/rollback", request))
    agent.write("later", "x")
    again = api.post("/rollback", request)
    assert (again.json(), again.headers["Idempotent-Replayed"]) == (first, "true")
    assert api.paths() == ["later"]


def test_two_notes_do_not_come_back_as_twins_in_another_case(api, agent):
    for path in ("todo", "TODO"):
        api.write(path, "x")
        agent.remove(path, 1)
    reply = api.rollback(prefix=agent.prefix, onConflict="skip")
    assert reasons(reply, "conflicts") == [("TODO", "path_taken"), ("todo", "path_taken")]
