import pytest

from notestore.operations.links import resolve


@pytest.mark.parametrize("matter", ["Aliases: [Other]", "aliases: [Other]\ndate: {{date}}"])
def test_an_alias_counts_in_any_case_and_beside_a_faulty_line(api, access, matter):
    api.write("plan", f"---\n{matter}\n---\n")
    assert resolve(access, link="Other").path == "plan"
