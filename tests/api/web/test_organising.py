from tests.api.web.visitor import Visitor
from tests.support import ok, refused


def offered(page):
    return {href.partition("?")[0].split("/")[1] for href in page.values("a", "href") if href.startswith("/")}


def test_what_is_read_only_is_marked_and_no_change_to_it_is_offered(api, client, owner):
    for path in ("top/rules/law", "top/free/note"):
        api.write(path, "text")
    ok(api.patch("/settings", {"readOnlyPaths": ["top/rules"]}))
    writer = Visitor(client).sign_in(api.with_key("writer").key)
    changes = {"new", "edit", "upload", "move", "delete"}
    for address, expected in {
        "/notes/top/rules/law": set(),
        "/folders/top/rules": set(),
        "/folders/top": {"new", "upload"},
        "/folders/top/free": {"new", "upload", "move", "delete"},
        "/notes/top/free/note": {"edit", "move", "delete"},
    }.items():
        page = writer.open(address)
        assert offered(page) & changes == expected, address
        assert ("read-only" in page.text) == (not expected), address
    assert writer.open("/folders/top").values("span", "title") == ["read-only"]
    assert "correct" in offered(writer.note("top/rules/law"))
    assert "new" not in offered(writer.note("top/rules/unwritten", 404))
    page = owner.note("top/rules/law")
    assert "read-only for other keys" in page.text
    assert "edit" in offered(page)


def test_a_correction_names_the_revision_that_was_read(api, owner):
    api.write("a", "one")
    page = owner.note("a")
    api.write("a", "two", 1)
    form = page.follow("Add a correction")
    assert "The note is now at revision 2" in form.text
    api.move("a", "b", 2)
    assert "corrected revision 1" in form.submit("/correct", text="Not one.").text
    assert [each["revision"] for each in ok(api.get("/notes/b"))["corrections"]] == [1]
    refused(api.post("/corrections", {"path": "b", "text": "x", "revision": 9}), 404, "not_found")


def test_the_limit_on_files_is_named_before_and_after_an_upload(api, owner):
    form = owner.open("/upload")
    assert "up to 100 files" in form.text
    files = [(f"{number}.txt", b"x") for number in range(101)]
    assert "at most 100 files" in form.submit("/upload", files=files, reason="r", status=400).text
    assert ok(api.get("/"))["attachments"] == 0
