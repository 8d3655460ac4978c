"""The workspace's lock, the group that shares one sync, and what else may touch a repository."""

import shutil
import subprocess
import threading

import pytest

from notestore.errors import Conflict, Exists
from notestore.git.program import git_environment
from notestore.operations.batch import batch
from notestore.operations.writing import write
from notestore.storage.file_locks import locked
from notestore.verify.data_folder import verify
from tests.support import fsck, git, holders, ok, refused


@pytest.mark.settings(busy_seconds=0.2)
def test_a_write_that_cannot_get_the_lock_is_busy_and_never_happens(api, access, repository):
    access.submit(lambda draft: None).result()
    with locked(repository):
        for path in ("first", "behind it"):
            response = api.put(f"/notes/{path}", {"content": "late", "reason": "test"})
            refused(response, 503, "busy")
            assert response.headers["Retry-After"] == "1"
    access.submit(lambda draft: None).result()
    assert api.notes() == {}
    assert git(repository, "rev-list", "--count", "main") == "1\n"


def test_readers_do_not_wait_for_the_lock(api, command, repository):
    api.write("plan", "the text")
    with locked(repository):
        assert api.notes() == {"plan": "the text"}
        assert len(api.history("plan")["revisions"]) == len(api.activity()) == 1
        assert ok(api.get("/search", q="text"))["items"][0]["path"] == "plan"
        assert command.json("read", "plan")["content"] == "the text"


def test_readers_see_nothing_of_a_change_that_is_being_made(api, access):
    api.write("plan", "old")
    planned, seen = threading.Event(), threading.Event()
    request = write.parse({"path": "plan", "content": "new", "baseRevision": 1, "reason": "test"})
    writing = access.submit(lambda draft: (write.plan(request, draft), planned.set(), seen.wait(60)))
    planned.wait(60)
    assert api.text("plan") == "old"
    seen.set()
    writing.result()
    assert api.text("plan") == "new"


def test_a_group_shares_a_pack_and_each_request_keeps_its_own_commit_or_refusal(api, access, repository):
    api.write("plan", "one")
    packs = len(list(repository.glob("objects/pack/*.pack")))
    half = [{"op": "write", "path": "half", "content": "never"}, {"op": "write", "path": "a", "content": "x"}]
    requests = [
        (write, {"path": "a", "content": "first", "reason": "A"}),
        (batch, {"operations": half, "reason": "refused halfway"}),
        (write, {"path": "plan", "content": "two", "baseRevision": 1, "reason": "B"}),
        (write, {"path": "plan", "content": "never", "baseRevision": 1, "reason": "stale"}),
        (write, {"path": "b", "content": "last", "reason": "C"}),
    ]
    with locked(repository):
        futures = [operation.submit(access, operation.parse(fields)) for operation, fields in requests]
    assert [type(future.exception()) for future in futures][1::2] == [Exists, Conflict]
    assert len({future.result().reply.change_id for future in futures[::2]}) == 3
    assert len(list(repository.glob("objects/pack/*.pack"))) == packs + 1
    assert git(repository, "log", "-3", "--format=%(trailers:key=Reason,valueonly)").split() == list("CBA")
    assert api.notes() == {"a": "first", "b": "last", "plan": "two"}
    assert holders(repository.parent, "never") == []
    assert verify(access.store) == []


@pytest.mark.parametrize("left", [b"", b"0123", b"f" * 40 + b"\n"])
def test_a_lock_file_left_by_a_killed_writer_stops_nothing(api, repository, left):
    api.write("plan", "one")
    (repository / "refs/heads/main.lock").write_bytes(left)
    assert api.text("plan") == "one"
    assert api.write("plan", "two", 1)["revision"] == 2
    assert [file.name for file in (repository / "refs/heads").iterdir()] == ["main"]
    fsck(repository)


@pytest.mark.parametrize(
    "tidying", ["gc", "gc --aggressive --prune=now", "repack -a -b --write-midx", "pack-refs --all"]
)
def test_the_operators_own_git_does_no_harm(api, store, data, repository, command, tidying):
    api.write("plan", "one hunter2")
    api.write("plan", "two", 1)
    git(repository, *tidying.split())
    api.write("plan", "three", 2)
    shutil.rmtree(data / "index")
    assert [row["seq"] for row in api.history("plan")["revisions"]] == [3, 2, 1]
    command("maintain")
    fsck(repository)
    git(repository, *tidying.split())
    ok(api.post("/redact", {"text": "hunter2", "reason": "test"}))
    assert api.history("plan", view="revision", seq=1)["content"] == "one [redacted]"
    assert holders(data, "hunter2") == []
    fsck(repository)
    assert verify(store) == []


@pytest.mark.parametrize("tidying", ["gc", "gc --prune=now", "repack -a -d", "prune", "maintenance run"])
def test_the_operators_git_does_not_take_a_write_under_way_for_garbage(api, repository, tidying):
    """The write has put its pack in place, but not yet the pack's index, and has not moved the ref."""
    api.write("plan", "one")
    before, ref = set(repository.glob("objects/pack/*.idx")), repository / "refs/heads/main"
    old = ref.read_bytes()
    api.write("plan", "two", 1)
    (index,), new = set(repository.glob("objects/pack/*.idx")) - before, ref.read_bytes()
    aside = index.rename(repository / "aside")
    ref.write_bytes(old)
    subprocess.run(["git", "-C", repository, *tidying.split()], capture_output=True, env=git_environment())
    aside.rename(index)
    ref.write_bytes(new)
    fsck(repository)


@pytest.mark.parametrize("refspec", ["main", "+main~1:refs/heads/main", ":main", "main:refs/heads/other"])
def test_a_push_straight_to_the_folder_is_refused(api, repository, tmp_path, refspec):
    api.write("plan", "one")
    git(tmp_path, "clone", "--no-local", repository, clone := tmp_path / "clone")
    api.write("plan", "two", 1)
    git(clone, "commit", "--allow-empty", "-m", "Go round the write path")
    before = git(repository, "show-ref")
    push = ["git", "-C", clone, "push", "--force", "origin", refspec]
    assert subprocess.run(push, capture_output=True, env=git_environment()).returncode == 1
    assert git(repository, "show-ref") == before
    assert api.write("plan", "three", 2)["revision"] == 3
