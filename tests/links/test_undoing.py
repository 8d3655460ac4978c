"""A rollback updates no link, and says which ones it breaks."""

from notestore.operations.batch import batch
from tests.api.web.visitor import Visitor


def broken(api, **selector):
    """The dry run and the rollback must agree."""
    preview, done = api.rollback(dryRun=True, **selector), api.rollback(**selector)
    assert preview.get("brokenLinks") == done.get("brokenLinks")
    assert "warnings" not in done
    return [(each["path"], each["to"]) for each in done.get("brokenLinks", [])]


def test_undoing_a_move_names_the_links_written_since_and_not_those_that_it_takes_back(api, given):
    given({"a": "text", "old": "[[a]]", "both": "[[a]]\n\nmiddle\n", "never": "[[nowhere]]"})
    api.move("a", "b", 1, run="tidy")
    given({"new": "[[b]]", "both": "[[b]]\n\nmiddle\n\n[again](b.md)\n"})
    assert broken(api, run="tidy") == [("both", "b"), ("new", "b")]
    assert api.text("new") == "[[b]]"


def test_a_link_that_still_finds_the_note_is_not_named_but_the_notes_own_may_be(api, given):
    given({"inbox/a": "text\n", "done/pic.png": b"png"})
    api.move("inbox/a", "done/a", 1, run="tidy")
    given({"by name": "[[a]]", "done/a": "text\n[picture](pic.png)\n"})
    assert broken(api, run="tidy") == [("inbox/a", "done/pic.png")]


def test_undoing_a_creation_names_the_links_to_it_also_where_they_would_find_another_note(api, given):
    given({"deep/made": "a namesake"})
    api.write("made", "---\naliases: [other]\n---\n", run="job")
    api.write("made too", "[[made]]", run="job")
    given({"by alias": "[[other]]", "by name": "[[made]]"})
    assert broken(api, run="job") == [("by alias", "made"), ("by name", "made")]


def test_going_back_in_a_folder_names_the_links_from_outside_it(api, given):
    given({"team/first": "text"})
    entry = api.activity()[0]["id"]
    given({"team/later": "text", "index": "[[later]]"})
    assert broken(api, entry=entry, folder="team") == [("index", "team/later")]


def test_a_key_with_a_folder_is_told_only_of_the_links_in_it(api, given):
    api.write("team/made", "text", run="job")
    given({"team/plan": "[[made]]", "private/plan": "[[made]]"})
    done = api.with_key("team", folder="team").rollback(run="job")
    assert done["brokenLinks"] == [{"path": "team/plan", "to": "team/made"}]
    assert done["warnings"] == ["Links outside team were not checked."]


def test_a_very_large_rollback_says_that_it_checked_no_links(api, access):
    for part in range(10):
        writes = [{"op": "write", "path": f"{part}/{number}", "content": "x"} for number in range(100)]
        batch(access, operations=writes, reason="test", run="job")
    assert "too many links" in api.rollback(run="job", force=True)["warnings"][0]


def test_the_text_form_the_command_and_the_page_show_the_broken_links(api, client, key, command):
    api.write("made", "text", run="job")
    api.write("plan", "[[made]]")
    text = api.post("/rollback", {"run": "job", "dryRun": True}, headers={"Accept": "text/plain"}).text
    assert 'brokenLink to "made" path plan' in text
    assert "This breaks 1 link: in plan to made." in Visitor(client).sign_in(key).open("/undo?run=job").text
    assert "This breaks the link in plan to made." in command("rollback", "--run", "job", "--dry-run").stdout
