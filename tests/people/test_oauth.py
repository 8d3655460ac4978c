"""An assistant gets in by OAuth, with what a person gave it and no more."""

import base64
import subprocess
import sys

import pytest

from tests.api.mcp.agents import Agents
from tests.api.web.visitor import Visitor
from tests.people.assistants import CALLBACK, Assistant, answer_in, as_member, connect_by_sdk, decide
from tests.support import Api, holders, ok, refused


def error_of(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


def connections(api):
    return [key for key in ok(api.get("/keys"))["items"] if key["kind"] == "connection"]


def test_the_sdk_goes_from_a_bare_401_to_a_tool_call_a_refresh_and_a_revocation(client, api, owner, clock):
    asked = []

    def browse(address):
        asked.append(address)
        return decide(owner, address).headers["location"]

    with Agents() as agents:
        agent, auth = connect_by_sdk(agents, "http://127.0.0.1", browse, app=client.app)
        agent.ok("write", path="plan", content="one\n", reason="start")
        clock.advance(seconds=3601)
        agent.ok("edit", path="plan", append="two\n", reason="go on")
        assert len(asked) == 1
        [connection] = connections(api)
        assert connection["revokedAt"] is None
        agent.portal.call(auth.delete_tokens)
    assert connections(api)[0]["revokedAt"]
    actor = api.activity()[0]["actor"]
    assert [actor[name] for name in ("kind", "id", "name", "via")] == [
        "mcp",
        connection["prefix"],
        "helper",
        "master",
    ]


def test_the_answer_names_the_state_and_the_issuer_and_a_refusal_gives_no_code(assistant, owner):
    both = {"state": "a state & more", "iss": "http://127.0.0.1"}
    assert answer_in(decide(owner, assistant.address())).items() > both.items()
    assert answer_in(decide(owner, assistant.address(), decision="deny")) == both | {"error": "access_denied"}


def test_someone_who_is_signed_out_signs_in_and_then_sees_who_asks(client, key):
    assistant = Assistant(client, client_name="<b>help\u202eer</b>")
    page = Visitor(client).open(assistant.address(role="write")).submit("/sign-in", key=key)
    assert page.inside("dd")[:2] == ["<b>helper</b>", "assistant.example"]
    assert [each["value"] for _, each in page.tags if "checked" in each] == ["propose"]
    assert "frame-ancestors 'none'" in page.response.headers["content-security-policy"]


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://other.example/callback"},
        {"redirect_uri": CALLBACK + "/more"},
        {"redirect_uri": CALLBACK + "?more"},
        {"redirect_uri": "https://assistant.example:8443/callback"},
        {"client_id": "unknown"},
        {"client_id": "https://assistant.example/client.json"},
        {"code_challenge": None},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"resource": "https://other.example/mcp"},
    ],
    ids=str,
)
def test_a_wrong_request_is_refused_on_the_page_and_sends_the_browser_nowhere(assistant, owner, change):
    assert owner.client.get(assistant.address(**change), follow_redirects=False).status_code == 400
    sent = decide(owner, assistant.address(), **{name: value or "" for name, value in change.items()})
    assert sent.status_code == 400


def test_a_program_on_the_same_machine_may_choose_its_port(client, owner):
    local = Assistant(client, redirect_uris=["http://127.0.0.1:1000/back"])
    other_port = "http://127.0.0.1:2000/back"
    code = answer_in(decide(owner, local.address(redirect_uri=other_port)))["code"]
    ok(local.exchange(code, redirect_uri=other_port))
    owner.open(local.address(redirect_uri="http://127.0.0.1:2000/else"), 400)


def test_an_editor_that_also_lists_a_scheme_of_its_own_connects_by_its_other_address(client, owner):
    own, local = "cursor://anysphere.cursor-mcp/oauth/callback", "http://localhost:8787/callback"
    editor = Assistant(client, redirect_uris=[own, CALLBACK, local])
    assert editor.registered["redirect_uris"] == [CALLBACK, local]
    owner.open(editor.address(redirect_uri=own), 400)
    assert editor.connect(owner).works()


@pytest.mark.parametrize(
    "uri", ["http://localhost:6274", "https://assistant.example:443/back", "https://Assistant.example?to=a"]
)
def test_a_redirect_address_is_registered_as_it_was_written(client, owner, uri):
    assistant = Assistant(client, redirect_uris=[uri])
    assert assistant.registered["redirect_uris"] == [uri]
    code = answer_in(decide(owner, assistant.address(redirect_uri=uri)))["code"]
    ok(assistant.exchange(code, redirect_uri=uri))


