"""Backup beside sixteen writers, recovery and verification, each against the git program in the same run.

Run from the top of the repository: python -m benchmarks.backup GIT_REPOSITORY_OF_NOTES
"""

import resource
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import Command, Server, git, ok

WRITERS = 16


def timed(name, job):
    """CPU is that of the commands that finish meanwhile, which leaves out the server."""
    wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = job()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    print(f"{name:34} {time.perf_counter() - wall:6.2f} s, CPU {cpu:5.2f} s")
    return result


def keep_writing(api, writer, acknowledged, stop):
    number = 0
    while not stop.is_set():
        path = f"busy/{writer}/{(number := number + 1)}"
        acknowledged.append((path, api.write(path, path, idempotencyKey=path)))


def back_up_while_busy(api, command, backup):
    acknowledged, stop = [], threading.Event()
    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(keep_writing, api, writer, acknowledged, stop) for writer in range(WRITERS)]
        try:
            time.sleep(1)
            before = list(acknowledged)
            timed("backup beside 16 writers", lambda: command.json("backup", backup))
            print(f"  {len(before)} writes acknowledged before it, {len(acknowledged) - len(before)} during")
            timed("verify beside 16 writers", lambda: command("verify"))
        finally:
            stop.set()
    for writer in writers:
        writer.result()
    return before


def compare(api, again, acknowledged):
    for path, reply in acknowledged:
        assert again.text(path) == path
        assert again.write(path, path, idempotencyKey=path) == reply
    for path in again.paths()[::20]:
        assert again.history(path) == api.history(path)
    newest = again.activity(limit=200)
    assert newest == api.activity(limit=200, before=newest[0]["id"] + 1)
    assert ok(again.get("/keys")) == ok(api.get("/keys"))
    print("  every one is there and replays; history, activity and keys are the same")


def main(corpus, scratch):
    command, recovered, backup = Command(scratch / "data"), Command(scratch / "recovered"), scratch / "backup"
    key = command.json("workspace", "create", "default")["key"]
    command("import", corpus)
    repository = command.data / "workspaces" / "default.git"
    print(f"{git(repository, 'rev-list', '--count', 'main').strip()} commits")
    timed("starting a command", lambda: command("workspace", "list"))
    timed("git bundle create", lambda: git(repository, "bundle", "create", scratch / "bundle", "main"))
    first = timed("first backup", lambda: command.json("backup", backup))["bytesWritten"]
    timed("git clone of the bundle", lambda: git(scratch, "clone", "--bare", "bundle", "clone"))
    timed("recover", lambda: Command(scratch / "quiet")("recover", backup))
    timed("git fsck --strict", lambda: git(repository, "fsck", "--strict"))
    timed("verify", lambda: command("verify"))
    servers = [Server(command)]
    try:
        api = servers[0].api(key)
        for path in api.paths()[::7][:10]:
            api.edit(path, append="One more line.")
        second = timed("second backup, after ten edits", lambda: command.json("backup", backup))[
            "bytesWritten"
        ]
        print(f"  {second:,} bytes after {first:,}: {second / first:.2%}")
        acknowledged = back_up_while_busy(api, command, scratch / "busy")
        recovered("recover", scratch / "busy")
        servers.append(Server(recovered))
        compare(api, servers[1].api(key), acknowledged)
    finally:
        for server in servers:
            server.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
