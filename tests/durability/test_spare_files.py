"""In a run of writes, each one's files have been made ahead."""

import errno
import os
import sys
import time
from itertools import count

import pytest

from notestore.operations.writing import write
from notestore.verify.data_folder import verify
from tests.support import fsck, spare_files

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
