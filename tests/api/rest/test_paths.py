"""Which paths name a note, and which are refused."""

import pytest

from tests.api.rest.imported import put_as_imported
from tests.support import git, ok, refused


def create(api, path):
    """In a body, since a client would tidy some of these out of a URL."""
    return api.post("/batch", {"operations": [{"op": "write", "path": path, "content": "x"}], "reason": "r"})


def test_paths_are_compared_after_normalising_and_otherwise_exactly(api):
    note = api.write("caf\u00e9", "x")
    assert api.read("cafe\u0301")["id"] == note["id"]
    refused(create(api, "cafe\u0301"), 409, "exists")
    assert "caf\u00e9" in refused(api.get("/notes/CAF\u00c9"), 404, "not_found")["hint"]


def test_md_is_printed_only_where_dropping_it_would_name_another_file(api):
    assert [api.write(path, path)["path"] for path in ("a.md", "a.md.md")] == ["a", "a.md.md"]
    assert api.notes() == {"a": "a.md", "a.md.md": "a.md.md"}


def test_paths_that_no_workspace_may_hold(api):
    for path in [
        *(
            ".GIT/x",
            "git~1/x",
            "GIT~1 /x",
            ".g\u200cit/x",
            "\u200c.git/x",
            "a/../b",
            ".notestore/x",
            ".drafts/x",
        ),
        *("", ".md", "a/", "/a", "a//b", "a/.b", "a\\b", "a\nb", "a\x00b", "a\x7f"),
        *("北" * 85, "a" * 253, "d/" * 32 + "n", ("d" * 203 + "/") * 5 + "nn"),
    ]:
        refused(create(api, path), 400, "invalid_path")
    assert api.activity() == []


def test_paths_at_the_limits_are_accepted(api):
    for path in ("北" * 84, "d/" * 31 + "n", ("d" * 203 + "/") * 5 + "n"):
        assert api.write(path, "x")["path"] == path


def test_a_name_that_windows_refuses_gets_a_spelling_that_works(api):
    api.write("n", "x")
    for path, better in {"why?": "why-", "a:b": "a-b", "aux": "aux_", "dots./x": "dots/x"}.items():
        assert f"Use {better} " in refused(create(api, path), 400, "invalid_path")["hint"]
        refused(
            api.post("/move", {"path": "n", "to": path, "baseRevision": 1, "reason": "r"}),
            400,
            "invalid_path",
        )
        ok(create(api, better))


def test_a_twin_in_another_case_is_refused_by_name(api):
    api.write("Plans/q1", "x")
    error = refused(create(api, "plans/q2"), 409, "exists")
    assert ("Plans" in error["message"], "Plans/q2" in error["hint"]) == (True, True)
    refused(create(api, "Plans/Q1"), 409, "exists")
    api.remove("Plans/q1", 1)
    ok(create(api, "plans/q2"))
    restore = {"path": "Plans/q1", "seq": 1, "baseRevision": 2, "reason": "r"}
    refused(api.post("/restore", restore), 409, "exists")


def test_a_note_moves_to_its_own_name_in_another_case(api, repository):
    api.write("todo", "x")
    api.move("todo", "TODO", 1)
    assert git(repository, "ls-tree", "--name-only", "main").split() == [
        ".gitignore",
        ".notestore",
        "TODO.md",
    ]
    assert [row["path"] for row in api.history("TODO")["revisions"]] == ["TODO", "todo"]


def test_a_note_and_a_folder_share_a_name_but_a_file_and_a_folder_cannot(api):
    for path in ("a", "a/b", "z.md/c"):
        api.write(path, "x")
    assert "a.md" in refused(create(api, "a.md/c"), 409, "exists")["message"]
    refused(create(api, "z"), 409, "exists")


@pytest.mark.parametrize("path", ["why?", "aux", "dots./x", "Readme", "plans/b"])
def test_a_name_from_a_real_disk_works_like_any_other(api, access, path):
    put_as_imported(access, {f"{name}.md": b"x" for name in ("README", "Plans/a", path)})
    api.write(path, "y", 1)
    api.edit(path, append="z")
    api.remove(path, 3)
    api.restore(path, 1, 4)
    assert api.text(path) == "x"
