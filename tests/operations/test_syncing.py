import base64

import pytest

from tests.support import git, ok, refused


def pages(api, cursor=None, **query):
    items = []
    while True:
        page = ok(api.get("/sync/changes", cursor=cursor, **query))
        items, cursor = items + page["items"], page["cursor"]
        if not page["more"]:
            return items, cursor


def apply(api, *steps):
    return ok(api.post("/sync/apply", {"steps": steps, "reason": "test"}))


def test_the_pages_list_everything_and_then_what_changed_meanwhile(api, repository):
    apply(
        api,
        *({"path": path, "text": path} for path in "abc"),
        {"path": "a.png", "kind": "attachment", "data": ""},
    )
    first = ok(api.get("/sync/changes", limit=2))
    api.remove("c", 1)
    rest, cursor = pages(api, first["cursor"], limit=2)
    assert [item["file"] for item in first["items"] + rest] == ["a.md", "b.md", "c.md", "a.png", None]
    assert first["items"][0]["hash"] == git(repository, "rev-parse", "main:a.md").strip()
    assert pages(api, cursor)[0] == []
    refused(api.get("/sync/changes", cursor=cursor, folder="other"), 410, "resync")


def test_a_refused_step_leaves_the_others_standing(api):
    note = api.write("plan", "first")["id"]
    api.write("plan", "second", 1)
    data = base64.b64encode(b"bytes").decode()
    applied = apply(
        api,
        {"path": "plan", "id": note, "baseRevision": 1, "text": "stale"},
        {"path": "a.png", "kind": "attachment", "data": data},
        {"path": "a.png/inside", "id": note, "baseRevision": 2},
        {"path": "PLAN", "text": "twin"},
        {"path": "b.png", "kind": "attachment", "data": "not base64"},
        {"path": "new", "text": "fine"},
    )
    codes = [(each["index"], each["code"]) for each in applied["refused"]]
    assert codes == [(0, "conflict"), (2, "exists"), (3, "exists"), (4, "invalid_request")]
    assert (api.notes(), api.paths(kind="attachment")) == ({"new": "fine", "plan": "second"}, ["a.png"])


@pytest.mark.parametrize("step", [{"text": "mine"}, {"baseRevision": 2}, {"baseRevision": 2, "delete": True}])
def test_a_folder_key_reaches_nothing_outside_its_folder(api, step):
    limited = api.with_key("limited", folder="f")
    left, hidden = api.write("f/left", "known")["id"], api.write("hidden", "hidden")["id"]
    cursor = pages(limited)[1]
    api.move("f/left", "hidden-target", 1)
    api.write("hidden-target", "hidden", 2)
    api.remove("hidden", 1)
    wanted = [{"id": left, "revision": 2}, {"id": left, "revision": 3}, {"id": hidden, "revision": 1}]
    assert {item["hash"] for item in ok(limited.post("/sync/contents", {"items": wanted}))["items"]} == {None}
    assert [(item["id"], item["file"], item["hash"]) for item in pages(limited, cursor)[0]] == [
        (left, None, None)
    ]
    for note in (left, hidden):
        assert "hidden" not in str(apply(limited, {"path": f"f/{note}", "id": note} | step))
    assert {item["id"] for item in api.items(folder="f")} & {left, hidden} == set()
    assert api.text("hidden-target") == "hidden"
    assert apply(limited, {"path": "outside", "text": "x"})["refused"][0]["code"] == "forbidden"
