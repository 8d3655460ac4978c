from tests.api.web.visitor import Visitor
from tests.support import ok


def test_a_note_shows_what_links_to_it_and_each_reader_only_what_they_may_see(api, client, owner, stranger):
    api.write("team/plan", "text")
    api.write("team/log", "See <b>[[plan]]</b>.\n\n`[[plan]]` in code")
    api.write("hr/secret-note", "secret-text [[plan]]")
    page = owner.note("team/plan")
    assert "Linked from hr/secret-note secret-text [[plan]] team/log See <b>[[plan]]</b>." in page.text
    assert "in code" not in page.text
    member = Visitor(client).sign_in(api.with_key("member", folder="team").key)
    for page in (member.note("team/plan"), member.open("/backlinks/team/plan")):
        assert page.link("team/log") == "/notes/team/log"
        assert "secret-" not in page.html
    for place, rest in (({"path": "team/plan"}, ""), ({"folder": "team"}, "/notes/plan")):
        assert "[[plan]]" not in stranger.open(ok(api.post("/links", place), 201)["url"] + rest).text


def test_many_backlinks_come_in_pages_that_hold_them_all(api, owner):
    api.write("hub", "")
    paths = [f"f/n{number:03}" for number in range(210)]
    steps = [{"op": "write", "path": path, "content": "[[hub]]"} for path in paths]
    ok(api.post("/batch", {"operations": steps, "reason": "fill"}))
    first = owner.note("hub").follow("All links to it")
    listed = [row.split()[0] for page in (first, first.follow("More links")) for row in page.inside("li")]
    assert listed == paths


def test_the_broken_links_are_those_that_the_notes_page_shows_in_red(api, owner, attach):
    attach("pictures/p.png", b"png")
    api.write("b", "---\naliases: [Bee]\n---\n")
    api.write(
        "f/a", "---\nup: '[[lost]]'\n---\n[[b]] [[bee]] ![](p.png)\n[gone.md](gone.md) `[[code]]` ![[none]]"
    )
    red = [each for _, each in owner.note("f/a").tags if "data-missing" in each]
    assert [each["href"] for each in red] == ["/notes/f/lost", "/notes/f/gone", "/notes/f/none"]
    page = owner.open("/folders/f").follow("Find broken links")
    assert "f/a Line 2: lostLine 5: gone.mdLine 5: none" in page.text
    assert "There is no folder nothing." in owner.open("/broken-links?folder=nothing").text
