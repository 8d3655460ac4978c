"""The activity, undo and trash pages say what will happen."""

import pytest

from tests.api.web.visitor import Visitor
from tests.support import ok


def write_many(api, paths):
    steps = [{"op": "write", "path": path, "content": "x"} for path in paths]
    ok(api.post("/batch", {"operations": steps, "reason": "fill"}))


def test_overwriting_says_whose_later_edit_goes(api, owner):
    api.write("a", "Meet on Monday.\n")
    api.write("a", "Meet on Friday.\n", 1, run="night")
    api.with_key("editor").write("a", "Meet on Sunday.\n", 2, reason="they asked")
    plan = owner.open("/undo?run=night")
    assert "editor they asked 1 Jan 2026" in plan.text
    plan = plan.follow("Overwrite the later edit")
    assert "overwrites the later edit by editor" in plan.inside("summary")[-1]
    assert "keeping later edits" not in plan.text


def test_a_taken_path_names_what_is_in_the_way_and_offers_only_to_skip(api, owner):
    api.write("q/inbox", "old")
    api.move("q/inbox", "away", 1, run="night")
    api.write("q/inbox", "new")
    text = owner.open("/undo?run=night").text
    assert "q/inbox is in its way" in text
    assert ("Skip that note" in text, "Overwrite" in text) == (True, False)


def test_the_page_names_its_change_and_the_corrections_that_would_go(api, owner):
    change = api.with_key("agent").write("a", "x", reason="first draft")["changeId"]
    ok(api.post("/corrections", {"path": "a", "text": "wrong"}))
    text = owner.open(f"/undo?change_id={change}").text
    assert "first draft Aagent1 Jan 2026" in text
    assert "This deletes 1 note with open corrections: a." in text


def test_nothing_matched_is_told_apart_from_already_undone(api, owner):
    api.write("a", "x", run="night")
    api.rollback(run="night")
    assert "Already undone" in owner.open("/undo?run=night").text
    assert "Nothing matched" in owner.open("/undo?run=day").text


def test_undo_all_of_these_undoes_what_was_listed_and_no_more(api, owner):
    agent = api.with_key("agent")
    api.write("out/n", "start\n")
    agent.edit("out/n", append="outside\n")
    api.move("out/n", "in/n", 2)
    agent.edit("in/n", append="listed\n")
    listed = owner.open(f"/activity?prefix={agent.prefix}&folder=in")
    agent.edit("in/n", append="later\n")
    listed.follow("Undo all of these").submit("/undo")
    assert api.text("in/n") == "start\noutside\nlater\n"


def test_going_back_to_a_change_stops_before_another_of_the_same_time(api, owner, clock):
    api.write("a", "first", reason="wanted")
    clock.advance(seconds=-1)
    api.write("a", "second", 1)
    assert len({entry["createdAt"] for entry in api.activity()}) == 1
    plan = owner.open("/activity?before=2").follow("Go back to this time")
    assert "To the moment just after wanted" in plan.text
    plan.submit("/undo")
    assert api.text("a") == "first"


@pytest.mark.parametrize(
    ("at", "folder", "said"),
    [
        ("2999-01-01T10:00", "g", "That time has not come yet."),
        ("2020-01-01T10:00", "/g", "does not start with a slash. Write g."),
        ("2020-01-01T10:00", "G", "Use g."),
        ("soon", "g", "That is not a time."),
    ],
)
def test_a_mistake_in_go_back_stays_on_the_form(api, owner, at, folder, said):
    api.write("g/a", "x")
    page = owner.open(f"/undo?at={at}&folder={folder}", 400)
    assert said in page.text
    assert page.form("/undo")[1] == {"at": at, "folder": folder}


def test_the_activity_shows_the_real_size_of_a_change(api, owner):
    write_many(api, [f"f/{number}" for number in range(120)])
    ok(api.delete("/folders/f", reason="clear out"))
    api.write("a", "".join(f"line {number}\n" for number in range(60)))
    api.write("a", "line 0\n", 1)
    text = owner.open("/activity").text
    assert "120 notes" in text
    assert "59 lines removed and 0 added" in text


def test_the_trash_is_searched_and_restores_a_folder(api, owner):
    write_many(api, [f"f/{number}" for number in range(60)])
    api.write("f/sub/trip", "To Oslo")
    ok(api.delete("/folders/f", reason="r"))
    assert [row.split()[0] for row in owner.open("/trash?q=oslo").inside("li")][-1:] == ["f/sub/trip"]
    assert "Nothing in the trash matches" in owner.open("/trash?q=bergen").text
    api.write("f/7", "new")
    trash = owner.open("/trash")
    assert "61 items deleted together" in trash.text
    assert "60 items came back, and 1 stays in the trash." in trash.submit("/trash/restore").text
    assert (len(api.paths()), api.text("f/7")) == (61, "new")


def test_nothing_is_offered_for_what_is_read_only(api, client):
    note = api.write("rules/a", "one")
    api.write("rules/a", "two", 1)
    api.write("rules/b", "x")
    api.remove("rules/b", 1)
    ok(api.patch("/settings", {"readOnlyPaths": ["rules"]}))
    writer = Visitor(client).sign_in(api.with_key("writer").key)
    for address in ("/trash", "/activity", *(f"/{page}/{note['id']}" for page in ("history", "compare"))):
        page = writer.open(address)
        assert not [form for form, _ in page.forms if "restore" in form["action"]]
        assert "Undo this change" not in page.text
