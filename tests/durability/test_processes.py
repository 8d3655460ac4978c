"""Real servers, commands and git on one data folder at the same time."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import pytest

from notestore.git.packing import FRESH_LIMIT, repack
from notestore.storage.file_locks import locked
from notestore.store import Store
from notestore.times import system_clock
from notestore.verify.data_folder import verify
from tests.support import Api, fsck, git, ok, refused

WRITERS = 16


def append(api, path, line):
    body = {"append": line, "reason": "test"}
    return api.patch(f"/notes/{path}", body, headers={"Idempotency-Key": line})


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_sound(store, repository):
    fsck(repository)
    # The servers wrote by the real clock.
    with Store(store.settings) as today:
        assert verify(today) == []


def test_each_write_is_there_exactly_once_however_often_the_server_is_killed(
    serve, api, store, repository, long
):
    """Appends have no baseRevision, so only the idempotency key keeps a retry from doubling a line."""
    for note in range(4):
        api.write(f"log-{note}", "")
    chance, enough, acknowledged, retried = random.Random(0), threading.Event(), {}, set()
    server = serve("--workers", 2)

    def keep_writing(writer):
        for number in count():
            line = f"{writer}-{number}"
            while line not in acknowledged:
                try:
                    with httpx2.Client(
                        base_url=server.url, timeout=120, trust_env=False, verify=False
                    ) as own:
                        acknowledged[line] = ok(append(Api(own, api.key), f"log-{writer % 4}", line))
                except httpx2.TransportError:
                    retried.add(line)
                    assert not enough.is_set() or server.process.poll() is None
                    time.sleep(0.05)
            if enough.is_set():
                return

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(keep_writing, writer) for writer in range(WRITERS)]
        try:
            for _ in range(40 if long else 3):
                goal = len(acknowledged) + chance.randrange(20, 120)
                until(lambda goal=goal: len(acknowledged) >= goal or any(each.done() for each in writers))
                time.sleep(chance.random() / 50)
                server.kill()
                server = serve("--workers", 2)
        finally:
            enough.set()
        for writer in writers:
            writer.result()
    assert server.stop() == ""

    assert retried
    assert sorted(" ".join(api.notes().values()).split()) == sorted(acknowledged)
    for line, reply in acknowledged.items():
        # Revision 1 is empty, so the reply, first or replayed, also says where the line must stand.
        assert api.text(reply["path"]).split()[reply["revision"] - 2] == line
    assert int(git(repository, "rev-list", "--count", "main")) == 1 + 4 + len(acknowledged)
    assert_sound(store, repository)


def test_of_sixteen_writers_with_one_base_revision_in_two_processes_one_wins(serve, api, long):
    doors = [serve().api(api.key), serve().api(api.key)]
    api.write("plan", "start")
    together = threading.Barrier(WRITERS)

    def attempt(writer, base):
        together.wait()
        body = {"content": f"{writer} on {base}", "baseRevision": base, "reason": "test"}
        return doors[writer % 2].put("/notes/plan", body)

    with ThreadPoolExecutor(WRITERS) as pool:
        for base in range(1, 200 if long else 6):
            replies = list(pool.map(attempt, range(WRITERS), [base] * WRITERS))
            (winner,) = [writer for writer, reply in enumerate(replies) if reply.is_success]
            for reply in replies[:winner] + replies[winner + 1 :]:
                refused(reply, 409, "conflict")
            for door in doors:
                note = door.read("plan")
                assert (note["revision"], note["content"]) == (base + 1, f"{winner} on {base}")


@pytest.mark.parametrize(
    "tidy", [repack, lambda path: git(path, "gc", "--prune=now")], ids=["packing", "git gc"]
)
@pytest.mark.parametrize("clock", [system_clock], ids=["by the server's clock"])
def test_a_write_is_read_at_once_in_another_process_while_packs_come_and_go(
    serve, api, store, repository, tidy, long
):
    doors = [serve().api(api.key), api]
    rounds = 1000 if long else FRESH_LIMIT // 2

    def write_and_read(writer):
        for base in range(rounds):
            doors[writer % 2].write(f"note-{writer}", f"{writer} after {base}", base)
            assert doors[1 - writer % 2].text(f"note-{writer}") == f"{writer} after {base}"

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write_and_read, writer) for writer in range(4)]
        while not all(writer.done() for writer in writers):
            # A git gc may give up when our packing removes a pack under it. It must not do harm.
            with suppress(AssertionError):
                tidy(repository)
            time.sleep(0.1)
        for writer in writers:
            writer.result()
    for seq in range(1, rounds + 1):
        assert doors[0].history("note-1", view="revision", seq=seq)["content"] == f"1 after {seq - 1}"
    assert_sound(store, repository)


def test_sigterm_finishes_the_writes_under_way(serve, api, repository):
    server = serve()
    door = server.api(api.key)
    door.write("first", "text")

    def is_waiting():
        with open("/proc/locks") as locks:
            return any("->" in line and f":{repository.stat().st_ino} " in line for line in locks)

    def is_stopping():
        with httpx2.Client(trust_env=False, verify=False) as client:
            try:
                return not client.get(f"{server.url}/healthz", timeout=1)
            except httpx2.TransportError:
                return True

    if not os.path.exists("/proc/locks"):
        pytest.skip("Only Linux shows who is waiting for a lock.")
    with ThreadPoolExecutor(1) as pool:
        with locked(repository):
            writing = pool.submit(door.write, "second", "under way")
            until(is_waiting)
            server.process.send_signal(signal.SIGTERM)
            until(is_stopping)
        assert writing.result()["revision"] == 1
    assert server.process.wait(60) in (0, -signal.SIGTERM)
    assert api.text("second") == "under way"


def test_the_data_folder_and_all_in_it_is_the_owners_alone(command, serve, data, tmp_path):
    before = os.umask(0)
    try:
        key = command.json("workspace", "create", "default")["key"]
        api = serve(env={"NOTESTORE_REQUESTS_PER_MINUTE": "1000"}).api(key)
        api.write("a", "a secret")
        ok(api.put("/files/film.mp4", content=os.urandom(2_000_000), reason="test"))
        ok(api.post("/redact", {"text": "secret", "reason": "test"}))
        ok(api.get("/search", q="redacted"))
        git(tmp_path, "clone", f"{api.client.base_url.copy_with(username='k', password=key)}/git/default.git")
        git(tmp_path / "default", "mv", "a.md", "b.md")
        git(tmp_path / "default", "commit", "-m", "Rename")
        git(tmp_path / "default", "push")
        command("maintain")
        api.write("c", "fresh")
    finally:
        os.umask(before)
    modes = {}
    for path in (data, *data.rglob("*")):
        with suppress(FileNotFoundError):
            modes[path] = path.stat().st_mode
    assert [path for path, mode in modes.items() if mode & 0o077] == []
