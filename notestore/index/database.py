"""The index file: connections to it, and replacing it when it is missing, damaged or outdated."""

from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from notestore.index import schema
from notestore.sqlite import Connection, DerivedFile, connect
from notestore.storage.file_locks import locked

_IDLE_READERS = 4
_JOURNAL_PAGES = 7500
_JOURNAL_BYTES = 16 * 1024 * 1024
"""A little more than those pages take, so that the file is used again and need not grow."""


class IndexFile(DerivedFile):
    """Whoever creates, removes or replaces it holds the workspace's lock."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, schema.VERSION, schema.STATEMENTS, page_bytes=schema.PAGE_BYTES)
        self._idle: list[Connection] = []
        self._usable = True

    def __del__(self) -> None:
        self.close_idle()

    def connect(self) -> Connection | None:
        with self._lock(shared=True):
            connection = super().connect()
            self._usable = connection is not None
            return connection

    def prepare(self, connection: Connection) -> bool:
        # A power cut may lose the last transactions, which catching up repeats, but never tears one.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_JOURNAL_PAGES}")
        connection.execute(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
        return _has_our_tables(connection)

    def is_current(self, connection: Connection) -> bool:
        """An old connection may not see, past its cache, the damage that has stopped a new one."""
        return self._usable and connection.inode == self.inode()

    def borrow(self, *, may_connect: bool = True) -> Connection | None:
        with suppress(IndexError):
            return self._idle.pop()
        return self.connect() if may_connect else None

    def give_back(self, connection: Connection) -> None:
        connection.rollback()
        if len(self._idle) < _IDLE_READERS:
            self._idle.append(connection)
        else:
            connection.close()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def rest(self) -> None:
        """Keep one idle connection, without its cache. Only the last to close writes to the disk."""
        if kept := self.borrow(may_connect=False):
            self.close_idle()
            kept.execute("PRAGMA shrink_memory")
            self.give_back(kept)

    def create(self) -> None:
        with self._lock():
            self.close_idle()
            super().create()

    def remove(self) -> None:
        with self._lock():
            self.close_idle()
            super().remove()

    def replace(self, finished: Path) -> None:
        """Take over an index that no one uses any more."""
        with closing(connect(finished)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._lock():
            self.close_idle()
            super().remove()
            finished.rename(self.path)

    def _lock(self, *, shared: bool = False) -> AbstractContextManager[int]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        return locked(self.path.with_suffix(".index-lock"), shared=shared, create=True)


def _has_our_tables(connection: Connection) -> bool:
    query = "SELECT CAST(sql AS BLOB), name GLOB 'scoped_*' FROM sqlite_master WHERE sql IS NOT NULL"
    made, statements = connection.execute(query).fetchall(), schema.STATEMENTS.encode()
    return (
        len(made) == statements.count(b"\nCREATE ") + schema.FTS_TABLES
        and all(of_fts or sql in statements for sql, of_fts in made)
        and connection.execute("SELECT count(*) FROM state").fetchone() == (1,)
    )
