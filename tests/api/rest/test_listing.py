from tests.api.rest.imported import put_as_imported
from tests.support import ok, refused


def test_a_list_is_in_path_order_with_sizes_in_bytes(api):
    note = api.write("a", "é")
    for path in ("b", "a/z", "a b", "ab/c"):
        api.write(path, "")
    page = ok(api.get("/notes"))
    assert [item["path"] for item in page["items"]] == ["a", "a b", "a/z", "ab/c", "b"]
    first = {"path": "a", "id": note["id"], "revision": 1, "size": 2, "at": api.read("a")["at"]}
    assert page["items"][0] == first | {"label": "master"}
    assert (page["cursor"], page["asOf"]) == (None, api.activity()[0]["id"])
    assert api.paths(folder="a") == api.paths(folder="a/") == ["a/z"]


def test_a_page_holds_a_hundred_by_default_and_a_thousand_at_most(api, access):
    put_as_imported(access, {f"{number:03}.md": b"" for number in range(101)})
    assert len(ok(api.get("/notes"))["items"]) == 100
    assert len(ok(api.get("/notes", limit=1000))["items"]) == 101
    assert ok(api.get("/notes", limit=101))["cursor"] is None
    for query in (
        {"limit": 1001},
        {"limit": 0},
        {"cursor": "junk"},
        {"cursor": "v1.Ng"},
        {"deleted": "maybe"},
    ):
        refused(api.get("/notes", **query), 400, "invalid_request")


def test_all_pages_show_the_moment_of_the_first(api):
    for path in "bcdef":
        api.write(path, "x")
    whole = api.items()
    first = ok(api.get("/notes", limit=2))
    api.write("d", "longer", 1)
    api.remove("e", 1)
    api.move("f", "a", 1)
    api.move("b", "z", 1)
    api.write("dd", "x")
    second = ok(api.get("/notes", limit=2, cursor=first["cursor"]))
    third = ok(api.get("/notes", limit=2, cursor=second["cursor"]))
    assert first["items"] + second["items"] + third["items"] == whole
    assert (second["asOf"], third["asOf"], third["cursor"]) == (first["asOf"], first["asOf"], None)


def test_tombstones_are_listed_apart_even_several_at_one_path(api):
    ids = []
    for _ in range(3):
        note = api.write("n", "x")
        ids.append(api.remove("n", note["revision"])["id"])
    api.write("n", "x")
    assert [item["id"] for item in api.items(deleted=True, limit=1)] == ids


def test_a_list_at_a_time_is_the_workspace_as_it_was(api, clock):
    for path in "abc":
        api.write(path, "x")
    then, items = clock.mark(), api.items()
    api.write("a", "y", 1)
    api.remove("b", 1)
    api.move("c", "d", 1)
    assert api.items(at=then, limit=2) == items
    assert api.items(at=then, deleted=True) == api.items(at="2020-01-01") == []
