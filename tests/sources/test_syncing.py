from concurrent.futures import ThreadPoolExecutor

import pytest

from notestore.errors import Exists, InvalidRequest
from notestore.imports.importer import import_from
from notestore.operations.source_registry import add_source, remove_source
from notestore.sources.syncing import sync
from tests.imports.hosts import silent_host
from tests.imports.repositories import fill, long_text
from tests.support import fsck, ok, refused

SYNC = "/sources/docs/sync"


def test_a_sync_is_one_change_that_makes_the_folder_what_the_source_holds(api, source, upstream, repository):
    api.write("mine", "mine")
    upstream.commit({"old.md": long_text("old"), "gone.md": "g", ".github/ci.yml": ""})
    ok(api.post(SYNC))
    old = api.read("docs/old")
    upstream.commit({"a.md": "2", "gone.md": None, "p.png": b"\xff"})
    upstream.commit({"old.md": None, "sub/new.md": long_text("old") + "more\n"}, "rename")
    reply = ok(api.post(SYNC))
    assert reply == {
        "name": "docs",
        "folder": "docs",
        "commit": upstream.tip(),
        "problems": [],
    } | dict.fromkeys(("added", "updated", "moved", "deleted"), 1)
    assert api.notes() == {"docs/a": "2", "docs/sub/new": long_text("old") + "more\n", "mine": "mine"}
    assert api.read("docs/sub/new")["id"] == old["id"]
    entries = api.activity(limit=4)
    assert {entry["op"] for entry in entries} == {"add", "reload", "move", "delete"}
    assert len({entry["changeId"] for entry in entries}) == 1
    assert (entries[0]["actor"]["kind"], entries[0]["actor"]["trigger"]) == ("sync", "manual")
    assert entries[0]["reason"] == f"sync to {upstream.tip()[:10]}: rename"
    fsck(repository)


def test_a_sync_with_nothing_new_writes_nothing(api, source, upstream):
    ok(api.post(SYNC))
    upstream.commit({".gitignore": "x"})
    assert ok(api.post(SYNC))["commit"] == upstream.tip()
    assert len(api.activity()) == 1


def test_the_folder_is_read_only_until_the_source_is_removed(api, operator, source, tmp_path):
    api.write("mine", "mine")
    refused(api.put("/notes/docs/new", {"content": "x", "reason": "r"}), 403, "read_only")
    refused(api.delete("/folders/docs", reason="r"), 403, "read_only")
    assert import_from(operator, str(fill(tmp_path / "v", {"b.md": "b"})), folder="docs").problems
    remove_source(operator, "docs")
    assert api.write("docs/a", "edited", base=1)["revision"] == 2
    refused(api.post(SYNC), 404, "not_found")


def test_an_unreachable_source_changes_nothing_and_only_the_operator_sees_why(api, source, upstream, listed):
    away = upstream.path.rename(upstream.path.with_name("away"))
    assert "upstream" not in str(refused(api.post(SYNC), 503, "busy"))
    assert api.notes() == {"docs/a": "1"}
    assert "does not appear to be a git repository" in listed().error
    away.rename(upstream.path)
    ok(api.post(SYNC))
    assert listed().error is None


def test_a_source_that_has_lost_its_commits_deletes_nothing(api, source, upstream, listed):
    upstream.git("update-ref", "-d", "refs/heads/main")
    refused(api.post(SYNC), 503, "busy")
    assert (api.paths(), "has no commits" in listed().error) == (["docs/a"], True)


@pytest.mark.settings(fetch_seconds=0.3)
def test_a_source_that_hangs_is_given_up_on(api, operator, listed):
    with silent_host() as (_, url):
        add_source(operator, "docs", url)
        refused(api.post(SYNC), 503, "busy")
    assert "no answer" in listed().error


def test_a_force_push_is_followed_only_when_the_operator_says_so(api, store, source, upstream, listed):
    fill(upstream.path, {"a.md": "rewritten"})
    upstream.git("commit", "--all", "--amend", "--message", "again")
    assert refused(api.post(SYNC), 409, "conflict")["details"] == {"reason": "force_pushed"}
    assert (api.text("docs/a"), "force-pushed" in listed().error) == ("1", True)
    sync(store, source, "manual", force=True)
    assert (api.text("docs/a"), listed().error) == ("rewritten", None)


def test_many_new_commits_are_not_taken_for_a_force_push(api, source, upstream):
    for number in range(35):
        upstream.commit({"a.md": f"text {number}"})
    ok(api.post(SYNC))
    assert api.text("docs/a") == "text 34"


def test_a_file_that_cannot_go_in_keeps_its_last_good_text_and_is_listed(api, source, upstream, listed):
    upstream.commit({"a.md": b"caf\xe9", "b.md": "b"})
    for _ in range(2):
        assert [problem["path"] for problem in ok(api.post(SYNC))["problems"]] == ["a.md"]
    assert (api.notes(), len(listed().problems)) == ({"docs/a": "1", "docs/b": "b"}, 1)


def test_a_branch_and_an_encoding_can_be_named(api, operator, upstream):
    upstream.git("switch", "--quiet", "--create", "published")
    upstream.commit({"a.md": b"caf\xe9"})
    upstream.git("switch", "--quiet", "main")
    add_source(operator, "Team Docs/é", upstream.url, branch="published", encoding="windows-1252")
    ok(api.post("/sources/team-docs-e/sync"))
    assert api.notes() == {"Team Docs/é/a": "café"}


def test_syncs_that_race_make_one_change(api, source, upstream):
    upstream.commit({"a.md": "2"})
    with ThreadPoolExecutor(8) as pool:
        assert {reply["commit"] for reply in pool.map(lambda _: ok(api.post(SYNC)), range(8))} == {
            upstream.tip()
        }
    assert api.read("docs/a")["revision"] == 2


def test_no_copy_of_the_source_stays_in_the_data_folder(source, data):
    assert list((data / "scratch").iterdir()) == []
    assert [path.parent.name for path in data.rglob("objects")] == ["default.git"]


def test_a_sync_needs_a_write_key_that_sees_the_whole_folder(api, source):
    refused(api.with_key("r", role="read").post(SYNC), 403, "forbidden")
    refused(api.with_key("f", folder="docs/sub").post(SYNC), 404, "not_found")
    refused(api.post(SYNC, {"url": "file:///elsewhere"}), 400, "invalid_request")
    ok(api.with_key("w", folder="docs").post(SYNC))


@pytest.mark.parametrize("folder", ["docs", "docs/inner", "Docs", "mine", "mine/a.md/x", "outer"])
def test_a_source_takes_no_folder_that_is_in_use(api, operator, source, upstream, folder):
    api.write("mine/a", "mine")
    add_source(operator, "outer/inner", upstream.url)
    with pytest.raises(Exists):
        add_source(operator, folder, upstream.url, name="second")


def test_a_source_can_be_added_again_over_the_notes_that_it_left(api, operator, source, upstream):
    remove_source(operator, "docs/")
    upstream.commit({"a.md": "2"})
    add_source(operator, "docs", upstream.url)
    assert ok(api.post(SYNC))["updated"] == 1


@pytest.mark.parametrize("option", [{"every": "0s"}, {"every": "15"}, {"name": "A/b"}, {"secret": "short"}])
def test_a_bad_option_adds_no_source(api, operator, upstream, option):
    with pytest.raises(InvalidRequest):
        add_source(operator, "docs", upstream.url, **option)
    api.write("docs/free", "x")
