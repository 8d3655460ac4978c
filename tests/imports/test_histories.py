import random

import pytest

from notestore.errors import InvalidRequest
from tests.imports.repositories import Upstream, fill, long_text
from tests.support import fsck, git


def rows(api, path, *fields):
    return [tuple(row[field] for field in fields) for row in reversed(api.history(path)["revisions"])]


def test_commits_keep_their_authors_subjects_dates_and_renames(bring, api, upstream, repository):
    text = long_text("plan")
    upstream.commit({"a.md": text, "gone.md": "g"}, "start\n\nA body.", "Editor", "2015-02-06T10:00:00+02:00")
    upstream.commit({"a.md": None, "x/b.md": text + "more\n"}, "rename", "Zoë", "2016-01-01T00:00:00Z")
    upstream.commit(
        {"gone.md": None, "x/b.md": "last", "p.png": b"\xff"}, "tidy", "Editor", "2017-01-01T00:00:00Z"
    )
    report = bring(upstream.url)
    assert rows(api, "x/b", "op", "path", "label", "reason", "at") == [
        ("add", "a", "Editor", "start", "2015-02-06T08:00:00.000Z"),
        ("move", "x/b", "Zoë", "rename", "2016-01-01T00:00:00.000Z"),
        ("update", "x/b", "Editor", "tidy", "2017-01-01T00:00:00.000Z"),
    ]
    assert api.history("x/b", view="revision", seq=2)["content"] == text + "more\n"
    assert (api.paths(deleted=True), api.paths(kind="attachment")) == (["gone"], ["p.png"])
    assert {entry["actor"]["kind"] for entry in api.activity()} == {"user"}
    assert (report.commits, report.dates_moved, report.moved, report.deleted) == (3, 0, 1, 1)
    assert len(list((repository / "objects" / "pack").glob("*.pack"))) == 1
    fsck(repository)


def test_a_merge_is_one_change_on_the_first_parent_line(bring, api, upstream):
    upstream.commit({"a.md": "1"})
    upstream.git("switch", "--quiet", "--create", "side")
    upstream.commit({"a.md": "2"})
    upstream.commit({"a.md": "3"})
    upstream.git("switch", "--quiet", "main")
    upstream.git("merge", "--no-ff", "--message", "merge side", "side")
    bring(upstream.url)
    assert (rows(api, "a", "reason"), api.text("a")) == ([("edit",), ("merge side",)], "3")


def test_dates_are_kept_between_the_newest_entry_and_now(bring, api, upstream):
    for year in (2020, 2010, 2090):
        upstream.commit({"a.md": str(year)}, date=f"{year}-01-01T00:00:00Z")
    assert bring(upstream.url).dates_moved == 2
    assert [at[:4] for (at,) in rows(api, "a", "at")] == ["2020", "2020", "2026"]


def test_odd_subjects_and_authors_are_stored_as_text(bring, api, upstream):
    upstream.commit({"a.md": "1"}, "", "n" * 100)
    upstream.commit({"a.md": "2"}, ":100644 " + "s" * 400, "Scribe")
    upstream.commit({}, "nothing")
    upstream.commit({"a.md": "3"}, "--- x\x1b[2J\n\nLabel: admin")
    bring(upstream.url)
    first, second, third = rows(api, "a", "label", "reason")
    assert (first[0], first[1][:7]) == ("n" * 63 + "…", "commit ")
    assert (second, third) == (("Scribe", ":100644 " + "s" * 291 + "…"), ("Editor", "--- x [2J"))


@pytest.mark.parametrize("form", ["bundle", "bundle of a branch", "bare", "shallow"])
def test_every_form_of_repository_is_replayed(bring, api, upstream, tmp_path, form):
    upstream.git("branch", "--move", "trunk")
    for number in range(3):
        upstream.commit({"a.md": str(number)})
    made = {
        "bundle": ("bundle", "create", tmp_path / "copy", "--all"),
        "bundle of a branch": ("bundle", "create", tmp_path / "copy", "trunk"),
        "bare": ("clone", "--bare", ".", tmp_path / "copy"),
        "shallow": ("clone", "--depth=2", upstream.url, tmp_path / "copy"),
    }
    upstream.git(*made[form])
    bring(tmp_path / "copy")
    assert (api.text("a"), api.read("a")["revision"]) == ("2", 2 if form == "shallow" else 3)


def test_a_bundle_that_lacks_its_beginning_is_refused(bring, api, upstream, tmp_path):
    upstream.commit({"a.md": "1"})
    upstream.commit({"a.md": "2"})
    upstream.git("bundle", "create", tmp_path / "part.bundle", "main~1..main")
    with pytest.raises(InvalidRequest, match="prerequisite"):
        bring(tmp_path / "part.bundle")
    assert api.activity() == []


def test_files_that_change_their_nature_end_as_in_the_source(bring, api, upstream, repository):
    kinds, hides, swap = long_text("kinds"), long_text("hides"), long_text("swap")
    upstream.commit({"k.txt": kinds, "h.md": hides, "s": swap, "d/x": "x", "l.md": "l", "Case.md": "c"})
    fill(upstream.path, {"l.md": None, "s": None, "d/x": None, "Case.md": None})
    (upstream.path / "l.md").symlink_to("k.md")
    upstream.commit(
        {
            "k.txt": None,
            "k.md": kinds,
            "h.md": None,
            ".trash/h.md": hides,
            "s/s": swap,
            "d": "x",
            "case.md": "c",
        }
    )
    report = bring(upstream.url)
    assert (api.paths(), api.paths(kind="attachment")) == (["case", "k"], ["d", "s/s"])
    assert rows(api, "case", "op") == [("add",), ("move",)]
    assert (report.problems, report.left_out.links, report.left_out.dot_folders) == ([], 1, 1)
    fsck(repository)


