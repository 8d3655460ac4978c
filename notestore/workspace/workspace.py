"""An open workspace: its repository, its index, and the ways to read and write them."""

import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from notestore.control.workspaces import WorkspaceRecord, Workspaces
from notestore.errors import Corrupt, busy
from notestore.git.repository import Repository
from notestore.index.catch_up import catch_up_copy
from notestore.index.database import IndexFile
from notestore.index.rows import read_state
from notestore.index.snapshot import Snapshot
from notestore.monitor import Monitor
from notestore.settings import Settings
from notestore.sqlite import Connection, is_damage
from notestore.storage.log import Log
from notestore.times import Clock
from notestore.workspace.caller import Caller
from notestore.workspace.draft import Draft
from notestore.workspace.view import Glance, NotQuick, View
from notestore.workspace.writer import Writer

T = TypeVar("T")

_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def repository_path(data: Path, name: str) -> Path:
    return data / "workspaces" / f"{name}.git"


def index_path(data: Path, name: str) -> Path:
    return data / "index" / f"{name}.sqlite"


class Workspace:
    def __init__(
        self,
        data: Path,
        record: WorkspaceRecord,
        records: Workspaces,
        settings: Settings,
        clock: Clock,
        background: Executor,
        monitor: Monitor | None = None,
        log: Log | None = None,
    ) -> None:
        monitor = monitor or Monitor()
        self.repository = Repository(repository_path(data, record.name), log)
        self.index = IndexFile(index_path(data, record.name))
        self.catching_up: Future[None] | None = None
        """Until this is done, a read would only wait for it."""
        self._settings = settings
        self._clock = clock
        self._writer = Writer(
            self.repository, self.index, settings, clock, monitor, records, record.id, background
        )

    def read(self, record: WorkspaceRecord, caller: Caller, look: Callable[[View], T]) -> T:
        """Call `look` on a view that holds every acknowledged write. It must not keep the view.

        It is called again if the index turns out to be damaged or the history is rewritten under it.
        """
        for _ in range(_ATTEMPTS):
            try:
                return self._read(record, caller, look)
            except _Unusable as unusable:
                self._discard(unusable.connection)
        raise busy()

    def glance(
        self, record: WorkspaceRecord, caller: Caller, look: Callable[[View], T], latest: str | None
    ) -> T:
        """Like `read`, but raises NotQuick instead of opening, waiting for or reading anything large.

        A shared log cannot be asked from here, so the caller gives its `latest`.
        """
        objects, log = self.repository.objects, self.repository.log
        # A node's copy may have been removed, and `read` then fetches it again.
        with suppress(_Unusable, Corrupt) if log.is_shared else suppress(_Unusable):
            is_level = not log.is_shared or latest == log.head()
            if is_level and objects.is_checked() and (snapshot := self._snapshot(may_connect=False)):
                objects.check()
                return self._look(
                    Glance(snapshot, self.repository, record, caller, self._settings, self._clock()), look
                )
        raise NotQuick

    def submit(self, caller: Caller, plan: Callable[[Draft], T]) -> Future[T]:
        caller.require("write")
        return self._writer.submit(caller, plan)

    def wait(self, future: Future[T]) -> T:
        """A change that has started is waited for, however long; one that has not is withdrawn."""
        try:
            return future.result(self._settings.busy_seconds)
        except TimeoutError:
            if future.cancel():
                raise busy() from None
            return future.result()

    def rest(self) -> None:
        """Free the memory that is cheap to fill again. It waits for nothing, and disturbs no request."""
        self._writer.rest()
        self.index.rest()
        self.repository.objects.rest()

    def close(self) -> None:
        self._writer.close()
        self.index.close_idle()

    def _read(self, record: WorkspaceRecord, caller: Caller, look: Callable[[View], T]) -> T:
        if not self.repository.log.is_level():
            self._catch_up(caller)
        self.repository.objects.check()
        while (snapshot := self._snapshot() or self._snapshot()) is None:
            self._catch_up(caller)
        return self._look(
            View(snapshot, self.repository, record, caller, self._settings, self._clock()), look
        )

    def _look(self, view: View, look: Callable[[View], T]) -> T:
        snapshot = view.index
        try:
            return look(view)
        except sqlite3.Error as error:
            if is_damage(error):
                raise _Unusable(snapshot.connection) from error
            raise
        except Corrupt as error:
            if self.index.is_current(snapshot.connection):
                raise
            # A rewrite has switched the history since the snapshot began, and removed what it dropped.
            raise _Unusable(snapshot.connection) from error
        finally:
            view.let_go()
            snapshot.close()
            self.index.give_back(snapshot.connection)

    def _snapshot(self, *, may_connect: bool = True) -> Snapshot | None:
        """None if the index may lack an acknowledged write, which a writer that just finished also causes."""
        tip = self.repository.log.head()
        if (connection := self.index.borrow(may_connect=may_connect)) is None:
            return None
        try:
            connection.execute("BEGIN")
            if (state := read_state(connection)).tip == tip:
                return Snapshot(connection, state)
            connection.rollback()
            publishing = self.repository.log.is_publishing()
            if not self.index.is_current(connection):
                connection.close()
                self.index.close_idle()
                return None
            if publishing:
                # That writer has caught up, so from now on the index lacks only what is not yet acknowledged.
                connection.execute("BEGIN")
                return Snapshot(connection, read_state(connection))
        except sqlite3.Error as error:
            if is_damage(error):
                raise _Unusable(connection) from error
            raise
        self.index.give_back(connection)
        return None

    def _catch_up(self, caller: Caller) -> None:
        if self.repository.log.is_shared:
            # The writer may be waiting for another node.
            done = self.catching_up = Future()
            try:
                return catch_up_copy(self.index, self.repository)
            finally:
                done.set_result(None)
        caught_up = self.catching_up = self._writer.submit(caller, lambda draft: None)
        try:
            caught_up.result(self._settings.busy_seconds)
        except TimeoutError:
            raise busy() from None

    def _discard(self, connection: Connection) -> None:
        with self.repository.log.lock_copy():
            if self.index.is_current(connection):
                logger.warning("%s is damaged, and will be rebuilt", self.index.path.name)
                self.index.remove()
        self.index.close_idle()


class _Unusable(Exception):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
