import pytest

from tests.support import ok


@pytest.mark.parametrize("link", ["[x](f/b.markdown)", "[[b.markdown]]", "[x](f/b.MD#part)", "![[b.mkd]]"])
def test_a_link_to_a_file_that_was_imported_as_a_note_leads_to_it_and_follows_it(api, link):
    api.write("f/b", "text")
    api.write("a", link)
    assert [each["path"] for each in ok(api.get("/backlinks", path="f/b"))["items"]] == ["a"]
    assert api.move("f/b", "g/c", 1)["relinked"] == ["a"]
    assert [each["path"] for each in ok(api.get("/backlinks", path="g/c"))["items"]] == ["a"]
