import pytest

from tests.api.web.visitor import Visitor
from tests.support import ok, refused

SECRET = "hunter2-c0rrect-h0rse"
NOTE = f"---\nlogins: [{SECRET}]\nstatus: open\n---\n# Keys\n\nToken {SECRET} here.\n\n# Plan\n\nOn Monday.\n"
CLEAN = NOTE.replace(SECRET, "[redacted]")


@pytest.fixture
def leak(api):
    """Writes the note `keys`, and gives what redacts its secret."""
    api.write("keys", NOTE)
    return lambda: ok(api.post("/redact", {"text": SECRET, "reason": "leaked"}))


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("PUT", {"content": f"{NOTE}More.\n"}),
        ("PUT", {"content": f"{NOTE}More.\n", "merge": True}),
        ("PATCH", {"section": "Keys", "replace": f"Token {SECRET} here. More."}),
        ("PATCH", {"set": {"logins": [SECRET, "more"]}}),
    ],
)
@pytest.mark.parametrize("role", ["write", "propose"])
def test_a_copy_from_before_a_redaction_does_not_put_the_text_back(api, leak, method, fields, role):
    writer = api.with_key("writer", role=role)
    leak()
    sent = writer.request(method, "/notes/keys", {"baseRevision": 1, "reason": "r", **fields})
    error = refused(sent, 409, "conflict")
    assert error["details"]["redacted"] is True
    assert "redacted" in error["message"]
    assert api.text("keys") == CLEAN


def test_an_edit_from_before_a_redaction_is_rebased_where_it_replaces_nothing_redacted(api, leak):
    leak()
    api.edit("keys", 1, section="Plan", replace="On Friday.", set={"status": "done"})
    api.edit("keys", 1, expect="here", replace="there")
    api.edit("keys", 1, section="Keys", append="Changed since.")
    assert all(each in api.text("keys") for each in ("Friday", "done", "[redacted] there.\nChanged since."))


def test_a_copy_from_after_a_redaction_merges(api, leak):
    leak()
    api.edit("keys", append="Theirs.\n")
    assert api.write("keys", CLEAN.replace("Token", "Key"), 2, merge=True)["merged"]


def test_the_editor_takes_redacted_text_out_of_what_was_typed(api, client, leak):
    editor = Visitor(client).sign_in(api.key).open("/edit/keys")
    leak()
    api.edit("keys", 2, expect="open", replace="done")
    typed = NOTE.replace("Monday", "Friday").replace("\n", "\r\n")
    conflict = editor.submit("/edit", content=typed, reason="r", status=409)
    assert "taken out of yours too" in conflict.text
    conflict.submit("/edit", merge="1").submit("/edit")
    assert api.text("keys") == CLEAN.replace("Monday", "Friday").replace("open", "done")
