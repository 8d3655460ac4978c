import subprocess
import sys

import pytest
from mcp import MCPError

from tests.api.mcp.agents import Reply
from tests.support import ok, refused


def post(api, tool="list", arguments=None, **headers):
    call = {"name": tool, "arguments": arguments or {}}
    return api.client.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Authorization": f"Bearer {api.key}", "Accept": "application/json, text/event-stream"}
        | headers,
    )


def status(response):
    return Reply(ok(response)["result"]["content"][0]["text"]).status


def test_old_and_new_clients_work_against_a_real_server(key, serve, agents):
    server = serve()
    for mode in ("legacy", "auto"):
        agent = agents.over_http(key, url=server.url, mode=mode)
        assert "write" in agent.tools()
        agent.ok("write", path=mode, content="héllo\r\n", reason="new")
        assert server.api(key).text(mode) == agent.ok("read", path=mode).body == "héllo\r\n"


def test_the_server_starts_without_loading_the_sdk():
    subprocess.run(
        [sys.executable, "-c", "import sys, notestore_api.app; sys.exit('mcp' in sys.modules)"], check=True
    )


def test_entries_name_the_key_its_owner_and_where_it_called_from(api):
    scribe = api.with_key("scribe", owner="ops")
    post(scribe, "write", {"path": "a", "content": "x", "reason": "new"}, **{"User-Agent": "agent/1"})
    [entry] = api.activity()
    assert entry["actor"] == {"kind": "mcp", "id": scribe.prefix, "name": "scribe", "via": "ops"}
    assert entry["context"]["userAgent"] == "agent/1"


def test_the_key_picks_the_workspace(api, agents, command):
    other = command.json("workspace", "create", "other")["key"]
    api.write("a", "x")
    assert agents.over_http(other, app=api.client.app).ok("list")["notes"] == "0"


@pytest.mark.parametrize("authorization", ["", "Bearer nsk_wrong", "Basic eDp5"])
def test_a_request_without_a_good_key_is_refused(api, authorization):
    response = post(api, Authorization=authorization)
    refused(response, 401, "unauthorized")
    metadata = "http://127.0.0.1/.well-known/oauth-protected-resource/mcp"
    assert response.headers["WWW-Authenticate"].endswith(f'resource_metadata="{metadata}"')


def test_revoking_a_key_stops_an_agent_that_is_connected(api, agents):
    scribe = api.with_key("scribe")
    agent = agents.over_http(scribe.key, app=api.client.app)
    agent.ok("list")
    ok(api.delete(f"/keys/{scribe.prefix}"))
    with pytest.raises(MCPError):
        agent.call("write", path="a", content="x", reason="late")
    assert api.paths() == []


@pytest.mark.settings(requests_per_minute=3)
def test_mcp_and_rest_share_one_rate_limit(api):
    api.paths()
    assert [status(post(api)) for _ in range(2)] == ["list ok"] * 2
    response = post(api)
    refused(response, 429, "rate_limited")
    assert response.headers["Retry-After"] == "20"


@pytest.mark.settings(max_body_bytes=2000)
def test_a_body_over_the_limit_is_refused(api):
    refused(post(api, "write", {"path": "a", "content": "x" * 2000, "reason": "big"}), 413, "too_large")
    assert api.paths() == []


def test_the_largest_note_fits_in_a_request(agent, api, settings):
    agent.ok("write", path="a", content='"' * settings.max_note_bytes, reason="big")
    assert api.items()[0]["size"] == settings.max_note_bytes


@pytest.mark.settings(
    host="192.0.2.7", allowed_hosts="notes.test, Box.test:8470,2001:db8::1", public_url="https://pub.test/x"
)
def test_only_our_own_names_pass_as_host_or_origin(api):
    ours = ["localhost:1", "127.0.0.1", "[::1]:8470", "192.0.2.7:8470", "NOTES.test", "box.test", "pub.test"]
    for name in [*ours, "[2001:db8::1]"]:
        assert status(post(api, Host=name, Origin=f"http://{name}")) == "list ok"
    for name in ["other.test", "localhost.other.test", "sub.notes.test", "[::1", ""]:
        assert "NOTESTORE_ALLOWED_HOSTS" in refused(post(api, Host=name), 403, "forbidden")["hint"]
        refused(post(api, Origin=f"http://{name}"), 403, "forbidden")
    refused(post(api, Origin="null"), 403, "forbidden")


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 30_000], ids=range(5))
def test_a_body_that_is_no_message_is_a_protocol_error(api, body):
    headers = {"Authorization": f"Bearer {api.key}", "Content-Type": "application/json"}
    response = api.client.post("/mcp", content=body, headers=headers)
    assert response.status_code == 400
    assert response.json()["error"]["code"] < 0


def test_there_is_no_stream_to_hold_open(api):
    response = api.client.get("/mcp", headers={"Authorization": f"Bearer {api.key}"})
    assert (response.status_code, response.headers["Allow"]) == (405, "POST")
