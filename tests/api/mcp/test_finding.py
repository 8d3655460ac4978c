"""Search, tags, fields, links, outlines and the trash, as an agent sees them."""

import re


def test_search_says_that_there_are_more_and_where_they_start(agent, api):
    for number in range(5):
        api.write(f"n{number}", f"# Health\n\n## Pills\n\nTake one tablet on day {number}.\n")
    first = agent.ok("search", q="Which tablets do I swallow?", limit=3)
    assert (first["matches"], first["more"], first["nextOffset"]) == ("3", "true", "3")
    assert first.all("section") == ["Health > Pills"] * 3
    assert first.all("complete") == ["false"] * 3
    last = agent.ok("search", q="Which tablets do I swallow?", offset=first["nextOffset"])
    assert (last["more"], last.get("nextOffset")) == ("false", None)
    assert len({*first.all("item"), *last.all("item")}) == 5


def test_removed_text_is_one_call_from_its_undo(agent, api):
    api.write("a", "The key is in the boathouse.\n")
    api.write("a", "Ask for it.\n", 1, reason="tidy")
    removal = agent.ok("search", q="boathouse", removed=True)["removedBy"]
    change = re.fullmatch(r'change (\S+) by "master" at \S+ tidy', removal)[1]
    agent.ok("rollback", changeId=change, reason="needed")
    assert "boathouse" in api.text("a")


def test_tags_and_fields_filter_and_are_shown(agent, api):
    api.write("a", "---\nstatus: open\ntags: [db]\n---\nword")
    api.write("sub/b", "---\nstatus: done\n---\nword #db #ops")
    broken = agent.ok("write", path="c", content="---\ntitle: Fwd: hints\n---\n", reason="new")
    assert broken["fieldsError.line"] == agent.ok("read", path="c")["fieldsError.line"] == "2"
    assert agent.ok("tags").all("tag") == ["count 2 name db", "count 1 name ops"]
    assert [page["tag"] for page in agent.pages("tags", maxChars=19)] == agent.ok("tags").all("tag")
    assert agent.ok("list", tag="ops").body == "sub/b"
    assert agent.ok("search", q="word", tag=["db"], where=["status=open"])["item"].endswith(" path a")
    listed = agent.ok("list", fields="status", depth=1)
    assert listed.lines[3:6] == ["path a", 'fields {"status": "open"}', "path c"]
    assert (listed["fieldsError.line"], listed["folder"]) == ("2", "notes 1 path sub")


def test_links_are_listed_both_ways(agent, api):
    api.write("b", "x")
    note = api.write("a", "First\nSee [[b]] and [[no such note]].\n")
    assert agent.ok("backlinks", path="b").lines == [
        "links 1",
        f"item {note['id']} rev 1 line 2 path a",
        "text See [[b]] and [[no such note]].",
    ]
    assert agent.ok("outlinks", path="a")["link"] == 'line 2 in "a" target "b" to b'
    assert agent.ok("outlinks", broken=True).lines == [
        "links 1",
        'broken line 2 in "a" target "no such note"',
    ]
    agent.refused("not_found", "read", link="[[no such note]]")
    assert "With link" in agent.refused("invalid_request", "read", link="b", path="a")["hint"]


def test_an_outline_has_headings_and_fields_and_a_long_one_comes_in_pages(agent, api):
    api.write("a", "---\nk: 1\n---\n" + "".join(f"# Part {number}\ntext\n" for number in range(30)))
    outline = agent.ok("read", path="a", outline=True)
    assert outline.all("heading")[0] == "level 1 line 4 chars 14 section Part 0"
    assert (outline["fields"], outline.body) == ('{"k": 1}', None)
    pages = agent.pages("read", path="a", outline=True, maxChars=500)
    assert [page["truncated"] for page in pages] == ["true"] * (len(pages) - 1) + ["false"] != ["false"]
    assert [row for page in pages for row in page.all("heading")] == outline.all("heading")
    assert "Part 1" in agent.refused("invalid_request", "read", path="a", section="Missing").text


def test_the_trash_gives_what_restore_takes(agent, api):
    for path in ("old/a", "old/b", "old/c"):
        api.write(path, f"text of {path}")
    change = agent.ok("delete", folder="old", reason="tidy")["changeId"]
    found = agent.ok("trash", q="old/a")
    base, seq = re.fullmatch(r"\S+ rev (\d+) lastSeq (\d+) path old/a", found["note"]).groups()
    assert change in found["deletedBy"]
    agent.ok("restore", path="old/a", seq=seq, baseRevision=base, reason="back")
    restored = agent.ok("restore", folder="old", changeId=change, reason="back")
    assert len(restored.all("note")) == 2
    assert api.text("old/a") == "text of old/a"
    assert api.paths() == ["old/a", "old/b", "old/c"]
