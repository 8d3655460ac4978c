import pytest

from tests.api.web.visitor import Visitor
from tests.support import ok

PLAN = "We leave on {}. The hotel is booked. Bring a {}.\n\nRoom: {}\n"


def radios(page):
    return list(dict.fromkeys(each["name"] for _, each in page.tags if each.get("type") == "radio"))


def test_a_true_conflict_shows_both_sides_and_who_wrote_theirs_and_takes_a_choice_for_each(api, owner):
    api.write("plan", PLAN.format("Monday", "coat", 1))
    editor = owner.open("/edit/plan")
    api.with_key("first").write("plan", PLAN.format("Sunday", "hat", 1), 1, reason="weather")
    api.with_key("second").write("plan", PLAN.format("Sunday", "hat", 3), 2, reason="larger")
    conflict = editor.submit("/edit", content=PLAN.format("Friday", "coat", 2), reason="r", status=409)
    day, room = conflict.inside("fieldset")
    assert all(word in day for word in ("Friday", "Sunday", "first", "weather"))
    assert all(word in room for word in ("Room: 2", "Room: 3", "second", "larger"))
    one, other = radios(conflict)
    assert "Choose which" in conflict.submit("/edit", merge="1", status=409, **{one: "ours", other: ""}).text
    conflict.submit("/edit", merge="1", **{one: "ours", other: "theirs"}).submit("/edit")
    assert api.text("plan") == PLAN.format("Friday", "hat", 3)


def test_a_choice_does_not_pass_to_a_conflict_that_was_not_shown(api, owner):
    api.write("plan", PLAN.format("Monday", "coat", 1))
    editor = owner.open("/edit/plan")
    api.write("plan", PLAN.format("Sunday", "coat", 3), 1)
    conflict = editor.submit("/edit", content=PLAN.format("Friday", "coat", 1), reason="r", status=409)
    again = conflict.submit("/edit", merge="1", content=PLAN.format("Monday", "coat", 2), status=409)
    assert "Room: 3" in again.inside("fieldset")[0]


def test_two_alike_sections_that_were_appended_both_stay_whole(api, owner):
    mine, theirs = (
        f"\n## {who}\n- pack\n- call\n- {task}\n" for who, task in (("Ann", "pay"), ("Bob", "go"))
    )
    api.write("plan", "# Plan\n")
    editor = owner.open("/edit/plan")
    api.write("plan", f"# Plan\n{theirs}", 1)
    conflict = editor.submit("/edit", content=f"# Plan\n{mine}", reason="r", status=409)
    conflict.submit("/edit", merge="1").submit("/edit")
    assert api.text("plan") == f"# Plan\n{mine}{theirs}"


@pytest.mark.parametrize("path", ["   ", "a/ ", "a/"])
def test_a_path_without_a_name_makes_no_note(api, owner, path):
    page = owner.open("/new").submit("/edit", path=path, content="typed", reason="r", status=400)
    assert "has no name" in page.text
    assert (page.form("/edit")[1]["content"], api.paths()) == ("typed", [])


def test_a_new_note_is_not_offered_in_a_read_only_folder(api, client):
    api.write("locked/a", "text")
    ok(api.patch("/settings", {"readOnlyPaths": ["locked"]}))
    writer = Visitor(client).sign_in(api.with_key("w").key)
    for address in ("/new?folder=locked", "/new?path=locked/b"):
        assert "is read-only" in writer.open(address, 403).text


def test_completion_offers_links_that_lead_to_the_note_and_only_within_the_keys_folder(api, client):
    for path in ("team/plan", "team/old/plan", "team/airplane", "secret/plan"):
        api.write(path, "text")
    writer = Visitor(client).sign_in(api.with_key("w", folder="team").key)
    assert ok(writer.client.get("/editor/links?typed=PLA&path=team/new"))["items"] == [
        {"path": "team/plan", "link": "plan"},
        {"path": "team/old/plan", "link": "team/old/plan"},
        {"path": "team/airplane", "link": "airplane"},
    ]
