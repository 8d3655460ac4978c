"""The control tables: what is not history, and must not be in a clone. On one machine, control.sqlite.

Their queries and migrations also run on PostgreSQL, so they keep to the SQL that both understand.
"""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from notestore.errors import Busy, Corrupt
from notestore.sqlite import Connection, Owned, connect, copy_database, is_damage, migrate
from notestore.storage.file_locks import locked

MIGRATIONS = Path(__file__).with_name("migrations")
MEMO_ENTRIES = 2048


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Queries(Protocol):
    def execute(self, query: str, values: Sequence[Any] = ..., /) -> Rows: ...
    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Control(ABC):
    @property
    @abstractmethod
    def connection(self) -> Queries:
        """Outside `transaction`, each statement commits by itself."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Queries]:
        """One runs at a time, in all processes. A nested one is part of the outer."""

    @abstractmethod
    def memo(self) -> dict[object, Any]:
        """A place for what has been looked up. Any write, by any process, empties it."""

    @abstractmethod
    def empty_journal(self) -> None:
        """Remove the last traces of deleted rows."""

    @abstractmethod
    def copy_to(self, path: Path) -> Connection:
        """One moment of the tables, as a new SQLite file. Writers do not wait."""


class ControlFile(Control):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        try:
            self._migrate()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            hint = "Put it back from a backup. The notes themselves are in workspaces/."
            raise Corrupt(f"{path.name} is damaged.", hint=hint, file=path.name) from error

    @property
    def connection(self) -> Connection:
        """This thread's own."""
        owned: Owned | None = getattr(self._local, "owned", None)
        if owned is None:
            owned = Owned(connect(self.path))
            owned.connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
                " PRAGMA secure_delete = ON"
            )
            self._local.owned = owned
        return owned.connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection

    def memo(self) -> dict[object, Any]:
        connection, local = self.connection, self._local
        version = (connection.total_changes, *connection.execute("PRAGMA data_version").fetchone())
        if version != getattr(local, "version", None) or len(local.memo) > MEMO_ENTRIES:
            local.version, local.memo = version, {}
        memo: dict[object, Any] = local.memo
        return memo

    def empty_journal(self) -> None:
        """A deleted row is overwritten in the database, but its earlier pages stay in the journal."""
        (blocked, *_) = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise Busy(f"Another program is using {self.path.name}.", hint="Try again.", retryAfter=1)

    def copy_to(self, path: Path) -> Connection:
        return copy_database(self.connection, path)

    def _migrate(self) -> None:
        with locked(self.path.parent):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self.connection.execute("PRAGMA journal_mode = WAL")
            migrate(self.path, self.connection, MIGRATIONS)
