"""Whoever is limited to a folder, to some paths or to proposing gets no further by any route."""

import json
import re

import pytest

from notestore.control.keys import token_hash
from notestore_api.mcp.tools import TOOLS
from notestore_api.rest.routes import ENDPOINTS
from tests.api.rest.walk import World, name_of
from tests.people.assistants import Assistant
from tests.support import ok, refused


def _member(world, **rights):
    """A member has only a cookie, which the API refuses. This one is lent a secret, to try their rights."""
    member = ok(world.api.post("/members", {"email": "editor@example.com", **rights}))
    query = "UPDATE keys SET hash = ? WHERE prefix = ?"
    world.access.store.control.connection.execute(query, (token_hash(member["id"]), member["id"]))
    return member["id"]


def _control(api):
    return [ok(api.get(route)) for route in ("/keys", "/members", "/audit")], ok(api.get("/"))["settings"]


def _secrets(world):
    return re.compile("|".join([r"hidden-\w+", "f-hidden", "git bundle", *world.secrets]))


def _changed(world):
    """The paths of the notes and attachments that have changed, which is then undone."""
    return [
        str(path)
        for entry in world.take_back()
        if entry["op"] in ("add", "update", "delete", "move")
        for path in (entry["path"], *(each["from"] for each in entry["diff"] if each["field"] == "path"))
    ]


def _walk_in_folder(world, endpoint, key, extra):
    secret = _secrets(world)
    for fields in world.requests(endpoint, extra):
        response, text = world.send(endpoint, key, fields)
        assert response.status_code < 500, (fields, text)
        assert set(secret.findall(text)) <= set(secret.findall(json.dumps(fields))), (fields, text)
        entries = world.take_back()
        for entry in entries:
            origins = [change["from"] for change in entry["diff"] if change["field"] == "path"]
            assert all(str(path).startswith("f/") for path in (entry["path"], *origins)), (fields, entry)
        # Nor does the status tell a name that is in use outside from one that is not.
        if (unused := json.loads(secret.sub(lambda found: found[0] + "0", json.dumps(fields)))) != fields:
            assert world.send(endpoint, key, unused).response.status_code == response.status_code, fields
            world.take_back()


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=name_of)
def test_no_route_lets_anyone_see_or_change_more_than_they_were_given(doors, endpoint, subtests, long):
    api, _, access = doors
    world = World(api, access)
    member = _member(world, folder="f")
    proposer, scribe = (
        api.with_key("proposer", role="propose", folder="f"),
        api.with_key("scribe", writePaths=["f"]),
    )
    assistant = Assistant(api.client).connect_as(access, folder="f")
    control, secret, extra = _control(api), _secrets(world), 1 if long or endpoint.method != "GET" else 0

    with subtests.test("a folder key"):
        _walk_in_folder(world, endpoint, world.limited.key, 2 if endpoint.method == "GET" else 1)
    with subtests.test("a member"):
        _walk_in_folder(world, endpoint, member, int(long))
    with subtests.test("a key with write paths"):
        for fields in world.requests(endpoint, extra):
            assert world.send(endpoint, scribe.key, fields).response.status_code < 500, fields
            assert all(path.startswith("f/") for path in _changed(world)), fields
    with subtests.test("a propose key"):
        for fields in world.requests(endpoint, int(long)):
            response, text = world.send(endpoint, proposer.key, fields)
            assert response.status_code < 500, (fields, text)
            assert set(secret.findall(text)) <= set(secret.findall(json.dumps(fields))), (fields, text)
            # The walk itself writes, to find the end of a stream.
            assert _changed(world) == [] or endpoint.operation.name == "events", fields
    with subtests.test("an OAuth token"):
        tools = [name for name, tool in TOOLS.items() if tool.operation.name == endpoint.operation.name]
        for fields in world.requests(endpoint, int(long)):
            response, _ = world.send(endpoint, assistant.tokens["access_token"], fields)
            assert response.status_code == 401, fields
            for tool in tools:
                text = assistant.call(tool, **world.based(fields)).text
                assert set(secret.findall(text)) <= set(secret.findall(json.dumps(fields))), (fields, text)
                assert all(path.startswith("f/") for path in _changed(world)), fields
    assert _control(api) == control


def test_inside_its_folder_a_key_works_as_any_other(api):
    api.write("f/g/n", "x")
    api.write("f/other", "x")
    limited = api.with_key("limited", folder="f/g")
    limited.move("f/g/n", "f/g/h/n", 1)
    assert limited.paths() == limited.paths(folder="f") == ["f/g/h/n"]
    assert ok(limited.get("/"))["notes"] == 1
    refused(limited.get("/notes/f/other"), 403, "forbidden")
    refused(limited.delete("/folders/f", reason="r"), 403, "forbidden")


def test_a_move_in_is_an_add_and_a_move_out_a_delete(api):
    limited = api.with_key("limited", folder="f")
    api.write("outside", "old\nkept\n")
    api.write("outside", "kept\n", 1)
    api.move("outside", "f/n", 2)
    assert [(row["seq"], row["op"]) for row in limited.history("f/n")["revisions"]] == [(3, "add")]
    assert "new file" in limited.history("f/n", view="diff")["diff"]
    assert [span["seq"] for span in limited.history("f/n", view="blame")["spans"]] == [3]
    api.move("f/n", "outside", 3)
    deleted, added = limited.activity()
    assert [(each["op"], each["path"]) for each in (added, deleted)] == [("add", "f/n"), ("delete", "f/n")]
    assert [limited.activity(op=op) for op in ("add", "delete", "move")] == [[added], [deleted], []]
    assert ok(limited.get(f"/activity/{added['id']}"))["before"] is None
