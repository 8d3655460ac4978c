"""Attachments and export, each against the git program doing the same job in the same run.

Run from the top of the repository: python -m benchmarks.files
"""

import os
import resource
import subprocess
import tempfile
import time
import tracemalloc
from collections import deque
from contextlib import closing
from functools import partial
from pathlib import Path

from notestore.export.archive import Archive
from notestore.export.contents import Export
from notestore.git.program import git_environment
from notestore.git.streaming import PIECE_BYTES, read_blob
from notestore.operations.attachments import find_attachment, store_attachment
from notestore.operations.batch import batch
from notestore.settings import MIB, Settings
from notestore.store import Store


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(job):
    wall, used = time.perf_counter(), cpu()
    job()
    return time.perf_counter() - wall, cpu() - used


def compare(name, job, repository, *arguments):
    command = ["git", f"--git-dir={repository}", *arguments]
    wall, used = timed(job)
    git_wall, git_used = timed(
        partial(subprocess.run, command, stdout=subprocess.DEVNULL, env=git_environment(), check=True)
    )
    print(
        f"{name}: {wall:.2f} s, {used:.2f} s of CPU;"
        f" {wall / git_wall:.2f} and {used / git_used:.2f} times git {arguments[0]}"
    )


def attachments(access, folder):
    (source := folder / "noise").write_bytes(os.urandom(100 * MIB))
    repository = access.workspace.repository
    subprocess.run(["git", "init", "--quiet", "--bare", folder / "plain.git"], check=True)
    with source.open("rb") as stream:
        pieces = iter(partial(stream.read, PIECE_BYTES), b"")
        upload = partial(store_attachment, access, pieces, path="noise.bin", reason="benchmark")
        compare("store 100 MiB", upload, folder / "plain.git", "hash-object", "-w", source)
    blob = find_attachment(access, path="noise.bin").blob
    download = partial(deque, read_blob(repository, blob), 0)
    compare("read 100 MiB", download, repository.path, "cat-file", "blob", blob.oid)


def exports(access, count):
    for start in range(0, count, 1000):
        notes = range(start, start + 1000)
        writes = [{"op": "write", "path": f"f{start}/n{n}", "content": f"note {n}\n" * 80} for n in notes]
        batch(access, operations=writes, reason="benchmark")

    def export():
        with closing(Archive(access, Export())) as archive:
            deque(archive, 0)

    compare(
        f"zip {count:,} notes", export, access.workspace.repository.path, "archive", "--format=zip", "main"
    )
    tracemalloc.start()
    export()
    print(f"  Python's heap grows by at most {tracemalloc.get_traced_memory()[1] / MIB:.1f} MiB")
    tracemalloc.stop()


def main():
    with tempfile.TemporaryDirectory() as folder, Store(Settings(data=Path(folder) / "data")) as store:
        attachments(store.access(store.create_workspace("files").name), Path(folder))
        for count in (2_000, 20_000):
            exports(store.access(store.create_workspace(f"notes-{count}").name), count)


if __name__ == "__main__":
    main()
