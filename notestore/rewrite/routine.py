"""The one routine that removes anything from a history.

The new history and its index are built and checked in a scratch folder while writes go on. Writers
wait only while the last few changes are replayed and the ref is moved. A crash before that move
leaves the old history, and one after it the new; either way a marker has the next run clear away
the objects of the other.
"""

import errno
import re
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from notestore.durable import sync_folder
from notestore.errors import storage_failure
from notestore.git.packing import packing_lock
from notestore.git.program import complaint
from notestore.git.repository import Repository
from notestore.rewrite.audit import Audit
from notestore.rewrite.edit import Edit
from notestore.rewrite.replay import Replay
from notestore.search.indexing import erase
from notestore.store import Access
from notestore.workspace.draft import Draft
from notestore.workspace.workspace import Workspace, repository_path

T = TypeVar("T")

_MARKER = "rewriting"
_SHORT_TAIL = 32
_ROUNDS = 8
_GIT_LACKS_ROOM = re.compile("No space left|Out of diskspace|quota exceeded")


def exclusively(access: Access) -> AbstractContextManager[object]:
    """Hold this from deciding on an edit until `rewrite` returns."""
    return access.store.leases.hold("rewrite", access.record.id)


def is_unfinished(repository: Path) -> bool:
    return (repository / _MARKER).exists()


def has_leftovers(repository: Repository) -> bool:
    """Whether a crash left object files that git does not list, and that only a rewrite clears away."""
    folder = repository.path / "objects" / "pack"
    with packing_lock(repository.path), repository.log.lock_copy():
        return is_unfinished(repository.path) or any(
            not file.with_suffix(".idx").exists() for file in folder.iterdir()
        )


def rewrite(access: Access, edit: Edit, finish: Callable[[Draft], T]) -> T:
    """`finish` runs on the new history while writers wait. It may add a change, or raise to stop."""
    store, record, live = access.store, access.record, access.workspace
    with _git_explained(), store.scratch() as scratch, ThreadPoolExecutor(1) as idle:
        (scratch / "workspaces").mkdir()
        replay = Replay(
            live.repository, edit, repository_path(scratch, record.name), scratch / "combined.git"
        )
        audit = Audit(replay)
        staged = Workspace(scratch, record, store.workspaces, store.settings, store.clock, idle)
        with closing(staged), packing_lock(replay.new.path):
            replay.copy()
            for _ in range(_ROUNDS):
                audit.check()
                access.read(lambda view: None)
                staged.submit(access.caller, lambda draft: None).result()
                if replay.catch_up() <= _SHORT_TAIL:
                    break
            live.repository.log.prepare_replacement(replay.new.log)
            with packing_lock(live.repository.path), live.repository.log.lock():
                live.repository.log.pull()
                replay.catch_up()
                audit.check()
                result = staged.submit(access.caller, finish).result()
                staged.close()
                _switch(live, staged)
    erase_derived(access)
    # What killed processes left there may hold the removed text.
    store.sweep_scratch()
    sync_folder(scratch.parent)
    if store.cluster:
        store.cluster.after_rewrite(record)
    (live.repository.path / _MARKER).unlink()
    return result


def erase_derived(access: Access) -> None:
    """Remove what was derived from a history that has been replaced."""
    erase(access.store, access.record)


def _switch(live: Workspace, staged: Workspace) -> None:
    repository = live.repository
    (repository.path / _MARKER).touch(mode=0o600)
    sync_folder(repository.path)
    with repository.log.replace(staged.repository.log):
        live.index.replace(staged.index.path)


@contextmanager
def _git_explained() -> Iterator[None]:
    try:
        yield
    except subprocess.CalledProcessError as error:
        said = complaint(error)
        code = errno.ENOSPC if _GIT_LACKS_ROOM.search(said) else errno.EIO
        raise storage_failure(OSError(code, f"git failed: {said}")) from error
