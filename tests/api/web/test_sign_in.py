import re
from itertools import product

import pytest

from notestore.operations.workspaces import create_workspace
from notestore_api.web.routes import ROUTES
from tests.api.web.visitor import Visitor
from tests.support import ok, refused

PUBLIC = ("/sign-in", "/sign-out", "/reference", "/static", "/view/", "/{address")
PRIVATE = [route for route in ROUTES if not route.path.startswith(PUBLIC)]
FORMS = [route.path for route in PRIVATE if "POST" in route.methods]


def test_every_private_page_asks_a_stranger_to_sign_in(api, stranger):
    for route in PRIVATE:
        address = re.sub(r"\{.*?\}", "1", route.path)
        if "GET" in route.methods:
            assert stranger.open(address).path == "/sign-in"
        if "POST" in route.methods:
            assert stranger.client.post(address).status_code == 401


def test_signing_in_leads_to_the_page_that_was_asked_for(api, key, stranger):
    api.write("50% C#", "text")
    assert "text" in stranger.note("50% C#").submit("/sign-in", key=f" {key} ").inside("article")


@pytest.mark.parametrize(
    "target", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"]
)
def test_signing_in_never_leads_to_another_site(key, stranger, target):
    response = stranger.client.post("/sign-in", data={"key": key, "next": target}, follow_redirects=False)
    assert response.headers["location"] == "/"


def test_the_cookie_is_a_random_token_that_is_stored_nowhere_and_is_no_key(api, key, stranger, data):
    response = stranger.client.post("/sign-in", data={"key": key}, follow_redirects=False)
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    token = response.cookies["notestore"]
    assert key[13:] not in token
    assert not any(token.encode() in file.read_bytes() for file in data.glob("control.sqlite*"))
    refused(api.get("/notes", headers={"Authorization": f"Bearer {token}"}), 401, "unauthorized")
    refused(stranger.client.get("/api/v0/workspaces/default/notes"), 401, "unauthorized")


@pytest.mark.settings(public_url="https://notes.example.com")
def test_the_cookie_is_secure_where_the_server_is_reached_by_https(key, stranger):
    response = stranger.client.post("/sign-in", data={"key": key}, follow_redirects=False)
    assert "Secure" in response.headers["set-cookie"]


def test_a_wrong_key_is_refused_and_not_repeated(key, stranger):
    page = stranger.open("/sign-in").submit("/sign-in", key=key + "0", status=401)
    assert "wrong, revoked or expired" in page.text
    assert key not in page.html


def test_a_sign_in_ends_with_its_key_by_signing_out_and_after_thirty_days(api, client, clock):
    revoked, lasting = api.with_key("a"), api.with_key("b")
    first, second, third = (Visitor(client).sign_in(each.key) for each in (revoked, lasting, lasting))
    ok(api.delete(f"/keys/{revoked.prefix}"))
    assert first.open("/").path == "/sign-in"
    token = second.client.cookies["notestore"]
    second.open("/").submit("/sign-out")
    assert second.client.get("/", headers={"Cookie": f"notestore={token}"}).url.path == "/sign-in"
    assert third.open("/").path == "/"
    clock.advance(days=30)
    assert third.open("/").path == "/sign-in"


def test_every_form_needs_its_token_and_its_own_site(api, key, owner, stranger):
    token = owner.open("/").form("/sign-out")[1]["csrf"]
    for path in [*FORMS, "/sign-out"]:
        for fields, headers in [
            ({}, {}),
            ({"csrf": "é"}, {}),
            ({"csrf": token}, {"Origin": "http://127.0.0.1:9"}),
            ({"csrf": token}, {"Origin": "null"}),
            ({"csrf": token}, {"Sec-Fetch-Site": "same-site"}),
        ]:
            assert owner.client.post(path, data=fields, headers=headers).status_code == 403, path
    stranger.open("/sign-in").submit(
        "/sign-in", key=key, headers={"Sec-Fetch-Site": "cross-site"}, status=403
    )


def test_a_form_from_one_workspace_cannot_write_to_another(store, owner):
    form = owner.open("/new")
    owner.client.post("/sign-in", data={"key": create_workspace(store, workspace="other").key})
    assert form.submit("/edit", path="a", content="typed", reason="r", status=403).inside("textarea") == [
        "typed"
    ]


