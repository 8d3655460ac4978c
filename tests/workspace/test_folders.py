"""A name that matches nothing is never taken in silence."""

import pytest

from tests.support import ok, refused

NEAR = ["plugins", "Plugins ", " Plugins", "Plugins/*", "plugins/**", "Plugins*", "PLUGINS/*.md"]
PLACES = {
    "rule": lambda api, name: api.patch("/settings", {"readOnlyPaths": [name]}),
    "key": lambda api, name: api.post("/keys", {"label": "k", "folder": name}),
    "link": lambda api, name: api.post("/links", {"folder": name}),
    "list": lambda api, name: api.get("/notes", folder=name),
    "search": lambda api, name: api.get("/search", q="text", folder=name),
    "export": lambda api, name: api.get("/export", folder=name),
    "activity": lambda api, name: api.get("/activity", folder=name),
    "undo": lambda api, name: api.post("/rollback", {"run": "r", "folder": name, "dryRun": True}),
    "go back": lambda api, name: api.post("/rollback", {"at": "2020-01-01", "folder": name, "dryRun": True}),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_near_miss_is_refused_and_the_real_folder_named(api, place):
    api.write("Plugins/a", "text", run="r")
    for name in NEAR:
        assert refused(PLACES[place](api, name), 400, "invalid_path")["details"]["didYouMean"] == "Plugins"


def test_a_rule_that_nearly_names_a_note_is_refused(api):
    api.write("Policy", "text")
    error = refused(api.patch("/settings", {"readOnlyPaths": ["policy.md"]}), 400, "invalid_path")
    assert error["details"]["didYouMean"] == "Policy"


def test_a_pattern_is_refused_even_where_nothing_is_like_it(api):
    assert "pattern" in refused(PLACES["rule"](api, "later/*"), 400, "invalid_path")["message"]


def test_a_rule_or_a_key_for_what_does_not_exist_says_so(api):
    api.write("here/a", "text")
    assert ok(api.patch("/settings", {"readOnlyPaths": ["here", "here/a", "later"]}))["unmatched"] == [
        "later"
    ]
    assert ok(PLACES["key"](api, "later"))["notice"] == "There is no folder later."
    assert ok(PLACES["key"](api, "here"))["notice"] is None


def test_a_rule_holds_for_a_folder_made_later_in_another_case(api):
    ok(PLACES["rule"](api, "policies"))
    api.write("Policies/leave", "text")
    write = {"content": "x", "baseRevision": 1, "reason": "r"}
    refused(api.with_key("agent").put("/notes/Policies/leave", write), 403, "read_only")


def test_a_folder_that_was_emptied_is_no_near_miss_of_its_successor(api):
    api.write("old/a", "text")
    api.remove("old/a", 1)
    api.write("Old/b", "text")
    assert api.paths(folder="old", deleted=True) == ["old/a"]


def test_a_key_is_not_told_of_folders_outside_its_own(api):
    api.write("Secret/a", "text")
    api.write("mine/a", "text")
    limited = api.with_key("k", folder="mine")
    assert limited.get("/notes", folder="secret").json() == limited.get("/notes", folder="nothing").json()
    assert (
        refused(limited.get("/notes", folder="Mine"), 400, "invalid_path")["details"]["didYouMean"] == "mine"
    )


def test_rules_saved_from_a_stale_reading_are_a_conflict(api):
    read = ok(api.get(""))["settingsRevision"]
    saved = ok(api.patch("/settings", {"readOnlyPaths": ["a"], "expectedRevision": read}))
    refused(api.patch("/settings", {"readOnlyPaths": ["b"], "expectedRevision": read}), 409, "conflict")
    now = ok(api.get(""))
    assert (now["settings"]["readOnlyPaths"], now["settingsRevision"]) == (["a"], saved["settingsRevision"])


@pytest.mark.parametrize("path", ["  ", "a/ ", "\u3000"])
def test_a_blank_name_makes_no_note(api, path):
    refused(api.put(f"/notes/{path}", {"content": "x", "reason": "r"}), 400, "invalid_path")


def test_a_rule_for_a_field_that_no_note_has_says_so(api):
    api.write("a", "---\nOwner: ann\nmeta:\n  due: May\n---\n")
    names = ["owner", "ownr", "owner,meta", "meta.due", "mta.due"]
    changed = ok(api.patch("/settings", {"readOnlyFields": names}))
    assert changed["unmatchedFields"] == ["ownr", "owner,meta", "mta.due"]


@pytest.mark.parametrize("asked", [{"prefix": "agent"}, {"run": "typo"}, {"noteId": "nt_none"}])
def test_activity_says_that_a_name_is_unknown(api, asked):
    api.with_key("agent").write("a", "text", run="job")
    found = ok(api.get("/activity", **asked))
    assert (found["items"], found["notice"][:3]) == ([], "No ")
    assert "notice" not in ok(api.get("/activity", run="job", op="delete"))


@pytest.mark.parametrize("sort", ["path", "at"])
def test_a_list_names_the_fields_that_none_of_its_notes_has(api, sort):
    api.write("a", "text")
    api.write("b", "---\ndue: May\n---\n")
    listed = ok(api.get("/notes", fields="due,nope", sort=sort))
    assert listed["notice"] == "No listed note has the field nope."
    assert "notice" not in ok(api.get("/notes", fields="due", sort=sort, limit=1))
