"""control.sqlite: what is not history, and must not be in a clone."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from notestore.errors import Busy, Corrupt
from notestore.sqlite import Connection, Owned, connect, is_damage, migrate
from notestore.storage.file_locks import locked

_MIGRATIONS = Path(__file__).with_name("migrations")
_MEMO_ENTRIES = 2048


class Control:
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
        """This thread's own. Outside `transaction`, each statement commits by itself."""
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

    def version(self) -> tuple[int, ...]:
        """Equal to an earlier result only if nothing has been written since, by any process."""
        connection = self.connection
        return (
            threading.get_ident(),
            connection.total_changes,
            *connection.execute("PRAGMA data_version").fetchone(),
        )

    def memo(self) -> dict[object, Any]:
        """This thread's place for what it has looked up. Any write, by any process, empties it."""
        version, local = self.version(), self._local
        if version != getattr(local, "version", None) or len(local.memo) > _MEMO_ENTRIES:
            local.version, local.memo = version, {}
        memo: dict[object, Any] = local.memo
        return memo

    def empty_journal(self) -> None:
        """A deleted row is overwritten in the database, but its earlier pages stay in the journal."""
        (blocked, *_) = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise Busy(f"Another program is using {self.path.name}.", hint="Try again.", retryAfter=1)

    def _migrate(self) -> None:
        with locked(self.path.parent):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self.connection.execute("PRAGMA journal_mode = WAL")
            migrate(self.path, self.connection, _MIGRATIONS)