def test_a_read_key_is_offered_no_change_and_can_make_none(api, client):
    note = api.write("a", "one")
    api.write("a", "two", 1)
    reader = Visitor(client).sign_in(api.with_key("reader", role="read").key)
    for address in ("/", "/notes/a", f"/history/{note['id']}", "/activity", "/settings"):
        page = reader.open(address)
        assert [form["action"] for form, _ in page.forms if form.get("method")] == ["/sign-out"]
        assert not [href for href in page.values("a", "href") if href.startswith(("/edit", "/undo", "/new"))]
    token = page.form("/sign-out")[1]["csrf"]
    answers = {path: reader.client.post(path, data={"csrf": token}).status_code for path in FORMS}
    allowed = {path for path, status in answers.items() if status != 403}
    assert allowed == {"/oauth/authorize", "/settings/disconnect", "/workspaces"}


def test_a_key_for_a_folder_finds_nothing_outside_it_on_any_page(api, client, attach):
    outside = api.write("secret-folder/plan", "secret-text", reason="secret-reason", run="secret-run")
    api.write("secret-gone", "secret-text")
    api.remove("secret-gone", 1)
    attach("secret-folder/a.png", b"secret-bytes")
    api.write("secret-origin", "secret-text", reason="secret-reason")
    api.write("secret-origin", "common [[plan]] ![[a.png]]", 1, reason="secret-reason")
    api.move("secret-origin", "team/f/came", 2)
    api.edit("team/f/came", append="more")
    limited = Visitor(client).sign_in(api.with_key("limited", folder="team/f").key)
    waiting, seen = ["/", "/search?q=common"], set()
    while waiting:
        if (address := waiting.pop()) not in seen and not address.startswith(("/export", "/reference")):
            seen.add(address)
            page = limited.checked(response := limited.client.get(address), response.status_code)
            assert page.status in (200, 404), address
            assert "secret-" not in page.html, address
            if address.count("=") < 2:
                waiting += [href for href in page.values("a", "href") if href.startswith("/")]
    assert len(seen) > 25
    for route in ("history", "compare", "blame", "raw"):
        assert "secret-" not in limited.open(f"/{route}/{outside['id']}", 404).html
    limited.open("/files/secret-folder/a.png", 403)


@pytest.mark.settings(requests_per_minute=4)
def test_pages_and_the_api_share_the_rate_limit(api, owner):
    ok(api.get("/notes"))
    form = owner.open("/new")
    page = form.submit("/edit", path="a", content="typed", reason="r", status=429)
    assert page.response.headers["Retry-After"]
    assert page.inside("textarea") == ["typed"]
    refused(api.get("/notes"), 429, "rate_limited")


def test_no_page_fails_on_junk(api, owner):
    note = api.write("a", "text")["id"]
    token = owner.open("/").form("/sign-out")[1]["csrf"]
    names = "folder after before part seq from skip at since until run prefix q change_id base days to"
    for route in PRIVATE:
        address = re.sub(r"\{.*?\}", "a", route.path.replace("{id}", note).replace("{seq}", "1"))
        for junk in ("\x00<" + "9" * 30, "0001-01-01"):
            for name in names.split() if "GET" in route.methods and address != "/activity/live" else ():
                if (junk == "0001-01-01") == (name in ("at", "since", "until")):
                    assert owner.client.get(address, params={name: junk}).status_code < 500, (address, name)
            if "POST" in route.methods:
                fields = dict.fromkeys([*names.split(), "id", "path", "expected_digest"], junk)
                assert owner.client.post(address, data=fields | {"csrf": token}).status_code < 500, address
    for kind, body in [
        ("multipart/form-data", b"x"),
        ("multipart/form-data; boundary=b", b"x"),
        ("", b"%ff=\xff"),
    ]:
        assert owner.client.post("/edit", content=body, headers={"Content-Type": kind}).status_code == 400


def test_no_page_fails_on_an_attachment_or_on_what_is_deleted(api, owner, attach):
    picture, gone = attach("p.png", b"\xff\x00")["id"], api.write("gone", "text")["id"]
    api.remove("gone", 1)
    token = owner.open("/").form("/sign-out")[1]["csrf"]
    for route, (id_, seq) in product(PRIVATE, [(picture, "1"), (gone, "2")]):
        address = re.sub(r"\{.*?\}", "p.png", route.path.replace("{id}", id_).replace("{seq}", seq))
        fields = {"id": id_, "path": "p.png", "reason": "r", "text": "t", "csrf": token}
        fields |= dict.fromkeys(("seq", "base", "started", "merge"), seq)
        if "GET" in route.methods and address != "/activity/live":
            assert owner.client.get(address, params=fields).status_code < 500, address
        if "POST" in route.methods:
            assert owner.client.post(address, data=fields).status_code < 500, address


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_the_api(owner, client):
    assert "Check the address" in owner.open("/nowhere", 404).text
    refused(owner.client.get("/api/v0/nowhere"), 404, "not_found")
    refused(client.get("/nowhere"), 404, "not_found")
