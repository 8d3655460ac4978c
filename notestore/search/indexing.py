"""Keeping each workspace's search file level with its history, beside the writes and never inside one."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from notestore.control.workspaces import WorkspaceRecord
from notestore.durable import sync_folder
from notestore.errors import Busy, NotestoreError, NotFound, storage_failure
from notestore.search.database import SearchFile, read_progress
from notestore.search.filling import fill, follows, progress_at
from notestore.sqlite import Connection, is_damage
from notestore.store import Access, Store
from notestore.workspace.view import View

T = TypeVar("T")

_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_IDLE_SHARE = 0.005
"""Of one core, for looking at the branches: with many workspaces the pause grows instead."""
_RETRY_SECONDS = 60
_DEFER_SECONDS = 10

log = logging.getLogger(__name__)


class _Behind(Exception):
    """The search file is not level with the history."""


class _Damaged(Exception):
    """Kept apart from SQLite's own error, which a view would blame on the workspace's index."""


def with_index(access: Access, look: Callable[[Connection, View], T]) -> T:
    """Call `look` with a view, and a search file that holds exactly the view's notes."""
    file = SearchFile(access.store.data, access.record.name)
    deadline = time.monotonic() + access.store.settings.busy_seconds
    try:
        with suppress(_Behind, _Damaged), _holding(access, file, shared=True):
            return access.read(partial(_look, file, look))
        while time.monotonic() < deadline:
            with suppress(_Behind):
                return _advance(access, file, look)
    except OSError as error:
        raise storage_failure(error) from error
    message = "The notes are still being indexed for search."
    raise Busy(message, hint="Try again shortly; the work so far is kept.", retryAfter=1)


def index_batch(access: Access) -> str | None:
    """Do about half a second of indexing. Once nothing is left, return the commit reached."""
    file = SearchFile(access.store.data, access.record.name)
    try:
        return _advance(access, file, lambda _, view: view.index.state.tip)
    except _Behind:
        return None


def erase(store: Store, record: WorkspaceRecord) -> None:
    """Remove all indexed text. Call it once a rewrite is published, and without the workspace's lock.

    An indexer opens its view inside the lock that this waits for, so the next one sees the new history.
    """
    file = SearchFile(store.data, record.name)
    with file.lock():
        file.remove()
        sync_folder(file.path.parent)


def keep_indexed(store: Store, stop: threading.Event) -> None:
    """Each round gives one batch to every workspace whose branch has moved, and opens no other."""
    watches: dict[str, _Watch] = {}
    while not stop.is_set():
        started = time.thread_time()
        watches = {each.id: watches.get(each.id) or _Watch(store, each) for each in store.workspaces.all()}
        due = [watch for watch in watches.values() if watch.is_due()]
        pause = max(_PAUSE_SECONDS, (time.thread_time() - started) / _IDLE_SHARE)
        unfinished = [watch for watch in due if not stop.is_set() and not watch.work()]
        if not unfinished:
            stop.wait(min(pause, _LONGEST_PAUSE_SECONDS))


class _Watch:
    def __init__(self, store: Store, record: WorkspaceRecord) -> None:
        self._access = store.unattended(record)
        self._log = store.log(record)
        self._file = SearchFile(store.data, record.name)
        self._indexed: str | None = None
        self._seen: str | None = None
        self._level_at = self._not_before = 0.0

    def is_due(self) -> bool:
        if time.monotonic() < self._not_before:
            return False
        try:
            tip = self._log.head()
        except (NotestoreError, OSError):
            return True
        moving, self._seen = self._seen not in (None, tip), tip
        # A burst of writes gets the processor first, and a note that it edits often is indexed once.
        if moving and time.monotonic() < self._level_at + _DEFER_SECONDS:
            return False
        return tip != self._indexed or not self._file.path.exists()

    def work(self) -> bool:
        """False if there is more to do at once. One workspace's trouble does not stop the others."""
        try:
            if (tip := index_batch(self._access)) is None:
                return False
            self._indexed, self._level_at = tip, time.monotonic()
        except (NotestoreError, OSError) as error:
            log.warning("%s could not be indexed for search: %s", self._access.record.name, error)
            self._not_before = time.monotonic() + _RETRY_SECONDS
        return True


def _advance(access: Access, file: SearchFile, look: Callable[[Connection, View], T]) -> T:
    def fill_and_look(view: View) -> T:
        _fill(file, view)
        return _look(file, look, view)

    with _holding(access, file):
        try:
            return access.read(fill_and_look)
        except _Damaged as error:
            log.warning("%s is damaged, and will be rebuilt", file.path.name)
            file.remove()
            raise _Behind from error


@contextmanager
def _holding(access: Access, file: SearchFile, *, shared: bool = False) -> Iterator[None]:
    """Deleting a workspace does not wait for this lock, so its holder removes what it made meanwhile."""
    with file.lock(shared=shared):
        try:
            yield
        finally:
            try:
                access.store.workspaces.named(access.record.name)
            except NotFound:
                file.remove_with_locks()


def _fill(file: SearchFile, view: View) -> None:
    with _own_damage(view):
        progress = None
        if file.path.exists():
            with file.connect() as connection:
                progress = read_progress(connection)
        if progress is None or not follows(view, progress):
            file.create()
            progress = progress_at(view, 0)
        if progress.entry != view.index.state.entry:
            with file.connect() as connection:
                fill(connection, view, progress.entry)


def _look(file: SearchFile, look: Callable[[Connection, View], T], view: View) -> T:
    if not file.path.exists():
        raise _Behind
    with _own_damage(view), file.connect() as connection:
        if read_progress(connection) != progress_at(view, view.index.state.entry):
            raise _Behind
        return look(connection, view)


@contextmanager
def _own_damage(view: View) -> Iterator[None]:
    """A missing table or a repeated row is damage too, since every statement here is fixed."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        damage = is_damage(error) or code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
        # The error does not say which of the two open files it came from.
        if damage and view.index.connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
            raise _Damaged from error
        raise
