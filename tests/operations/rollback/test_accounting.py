"""A plan hides no selected change, and its conflicts say who is in the way and what can be done."""

import pytest

from tests.support import ok, refused


def plan(api, **fields):
    return api.rollback(dryRun=True, **fields)["plan"]


def later(conflict):
    return [(edit["label"], edit["reason"]) for edit in conflict["laterEdits"]]


class TestARunThatSpoilsANoteAndDeletesIt:
    @pytest.fixture(autouse=True)
    def damage(self, api):
        api.write("n", "good\n")
        api.write("n", "spoilt\n", 1, run="job")
        self.delete = api.remove("n", 2, run="job")["changeId"]

    @pytest.mark.parametrize("to", ["n", "elsewhere"])
    def test_is_undone_where_the_spoilt_text_was_restored(self, api, to):
        api.restore("n", 2, 3, to=to)
        api.edit(to, append="more\n")
        done = api.rollback(run="job")["plan"]
        assert api.notes() == {to: "good\nmore\n"}
        assert (done["selected"], [each["changeId"] for each in done["alreadyUndone"]]) == (2, [self.delete])

    def test_is_undone_where_the_spoilt_text_was_written_again(self, api):
        api.write("n", "spoilt\n", 3)
        api.rollback(run="job")
        assert api.notes() == {"n": "good\n"}

    def test_is_already_undone_where_the_good_text_was_restored_at_another_path(self, api):
        api.restore("n", 1, 3, to="elsewhere")
        api.write("elsewhere", "better\n", 4)
        done = api.rollback(run="job")
        assert (done["applied"], len(done["plan"]["alreadyUndone"]), "notice" in done) == (False, 2, False)

    def test_conflicts_with_a_new_text_over_the_tombstone(self, api):
        api.with_key("editor").write("n", "new\n", 3, reason="start again")
        (conflict,) = plan(api, run="job")["conflicts"]
        assert (conflict["reason"], later(conflict)) == ("replaced", [("editor", "start again")])
        assert conflict["hunks"] == [{"before": "good\n", "written": "", "current": "new\n"}]
        api.rollback(run="job", onConflict="overwrite")
        assert api.notes() == {"n": "good\n"}

    def test_is_named_where_a_new_text_was_deleted_in_its_turn(self, api):
        api.write("n", "new\n", 3)
        api.remove("n", 4)
        assert [each["reason"] for each in plan(api, run="job")["unrestorable"]] == ["deleted"]


def test_a_taken_path_names_the_note_in_the_way_and_offers_no_overwrite(api):
    api.write("q/inbox", "old")
    api.move("q/inbox", "archive/inbox", 1, run="job")
    new = api.with_key("editor").write("q/inbox", "new", reason="a fresh one")
    error = refused(api.post("/rollback", {"run": "job", "reason": "r"}), 409, "conflict")
    (conflict,) = error["details"]["conflicts"]
    assert conflict["inTheWay"] == {"path": "q/inbox", "id": new["id"], "kind": "note"}
    assert (conflict["choices"], later(conflict)) == (["skip"], [("editor", "a fresh one")])
    assert "overwrite" not in error["hint"]


def test_overwrite_is_not_offered_for_words_whose_note_could_not_move_back(api):
    api.write("a", "one\n")
    api.write("a", "two\n", 1, run="job")
    api.move("a", "b", 2, run="job")
    api.write("b", "three\n", 3)
    api.write("a", "in the way")
    (conflict,) = plan(api, run="job")["conflicts"]
    assert (conflict["reason"], conflict["choices"]) == ("same_lines", ["skip"])
    assert conflict["inTheWay"]["path"] == "a"


def test_a_conflict_names_those_whose_words_conflict_and_nobody_else(api):
    text = "Venue: {}\n\nBand: {}\n\nFood: {}\n"
    api.write("n", text.format("boathouse", "trio", "soup"))
    api.write("n", text.format("TBD", "none", "soup"), 1, run="job")
    api.with_key("first").write("n", text.format("barn", "none", "soup"), 2, reason="venue")
    api.with_key("second").write("n", text.format("barn", "duo", "soup"), 3, reason="band")
    api.with_key("third").write("n", text.format("barn", "duo", "cake"), 4, reason="food")
    assert later(plan(api, run="job")["conflicts"][0]) == [("second", "band"), ("first", "venue")]


def test_what_was_taken_out_by_hand_is_listed_as_already_undone(api):
    note = api.write("n", "start\n")
    change = api.edit("n", append="bad\n", run="job")["changeId"]
    api.write("n", "top\nstart\n", 2)
    assert plan(api, run="job")["alreadyUndone"] == [
        {"path": "n", "id": note["id"], "kind": "note", "changeId": change}
    ]


def test_a_correction_that_the_run_resolved_is_named(api):
    api.write("n", "x")
    opened = ok(api.post("/corrections", {"path": "n", "text": "wrong"}))
    ok(api.post(f"/corrections/{opened['correctionId']}/resolve", {"run": "job"}))
    assert [each["reason"] for each in plan(api, run="job")["unrestorable"]] == ["correction"]


def test_a_redaction_is_named_as_not_undone(api):
    api.write("n", "the token is hunter2hunter2\n")
    ok(api.post("/redact", {"text": "hunter2hunter2", "reason": "leak"}))
    found = plan(api, changeId=api.activity()[0]["changeId"])
    assert ([each["reason"] for each in found["unrestorable"]], found["alreadyUndone"]) == (["redaction"], [])


def test_a_note_that_would_be_deleted_counts_its_open_corrections(api):
    api.write("n", "x", run="job")
    ok(api.post("/corrections", {"path": "n", "text": "wrong"}))
    assert plan(api, run="job")["notes"][0]["openCorrections"] == 1


def test_a_reply_says_when_nothing_matched(api, clock):
    api.write("f/n", "x", run="job")
    for selector in (
        {"run": "jbo"},
        {"prefix": "nsk_none"},
        {"at": clock.mark()},
        {"run": "job", "folder": "g"},
    ):
        reply = api.rollback(**selector)
        assert (reply["applied"], reply["plan"]["selected"]) == (False, 0)
        assert reply["notice"].startswith("Nothing matched.")
    assert "no folder g" in reply["notice"]


def test_a_folder_selects_the_entries_that_the_activity_lists_for_it(api):
    agent = api.with_key("agent")
    api.write("out/n", "start\n")
    agent.edit("out/n", append="outside\n")
    api.move("out/n", "in/n", 2)
    agent.edit("in/n", append="inside\n")
    assert len(api.activity(prefix=agent.prefix, folder="in")) == 1
    assert api.rollback(prefix=agent.prefix, folder="in")["plan"]["selected"] == 1
    assert api.notes() == {"in/n": "start\noutside\n"}


def test_a_run_is_undone_again_when_another_undo_has_brought_back_part_of_it(api):
    api.write("n", "title\nbody\n")
    api.write("n", "Title\nbody\nline\n", 1, run="x")
    api.write("n", "Title\nbody\n", 2, run="y")
    api.rollback(run="x")
    api.rollback(run="y")
    assert api.notes() == {"n": "title\nbody\nline\n"}
    assert api.rollback(run="x")["plan"]["alreadyUndone"] == []
    assert api.notes() == {"n": "title\nbody\n"}
    assert len(plan(api, run="x")["alreadyUndone"]) == 1
