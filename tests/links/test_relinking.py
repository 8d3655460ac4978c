import pytest

from tests.support import git, ok, refused


def texts(api, *paths):
    return [api.text(path) for path in paths]


def batch(api, *operations):
    return ok(api.post("/batch", {"operations": operations, "reason": "test"}))


def move_folder(api, folder, to, **fields):
    return api.post("/move", {"folder": folder, "to": to, "reason": "test", **fields})


def moving(path, to, base=1):
    return {"op": "move", "path": path, "to": to, "baseRevision": base}


def test_links_to_and_from_a_moved_note_lead_where_they_did_and_one_undo_takes_all_back(
    api, given, repository
):
    linking = "[[inbox/idea]] ![[inbox/idea#Part]] [x](../inbox/idea.md)\n"
    given({"inbox/pic.png": b"png", "inbox/idea": "![](pic.png)\n", "log/day": linking})
    commits = int(git(repository, "rev-list", "--count", "main"))
    moved = api.move("inbox/idea", "done/big idea", 1)
    assert (moved["relinked"], moved["broken"]) == (["done/big idea", "log/day"], [])
    assert texts(api, "done/big idea", "log/day") == [
        "![](../inbox/pic.png)\n",
        "[[done/big idea]] ![[done/big idea#Part]] [x](../done/big%20idea.md)\n",
    ]
    assert moved["revision"] == api.read("done/big idea")["revision"]
    assert int(git(repository, "rev-list", "--count", "main")) == commits + 1
    api.rollback(changeId=moved["changeId"])
    assert texts(api, "inbox/idea", "log/day") == ["![](pic.png)\n", linking]


def test_links_to_another_note_of_the_same_name_and_links_in_code_are_untouched(api, given):
    given({"a/plan": "", "b/plan": "", "a/one": "[[plan]] `[[plan]]`", "b/two": "[[plan]] [x](plan.md)"})
    assert api.move("a/plan", "a/scheme", 1)["relinked"] == ["a/one"]
    assert texts(api, "a/one", "b/two") == ["[[scheme]] `[[plan]]`", "[[plan]] [x](plan.md)"]


def test_a_link_that_the_new_name_would_capture_is_spelled_out(api, given):
    given({"old/plan": "", "draft": "", "log/day": "[[plan|the plan]] [[unwritten]]"})
    api.move("draft", "plan", 1)
    assert api.text("log/day") == "[[old/plan|the plan]] [[unwritten]]"


def test_a_link_that_still_finds_its_note_by_name_or_alias_is_left_alone(api, given):
    given({"a/idea": "---\naliases: [idea]\n---\n", "day": "[[idea]]"})
    assert api.move("a/idea", "b/idea", 1)["relinked"] == []
    assert api.move("b/idea", "b/thought", 2)["relinked"] == []


def test_links_follow_an_attachment_and_a_folder(api, given):
    given(
        {
            "a/p.png": b"png",
            "a/n": "![](p.png) [t](../top)",
            "top": '![[p.png|20]] <img src="a/p.png"> [f](a/)',
        }
    )
    api.move("a/p.png", "a/q.png", 1, kind="attachment")
    ok(move_folder(api, "a", "x/y"))
    assert texts(api, "x/y/n", "top") == [
        "![](q.png) [t](../../top)",
        '![[q.png|20]] <img src="x/y/q.png"> [f](x/y/)',
    ]


def test_a_name_is_escaped_as_its_place_in_the_front_matter_needs(api, given):
    given({"a": "", "n": "---\nx: '[[a]]' # [[a]]\ny: [[a]]\n---\n"})
    api.move("a", "it's", 1)
    assert api.read("n")["fields"] == {"x": "[[it's]]", "y": [["it's"]]}
    assert "# [[a]]" in api.text("n")


@pytest.mark.parametrize(
    ("text", "to"), [("[[a]] [x](a.md)", "C# notes"), ("---\nby: [[a]]\n---\n[[a]]", "Smith, Jo")]
)
def test_a_move_to_a_name_that_a_link_cannot_hold_is_refused(api, given, text, to):
    given({"a": "", "n": text})
    step = {"path": "a", "to": to, "baseRevision": 1, "reason": "test"}
    refused(api.post("/move", step), 400, "invalid_request")
    assert texts(api, "a", "n") == ["", text]
    ok(api.post("/move", step | {"updateLinks": False}))


def test_a_sign_that_wiki_links_cannot_hold_is_escaped_or_left_out_with_its_folder(api, given):
    given({"a": "", "f/b": "", "n": "[x](a.md) [[f/b]]"})
    api.move("a", "C# notes", 1)
    assert ok(move_folder(api, "f", "F#"))["broken"] == []
    assert api.text("n") == "[x](C%23%20notes.md) [[b]]"


