from urllib.parse import unquote

import pytest

from tests.support import ok


def test_an_empty_workspace_says_how_to_begin(owner):
    page = owner.open("/")
    assert page.link("Write the first note") == "/new"
    assert "notestore import" in page.text


def test_a_folder_lists_only_its_own_children_folders_first_in_pages(api, owner, attach):
    paths = ["a", "a/deep/x", "a/y", "a-b", "a0", "readme", *(f"n{number:03}" for number in range(520))]
    steps = [{"op": "write", "path": path, "content": f"I am {path}"} for path in paths]
    ok(api.post("/batch", {"operations": steps, "reason": "fill"}))
    attach("pictures/p.png", b"png")

    def listed(page):
        return [row.split()[0] for row in page.inside("li") if "master:" in row]

    first = owner.open("/")
    assert listed(first)[:6] == ["a", "pictures", "a", "a-b", "a0", "n000"]
    assert listed(first.follow("More in this folder")) == [*(f"n{n}" for n in range(495, 520)), "readme"]
    assert first.inside("article") == ["I am readme"]
    assert listed(owner.open("/folders/a")) == ["deep", "y"]
    owner.open("/folders/none", 404)


def test_a_note_shows_corrections_fields_tables_tasks_and_code(api, owner):
    body = "| a |\n|--:|\n| 1 |\n\n- [x] done\n\n```python\ndef f(): ...\n```\n\nSee https://example.com"
    api.write("a", f"\ufeff---\nstatus: no\ntags: [x, y]\n---\n# Title\n\n{body}")
    ok(api.post("/corrections", {"path": "a", "text": "It is wrong."}))
    page = owner.note("a")
    assert page.text.index("It is wrong.") < page.text.index("statusno") < page.text.index("Title")
    assert page.values("td", "align") == ["right"]
    assert '<span class="t-k">def</span>' in page.html
    assert [
        {"checked", "disabled"} <= set(each) for _, each in page.tags if each.get("type") == "checkbox"
    ] == [True]
    assert page.link("https://example.com") == "https://example.com"


@pytest.mark.parametrize(
    ("written", "href"),
    [
        ("[x](near.md)", "/notes/a/near"),
        ("[x](../b/c/Far%20Away.md#the-end)", "/notes/b/c/Far%20Away#in-note-the-end"),
        ("[x](/b/c)", "/folders/b/c"),
        ("[x](../b/p.png)", "/files/b/p.png"),
        ("[x](#top)", "#in-note-top"),
        ("[x](../../out)", None),
        ("[[far away#The End|x]]", "/notes/b/c/Far%20Away#in-note-the-end"),
        ("[[c/Far Away|x]]", "/notes/b/c/Far%20Away"),
        ("[[near|x]]", "/notes/a/near"),
        ("[[unwritten|x]]", "/notes/a/unwritten"),
        ("[x](http://[)", None),
    ],
)
def test_a_link_leads_where_its_writer_meant(api, owner, attach, written, href):
    for path in ("near", "a/near", "b/c/Far Away"):
        api.write(path, "")
    attach("b/p.png", b"png")
    api.write("a/note", written)
    assert owner.note("a/note").link("x") == href


def test_links_to_headings_and_footnotes_land_on_them(api, owner):
    api.write("a", "[go](#café--bar) and so on[^1]\n\n## Café & bar\n\n[^1]: Aside.\n")
    page = owner.note("a")
    anchors = {unquote(href[1:]) for href in page.values("a", "href") if href.startswith("#in-note-")}
    assert len(anchors) == 3
    assert anchors <= {each.get("id") for _, each in page.tags}


def test_attachments_are_shown_and_remote_images_wait_to_be_asked_for(api, owner, attach):
    attach("img/p.png", b"png")
    api.write("a", '![](img/p.png) ![[p.png|40]] ![](https://example.com/x.png) <img src="//example.com/y">')
    page = owner.note("a")
    assert page.values("img", "src")[1:] == ["/files/img/p.png"] * 2
    assert "img-src 'self';" in page.response.headers["Content-Security-Policy"]
    assert owner.client.get("/files/img/p.png").content == b"png"
    asked = page.follow("Load images")
    assert asked.values("img", "src")[3:] == ["https://example.com/x.png", "//example.com/y"]
    assert "img-src 'self' https:" in asked.response.headers["Content-Security-Policy"]


def test_html_in_a_note_keeps_its_meaning_and_loses_its_powers(api, owner):
    api.write(
        "a",
        '<script>run()</script><style>*{}</style><form action="/x"><input name="k" type="password"></form>'
        '<div id="main" class="notice good" style="top:0" onclick="run()"><kbd>K</kbd></div></article>'
        '<a href=" JavaScript:run()">x</a><iframe src="/"></iframe><svg onload="run()"></svg>'
        '<meta http-equiv="refresh" content="0;/x"><img src="/export">\n\n[y](data:text/html,z)',
    )
    page = owner.note("a")
    start = [tag for tag, _ in page.tags].index("article") + 1
    inside = page.tags[start : page.tags.index(("nav", {"class": "tree", "aria-label": "Folders"}))]
    assert [(tag, sorted(each)) for tag, each in inside] == [
        ("input", ["disabled", "type"]),
        ("div", ["id"]),
        ("kbd", []),
        ("a", ["rel"]),
        ("img", ["data-missing"]),
        ("p", []),
    ]
    assert (inside[0][1]["type"], inside[1][1]["id"]) == ("checkbox", "in-note-main")


def test_a_long_note_comes_in_parts_that_hold_all_of_it(api, owner):
    paragraphs = [f"{number} " + "word " * 2000 + "end" for number in range(30)]
    api.write("long", "\n\n".join(paragraphs))
    first = owner.note("long")
    shown = [
        line for page in (first, first.follow("Next part")) for line in page.inside("article")[0].split("\n")
    ]
    assert shown == paragraphs
    owner.open("/notes/long?part=3", 404)


def test_a_note_that_would_swell_without_bound_is_shown_as_written_and_others_still_render(api, owner):
    api.write("swelling", "[a]: /" + "x" * 100_000 + "\n\n" + "[a] " * 30_000)
    api.write("plain", "*fine*")
    assert "shown as written" in owner.note("swelling").text
    assert owner.note("plain").inside("em") == ["fine"]


def test_a_missing_note_offers_to_be_written_and_a_deleted_one_its_history(api, owner):
    assert owner.note("a/new", 404).follow("Write it").form("/edit")[1]["path"] == "a/new"
    note = api.write("gone", "text")
    api.remove("gone", 1)
    assert owner.note("gone", 404).link("See its history") == f"/history/{note['id']}"


def test_the_reference_describes_every_operation_and_loads_nothing_from_elsewhere(client, stranger):
    page = stranger.open("/reference")
    paths = ok(client.get("/openapi.json"))["paths"].values()
    ids = {each["id"] for _, each in page.tags if "id" in each}
    assert {operation["operationId"] for methods in paths for operation in methods.values()} <= ids
    assert {href[1:] for href in page.values("a", "href") if href.startswith("#")} <= ids
    for address in page.values("script", "src") + page.values("link", "href") + page.values("img", "src"):
        assert address.startswith("/static/")
        assert client.get(address).is_success