def test_consent_needs_the_form_of_this_sign_in(assistant, owner):
    assert decide(owner, assistant.address(), csrf="").status_code == 403


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"redirect_uri": "https://other.example/callback"}, "invalid_grant"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"client_id": None}, "invalid_client"),
    ],
    ids=str,
)
def test_a_wrong_exchange_gives_no_token(api, assistant, owner, change, error):
    assert error_of(assistant.exchange(assistant.code(owner), **change)) == error
    assert connections(api) == []


def test_a_code_expires_and_neither_it_nor_a_token_serves_another_client(client, assistant, owner, clock):
    code, other = assistant.code(owner), Assistant(client)
    assert error_of(assistant.exchange(code, client_id=other.id)) == "invalid_grant"
    clock.advance(seconds=301)
    assert error_of(assistant.exchange(code)) == "invalid_grant"
    token = assistant.connect(owner).tokens["refresh_token"]
    assert (
        error_of(other.refresh(token))
        == error_of(other.post("/oauth/revoke", token=token))
        == "invalid_grant"
    )
    assert assistant.works()


def test_a_reused_code_fails_and_ends_what_it_gave(assistant, owner):
    assistant.tokens = ok(assistant.exchange(code := assistant.code(owner)))
    assert assistant.works()
    assert error_of(assistant.exchange(code)) == "invalid_grant"
    assert not assistant.works()


def test_a_reused_refresh_token_fails_and_ends_the_connection(api, assistant, owner):
    first = assistant.connect(owner).tokens["refresh_token"]
    for _ in range(3):
        ok(assistant.refresh())
    assert assistant.works()
    assert error_of(assistant.refresh(first)) == error_of(assistant.refresh()) == "invalid_grant"
    assert not assistant.works()
    assert ok(api.get("/audit"))["items"][0]["detail"] == "a refresh token was used twice"


def test_a_token_lasts_an_hour_and_a_connection_until_it_is_idle_for_ninety_days(assistant, owner, clock):
    assistant.connect(owner)
    for _ in range(2):
        clock.advance(days=89)
        assert not assistant.works()
        ok(assistant.refresh())
        assert assistant.works()
    clock.advance(days=91)
    assert error_of(assistant.refresh()) == "invalid_grant"


def test_a_token_for_another_resource_fails(client, assistant, owner):
    token = assistant.connect(owner).tokens["access_token"]
    elsewhere = assistant.send("list", {}, "http://localhost")
    assert elsewhere.status_code == 401
    assert elsewhere.headers["www-authenticate"].startswith(
        'Bearer error="invalid_token", resource_metadata='
    )
    refused(Api(client, token).get("/notes"), 401, "unauthorized")
    assert (
        client.get("/git/default.git/info/refs?service=git-upload-pack", auth=("", token)).status_code == 401
    )
    Visitor(client).open("/sign-in").submit("/sign-in", key=token, status=401)


def test_a_client_with_a_secret_must_show_it(client, owner):
    private = Assistant(client, token_endpoint_auth_method=None)
    code, secret = private.code(owner), private.registered["client_secret"]
    assert (
        error_of(private.exchange(code))
        == error_of(private.exchange(code, client_secret="x"))
        == "invalid_client"
    )
    login = {"Authorization": "Basic " + base64.b64encode(f"{private.id}:{secret}".encode()).decode()}
    private.tokens = ok(private.exchange(code, client_id=None, headers=login))
    assert error_of(private.refresh()) == "invalid_client"
    ok(private.refresh(client_secret=secret))


def test_nobody_gives_more_than_they_have_and_never_master(client, api, assistant, owner):
    api.write("team/a", "x")
    api.write("other/a", "x")
    reader = Visitor(client).sign_in(api.with_key("reader", role="read", folder="team").key)
    for visitor, typed, status in [
        (owner, {"role": "master"}, 403),
        (owner, {"folder": "Team"}, 400),
        (owner, {"folder": "nowhere"}, 404),
        (reader, {"role": "propose"}, 403),
        (reader, {"role": "read", "folder": "other"}, 403),
    ]:
        assert decide(visitor, assistant.address(), **typed).status_code == status, typed
    assistant.connect(reader, role="read", folder="")
    assert assistant.call("read", path="team/a").status == "read ok"
    assert assistant.call("read", path="other/a")["code"] == "forbidden"