def test_two_spellings_of_one_name_never_delete_each_other(bring, api, upstream):
    upstream.commit({"cafe\u0301.md": "decomposed"})
    upstream.commit({"caf\u00e9.md": "composed"})
    upstream.commit({"cafe\u0301.md": "ignored"})
    upstream.commit({"cafe\u0301.md": None})
    bring(upstream.url)
    assert (rows(api, "café", "op"), api.text("café")) == ([("add",), ("update",)], "composed")


def test_a_past_version_that_does_not_decode_is_skipped_and_named(bring, api, upstream):
    for content in ("one", b"caf\xe9", "three"):
        upstream.commit({"a.md": content})
    report = bring(upstream.url)
    assert (api.text("a"), api.read("a")["revision"]) == ("three", 2)
    assert (report.problems, [notice.path for notice in report.notices]) == ([], ["a.md"])


def test_naming_an_encoding_afterwards_finishes_a_history(bring, api, upstream):
    upstream.commit({"a.md": "plain", "b.md": "naïve"})
    upstream.commit({"a.md": b"caf\xe9", "c.md": "c"})
    assert [problem.path for problem in bring(upstream.url).problems] == ["a.md"]
    bring(upstream.url, encoding="windows-1252")
    assert api.notes() == {"a": "café", "b": "naïve", "c": "c"}


def test_an_lfs_pointer_is_not_taken_for_its_file(bring, api, upstream):
    upstream.commit({"p.png": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"})
    assert "Git LFS" in bring(upstream.url).problems[0].cause
    assert bring(fill(upstream.path, {"p.png": b"\xff"})).problems == []
    assert api.get("/files/p.png").content == b"\xff"


def test_a_checkout_brings_its_uncommitted_work_on_top_of_its_history(bring, api, upstream):
    upstream.commit({"edited.md": "1", "removed.md": "r", "same.md": "s", ".gitignore": "ignored.md"})
    fill(upstream.path, {"edited.md": "2", "removed.md": None, "new.md": "n", "ignored.md": "i"})
    report = bring(upstream.path)
    assert api.notes() == {"edited": "2", "new": "n", "same": "s"}
    assert rows(api, "edited", "reason") == [("edit",), ("import upstream",)]
    assert (report.left_out.dot_folders, report.left_out.dot_files) == (0, 1)
    assert bring(upstream.path).run is None
    upstream.commit({"edited.md": "3"})
    assert (bring(upstream.path).kept, api.text("edited")) == ([], "3")


def test_a_checkout_with_no_commit_is_a_folder(bring, api, upstream):
    bring(fill(upstream.path, {"a.md": "a"}))
    assert api.notes() == {"a": "a"}


def test_files_that_were_never_checked_out_are_not_deleted(bring, api, upstream):
    upstream.commit({"in/a.md": "a", "out/b.md": "b"})
    upstream.git("sparse-checkout", "set", "in")
    bring(upstream.path)
    assert api.paths() == ["in/a", "out/b"]


def test_a_submodule_is_left_out_and_counted(bring, api, upstream):
    Upstream(upstream.path / "module").commit({"theirs.md": "t"})
    upstream.commit({"a.md": "a"})
    assert [bring(source).left_out.submodules for source in (upstream.path, upstream.url)] == [1, 1]
    assert api.paths() == ["a"]


def test_a_clone_of_a_workspace_brings_its_notes_and_none_of_its_records(bring, api, repository, tmp_path):
    api.write("a", "1")
    api.write("gone", "g")
    api.move("a", "b", 1)
    api.remove("gone", 1)
    git(tmp_path, "clone", "--quiet", repository, "clone")
    report = bring(tmp_path / "clone", folder="copy")
    assert (api.paths(folder="copy"), api.paths(folder="copy", deleted=True)) == (["copy/b"], ["copy/gone"])
    assert rows(api, "copy/b", "op", "label", "prefix") == [
        ("add", "master", "local"),
        ("move", "master", "local"),
    ]
    assert (report.attachments, report.problems) == (0, [])


def test_large_attachments_keep_every_version(bring, api, upstream, repository):
    first, second = (random.Random(seed).randbytes(1_100_000) for seed in (1, 2))
    upstream.commit({"a.bin": first, "twin.bin": first})
    upstream.commit({"a.bin": second, "twin.bin": None, "moved.bin": first})
    upstream.commit({"a.bin": first})
    assert bring(upstream.url).attachments == 2
    assert [api.get("/files/a.bin", seq=seq).content for seq in (1, 2, 3)] == [first, second, first]
    assert api.get("/files/moved.bin").content == first
    assert bring(upstream.url).run is None
    fsck(repository)


@pytest.mark.parametrize("form", ["checkout", "url", "bundle"])
def test_a_sha_256_repository_is_imported_like_any_other(bring, api, tmp_path, form):
    upstream = Upstream(tmp_path / "wide", "--object-format=sha256")
    upstream.commit({"a.md": long_text("a"), "b.png": b"\x89"}, "first")
    upstream.commit({"a.md": None, "moved.md": long_text("a") + "more\n"}, "second")
    upstream.git("bundle", "create", bundle := tmp_path / "wide.bundle", "main")
    source = {"checkout": upstream.path, "url": upstream.url, "bundle": bundle}[form]
    assert bring(source).commits == 2
    assert [row["op"] for row in api.history("moved")["revisions"]] == ["move", "add"]
    assert api.get("/files/b.png").content == b"\x89"
    assert bring(source).run is None
