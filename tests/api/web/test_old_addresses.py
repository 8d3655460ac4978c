from tests.api.web.visitor import Visitor
from tests.support import ok


def move_folder(api, folder, to):
    ok(api.post("/move", {"folder": folder, "to": to, "reason": "tidy"}))


def test_old_addresses_lead_on_through_several_moves(api, owner, attach):
    api.write("inbox/deep/idea", "text")
    attach("inbox/p.png", b"png")
    move_folder(api, "inbox", "later")
    move_folder(api, "later", "archive/2026")
    api.move("archive/2026/deep/idea", "archive/2026/deep/plan", 3)
    page = owner.note("inbox/deep/idea")
    assert page.path == "/notes/archive/2026/deep/plan"
    assert "It has moved here" in page.text
    assert owner.open("/folders/inbox").path == "/folders/archive/2026"
    assert owner.open("/folders/inbox/deep").path == "/folders/archive/2026/deep"
    assert owner.client.get("/files/inbox/p.png").content == b"png"


def test_an_old_address_never_leads_to_another_note(api, owner):
    note = api.write("a", "first")
    api.move("a", "b", 1)
    api.remove("b", 2)
    api.write("c", "second")
    api.move("c", "b", 1)
    assert owner.note("a", 404).link("See its history") == f"/history/{note['id']}"
    api.write("a", "third")
    assert owner.note("a").inside("article") == ["third"]


def test_a_folder_that_was_emptied_by_a_delete_leads_nowhere(api, owner):
    api.write("f/a", "")
    api.write("f/b", "")
    api.move("f/a", "g/a", 1)
    api.remove("f/b", 1)
    owner.open("/folders/f", 404)


def test_a_folder_key_and_a_view_link_follow_moves_only_within_their_reach(api, client, stranger):
    for path in ("team/a", "team/b", "team/sub/c"):
        api.write(path, path)
    member = Visitor(client).sign_in(api.with_key("member", folder="team").key)
    url = ok(api.post("/links", {"folder": "team"}), 201)["url"]
    api.move("team/a", "team/renamed", 1)
    api.move("team/b", "secret/b", 1)
    move_folder(api, "team/sub", "secret/sub")
    assert member.note("team/a").path == "/notes/team/renamed"
    assert stranger.open(f"{url}/notes/a").inside("article") == ["team/a"]
    pages = [member.note("team/b", 404), member.open("/folders/team/sub", 404)]
    pages += [stranger.open(f"{url}/{rest}", 404) for rest in ("notes/b", "folders/sub")]
    assert not any("secret" in page.html for page in pages)