def test_a_connection_has_at_most_its_makers_present_rights(client, store, api, assistant):
    for path in ("team/a", "team/inner/a", "other/a"):
        api.write(path, "x")
    member = ok(api.post("/members", {"email": "editor@example.com"}))
    assistant.connect(as_member(client, store, member), folder="team")

    def after(path, **rights):
        ok(api.patch(f"/members/{member['id']}", rights))
        return assistant.call("edit", path=path, append="y", reason="r").get("code")

    assert after("team/a") is None
    assert after("team/a", writePaths=["team/inner"]) == "read_only"
    assert after("team/a", writePaths=None, folder="team/inner") == "forbidden"
    assert after("team/inner/a") is None
    assert after("team/inner/a", role="read") == "forbidden"
    assert after("other/a", role="master", folder=None) == "forbidden"
    ok(api.patch(f"/members/{member['id']}", {"role": "write", "folder": "other"}))
    assert not assistant.works()


def test_a_connection_and_a_waiting_code_end_with_the_key_that_made_them(client, api, assistant, clock):
    maker = api.with_key("maker")
    visitor = Visitor(client).sign_in(maker.key)
    code = assistant.connect(visitor).code(visitor)
    [made] = ok(api.delete(f"/keys/{maker.prefix}"))["made"]
    assert (made["kind"], made["ended"]) == ("connection", True)
    assert not assistant.works()
    assert error_of(assistant.refresh()) == error_of(assistant.exchange(code)) == "invalid_grant"
    assert len(connections(api)) == 1

    assistant.connect(Visitor(client).sign_in(api.with_key("brief", expiresAt="2026-01-01T00:10:00Z").key))
    clock.advance(seconds=601)
    assert not assistant.works()


def test_whoever_connected_an_assistant_can_end_it_and_no_other_writer_can(client, api, assistant):
    mine = Visitor(client).sign_in(api.with_key("maker").key)
    assistant.connect(mine)
    refused(api.with_key("other").delete(f"/connections/{connections(api)[0]['prefix']}"), 404, "not_found")
    assert "The connection has ended" in mine.open("/settings").submit("/settings/disconnect").text
    assert not assistant.works()


@pytest.mark.parametrize(
    "uris",
    [
        [],
        ["http://assistant.example/callback"],
        ["javascript:void(0)"],
        ["https://assistant.example/#part"],
        ["https://trusted.example@assistant.example/"],
        [f"{CALLBACK}/{number}" for number in range(100)],
        [CALLBACK + "x" * 20_000],
    ],
    ids=lambda uris: str(uris)[:50],
)
def test_registration_refuses_unsafe_and_endless_addresses(client, uris):
    assert error_of(client.post("/oauth/register", json={"redirect_uris": uris})).startswith("invalid_")


@pytest.mark.parametrize("path", ["register", "token", "revoke"])
def test_junk_gets_an_oauth_error(client, path):
    for body in (
        b"",
        b"\xff",
        b"[" * 9000,
        b"client_id=%ff",
        b"client_id=%C3%A9",
        b"client_id=a&client_id=b",
    ):
        assert error_of(client.post(f"/oauth/{path}", content=body)).startswith("invalid_")


def test_registration_stores_nothing_and_no_secret_is_stored(client, store, data, owner, tmp_path):
    def dump(name):
        copy = store.control.copy_to(tmp_path / name)
        try:
            return "\n".join(copy.iterdump())
        finally:
            copy.close()

    before = dump("before")
    assistant = Assistant(client, token_endpoint_auth_method="client_secret_post")
    assert dump("after") == before
    code, secret = assistant.code(owner), assistant.registered["client_secret"]
    tokens = ok(assistant.exchange(code, client_secret=secret))
    for each in (code, secret, tokens["access_token"], *tokens["refresh_token"].split(".")):
        assert holders(data.parent, each) == []


@pytest.mark.settings(allowed_hosts="notes.example")
def test_oauth_is_offered_only_under_a_known_name_and_over_https(client):
    path = "/.well-known/oauth-authorization-server"
    assert ok(client.get(f"https://notes.example{path}"))["issuer"] == "https://notes.example"
    assert (
        "NOTESTORE_PUBLIC_URL" in refused(client.get(f"http://notes.example{path}"), 403, "forbidden")["hint"]
    )
    refused(client.get(f"https://other.example{path}"), 403, "forbidden")


def test_the_server_starts_without_the_sdk_and_the_sign_in_library():
    program = "import sys, notestore_api.app; print({'mcp', 'authlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
