"""Read-only rules, and the corrections that are still allowed under them."""

import pytest

from tests.support import ok, refused

TICKET = "---\nstatus: open\nowner: ops\n---\nbody\n"


@pytest.fixture
def writer(api):
    for path in ("policy", "rules/a", "f/locked", "free"):
        api.write(path, "x")
    api.write("ticket", "---\nstatus: new\n---\n")
    api.write("ticket", TICKET, 1)
    ok(api.patch("/settings", {"readOnlyPaths": ["policy.md", "rules", "f/locked"]}))
    ok(api.patch("/settings", {"readOnlyFields": ["status"]}))
    return api.with_key("writer")


def test_every_way_of_changing_what_is_read_only_is_refused(api, writer):
    entries = api.activity()
    for operation in [
        {"op": "write", "path": "policy", "content": "y", "baseRevision": 1},
        {"op": "write", "path": "rules/new", "content": "y"},
        {"op": "edit", "path": "rules/a", "append": "y"},
        {"op": "delete", "path": "policy", "baseRevision": 1},
        {"op": "deleteFolder", "folder": "f"},
        {"op": "move", "path": "policy", "to": "p", "baseRevision": 1},
        {"op": "move", "path": "free", "to": "rules/b", "baseRevision": 1},
        {"op": "move", "folder": "f", "to": "g"},
        {"op": "restore", "path": "policy", "seq": 1, "baseRevision": 1},
        {"op": "restore", "path": "ticket", "seq": 1, "baseRevision": 2},
        {"op": "edit", "path": "ticket", "expect": "open", "replace": "closed", "baseRevision": 2},
        {"op": "edit", "path": "ticket", "expect": "ops", "replace": "[", "baseRevision": 2},
        {"op": "edit", "path": "ticket", "expect": "ops", "replace": "ops\nstatus: x", "baseRevision": 2},
        {"op": "write", "path": "new", "content": TICKET},
        {"op": "delete", "path": "ticket", "baseRevision": 2},
    ]:
        refused(writer.post("/batch", {"operations": [operation], "reason": "r"}), 403, "read_only")
    assert api.activity() == entries


def test_the_rest_stays_open_and_a_master_is_not_bound(api, writer):
    writer.edit("ticket", 2, expect="ops\n---\nbody", replace="dev\n---\ntext")
    writer.write("rules2/a", "x")
    api.edit("ticket", 3, expect="open", replace="closed")
    api.write("policy", "y", 1)
    ok(api.patch("/settings", {"readOnlyPaths": []}))
    writer.write("policy", "z", 2)


def test_a_correction_comes_with_every_read_until_it_is_resolved(api, writer):
    made = ok(writer.post("/corrections", {"path": "policy", "text": "It is y."}))
    assert (made["revision"], api.read("policy")["revision"], api.text("policy")) == (1, 1, "x")
    entry = api.activity()[0]
    assert (entry["op"], entry["path"], len(api.history("policy")["revisions"])) == ("correct", "policy", 1)
    api.move("policy", "moved", 1, force=True)
    assert api.read("moved")["corrections"] == [
        {"id": made["correctionId"], "text": "It is y.", "label": "writer", "prefix": writer.prefix}
        | {"at": entry["createdAt"], "revision": 1}
    ]
    resolve = f"/corrections/{made['correctionId']}/resolve"
    assert ok(api.post(resolve)) == ok(api.post(resolve))
    assert (api.read("moved")["corrections"], len(api.activity(op="correct"))) == ([], 2)


@pytest.mark.settings(max_open_corrections=1, max_correction_chars=5)
def test_a_correction_needs_a_live_note_some_text_and_room(api):
    api.write("n", "x")
    refused(api.post("/corrections", {"path": "none", "text": "x"}), 404, "not_found")
    refused(api.post("/corrections", {"path": "n", "text": " "}), 400, "invalid_request")
    refused(api.post("/corrections", {"path": "n", "text": "123456"}), 413, "too_large")
    refused(api.post("/corrections/cr_none/resolve"), 404, "not_found")
    ok(api.post("/corrections", {"path": "n", "text": "12345"}))
    refused(api.post("/corrections", {"path": "n", "text": "x"}), 413, "too_large")


BROKEN = "---\ntitle: Fwd: hints\nstatus: open\n---\nbody\n"


@pytest.mark.parametrize(
    ("before", "after", "allowed"),
    [
        (BROKEN, BROKEN.replace("open", "closed"), False),
        (BROKEN, BROKEN.replace("status: open\n", ""), False),
        (BROKEN, BROKEN.replace("Fwd: ", "").replace("open", "closed"), False),
        ("body\n", BROKEN, False),
        ("---\na: b: c\n---\n", '---\n"st\\x61tus": closed\n---\n', False),
        ("body\n", "---\nStatus: closed\n---\n", False),
        (BROKEN, BROKEN.replace("body", "text"), True),
        (BROKEN, BROKEN.replace("Fwd: ", ""), True),
    ],
)
def test_a_field_is_guarded_however_its_front_matter_is_spelt(api, writer, before, after, allowed):
    api.write("mail", before)
    response = writer.put("/notes/mail", {"content": after, "baseRevision": 1, "reason": "r"})
    assert (response.status_code, api.text("mail")) == ((200, after) if allowed else (403, before))


NESTED = "---\nmeta:\n  owner: ann\n  due: May\n---\ntext\n"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (NESTED.replace("May", "June").replace("text", "more"), 200),
        (NESTED.replace("ann", "bob"), 403),
        (NESTED.replace("  owner: ann\n", ""), 403),
        (NESTED.replace("  due", "  OWNER: bob\n  due"), 403),
        (NESTED.replace("meta:", "meta.owner: bob\nmeta:"), 403),
        (NESTED.replace("ann", "[bob"), 403),
        ("---\nmeta: {due: May, owner: bob}\n---\n", 403),
    ],
)
def test_a_rule_can_name_a_nested_field(api, text, status):
    api.write("nested", NESTED)
    ok(api.patch("/settings", {"readOnlyFields": ["meta.owner"]}))
    write = {"content": text, "baseRevision": 1, "reason": "r"}
    assert api.with_key("agent").put("/notes/nested", write).status_code == status


def test_setting_a_dotted_name_says_that_the_nested_field_is_unchanged(api):
    api.write("nested", NESTED)
    edit = {"set": {"meta.owner": "bob", "og.title": "x"}, "baseRevision": 1, "reason": "r"}
    assert ok(api.patch("/notes/nested", edit))["warnings"] == [
        "meta.owner is a new top-level field. The nested one is unchanged."
    ]
