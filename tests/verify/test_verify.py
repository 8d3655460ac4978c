import shutil
import sqlite3
from contextlib import closing

import pytest

from notestore.git.packing import repack
from notestore.operations.workspaces import create_workspace
from notestore.verify.data_folder import verify
from tests.backup.scenarios import busy_writers, flip_a_byte, live_a_little, redact
from tests.support import git


def only(problems):
    assert len(problems) == 1, problems
    return problems[0]


def test_every_kind_of_change_verifies_before_and_after_packing(store, api, repository):
    live_a_little(api)
    assert verify(store) == []
    repack(repository)
    assert verify(store) == []
    assert list((store.data / "scratch").iterdir()) == []


def test_writes_and_packing_beside_it_raise_no_alarm(store, api, access, repository):
    with busy_writers(access, 4):
        for _ in range(3):
            assert verify(store) == []


@pytest.mark.parametrize("moment", ["Checking default", "Checking the index of default"])
def test_a_rewrite_in_the_middle_of_it_raises_no_alarm(store, api, moment):
    live_a_little(api)
    secrets = ["first"]

    def meanwhile(doing, done, total):
        if doing == moment and secrets:
            redact(api, secrets.pop())

    assert verify(store, meanwhile) == secrets == []
    assert verify(store) == []


@pytest.mark.parametrize("suffix", ["pack", "idx"])
def test_a_flipped_byte_is_named_and_other_workspaces_are_not(store, api, repository, suffix):
    create_workspace(store, workspace="other")
    live_a_little(api)
    repack(repository)
    (file,) = repository.glob(f"objects/pack/*.{suffix}")
    flip_a_byte(file)
    problem = only(verify(store))
    assert (problem.workspace, problem.file) == ("default", f"default.git/objects/pack/{file.name}")


def test_a_missing_object_is_named(store, api, repository):
    api.write("a", "first")
    api.write("a", "second", 1)
    lost = git(repository, "rev-parse", "main~:a.md").strip()
    old = list(repository.glob("objects/pack/*"))
    kept = {line[:40] for line in git(repository, "rev-list", "--objects", "main").splitlines()} - {lost}
    git(repository, "pack-objects", "objects/pack/pack", stdin="\n".join(kept).encode() + b"\n")
    for file in old:
        file.unlink()
    assert f"missing blob {lost}" in only(verify(store)).message


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE changes SET reason = 'forged' WHERE position = 2", "table changes"),
        ("DELETE FROM revisions WHERE entry = 1", "table revisions"),
        ("INSERT INTO receipts VALUES ('a', 'b', 'c')", "table receipts"),
    ],
)
def test_an_index_that_disagrees_is_named(store, api, data, statement, said):
    api.write("a", "first")
    with closing(sqlite3.connect(data / "index/default.sqlite")) as index, index:
        index.execute(statement)
    problem = only(verify(store))
    assert problem.file == "index/default.sqlite"
    assert said in problem.message


def test_an_index_that_is_behind_or_absent_is_no_problem(store, api, data, tmp_path):
    api.write("a", "first")
    with closing(sqlite3.connect(data / "index/default.sqlite")) as index:
        index.execute("VACUUM INTO ?", (str(tmp_path / "old"),))
    api.write("a", "second", 1)
    shutil.rmtree(data / "index")
    assert verify(store) == []
    (data / "index").mkdir(exist_ok=True)
    (tmp_path / "old").rename(data / "index/default.sqlite")
    assert verify(store) == []


def test_an_index_that_is_no_database_is_named(store, key, data):
    (data / "index").mkdir(exist_ok=True)
    (data / "index/default.sqlite").write_bytes(b"x" * 8192)
    assert "is damaged" in only(verify(store)).message


def test_damaged_search_tables_are_named(store, api, data):
    api.write("a", "some text")
    assert api.get("/search", q="text").is_success
    assert verify(store) == []
    with (data / "index/default.search.sqlite").open("r+b") as file:
        file.seek(4096)
        file.write(b"x" * 8192)
    assert [problem.file for problem in verify(store)] == ["index/default.search.sqlite"]


def test_a_branch_that_went_back_is_named_with_where_it_was(store, api, repository):
    api.write("a", "first")
    tip = git(repository, "rev-parse", "main").strip()
    git(repository, "update-ref", "refs/heads/main", "main~")
    assert tip in only(verify(store)).hint


def test_a_branch_that_went_back_gives_no_lost_revision_number_again(api, repository):
    api.write("a", "first")
    lost = api.write("a", "lost", 1)["revision"]
    git(repository, "update-ref", "refs/heads/main", "main~")
    api.write("a", "newer", 1)
    assert api.put("/notes/a", {"content": "stale", "baseRevision": lost, "reason": "r"}).status_code == 409
    assert api.text("a") == "newer"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"file":"a.md"', '"file":"b.md"', "other files than its trailers say"),
        ('"entry":2', '"entry":1', "the entry 1 after the entry 1"),
        ('"seq":2', '"seq":1', "revision 1 of a after revision 1"),
        ('"size":6', '"size":7', "as 7 bytes"),
        ('"entry":2', '"entry":"2"', "malformed"),
        ("Time: 2026", "Time: 2025", "dated before"),
        ("Label: ", "Name: ", "did not write"),
    ],
)
def test_trailers_that_do_not_hold_are_named(store, api, repository, old, new, said):
    api.write("a", "first")
    api.write("a", "second", 1)
    commit = git(repository, "cat-file", "commit", "main").replace(old, new)
    forged = git(repository, "hash-object", "-w", "-t", "commit", "--stdin", stdin=commit.encode()).strip()
    git(repository, "update-ref", "refs/heads/main", forged)
    message = only(verify(store)).message
    assert forged in message
    assert said in message


def test_a_zeroed_ref_and_a_missing_repository_are_named(store, key, repository):
    (repository / "refs/heads/main").write_bytes(bytes(41))
    assert only(verify(store)).file == "default.git/refs/heads/main"
    shutil.rmtree(repository)
    assert only(verify(store)).file == "default.git/objects/pack"
