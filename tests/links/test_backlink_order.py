import pytest

from tests.support import ok


@pytest.mark.parametrize("limit", [1, 2, 100])
def test_backlinks_come_in_path_order_where_folders_and_files_alternate(api, limit):
    holders = [
        "a",
        "a/a",
        "a/b",
        "a/b/c",
        "a/b/c/d",
        "a/b0",
        "a/c",
        "a-b/x",
        "a0",
        "b/x/y",
        "c",
        "near/deep/x",
    ]
    for path in ("index", "near/index"):
        api.write(path, "")
    for path in (*holders, "near/x"):
        api.write(path, "[[index]]\n[[index]]")
    found, cursor = [], {}
    while True:
        page = ok(api.get("/backlinks", path="index", limit=limit, **cursor))
        found += [(item["path"], item["line"]) for item in page["items"]]
        if not page["cursor"]:
            break
        cursor = {"cursor": page["cursor"]}
    assert found == [
        (path, line) for path in sorted(holders, key=lambda path: f"{path}.md") for line in (1, 2)
    ]
