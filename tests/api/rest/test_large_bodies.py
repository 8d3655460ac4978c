"""Bodies are searched for their values in parts, and a part may end anywhere."""

import pytest

from tests.support import refused


@pytest.mark.parametrize("shift", range(6))
def test_commas_among_escapes_are_text_wherever_a_part_ends(api, shift):
    text = "x" * shift + '\\",[' * 250_000
    api.write("a", text)
    assert api.text("a") == text


@pytest.mark.parametrize("shift", range(2))
def test_values_after_a_long_run_of_backslashes_are_counted(api, shift):
    body = {"content": "x" * shift + "\\" * 600_000, "reason": [0] * 40_000}
    assert "JSON values" in refused(api.put("/notes/a", body), 413, "too_large")["message"]
