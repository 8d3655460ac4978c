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
    assert ok(api.get("/links"))["items"] == [
        {name: made[name] for name in made if name != "url"} | {"state": "active"}
    ]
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
    api.write("a", "[[b]] [p](p.png) ![](b.md)")
    url = link(api, path="a")["url"]
    page = stranger.open(url)
    assert (page.link("b"), page.link("p"), page.values("img", "src")[1:]) == (None, None, [])
    stranger.open(f"{url}/notes/b", 404)
    stranger.open(f"{url}/files/p.png", 404)
    api.move("a", "private/a", 1)
    stranger.open(url, 404)
    api.write("a", "successor")
    assert stranger.open(url, 404).html == stranger.open("/view/guess", 404).html


def test_a_note_link_shows_the_pictures_that_the_note_embeds_for_as_long_as_it_does(api, stranger, attach):
    attach("secret-folder/one.png", b"one")
    attach("secret-folder/secret-pictures/two.png", b"old")
    attach("secret-folder/secret-pictures/two.png", b"two", 1)
    api.write("secret-folder/a", "![](/secret-folder/one.png)\n\n" + "word " * 50_000 + "![[two.png]]")
    made = link(api, path="secret-folder/a")
    first = stranger.open(made["url"])
    second = first.follow("Next part")
    one, two = (page.values("img", "src")[1] for page in (first, second))
    replies = [stranger.client.get(f"{src}?seq=1") for src in (one, two)]
    assert [each.content for each in replies] == [b"one", b"two"]
    assert "secret-" not in first.html + second.html + str([each.headers for each in replies])
    api.write("secret-folder/a", "![](/secret-folder/one.png) <!-- ![[two.png]] -->", 1)
    assert [stranger.client.get(src).status_code for src in (one, two)] == [200, 404]
    ok(api.delete(f"/links/{made['id']}"))
    stranger.open(one, 404)


def test_embedding_gets_a_note_links_visitor_nothing_but_pictures_of_its_folder(api, stranger, attach):
    for path in ("hr/pay.png", "team/report.pdf", "team/sub/p.png", "p.png"):
        attach(path, b"bytes")
    text = "![](/hr/pay.png) ![](/team/report.pdf) ![[p.png]]"
    api.write("top", text)
    api.with_key("limited", folder="team").write("team/a", text)
    top, url = link(api, path="top")["url"], link(api, path="team/a")["url"]
    assert stranger.open(url).values("img", "src")[1:] == []
    marks = [src.rpartition("/")[2] for src in stranger.open(top).values("img", "src")[1:]]
    assert len(marks) == 2
    for mark in (*marks, "0-" + "0" * 16, "x"):
        stranger.open(f"{url}/images/{mark}", 404)


def test_the_pages_of_a_shared_folder_do_not_name_the_folders_above(api, stranger):
    steps = [{"op": "write", "path": f"secret-parent/f/n{number:03}", "content": ""} for number in range(501)]
    ok(api.post("/batch", {"operations": steps, "reason": "fill"}))
    page = stranger.open(link(api, folder="secret-parent/f")["url"])
    assert "secret-" not in page.html
    assert page.follow("More in this folder").inside("li")[0] == "n500"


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


def test_a_link_to_a_damaged_workspace_names_none_of_its_files(api, stranger, repository):
    api.write("a", "text")
    url = link(api, path="a")["url"]
    (repository / "refs" / "heads" / "main").write_bytes(bytes(41))
    assert "default" in refused(api.get("/notes/a"), 500, "corrupt")["message"]
    assert "default" not in stranger.open(url, 500).html


@pytest.mark.parametrize("place", [{"path": "f/readme"}, {"folder": "f"}])
def test_a_link_works_with_a_slash_at_its_end(api, stranger, place):
    api.write("f/readme", "text")
    assert stranger.open(link(api, **place)["url"] + "/").inside("article") == ["text"]


def test_comments_are_shown_to_the_workspace_and_never_through_a_link(api, owner, stranger, attach):
    attach("f/p.png", b"png")
    api.write("f/a", "![](p.png)")
    of_note, of_folder = link(api, path="f/a")["url"], link(api, folder="f")["url"]
    picture = stranger.open(of_note).values("img", "src")[1]
    api.write("f/a", "open %%secret-1 ![](p.png)%% text\n\n![[b]] ![[b#Hidden]]", 1)
    api.write("f/b", "inner\n\n%%\n# Hidden\nsecret-3\n%%\n")
    api.write("f/README", "<!--\n" + "secret-4\n\n" * 30_000 + "-->\nlast")
    assert "secret-1" in owner.open("/notes/f/a").html
    pages = [stranger.open(url) for url in (of_note, f"{of_folder}/notes/a", of_folder)]
    assert ["secret-" in page.html for page in pages] == [False] * 3
    assert "inner" in pages[1].html
    assert pages[2].inside("article") == ["last"]
    stranger.open(picture, 404)
