import pytest

from tests.support import ok, refused


def link(api, **fields):
    return ok(api.post("/links", fields), 201)


def test_a_link_shows_the_current_text_and_nothing_about_its_past(api, stranger, data):
    api.with_key("secret-label").write("secret-folder/a", "secret-old", reason="secret-reason")
    made = link(api, path="secret-folder/a.md")
    api.with_key("secret-label").write("secret-folder/a", "# New", 1, reason="secret-reason")
    ok(api.post("/corrections", {"path": "secret-folder/a", "text": "secret-remark"}))
    page = stranger.open(made["url"] + "?seq=1&at=2026-01-01")
    assert page.inside("article") == ["New"]
    assert "secret-" not in page.html
    assert "noindex" in page.response.headers["X-Robots-Tag"]
    assert page.response.headers["Cache-Control"] == "no-store"
    assert ok(api.get("/links"))["items"] == [{name: made[name] for name in made if name != "url"}]
    token = made["url"].rpartition("/")[2].encode()
    assert not any(token in file.read_bytes() for file in data.glob("control.sqlite*"))


def test_a_folder_link_reaches_all_of_the_folder_and_nothing_else(api, stranger, attach):
    api.write("secret-parent/f/a b", "I am a b", reason="secret-reason")
    api.write("secret-parent/out", "secret-text")
    api.write("secret-parent/f/gone", "secret-text")
    api.remove("secret-parent/f/gone", 1)
    attach("secret-parent/out.png", b"secret-bytes")
    attach("secret-parent/f/p.png", b"secret-bytes")
    attach("secret-parent/f/p.png", b"new", 1)
    api.write("secret-parent/f/sub/n", "[a](../../out.md) [[out]] [[a b]] ![](../p.png) ![[out.png]]")
    url = link(api, folder="secret-parent/f")["url"]
    top = stranger.open(url)
    note = top.follow("sub").follow("n")
    assert (note.link("a"), note.link("out")) == (None, None)
    assert note.follow("a b").inside("article") == ["I am a b"]
    assert [stranger.client.get(f"{src}?seq=1").content for src in note.values("img", "src")[1:]] == [b"new"]
    tried = ["notes/gone", "notes/none", "notes/%2E%2E/out", "files/%2E%2E/out.png", "folders/%2E%2E"]
    absent = [stranger.open(f"{url}/{rest}", 404) for rest in tried]
    assert len({page.html for page in absent}) == 1
    for page in (top, note, stranger.open(f"{url}?folder=secret-parent"), *absent):
        assert "secret-" not in page.html


def test_a_note_link_reaches_no_neighbour_and_no_successor(api, stranger, attach):
    attach("p.png", b"png")
    api.write("b", "neighbour")
    api.write("a", "[[b]] ![](p.png)")
    url = link(api, path="a")["url"]
    page = stranger.open(url)
    assert (page.link("b"), page.values("img", "src")[1:]) == (None, [])
    stranger.open(f"{url}/notes/b", 404)
    api.move("a", "private/a", 1)
    stranger.open(url, 404)
    api.write("a", "successor")
    stranger.open(url, 404)


def test_a_revoked_an_expired_and_an_unknown_link_look_the_same(api, stranger, clock):
    api.write("a", "text")
    revoked, expiring = link(api, path="a"), link(api, path="a", expiresAt="2026-01-02")
    assert ok(api.delete(f"/links/{revoked['id']}"))["revokedAt"]
    stranger.open(expiring["url"])
    clock.advance(days=1)
    assert (
        len({stranger.open(url, 404).html for url in (revoked["url"], expiring["url"], "/view/guess")}) == 1
    )


def test_links_are_refused_for_what_is_not_there_and_to_all_but_a_master(api):
    api.write("a", "text")
    made, writer = link(api, path="a"), api.with_key("writer")
    for fields in ({}, {"path": "a", "folder": "a"}, {"path": "a", "expiresAt": "2020-01-01"}):
        refused(api.post("/links", fields), 400, "invalid_request")
    refused(api.post("/links", {"folder": ""}), 400, "invalid_path")
    for response in (
        api.post("/links", {"path": "b"}),
        api.post("/links", {"folder": "a"}),
        api.delete("/links/x"),
    ):
        refused(response, 404, "not_found")
    for response in (
        writer.post("/links", {"path": "a"}),
        writer.get("/links"),
        writer.delete(f"/links/{made['id']}"),
    ):
        refused(response, 403, "forbidden")


@pytest.mark.settings(requests_per_minute=2, public_url="https://notes.example.com/")
def test_a_link_has_the_public_address_and_a_rate_limit_of_its_own(api, stranger):
    api.write("a", "text")
    address = link(api, path="a")["url"].removeprefix("https://notes.example.com")
    assert [stranger.client.get(address).status_code for _ in range(3)] == [200, 200, 429]
