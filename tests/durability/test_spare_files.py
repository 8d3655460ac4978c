"""In a run of writes, each one's files have been made ahead."""

import errno
import os
import subprocess
import sys
import time
from itertools import count, product
from textwrap import dedent

import pytest

from notestore.operations.writing import write
from notestore.verify.data_folder import verify
from tests.support import fsck, git, spare_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has files without a name.")


@pytest.fixture
def add_note(access):
    numbers = count()
    return lambda: write(access, path=f"n{next(numbers)}", content="text", reason="test")


@pytest.fixture
def spares(add_note, data):
    for _ in range(6):
        add_note()
    deadline = time.monotonic() + 30
    while len(spare_files(data)) < 15 and time.monotonic() < deadline:
        time.sleep(0.01)
    return spare_files(data)


def test_a_single_write_makes_none(add_note, data):
    add_note()
    assert spare_files(data) == set()


def test_a_write_takes_three_that_only_the_owner_can_read(spares, add_note, repository):
    before = set(repository.glob("objects/pack/*"))
    add_note()
    new = [repository / "refs/heads/main", *set(repository.glob("objects/pack/*")) - before]
    assert [(file.stat().st_ino in spares, file.stat().st_mode & 0o777) for file in new] == [
        (True, 0o600)
    ] * 3


def test_what_a_dead_writer_left_is_not_in_the_way(spares, add_note, repository, store):
    for name in ("objects/pack/tmp_pack", "objects/pack/tmp_idx", "refs/heads/main.lock"):
        (repository / name).write_bytes(bytes(100_000))
    add_note()
    fsck(repository)
    assert verify(store) == []


def test_writes_go_on_where_no_spare_can_be_given_a_name(spares, add_note, store, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    with monkeypatch.context() as patch:
        patch.setattr(os, "link", refuse)
        for _ in range(20):
            add_note()
    assert verify(store) == []


def test_few_stay_open_however_long_the_run_and_none_after_closing(add_note, store, data):
    for _ in range(60):
        add_note()
    assert 0 < len(spare_files(data)) < 30
    store.close()
    assert not [link for link in os.scandir("/proc/self/fd") if str(data / "workspaces") in os.readlink(link)]


def run_program(source, data):
    start = "import gc, os, sys, time, notestore\nfrom tests.support import spare_files\n"
    subprocess.run([sys.executable, "-c", start + dedent(source), data], check=True, timeout=120)


def test_a_forked_child_and_its_parent_never_write_into_the_same_file(data):
    source = """
        import threading
        notes = notestore.open(sys.argv[1])
        def write(who, count):
            for number in range(count):
                notes.write(f"{who}/{number}", f"{who} {number}", reason="test")
        write("before", 10)
        while any(thread.name == "notestore-writer" for thread in threading.enumerate()):
            time.sleep(0.05)
        assert spare_files(sys.argv[1])
        if (child := os.fork()) == 0:
            write("child", 3)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        write("parent", 3)
        notes.close()
    """
    run_program(source, data)
    fsck(data / "workspaces" / "default.git")
    for who, number in product(("child", "parent"), range(3)):
        assert (
            git(data / "workspaces" / "default.git", "show", f"main:{who}/{number}.md") == f"{who} {number}"
        )


def test_a_store_that_is_dropped_without_closing_keeps_none_open(data):
    source = """
        notes = notestore.open(sys.argv[1])
        while not spare_files(sys.argv[1]):
            notes.write(str(time.time_ns()), "text", reason="test")
        del notes
        while spare_files(sys.argv[1]):
            gc.collect()
            time.sleep(0.05)
    """
    run_program(source, data)
