"""The background loops that keep each workspace's derived tables and vectors level with its history.

Indexing holds the GIL. So a large backlog is left to a short-lived process of low priority.
"""

import logging
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from notestore.control.workspaces import WorkspaceRecord
from notestore.derived import tables
from notestore.derived.files import file_path
from notestore.errors import NotestoreError
from notestore.index.rows import State
from notestore.index.snapshot import NEWEST
from notestore.links.tables import LINKS
from notestore.search.meaning.vectors import drop_gone, embed_batch
from notestore.search.removed import REMOVED
from notestore.search.tables import SEARCH
from notestore.settings import MIB
from notestore.store import Access, Store
from notestore.workspace.view import View

TABLES: list[tables.Tables] = [SEARCH, LINKS, REMOVED]
"""All derived tables, in the order in which they are filled."""

_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_IDLE_SHARE = 0.005
"""Of one core, for looking at the logs: with many workspaces the pause grows instead."""
_FIRST_RETRY_SECONDS = 60
_DEFER_SECONDS = 10
_DEFER_SECONDS_EACH = 0.2
"""For each workspace that is being written to. A commit of the tables costs as much as many notes."""
_LITTLE_BYTES = MIB // 4
"""A search takes in this backlog within about a tenth of a second."""
_MUCH_BYTES = MIB // 2
"""This one would hold the GIL for longer than a process takes to start."""
_BYTES_OF_A_REVISION = 1024
_NICENESS = 10
_QUIET_ROUNDS = 2
_OPEN_IN_THE_PROCESS = 8

_Batch = Callable[[Access, int], bool]
"""Does some work, and tells whether nothing is left up to an entry."""

log = logging.getLogger(__name__)


def index_batch(access: Access, until: int = NEWEST) -> bool:
    """Do about half a second of indexing, and tell whether nothing is left up to an entry."""
    return all(tables.fill_batch(access, each, until) for each in TABLES)


def erase(store: Store, record: WorkspaceRecord) -> None:
    """Remove what was derived from a history. Call it once a rewrite is published, without the log's lock."""
    access = store.unattended(record)
    for each in TABLES:
        tables.erase(access, each)
    drop_gone(access)


def keep_indexed(store: Store, stop: threading.Event) -> None:
    process_from = 0.0
    for behind, due in _rounds(store, stop, SEARCH.name):
        if time.monotonic() >= process_from and any(watch.backlog() > _MUCH_BYTES for watch in due):
            if not _index_in_a_process(store, stop):
                process_from = time.monotonic() + _FIRST_RETRY_SECONDS
            for watch in behind:
                watch.filed = None
        _work(due, stop, index_batch)


def keep_embedded(store: Store, stop: threading.Event) -> None:
    """A loop of its own, since it may take hours to catch up."""
    if store.settings.embedding_model:
        for _, due in _rounds(store, stop, "vectors"):
            _work(due, stop, lambda access, until: embed_batch(access))
    stop.wait()


def _work(due: "list[_Watch]", stop: threading.Event, batch: _Batch) -> None:
    for watch in due:
        if not stop.is_set():
            watch.work(batch)


def _rounds(store: Store, stop: threading.Event, name: str) -> "Iterator[tuple[list[_Watch], list[_Watch]]]":
    """The workspaces that have changed, and those of them that are due for a batch. It opens no other."""
    watches: dict[tuple[str, str], _Watch] = {}
    while not stop.is_set():
        started = time.thread_time()
        # A node of a cluster indexes only the workspaces that it has a copy of.
        here = (
            each for each in store.workspaces.all() if not store.cluster or store.cluster.cache.has(each.name)
        )
        records = {(each.id, each.settings.language): each for each in here}
        watches = {
            key: watches.get(key) or _Watch(store.unattended(each), name) for key, each in records.items()
        }
        behind = [watch for watch in watches.values() if watch.look()]
        patience = _DEFER_SECONDS_EACH * sum(watch.is_moving for watch in behind)
        due = [watch for watch in behind if watch.is_due(patience)]
        pause = max(_PAUSE_SECONDS, (time.thread_time() - started) / _IDLE_SHARE)
        yield behind, due
        if not any(watch.is_unfinished for watch in due):
            stop.wait(min(pause, _LONGEST_PAUSE_SECONDS))


