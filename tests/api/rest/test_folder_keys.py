"""A key with a folder sees and changes nothing outside it."""

import json
import re

import pytest

from notestore_api.rest.routes import ENDPOINTS
from tests.api.rest.walk import World, name_of
from tests.support import ok, refused


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=name_of)
def test_no_route_shows_or_changes_anything_outside_the_folder(doors, endpoint):
    api, _, access = doors
    world = World(api, access)
    secret = re.compile("|".join([r"hidden-\w+", "f-hidden", "git bundle", *world.secrets]))
    control = ok(api.get("/keys")), ok(api.get("/"))["settings"]
    for fields in world.requests(endpoint, extra=2 if endpoint.method == "GET" else 1):
        response, text = world.send(endpoint, world.limited.key, fields)
        assert response.status_code < 500, (fields, text)
        assert set(secret.findall(text)) <= set(secret.findall(json.dumps(fields))), (fields, text)
        for entry in world.take_back():
            origins = [change["from"] for change in entry["diff"] if change["field"] == "path"]
            assert all(str(path).startswith("f/") for path in (entry["path"], *origins)), (fields, entry)
        # Nor does the status tell a name that is in use outside from one that is not.
        if (unused := json.loads(secret.sub(lambda found: found[0] + "0", json.dumps(fields)))) != fields:
            assert (
                world.send(endpoint, world.limited.key, unused).response.status_code == response.status_code
            ), fields
            world.take_back()
    assert (ok(api.get("/keys")), ok(api.get("/"))["settings"]) == control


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
