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


def test_other_spellings_of_the_ending_are_uploaded_as_notes(api, owner):
    files = [("A.MD", b"one"), ("b.markdown", b"two"), ("wide.md", "no mark".encode("utf-16le"))]
    page = owner.open("/upload").submit("/upload", files=files, reason="r", status=400)
    assert "Uploaded as: A, b" in page.text
    assert "wide.md was not uploaded. It holds NUL" in page.text
    assert api.notes() == {"A": "one", "b": "two"}


def test_a_move_says_what_was_relinked_and_what_could_not_be(api, client):
    for path, text in {"idea": "", "free": "[[idea]]", "locked": "[[idea]]"}.items():
        api.write(path, text)
    ok(api.patch("/settings", {"readOnlyPaths": ["locked"]}))
    form = Visitor(client).sign_in(api.with_key("writer").key).note("idea").follow("Move or rename")
    for _ in ("sent", "reloaded"):
        page = form.submit("/move", to="plan", reason="r")
        assert "could not be updated, and no longer lead where they did.locked" in page.text.replace(
            ". l", ".l"
        )
        assert "were updated, in the same change. free" in page.text
    assert api.notes() == {"plan": "", "free": "[[plan]]", "locked": "[[idea]]"}
    assert page.follow("Open it").path == "/notes/plan"


def test_a_move_can_leave_links_alone(api, owner):
    api.write("idea", "")
    api.write("a", "[[idea]]")
    owner.note("idea").follow("Move or rename").submit("/move", to="plan", reason="r", update_links="false")
    assert api.notes() == {"plan": "", "a": "[[idea]]"}


def test_renaming_a_folder_that_has_a_rule_a_key_and_a_link_names_all_three_and_asks_first(api, owner):
    api.write("hr/pay", "")
    ok(api.patch("/settings", {"readOnlyPaths": ["hr"]}))
    key = api.with_key("clerk", folder="hr")
    link = ok(api.post("/links", {"folder": "hr"}), 201)
    asked = owner.open("/move?folder=hr").submit("/move", to="people", reason="r", status=409)
    assert list(api.notes()) == ["hr/pay"]
    assert "force" in asked.values("input", "name")
    for page in (asked, asked.submit("/move", force="1")):
        assert all(each in page.text for each in ("read-only rule for hr", key.prefix, link["id"]))
    assert list(api.notes()) == ["people/pay"]