class _Watch:
    def __init__(self, access: Access, name: str) -> None:
        self.is_moving = self.is_unfinished = False
        self.filed: int | None = None
        """The entry that the search tables were last seen to have reached."""
        self._access = access
        self._file = file_path(access.store.data, access.record.name, name)
        self._indexed: str | None = None
        self._seen: str | None = None
        self._goal = State(None, 0, 0, 0)
        """Where the log was when the work under way began."""
        self._behind_since: float | None = None
        self._not_before = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def look(self) -> bool:
        """Whether there may be work."""
        self.is_moving = False
        if time.monotonic() < self._not_before:
            return False
        with suppress(NotestoreError, OSError):
            tip = self._access.store.log(self._access.record).head()
            self.is_moving, self._seen = self._seen not in (None, tip), tip
            if tip == self._indexed and self._file.exists():
                return False
        self._behind_since = self._behind_since or time.monotonic()
        return True

    def is_due(self, patience: float) -> bool:
        """A burst of writes gets the processor first, and a note that it edits often is indexed once."""
        waited = time.monotonic() - (self._behind_since or 0)
        if self.is_moving and waited < _DEFER_SECONDS:
            return self.is_unfinished
        return self.is_unfinished or waited >= patience or self.backlog() > _LITTLE_BYTES

    def backlog(self) -> int:
        """At most about how many bytes wait to be indexed. If that cannot be told, `work` will say why."""

        def measure(view: View) -> int:
            if self.filed is None:
                self.filed = tables.peek(view, SEARCH, lambda connection: None)[1]
            revisions, size = view.index.notes_written_after(self.filed)
            return revisions * _BYTES_OF_A_REVISION + size

        with suppress(NotestoreError):
            return self._access.read(measure)
        return 0

    def work(self, batch: _Batch) -> None:
        """One workspace's trouble does not stop the others.

        What is written meanwhile waits for the next time. Otherwise a long burst would keep a core busy
        with texts that are about to be replaced, and all tables but the first would never be reached.
        """
        goes_on, self.is_unfinished, self.filed = self.is_unfinished, False, None
        try:
            if not goes_on:
                self._goal = self._access.read(lambda view: view.index.state)
            self.is_unfinished = not batch(self._access, self._goal.entry)
        except (NotestoreError, OSError, sqlite3.Error) as error:
            log.warning("%s could not be indexed for search: %s", self._access.record.name, error)
            # An error that a rebuild does not cure must not keep a core busy with rebuilding.
            self._not_before = time.monotonic() + self._retry_seconds
            self._retry_seconds *= 2
            return
        if not self.is_unfinished:
            self._indexed, self._behind_since = self._goal.tip, None
            self._retry_seconds = _FIRST_RETRY_SECONDS


def _index_in_a_process(store: Store, stop: threading.Event) -> bool:
    """Wait while another process takes this loop's place. False if it failed."""
    settings = store.settings.model_copy(update={"data": store.data, "open_workspaces": _OPEN_IN_THE_PROCESS})
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        # In a group of its own it misses Ctrl-C, and ends when its input does.
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0) as process:
            assert process.stdin
            pickle.dump(settings, process.stdin)
            process.stdin.flush()
            while process.poll() is None and not stop.wait(_PAUSE_SECONDS / 4):
                pass
        fault = process.returncode and f"it ended with status {process.returncode}"
    except OSError as error:
        fault = str(error)
    if fault:
        log.warning("The process for indexing failed, so the server does the work itself: %s", fault)
    return not fault


def main() -> None:
    """The process of `_index_in_a_process`. It ends once no workspace has much left, or its input ends."""
    os.nice(_NICENESS)
    settings, stop = pickle.load(sys.stdin.buffer), threading.Event()

    def await_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=await_end_of_input, daemon=True).start()
    with Store(settings) as store:
        quiet = 0
        for behind, due in _rounds(store, stop, SEARCH.name):
            # The first look after a batch may come before any write of a burst that is still going on.
            quiet = (
                0
                if any(each.is_unfinished or each.backlog() > _LITTLE_BYTES for each in behind)
                else quiet + 1
            )
            if quiet == _QUIET_ROUNDS:
                return
            _work(due, stop, index_batch)
