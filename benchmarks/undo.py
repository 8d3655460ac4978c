"""What it costs to undo a long run, and to ask for blame again.

Run from the top of the repository: python -m benchmarks.undo [GIT-REPOSITORY FILE]
Blame is measured on the history of that file, and left out if none is named.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pygit2
from pygit2.enums import SortMode

from notestore.operations.history import history
from notestore.operations.rollback.plan import rollback
from notestore.operations.workspaces import create_workspace
from notestore.operations.writing import edit, write
from notestore.settings import Settings
from notestore.store import Store


def cpu_seconds(job):
    """Of this thread, so that packing in the background is not counted."""
    started = time.thread_time()
    job()
    return time.thread_time() - started


def long_run(access, appends):
    path, run = f"log-{appends}", f"run-{appends}"
    write(access, path=path, content="# Log\n", reason="start")
    requests = (
        edit.parse({"path": path, "append": f"- {who} entry {number}\n", "reason": "log", "run": tag})
        for number in range(appends)
        for who, tag in (("agent", run), ("person", None))
    )
    for future in [edit.submit(access, request) for request in requests]:
        future.result()
    planning = cpu_seconds(lambda: rollback(access, run=run, dry_run=True))
    waits = []
    with ThreadPoolExecutor(1) as other:
        undoing = other.submit(rollback, access, run=run, reason="undo")
        while not undoing.done():
            started = time.perf_counter()
            write(access, path=f"{run}/{len(waits)}", content="x", reason="meanwhile")
            waits.append(time.perf_counter() - started)
            time.sleep(0.01)
    assert undoing.result().applied
    left = history(access, path=path, view="revision").content
    assert left == "# Log\n" + "".join(f"- person entry {number}\n" for number in range(appends))
    print(
        f"{appends:,} appends each: {planning:.2f} s of CPU; another writer waited {max(waits):.2f} s at most"
    )
    return planning


def blame_again(access, repository, file):
    repository = pygit2.Repository(repository)
    commits = repository.walk(repository.head.target, SortMode.TOPOLOGICAL | SortMode.REVERSE)
    commits.simplify_first_parent()
    revision, last = 0, None
    for commit in commits:
        if file in commit.tree and (blob := commit.tree[file]).id != last:
            fields = {"content": blob.data.decode(), "base_revision": revision, "reason": "replay"}
            revision, last = write(access, path="blamed", **fields).revision, blob.id
    first = cpu_seconds(lambda: history(access, path="blamed", view="blame"))
    edit(access, path="blamed", append="One more line.\n", reason="more")
    again = cpu_seconds(lambda: history(access, path="blamed", view="blame"))
    print(f"Blame of {revision:,} revisions: {first:.3f} s of CPU, then {again:.3f} s ({again / first:.1%})")


def main():
    with tempfile.TemporaryDirectory() as work, Store(Settings(data=Path(work))) as store:
        create_workspace(store, workspace="default")
        access = store.access("default")
        short, long = long_run(access, 500), long_run(access, 2000)
        print(f"Four times the run costs {long / short:.1f} times as much")
        if sys.argv[1:]:
            blame_again(access, *sys.argv[1:])


if __name__ == "__main__":
    main()
