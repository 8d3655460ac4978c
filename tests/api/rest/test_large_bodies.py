"""Large bodies are searched, and large replies encoded, in parts. A part may end anywhere."""

import pytest

from notestore.operations.history import history
from tests.support import ok, refused


@pytest.mark.parametrize("shift", range(6))
def test_commas_among_escapes_are_text_wherever_a_part_ends(api, shift):
    text = "x" * shift + '\\",[' * 250_000
    api.write("a", text)
    assert api.text("a") == text


@pytest.mark.parametrize("shift", range(2))
def test_values_after_a_long_run_of_backslashes_are_counted(api, shift):
    body = {"content": "x" * shift + "\\" * 600_000, "reason": [0] * 40_000}
    assert "JSON values" in refused(api.put("/notes/a", body), 413, "too_large")["message"]


@pytest.mark.parametrize(
    "query", [{"view": "revision", "seq": 2}, {"view": "diff", "seq": 2}, {"view": "blame"}], ids=str
)
def test_a_large_reply_is_the_same_as_if_it_were_encoded_at_once(api, access, query):
    api.write("a", "first\n")
    api.write("a", "first\n" + '"é😀\\\x00\u2028\r\n' * 70_000, 1)
    response = api.get("/history", path="a", **query)
    ok(response)
    assert response.content == history.replies.dump_json(history(access, path="a", **query))
