"""A disk that is full, or that reports an error."""

import errno
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from notestore.jobs.maintenance import maintain
from notestore.settings import Settings
from notestore.store import Store
from notestore.verify.data_folder import verify
from tests import support
from tests.support import fsck, holders, ok, refused

OPERATOR = "an-operator-key-of-some-length"
FAILURES = [
    ("write", errno.ENOSPC, 507, "storage_full"),
    ("fsync", errno.ENOSPC, 507, "storage_full"),
    ("fsync", errno.EIO, 503, "busy"),
    ("replace", errno.EIO, 503, "busy"),
]


@pytest.fixture
def fail(monkeypatch):
    """Makes the nth use from now of one system call fail. The list that it returns says whether it has."""

    def arrange(call, nth, code):
        monkeypatch.undo()
        real, uses, failed = getattr(os, call), count(), []

        def failing(*arguments, **options):
            if next(uses) == nth:
                failed.append(call)
                raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        monkeypatch.setattr(os, call, failing)
        return failed

    return arrange


@pytest.mark.parametrize(("call", "cause", "status", "code"), FAILURES)
def test_a_write_is_not_acknowledged_when_any_of_its_calls_fails(
    api, store, repository, fail, call, cause, status, code
):
    api.write("log", "")
    for nth in count():
        body = {"append": str(nth), "reason": "test", "idempotencyKey": str(nth)}
        failed = fail(call, nth, cause)
        response = api.patch("/notes/log", body)
        if not failed:
            break
        refused(response, status, code)
        assert [*repository.glob("refs/heads/*.lock"), *repository.glob("objects/pack/tmp*")] == []
        assert ok(api.patch("/notes/log", body))["revision"] == nth + 2
    assert nth >= 2
    assert api.text("log").split() == [str(each) for each in range(nth + 1)]
    fsck(repository)
    fail(call, -1, cause)
    assert verify(store) == []


def test_a_redaction_is_not_acknowledged_when_any_of_its_syncs_fails(api, store, data, fail):
    for nth in count():
        api.write(f"note-{nth}", secret := f"secret-{nth}-")
        failed = fail("fsync", nth, errno.EIO)
        response = api.post("/redact", {"text": secret, "reason": "test"})
        if not failed:
            break
        refused(response, 503, "busy")
        assert api.text(f"note-{nth}") in (secret, "[redacted]")
        ok(api.post("/redact", {"text": secret, "reason": "test"}))
        assert api.text(f"note-{nth}") == "[redacted]"
        assert holders(data, secret) == []
    fail("fsync", -1, errno.EIO)
    assert maintain(store, store.workspaces.named("default")).error is None
    assert verify(store) == []


def test_a_full_disk_is_a_clear_error_and_the_server_works_again_once_there_is_room(
    needs, serve, data, tmp_path, monkeypatch
):
    """The server has a small file system of its own, which SQLite and git find full too."""
    data.mkdir()
    mounted = 'mount -t tmpfs -o size=8m,mode=700 tmpfs "$0" && exec "$@"'
    enclosed = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounted, str(data)]
    needs("leave to mount a tmpfs in a user namespace, on Linux", *enclosed, "true")
    monkeypatch.setattr(support, "COMMAND", [*enclosed, *support.COMMAND])
    server = serve(env={"NOTESTORE_OPERATOR_KEY": OPERATOR})
    disk = Path(f"/proc/{server.process.pid}/root{data}")

    def create(name):
        headers = {"Authorization": f"Bearer {OPERATOR}"}
        return server.client.post("/api/v0/workspaces", json={"workspace": name}, headers=headers)

    def leave_free(size):
        with (disk / "filler").open("ab", buffering=0) as filler:
            with suppress(OSError):
                while True:
                    filler.write(bytes(65536))
            filler.truncate(filler.tell() - size)

    api = server.api(ok(create("notes"))["key"], "notes")
    api.write("log", "secret")
    lines, statuses = ["secret"], set()
    # A page more each time, so that each file of a write has its turn at being the one that does not fit.
    for pages in range(32):
        leave_free(pages * 4096)
        response = api.patch("/notes/log", {"append": str(pages), "reason": "test"})
        statuses.add(response.status_code)
        if response.is_success:
            lines.append(str(pages))
        else:
            refused(response, 507, "storage_full")
        # A read that needs the index to catch up needs room too. It is never answered with older text.
        if (response := api.get("/notes/log")).is_success:
            assert response.json()["content"].split() == lines
        else:
            refused(response, 507, "storage_full")
    assert statuses == {200, 507}

    for free in (0, 40_000, 100_000):
        leave_free(free)
        refused(api.put("/files/film.mp4", content=os.urandom(2_000_000), reason="test"), 507, "storage_full")
        refused(api.post("/redact", {"text": "secret", "reason": "test"}), 507, "storage_full")
    leave_free(0)
    refused(create("another"), 507, "storage_full")

    (disk / "filler").unlink()
    ok(create("another"))
    api.edit("log", append="room")
    ok(api.post("/redact", {"text": "secret", "reason": "test"}))
    assert api.text("log").split() == ["[redacted]", *lines[1:], "room"]
    shutil.copytree(disk, tmp_path / "copy", ignore=shutil.ignore_patterns("scratch", "*.search.*", "*-shm"))
    with Store(Settings(data=tmp_path / "copy")) as copy:
        assert verify(copy) == []
