"""The file that holds one set of derived tables, and its lock.

No connection outlives one request, so removing the file leaves no copy open in any process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from notestore.errors import NotFound
from notestore.sqlite import Connection, DerivedFile, connect
from notestore.storage.file_locks import locked
from notestore.store import Access
from notestore.workspace.view import View

_PROGRESS = """
-- One row: the last entry taken in, the commit that held it then, and what the tables were made for.
CREATE TABLE progress (entry INTEGER NOT NULL, oid TEXT, variant TEXT, schema INTEGER);
INSERT INTO progress (entry) VALUES (0);
"""


class Progress(NamedTuple):
    entry: int
    oid: str | None

    @classmethod
    def at(cls, view: View, entry: int) -> "Progress":
        """That of a file which has followed this history up to an entry. A rewrite changes the commit."""
        found = view.index.entry(entry)
        return cls(entry, view.index.change_of(found).oid if found else None)

    @classmethod
    def read(cls, connection: Connection) -> "Progress":
        return cls(*connection.execute("SELECT entry, oid FROM progress").fetchone())

    def save(self, connection: Connection) -> None:
        connection.execute("UPDATE progress SET entry = ?, oid = ?", self)

    def follows(self, view: View) -> bool:
        return self.entry == 0 or (self.oid is not None and self == self.at(view, self.entry))


class TableFile(DerivedFile):
    """A file that was made for another `variant`, such as another language, counts as missing."""

    def __init__(self, path: Path, version: int, statements: str, variant: str = "") -> None:
        super().__init__(path, version, _PROGRESS + statements, journal="DELETE")
        self._variant = variant
        self._gate = path.with_suffix(".gate")
        self._lock = path.with_suffix(".lock")

    def prepare(self, connection: Connection) -> bool:
        # SQLite counts changes to the tables' definitions, so this also finds one that was dropped.
        (schema,) = connection.execute("PRAGMA schema_version").fetchone()
        made_for = connection.execute("SELECT variant, schema FROM progress").fetchall()
        return made_for == [(self._variant, schema)]

    def read_only(self) -> closing[Connection]:
        """For use without the lock: it cannot take the journal of a file that replaced it for its own."""
        uri = f"{self.path.as_uri()}?mode=ro"
        return closing(sqlite3.connect(uri, uri=True, timeout=10, isolation_level=None, factory=Connection))

    def is_usable(self, connection: Connection) -> bool:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return version == self._version and self.prepare(connection)

    def renew(self) -> Connection:
        """Put empty tables in place of whatever is there, and open them."""
        self.create()
        self.seal(connection := connect(self.path))
        return connection

    def seal(self, connection: Connection) -> None:
        """Mark the tables as usable, once they are created or vacuumed."""
        (schema,) = connection.execute("PRAGMA schema_version").fetchone()
        connection.execute("UPDATE progress SET variant = ?, schema = ?", (self._variant, schema))

    @contextmanager
    def lock(self, access: Access, *, shared: bool = False) -> Iterator[None]:
        """Take it before the workspace's own lock, never inside that."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as held:
            # Whoever waits holds the gate, so a stream of searches cannot keep the indexer out for ever.
            with locked(self._gate, create=True):
                held.enter_context(locked(self._lock, shared=shared, create=True))
            try:
                yield
            finally:
                self._remove_if_orphaned(access)

    def _remove_if_orphaned(self, access: Access) -> None:
        """Deleting a workspace does not wait for the lock, so its holder removes what it made meanwhile."""
        try:
            access.store.workspaces.named(access.record.name)
        except NotFound:
            self.remove()
            self._gate.unlink(missing_ok=True)
            self._lock.unlink(missing_ok=True)


def file_path(data: Path, workspace: str, name: str) -> Path:
    return data / "index" / f"{workspace}.{name}.sqlite"
