"""Notes as Obsidian writes them."""

import re
from urllib.parse import unquote

import pytest

from tests.api.web.visitor import Visitor
from tests.support import ok


def article(page):
    return " ".join(page.inside("article")[0].split())


def text_at(page, href):
    """The first words after the element that a link's fragment names."""
    rest = page.html.split(f'id="{unquote(href.partition("#")[2])}"')[1].partition(">")[2]
    return " ".join(re.sub(r"<[^>]*>", " ", rest).split())


@pytest.mark.parametrize(
    ("written", "tag", "is_open", "said"),
    [
        ("> [!info] A *title*\n> Body", "div", False, "A title Body"),
        ("> [!INFO]\r\n> Body\r\n", "div", False, "Info Body"),
        ("> [!Info]- Folded\n> - Body", "details", False, "Folded Body"),
        ("> [!info]+\n>\n> Body", "details", True, "Info Body"),
        ("> [!info] Alone", "div", False, "Alone"),
        ("- item\n  > [!info|wide] Ruled\n  > ---\n  > Body", "div", False, "item Ruled Body"),
        ("> quoted\n> > [!info] Inner\n> > Body", "div", False, "quoted Inner Body"),
    ],
)
def test_a_callout_is_a_box_with_its_title(api, owner, written, tag, is_open, said):
    api.write("a", written)
    page = owner.note("a")
    boxes = [
        (name, "open" in each) for name, each in page.tags if "markdown-alert-info" in each.get("class", "")
    ]
    assert boxes == [(tag, is_open)]
    assert article(page) == said


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("[[b#Two#Notes|x]]", "Notes second"),
        ("[[b#Top#Notes|x]]", "Notes first"),
        ("[[b#Top#Two#Notes|x]]", "Notes second"),
        ("[[b#Step 1 Go|x]]", "Step 1: Go"),
        ("[x](b.md#Step%201:%20Go)", "Step 1: Go"),
        ("[x](b.md#Two)", "Two"),
        ("[[b#^Para|x]]", "second"),
        ("[[b#^item|x]]", "pear"),
        ("[x](b.md#^table)", "head cell"),
    ],
)
def test_a_link_lands_on_its_heading_or_block(api, owner, written, found):
    api.write(
        "b",
        "# Top\n## One\n### Notes\nfirst\n## Two\n### Notes\nsecond ^para\n\n- apple\n- pear ^item\n\n"
        "| head |\n|---|\n| cell |\n\n^table\n\n## Step 1: Go\n",
    )
    api.write("a", written)
    href = owner.note("a").link("x")
    page = owner.open(href)
    assert text_at(page, href).startswith(found)
    assert "^" not in article(page)


def test_a_note_a_section_and_a_block_are_shown_in_place_with_their_own_links(api, owner):
    api.write("far/near", "")
    api.write("near", "")
    api.write(
        "far/b", "---\nk: v\n---\n# One\n[[near]] and [ref]\n# Two\n- a\n    - deep ^x\n\n[ref]: near.md\n"
    )
    api.write("a", "![[b#One]]\n\n![[b#^x]]\n\n![](far/b.md)\n\n![[b#Three]] ![[none]]\n\n# One")
    page = owner.note("a")
    assert article(page) == (
        "b > OneOne near and ref b > ^x deep far/b.mdOne near and ref Two a deep"
        " b > Three b has no such heading. none One"
    )
    assert (page.link("near"), page.link("ref")) == ("/notes/far/near",) * 2
    assert page.inside("pre") == []
    ids = [each["id"] for _, each in page.tags if "id" in each]
    assert len(ids) == len(set(ids))


def test_embeds_that_go_round_or_multiply_come_to_an_end(api, owner):
    api.write("a", "A ![[b]] ![[#Own]]\n# Own\n![[#Own]]")
    api.write("b", "B ![[a]]")
    assert article(owner.note("a")).count("inside itself") == 3
    for level in range(4):
        api.write(f"n{level}", f"level{level} " + f"![[n{level + 1}]] " * 30)
    api.write("n4", "leaf")
    page = owner.note("n0")
    assert page.html.count('class="embed"') == 100
    assert "too much to show here" in page.text


def test_an_embed_shows_nothing_that_the_reader_could_not_open(api, client, stranger):
    api.write("hr/pay", "secret-text [[team/a]]")
    api.write("team/b", "neighbour ![[pay]] ![](../hr/pay.md)")
    api.write("team/a", "![[pay]] ![[hr/pay#None]] ![[b]] ![[#Own]]\n# Own\nmine")
    member = Visitor(client).sign_in(api.with_key("member", folder="team").key).note("team/a")
    folder = stranger.open(ok(api.post("/links", {"folder": "team"}), 201)["url"] + "/notes/a")
    single = stranger.open(ok(api.post("/links", {"path": "team/a"}), 201)["url"])
    for page in (member, folder, single):
        assert "secret-" not in page.html
        assert "no such" not in page.text
        assert article(page).count("mine") == 2
        assert ("neighbour" in page.text) == (page is not single)


def test_an_embedded_section_brings_its_footnotes(api, owner):
    api.write("b", "# One\nfirst[^a]\n# Two\n[^a]: Aside.\n\n[^b]: Unused.\n")
    api.write("a", "![[b#One]]\n\nown[^a]\n\n[^a]: Mine.")
    page = owner.note("a")
    hrefs = [href for href in page.values("a", "href") if href.endswith("-fn1")]
    assert [text_at(page, href).split()[0] for href in hrefs] == ["Aside.", "Mine."]
    assert "Unused" not in page.text


def test_text_between_two_pairs_of_equals_signs_is_highlighted(api, owner):
    api.write("a", "==one *two*== [==three==](b) a == b == c `==code==` ===")
    page = owner.note("a")
    assert page.inside("mark") == ["one two", "three"]
    assert article(page) == "one two three a == b == c ==code== ==="


def test_tags_lead_to_the_search_and_fields_to_their_notes(api, owner, stranger):
    api.write("b", "")
    fields = "---\ntags: One, two\nup: [[b]]\nsee:\n  - '[[b|also]] <i>'\n---\n"
    api.write("a", fields + "#Work/Plan, `#code`, a#b, #12 and [x #in](b.md)")
    page = owner.note("a")
    tags = [each["href"] for _, each in page.tags if "data-tag" in each]
    assert tags == ["/search?tag=one", "/search?tag=two", "/search?tag=work/plan"]
    assert (page.link("b"), page.link("also")) == ("/notes/b", "/notes/b")
    assert "also <i>" in page.text
    shared = stranger.open(ok(api.post("/links", {"path": "a"}), 201)["url"])
    assert shared.values("a", "href") == ["#main"]


def test_front_matter_that_does_not_parse_is_shown_with_the_line_and_the_cause(api, owner):
    api.write("a", "---\nstatus: open\ntitle: Fwd: <hints>\n---\nBody")
    page = owner.note("a")
    assert "so this note has no fields. Line 3: " in page.text
    assert page.inside("pre") == ["status: open\ntitle: Fwd: <hints>"]
    assert article(page) == "Body"


def test_a_picture_is_found_by_its_name_in_another_folder(api, owner, attach):
    attach("Attachments/pic.png", b"png")
    api.write("notes/a", "![A cat|120](pic.png) ![[pic.png|80]]")
    images = [each for tag, each in owner.note("notes/a").tags if tag == "img"][1:]
    assert [(each["src"], each["alt"], each["width"]) for each in images] == [
        ("/files/Attachments/pic.png", "A cat", "120"),
        ("/files/Attachments/pic.png", "pic.png", "80"),
    ]
