"""Keys, roles, and the operator's routes."""

import pytest

from tests.support import Api, ok, refused

OPERATOR = "an-operator-key-for-tests"


def test_a_key_is_shown_once_and_stored_only_as_a_hash(api, data):
    made = ok(api.post("/keys", {"label": "scribe", "owner": "ops", "folder": "f/"}), 201)
    secret = made.pop("key")
    assert made.pop("notice") == "There is no folder f."
    assert (made["role"], made["folder"], made["owner"], secret[:12]) == ("write", "f", "ops", made["prefix"])
    assert ok(api.get("/keys"))["items"][1] == made
    assert not any(secret[13:].encode() in file.read_bytes() for file in data.rglob("*") if file.is_file())


def test_a_key_that_makes_no_sense_is_refused(api):
    for fields in [
        *({"label": label} for label in ("", " ", "x" * 65)),
        {"role": "admin"},
        {"role": "master", "folder": "f"},
        {"expiresAt": "2020-01-01"},
        {"expiresAt": "2030-01-01T00:00"},
    ]:
        refused(api.post("/keys", {"label": "k", **fields}), 400, "invalid_request")
    for folder in ("", "/", "../f"):
        refused(api.post("/keys", {"label": "k", "folder": folder}), 400, "invalid_path")
    refused(api.delete("/keys/nsk_00000000"), 404, "not_found")
    assert len(ok(api.get("/keys"))["items"]) == 1


def test_each_role_may_do_what_those_below_it_may(api):
    api.write("n", "x")
    reader, writer = api.with_key("reader", role="read"), api.with_key("writer")
    assert (reader.text("n"), len(reader.activity()), reader.history("n")["path"]) == ("x", 1, "n")
    for route in ("/move", "/restore", "/batch", "/corrections", "/rollback"):
        refused(reader.post(route, {}), 403, "forbidden")
    for method, route in [
        ("PUT", "/notes/n"),
        ("PATCH", "/notes/n"),
        ("DELETE", "/notes/n"),
        ("DELETE", "/folders/f"),
    ]:
        refused(reader.request(method, route), 403, "forbidden")
    for method, route in [
        ("GET", "/keys"),
        ("POST", "/keys"),
        ("DELETE", f"/keys/{api.prefix}"),
        ("PATCH", "/settings"),
    ]:
        refused(writer.request(method, route), 403, "forbidden")


@pytest.mark.settings(operator_key=OPERATOR)
def test_every_key_that_does_not_work_gets_the_same_answer(api, client, clock):
    headers = {"Authorization": f"Bearer {OPERATOR}"}
    foreign = ok(client.post("/api/v0/workspaces", json={"workspace": "other"}, headers=headers))["key"]
    expired, revoked = api.with_key("brief", expiresAt="2026-01-02"), api.with_key("revoked")
    assert expired.paths() == revoked.paths() == []
    clock.advance(days=1)
    ok(api.delete(f"/keys/{revoked.prefix}"))
    wrong = Api(client, "nsk_wrong").get("/notes")
    refused(wrong, 401, "unauthorized")
    assert wrong.headers["WWW-Authenticate"] == "Bearer"
    for caller in (
        expired,
        revoked,
        Api(client, foreign),
        Api(client, OPERATOR),
        Api(client, api.key, "none"),
    ):
        assert caller.get("/notes").json() == wrong.json()
    assert client.get("/api/v0/workspaces/default/notes").json() == wrong.json()
    refused(Api(client, foreign, "other").delete(f"/keys/{api.prefix}"), 404, "not_found")


@pytest.mark.settings(requests_per_minute=3)
def test_a_key_over_its_rate_is_told_how_long_to_wait(api, clock):
    busy = api.with_key("busy")
    for path in "abc":
        busy.write(path, "x")
    response = busy.put("/notes/d", {"content": "x", "reason": "r"})
    refused(response, 429, "rate_limited")
    assert api.paths() == ["a", "b", "c"]
    clock.advance(seconds=int(response.headers["Retry-After"]))
    busy.write("d", "x")


def test_the_workspace_describes_itself(api):
    api.write("n", "x")
    described = ok(api.get("/"))
    assert described == ok(api.get(""))
    assert (described["workspace"], described["plan"], described["notes"]) == ("default", "pro", 1)
    assert ok(api.client.get("/healthz")) == {"status": "ok"}


@pytest.mark.settings(operator_key=OPERATOR)
def test_the_operator_creates_lists_changes_and_deletes_workspaces(api, client, data):
    def operator(method, route="", **body):
        headers = {"Authorization": f"Bearer {OPERATOR}"}
        return client.request(method, f"/api/v0/workspaces{route}", json=body or None, headers=headers)

    team = Api(client, ok(operator("POST", workspace="team", org="acme"), 201)["key"], "team")
    team.write("n", "x")
    refused(operator("POST", workspace="team"), 409, "exists")
    for name in ("Team", "-a", "a/b", "..", "a" * 64, "a\n", ""):
        refused(operator("POST", workspace=name), 400, "invalid_request")
    ok(operator("PATCH", "/team", plan="free"))
    listed = [(each["workspace"], each["plan"], each["org"]) for each in ok(operator("GET"))["items"]]
    assert listed == [("default", "pro", None), ("team", "free", "acme")]
    refused(team.delete(""), 401, "unauthorized")
    ok(operator("DELETE", "/team"))
    refused(team.get("/notes"), 401, "unauthorized")
    refused(operator("DELETE", "/team"), 404, "not_found")
    assert not list(data.glob("*/team.*"))


def test_without_an_operator_key_nothing_opens_those_routes(api, client):
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {api.key}"}):
        refused(client.get("/api/v0/workspaces", headers=headers), 401, "unauthorized")


@pytest.mark.settings(operator_key=OPERATOR)
@pytest.mark.parametrize("on_cluster", [False, True])
def test_the_list_of_workspaces_has_pages_and_says_what_each_holds(api, client, store, clock):
    def listed(**query):
        return ok(
            client.get("/api/v0/workspaces", params=query, headers={"Authorization": f"Bearer {OPERATOR}"})
        )

    for name in ("b", "e"):
        store.create_workspace(name)
    clock.advance(days=2)
    for notes in (1, 2):
        api.write(f"n{notes}", "text")
        first = listed(limit=2)
        assert [(each["workspace"], each["notes"]) for each in first["items"]] == [
            ("b", 0),
            ("default", notes),
        ]
    unused, used = first["items"]
    assert (unused["lastUsedAt"][:10], used["lastUsedAt"][:10]) == ("2026-01-01", "2026-01-03")
    assert 0 < unused["storageBytes"] < used["storageBytes"]
    last = listed(limit=2, cursor=first["cursor"])
    assert ([each["workspace"] for each in last["items"]], last["cursor"]) == (["e"], None)
