"""The background loops that keep each workspace's derived tables and vectors level with its history."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path

from notestore.control.workspaces import WorkspaceRecord
from notestore.derived import tables
from notestore.derived.files import file_path
from notestore.errors import NotestoreError
from notestore.links.tables import LINKS
from notestore.search.meaning.vectors import drop_gone, embed_batch
from notestore.search.removed import REMOVED
from notestore.search.tables import SEARCH
from notestore.store import Access, Store

TABLES: list[tables.Tables] = [SEARCH, LINKS, REMOVED]
"""All derived tables, in the order in which they are filled."""

_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_IDLE_SHARE = 0.005
"""Of one core, for looking at the logs: with many workspaces the pause grows instead."""
_FIRST_RETRY_SECONDS = 60
_DEFER_SECONDS = 10

log = logging.getLogger(__name__)


def index_batch(access: Access) -> str | None:
    """Do about half a second of indexing. Once nothing is left, return the commit that all have reached."""
    tips = []
    for each in TABLES:
        if (tip := tables.fill_batch(access, each)) is None:
            return None
        tips.append(tip)
    return tips[0]


def erase(store: Store, record: WorkspaceRecord) -> None:
    """Remove what was derived from a history. Call it once a rewrite is published, without the log's lock."""
    access = store.unattended(record)
    for each in TABLES:
        tables.erase(access, each)
    drop_gone(access)


def keep_indexed(store: Store, stop: threading.Event) -> None:
    _keep_level(store, stop, SEARCH.name, lambda access: index_batch(access) is not None)


def keep_embedded(store: Store, stop: threading.Event) -> None:
    """A loop of its own, since it may take hours to catch up."""
    if store.settings.embedding_model:
        _keep_level(store, stop, "vectors", embed_batch)
    stop.wait()


def _keep_level(store: Store, stop: threading.Event, name: str, batch: Callable[[Access], bool]) -> None:
    """Each round gives one batch to every workspace that has changed, and opens no other."""
    watches: dict[tuple[str, str], _Watch] = {}
    while not stop.is_set():
        started = time.thread_time()
        # A node of a cluster indexes only the workspaces that it has a copy of.
        here = (
            each for each in store.workspaces.all() if not store.cluster or store.cluster.cache.has(each.name)
        )
        records = {(each.id, each.settings.language): each for each in here}
        watches = {
            key: watches.get(key)
            or _Watch(store.unattended(each), file_path(store.data, each.name, name), batch)
            for key, each in records.items()
        }
        due = [watch for watch in watches.values() if watch.is_due()]
        pause = max(_PAUSE_SECONDS, (time.thread_time() - started) / _IDLE_SHARE)
        unfinished = [watch for watch in due if not stop.is_set() and not watch.work()]
        if not unfinished:
            stop.wait(min(pause, _LONGEST_PAUSE_SECONDS))


class _Watch:
    def __init__(self, access: Access, file: Path, batch: Callable[[Access], bool]) -> None:
        self._access, self._file, self._batch = access, file, batch
        self._indexed: str | None = None
        self._seen: str | None = None
        self._level_at = self._not_before = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def is_due(self) -> bool:
        if time.monotonic() < self._not_before:
            return False
        try:
            tip = self._access.store.log(self._access.record).head()
        except (NotestoreError, OSError):
            return True
        moving, self._seen = self._seen not in (None, tip), tip
        # A burst of writes gets the processor first, and a note that it edits often is indexed once.
        if moving and time.monotonic() < self._level_at + _DEFER_SECONDS:
            return False
        return tip != self._indexed or not self._file.exists()

    def work(self) -> bool:
        """False if there is more to do at once. One workspace's trouble does not stop the others."""
        try:
            if not self._batch(self._access):
                return False
            self._indexed, self._level_at = self._seen, time.monotonic()
            self._retry_seconds = _FIRST_RETRY_SECONDS
        except (NotestoreError, OSError, sqlite3.Error) as error:
            log.warning("%s could not be indexed for search: %s", self._access.record.name, error)
            # An error that a rebuild does not cure must not keep a core busy with rebuilding.
            self._not_before = time.monotonic() + self._retry_seconds
            self._retry_seconds *= 2
        return True
