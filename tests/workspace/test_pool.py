import gc
import os
import resource
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from notestore.operations.reading import read
from notestore.operations.writing import write
from notestore.store import Store
from notestore.workspace import writer
from notestore.workspace.pool import default_size
from tests.support import git


def open_under(data):
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found.append(os.readlink(descriptor))
    return [name for name in found if name.startswith(str(data))]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="Needs /proc.")
@pytest.mark.settings(open_workspaces=2)
def test_workspaces_are_closed_without_waiting_for_the_garbage_collector(store, data):
    gc.disable()
    try:
        for number in range(12):
            store.create_workspace(f"w{number}")
        for base in range(2):
            for number in range(12):
                access = store.access(f"w{number}")
                write(access, path="a", content=f"{number} {base}", base_revision=base, reason="test")
                assert read(access, path="a").content == f"{number} {base}"
        store.close()
        assert open_under(data / "index") == open_under(data / "workspaces") == []
    finally:
        gc.enable()


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="Needs /proc.")
@pytest.mark.settings(open_workspaces=100)
def test_a_workspace_at_rest_holds_no_pack_and_sees_what_others_wrote(store, settings, data):
    first = store.access(store.create_workspace("first").name)
    write(first, path="a", content="one", reason="test")
    for number in range(40):
        store.open(store.create_workspace(f"w{number}"))
    assert store.is_open(first.record.id)
    assert not [name for name in open_under(data / "workspaces" / "first.git") if name.endswith(".pack")]
    with Store(settings) as other:
        write(other.access("first"), path="b", content="two", reason="test")
    write(first, path="a", content="three", base_revision=1, reason="test")
    assert [read(first, path=path).content for path in "ab"] == ["three", "two"]
    assert git(data / "workspaces" / "first.git", "ls-tree", "--name-only", "main").split()[-2:] == [
        "a.md",
        "b.md",
    ]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="Needs /proc.")
@pytest.mark.settings(open_workspaces=2)
def test_a_workspace_that_makes_way_is_closed_even_while_another_is_slow_to_close(store, data, monkeypatch):
    monkeypatch.setattr(writer, "_IDLE_SECONDS", 60)
    ended = threading.Event()
    store.access(store.create_workspace("slow").name).submit(lambda draft: ended.wait())
    try:
        for number in range(12):
            write(
                store.access(store.create_workspace(f"w{number}").name), path="a", content="", reason="test"
            )
        deadline = time.monotonic() + 20
        # Two are in the pool, and two wait to be closed.
        while (held := sum(name.endswith("-shm") for name in open_under(data / "index"))) > 4:
            assert time.monotonic() < deadline, f"{held} are still open"
            time.sleep(0.01)
    finally:
        ended.set()


@pytest.mark.parametrize(("files", "size"), [(256, 8), (1024, 32), (4096, 438), (8192, 1024)])
def test_the_number_kept_open_follows_the_limit_on_open_files(files, size):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] != resource.RLIM_INFINITY and limits[1] < files:
        pytest.skip("The hard limit is lower.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, limits[1]))
    try:
        assert (default_size(shared=False), default_size(shared=True)) == (size, min(size, 32))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
