import shutil
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from notestore.errors import NotestoreError, Unauthorized
from notestore.sync.watching import watch
from tests.support import ok
from tests.sync.folders import eventually


@contextmanager
def watching(folder):
    """Gives the list of its passes' outcomes so far."""
    stop, outcomes = threading.Event(), []

    def run():
        try:
            with folder.opened() as opened:
                outcomes.extend(watch(opened, stop))
        except NotestoreError as error:
            outcomes.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        eventually(lambda: outcomes)
        yield outcomes
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def watched():
    with ExitStack() as held:
        yield lambda folder: held.enter_context(watching(folder))


def holds(folder, files):
    def is_so():
        try:
            return folder.files() == files
        except FileNotFoundError:
            return False

    eventually(is_so)


def test_changes_reach_a_second_watched_folder(folders, watched, api):
    one, two = folders("one"), folders("two", remote=True)
    watched(one), watched(two)
    one.write("deep/down/plan.md", "first\n")
    one.write("other.md", "other\n")
    holds(two, one.files())
    two.move("deep", "moved")
    holds(one, {"moved/down/plan.md": "first\n", "other.md": "other\n"})
    two.write("moved/down/plan.md", "second\n")
    (two / "other.md").unlink()
    holds(one, {"moved/down/plan.md": "second\n"})
    one.write("moved/down/plan.md", "third\n")
    holds(two, {"moved/down/plan.md": "third\n"})


@pytest.mark.parametrize("side", ["disk", "workspace"])
def test_a_watcher_is_not_woken_by_its_own_writes_and_does_not_poll(folders, watched, api, network, side):
    api.write("plan", "first\n")
    vault = folders("vault", remote=True)
    outcomes = watched(vault)
    if side == "disk":
        vault.write("plan.md", "second\n")
    else:
        steps = [{"op": "write", "path": path, "content": "text"} for path in ("a/b/c", "d")]
        ok(
            api.post(
                "/batch",
                {"operations": [*steps, {"op": "edit", "path": "plan", "append": "x"}], "reason": "x"},
            )
        )
    eventually(lambda: outcomes[-1].sent.updated + outcomes[-1].received.updated)
    requests, passes = [], len(outcomes)
    network.on_request = requests.append
    time.sleep(1)
    assert (len(outcomes), requests) == (passes, [])


def test_a_watcher_goes_on_after_a_lost_network(folders, watched, api, network):
    vault = folders("vault", remote=True)
    outcomes = watched(vault)
    network.on_request = lambda piece: True
    network.cut()
    vault.write("mine.md", "one\n")
    api.write("theirs", "two\n")
    eventually(lambda: isinstance(outcomes[-1], NotestoreError))
    network.on_request = lambda piece: False
    holds(vault, {"mine.md": "one\n", "theirs.md": "two\n"})
    api.write("theirs", "three\n", 1)
    holds(vault, {"mine.md": "one\n", "theirs.md": "three\n"})
    assert api.text("mine") == "one\n"


def test_a_watcher_goes_on_after_a_sleep_that_left_its_connection_silent(
    folders, watched, api, network, monkeypatch
):
    vault = folders("vault", remote=True)
    watched(vault)
    awake = threading.Event()
    network.on_reply = lambda piece: b"data: " in piece and not awake.wait(60)
    api.write("theirs", "text\n")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 100)
    holds(vault, {"theirs.md": "text\n"})
    awake.set()


def test_a_watcher_waits_for_a_folder_that_went_away(vault, watched, api, tmp_path):
    vault.write("plan.md", "first\n")
    vault.sync()
    outcomes = watched(vault)
    shutil.copytree(vault.root, tmp_path / "away")
    shutil.rmtree(vault.root)
    eventually(lambda: isinstance(outcomes[-1], NotestoreError))
    (tmp_path / "away").rename(vault.root)
    eventually(lambda: not isinstance(outcomes[-1], NotestoreError))
    vault.write("plan.md", "second\n")
    eventually(lambda: api.text("plan") == "second\n")
    assert len(api.activity()) == 2


def test_a_watcher_ends_when_its_key_is_revoked(folders, watched, api):
    laptop = api.with_key("laptop")
    outcomes = watched(folders("vault", laptop.key, remote=True))
    ok(api.delete(f"/keys/{laptop.prefix}"))
    eventually(lambda: isinstance(outcomes[-1], Unauthorized))


def test_a_watcher_waits_for_both_ends_of_a_swap(vault, watched, api):
    vault.write("a.md", "one\n")
    vault.write("b.md", "two\n")
    watched(vault)
    eventually(lambda: api.paths() == ["a", "b"])
    ids = [api.read(path)["id"] for path in "ab"]
    for name, to in (("a.md", ".spare"), ("b.md", "a.md"), (".spare", "b.md")):
        vault.move(name, to)
        time.sleep(0.02)
    eventually(lambda: api.notes() == {"a": "two\n", "b": "one\n"})
    assert [api.read(path)["id"] for path in "ba"] == ids


def test_a_file_that_follows_a_move_is_not_taken_for_one_that_is_being_written(vault, watched, api):
    ok(api.put("/files/photo.png", content=b"png", reason="test"))
    vault.sync()
    api.move("photo.png", "album/photo.png", 1, kind="attachment")
    first = watched(vault)[0]
    assert (first.received.moved, first.waiting) == (1, [])