def test_a_picture_is_not_taken_for_a_missing_note_and_keeps_its_ending(api, given):
    given({"p.png": b"png", "n": "![[p.png]]"})
    step = {"path": "p.png", "to": "q", "baseRevision": 1, "reason": "test"}
    assert "is an attachment" in api.post("/move", step).text
    assert "Without .png" in api.post("/move", step | {"kind": "attachment"}).text
    assert api.text("n") == "![[p.png]]"
    assert ok(api.post("/move", step | {"kind": "attachment", "force": True}))["relinked"] == ["n"]


def test_update_links_false_moves_and_nothing_else(api, given):
    given({"a": "", "n": "[[a]]"})
    assert api.move("a", "b", 1, updateLinks=False)["relinked"] == []
    assert api.text("n") == "[[a]]"


def test_a_batch_relinks_once_so_its_revisions_hold_and_notes_can_swap(api, given):
    given({"a": "A", "b": "B", "n": "[[a]] [[b]]"})
    edit = {"op": "edit", "path": "n", "baseRevision": 1, "append": "more"}
    done = batch(api, moving("a", "t"), moving("b", "a"), edit, moving("t", "b", 2))
    assert (done["relinked"], api.text("n")) == (["n"], "[[b]] [[a]]\nmore")
    assert done["notes"][2]["revision"] == api.read("n")["revision"] == 3


def test_a_link_written_in_a_batch_means_what_it_meant_at_that_point(api, given):
    given({"a": ""})
    early, stub, late = (
        {"op": "write", "path": path, "content": content}
        for path, content in [("early", "[[a]]"), ("a", "moved to [[b]]"), ("late", "[[a]]")]
    )
    batch(api, early, moving("a", "b"), stub, late)
    assert texts(api, "early", "a", "late") == ["[[b]]", "moved to [[b]]", "[[a]]"]


def test_what_the_key_may_not_write_is_reported_as_broken(api, given):
    given({"a": "", "fixed/n": "[[a]]", "owned": '---\nowner: "[[a]]"\n---\n[[a]]'})
    ok(api.patch("/settings", {"readOnlyPaths": ["fixed"], "readOnlyFields": ["owner"]}))
    moved = api.with_key("agent", role="write").move("a", "b", 1)
    assert (moved["relinked"], moved["broken"]) == (["owned"], ["fixed/n", "owned"])
    assert texts(api, "fixed/n", "owned") == ["[[a]]", '---\nowner: "[[a]]"\n---\n[[b]]']


def test_a_folder_key_relinks_its_folder_and_learns_nothing_of_the_rest(api, given):
    given({"pub/a": "[x](../hr/pay.md) [y](../hr/none.md)", "pub/n": "[[a]]", "hr/pay": "[[pub/a]]", "b": ""})
    moved = api.with_key("agent", role="write", folder="pub").move("pub/a", "pub/sub/b", 1)
    assert (moved["relinked"], moved["broken"]) == (["pub/n", "pub/sub/b"], [])
    assert moved["warnings"] == ["Links outside pub were not checked."]
    assert texts(api, "pub/sub/b", "pub/n", "hr/pay") == [
        "[x](../../hr/pay.md) [y](../../hr/none.md)",
        "[[pub/sub/b]]",
        "[[pub/a]]",
    ]


@pytest.mark.parametrize("damage", [b"", b"not a database" * 1000])
def test_a_move_is_exact_though_the_link_tables_are_damaged(api, given, data, damage):
    given({"a": "", "n": "[[a]]"})
    (data / "index/default.links.sqlite").write_bytes(damage)
    assert api.move("a", "b", 1)["relinked"] == ["n"]


def test_a_move_that_lifts_a_read_only_rule_needs_force_and_a_master_is_told_what_stays_behind(api):
    api.write("hr/pay", "x")
    ok(api.patch("/settings", {"readOnlyPaths": ["hr"]}))
    reader = api.with_key("reader", role="read", folder="hr")
    link = ok(api.post("/links", {"folder": "hr"}))
    error = refused(move_folder(api, "hr", "people"), 409, "guardrail")
    assert (error["details"]["rules"], api.text("hr/pay")) == (["hr"], "x")
    assert api.move("hr/pay", "hr/wages", 1)["warnings"] == []
    warnings = ok(move_folder(api, "hr", "people", force=True))["warnings"]
    assert warnings == error["details"]["warnings"]
    for warning, name in zip(warnings, ["rule for hr", reader.prefix, link["id"]], strict=True):
        assert name in warning
