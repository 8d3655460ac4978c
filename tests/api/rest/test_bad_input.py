"""Limits, and requests that make no sense."""

import json

import pytest

from tests.support import ok, refused

MIB = 1024 * 1024


def put(api, **fields):
    return api.put("/notes/n", {"content": "x", "reason": "test", **fields})


def test_fields_of_the_wrong_name_type_or_length_write_nothing(api):
    for fields in [
        {"colour": "red"},
        {"base_revision": 0},
        {"\ud800": 1},
        *({"content": content} for content in (None, 5, ["x"], "a\ud800b")),
        *({"reason": reason} for reason in (None, "", " \n\t", "x" * 301, "\udc00")),
        *({"baseRevision": base} for base in (-1, 1.5, True, "one", 10**30, float("nan"))),
        *({name: value} for name in ("run", "idempotencyKey") for value in ("", "x" * 256, "\ud800")),
        {"path": "another"},
    ]:
        refused(put(api, **fields), 400, "invalid_request")
    for body in (
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff",
        b"[" * 20_000,
        b'{"baseRevision": 1' + b"0" * 5000 + b"}",
    ):
        refused(api.put("/notes/n", content=body), 400, "invalid_request")
    refused(api.get("/notes", colour="red"), 400, "invalid_request")
    assert api.activity() == []


def test_fields_at_their_limits_are_accepted(api):
    ok(put(api, reason="é" * 300, run="é" * 255, idempotencyKey="é" * 255))


def test_a_note_holds_four_mebibytes_by_whatever_way_it_grows(api):
    refused(put(api, content="é" * (2 * MIB) + "x"), 413, "too_large")
    bare = api.put(
        "/notes/n", content=b"x" * (4 * MIB + 1), headers={"Content-Type": "text/markdown"}, reason="r"
    )
    refused(bare, 413, "too_large")
    ok(put(api, content="x" * (4 * MIB)))
    refused(api.patch("/notes/n", {"append": "x", "reason": "r"}), 413, "too_large")


def test_a_batch_holds_a_thousand_operations(api):
    content = '"quoted", [listed], {braced} \\' * 20
    operations = [{"op": "write", "path": f"n{number}", "content": content} for number in range(1001)]
    refused(api.post("/batch", {"operations": operations, "reason": "r"}), 413, "too_large")
    assert len(ok(api.post("/batch", {"operations": operations[:1000], "reason": "r"}))["notes"]) == 1000


@pytest.mark.parametrize("value", [{}, [], 0, ""])
def test_json_of_countless_small_values_is_refused_unparsed(api, value):
    body = json.dumps({"reason": "ends in \\", "operations": [value] * 100_000})
    refused(api.post("/batch", content=body), 413, "too_large")


@pytest.mark.settings(max_body_bytes=100, max_reason_chars=5, max_batch_operations=1)
def test_limits_are_settings(api):
    refused(put(api, content="x" * 100), 413, "too_large")
    refused(put(api, reason="123456"), 400, "invalid_request")
    operations = [{"op": "deleteFolder", "folder": "f"}] * 2
    body = json.dumps({"operations": operations, "reason": "r"}, separators=(",", ":"))
    refused(api.post("/batch", content=body), 413, "too_large")


def test_an_unknown_route_or_method_gets_the_envelope(api):
    refused(api.get("/nothing"), 404, "not_found")
    response = api.post("/notes/n", {})
    refused(response, 405, "invalid_request")
    assert "PUT" in response.headers["Allow"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_json_as_windows_tools_save_it_gives_the_same_note(api, encoding):
    body = '{"content": "café 😀 \\ud83d\\ude00",\r\n"reason": "test"}\r\n'
    assert api.put("/notes/a", content=body.encode(encoding)).status_code == 201
    assert api.text("a") == "café 😀 😀"


@pytest.mark.parametrize("half", ["\\ud83d", "\\ude00", "\\ud83d and more", "\\ud83d\\ud83d"])
def test_half_of_an_emoji_is_refused_as_that(api, half):
    response = api.put("/notes/a", content=f'{{"content": "{half}", "reason": "test"}}')
    assert "half of a character" in refused(response, 400, "invalid_request")["message"]
