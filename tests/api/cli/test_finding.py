import shlex

import pytest

from tests.support import ok

pytestmark = pytest.mark.usefixtures("both_ways")


def rows(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def test_search_shows_sections_partial_matches_further_pages_and_why_nothing_matched(api, command):
    api.write("a", "# Port\n## Checks\nharbour inspection #work\n")
    api.write("b", "---\nstatus: open\n---\nharbour only\n")
    first = command("search", "harbour", "inspection", "-n", 1)
    assert [(row[0], *row[3:]) for row in rows(first)] == [("a", "Port > Checks", "")]
    assert first.stderr == "There are more: add --offset 1.\n"
    rest = command("search", "harbour", "inspection", "--offset", 1)
    assert ([(row[0], row[4]) for row in rows(rest)], rest.stderr) == ([("b", "some")], "")
    assert [row[0] for row in rows(command("search", "harbour", "--where", "status=open"))] == ["b"]
    none = command("search", "only", "inspection", "--all", "--tag", "work")
    assert (none.stdout, none.stderr[:16]) == ("", "No note matches.")


def test_the_undo_beside_removed_text_brings_it_back_and_leaves_the_rest_of_that_change(api, command):
    api.write("door", "the code is 4711\nknock twice\n")
    steps = [{"op": "write", "path": "door", "content": "knock twice\n", "baseRevision": 1}]
    ok(
        api.post(
            "/batch",
            {"operations": [*steps, {"op": "write", "path": "new", "content": ""}], "reason": "tidy"},
        )
    )
    ((path, *_, by, reason, undo),) = rows(command("search", "4711", "--removed"))
    assert (path, by, reason) == ("door", "master", "tidy")
    command(*shlex.split(undo)[1:], "--yes")
    assert api.notes() == {"door": "the code is 4711\nknock twice\n", "new": ""}


def test_ls_chooses_sorts_and_shows_fields_one_row_to_a_note(api, command):
    api.write("a", '---\ntags: [work]\ndue: 2027-01-01\nwho: "x\\ty\\nz"\n---\n')
    api.write("b", "---\ntags: [work, home]\ndue: 2027-02-01\nwho: [1, é]\n---\n")
    api.write("in/c", "---\ndue: [\n---\n")
    listed = rows(command("ls", "--tag", "work", "--sort", "-due", "--fields", "due,who"))
    assert [(row[0], *row[5:]) for row in listed] == [
        ("b", "2027-02-01", '[1, "é"]'),
        ("a", "2027-01-01", "x\\ty\\nz"),
    ]
    assert "front matter of in/c does not parse" in command("ls", "--fields", "due").stderr
    assert "dew" in command("ls", "--where", "dew<2028-01-01").stderr
    assert [(row[0], row[5]) for row in rows(command("ls", "--depth", 1))] == [
        ("in/", "1"),
        ("a", ""),
        ("b", ""),
    ]
    assert rows(command("tags")) == [["work", "2"], ["home", "1"]]


@pytest.mark.parametrize("words", ["ls", "tags", "links --folder"])
def test_a_folder_that_never_was_is_named_even_in_a_pipe(api, command, words):
    assert command(*words.split(), "nowhere").stderr == "There is no folder nowhere.\n"


def test_links_are_listed_both_ways_and_followed(api, command):
    api.write("in/plan", "# Plan\n## Budget\nten\n## Dates\nsoon\n")
    api.write("in/index", "See [[plan#Budget]].\nAnd [[gone]].\n")
    assert rows(command("backlinks", "in/plan")) == [["in/index", "1", "See [[plan#Budget]]."]]
    assert [row[3] for row in rows(command("links", "in/index"))] == ["in/plan", ""]
    assert rows(command("links", "--broken")) == [["in/index", "2", "gone", ""]]
    assert command("read", "--link", "[b](plan.md#budget)", "--from", "in/index").stdout == "## Budget\nten\n"


def test_read_gives_an_outline_whose_names_it_takes_and_tells_of_broken_front_matter(api, command):
    api.write("plan", "---\na: [\n---\n# A\n## Notes\none\n# B\n## Notes\ntwo\n")
    outline = command("read", "plan", "--outline")
    assert "front matter of plan does not parse" in outline.stderr
    assert command("read", "plan", "--section", rows(outline)[-1][-1]).stdout == "## Notes\ntwo\n"


def test_an_id_names_its_own_note_wherever_that_was_and_whatever_has_its_path_now(api, command, clock):
    note = api.write("plan", "first")["id"]
    then = clock.mark()
    api.move("plan", "later", 1)
    api.remove("later", 2)
    api.write("later", "another")
    assert command("read", note, "--at", then).stdout == "first"
    assert "has been deleted" in command("read", note, status=1).stderr
    assert "has been deleted" in command("links", note, status=1).stderr


def test_an_attachment_is_read_by_revision_time_and_id(api, command, clock):
    file = ok(api.put("/files/a.csv", content=b"one", reason="test"), 201)["id"]
    then = clock.mark()
    api.put("/files/a.csv", content=b"two", reason="test", baseRevision=1)
    command("move", file, "b.csv")
    asked = [("a.csv", "--at", then), (file, "--at", then), ("b.csv", "--rev", 1), (file,)]
    assert [command("read", *each).stdout for each in asked] == ["one", "one", "one", "two"]
