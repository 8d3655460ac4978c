"""The index file: connections to it, and replacing it when it is missing, damaged or outdated."""

import fcntl
import os
import sqlite3
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from notestore.durable import locked, sync_folder
from notestore.index import schema
from notestore.sqlite import Connection, connect, is_damage

_IDLE_READERS = 4


class IndexFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[Connection] = []
        self._usable = True

    def __del__(self) -> None:
        self.close_idle()

    def connect(self) -> Connection | None:
        """None unless there is an index of this version."""
        with self._steady(fcntl.LOCK_SH):
            connection = self._connect()
            self._usable = connection is not None
            return connection

    def _connect(self) -> Connection | None:
        if (inode := self._inode()) is None:
            return None
        try:
            connection = connect(self.path)
            connection.inode = inode
            if not _is_as_we_make_it(connection):
                return None
            # A power cut may lose the last transactions, which catching up repeats, but never tears one.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("PRAGMA wal_autocheckpoint = 2000")
            connection.execute("PRAGMA journal_size_limit = 8388608")
        except UnicodeDecodeError:
            # SQLite's complaint quotes the bytes that it could not make sense of.
            return None
        except sqlite3.Error as error:
            # Here even a plain error, such as "unsupported file format", is the fault of the file.
            if is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR or self._inode() != inode:
                return None
            raise
        return connection if self._inode() == inode else None

    def is_current(self, connection: Connection) -> bool:
        """An old connection may not see, past its cache, the damage that has stopped a new one."""
        return self._usable and connection.inode == self._inode()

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

    def remove(self) -> None:
        """The caller holds the workspace's lock, here as for `replace` and `create`."""
        with self._steady():
            self._unlink()

    def replace(self, finished: Path) -> None:
        """Take over an index that no one uses any more."""
        with closing(connect(finished)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._steady():
            self._unlink()
            finished.rename(self.path)

    def create(self) -> None:
        """Put an empty index in place of whatever is there."""
        with self._steady():
            self._unlink()
            self.path.touch(mode=0o600)
            with closing(connect(self.path)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(
                    f"BEGIN; {schema.STATEMENTS}; PRAGMA user_version = {schema.VERSION}; COMMIT"
                )

    def _steady(self, mode: int = fcntl.LOCK_EX) -> AbstractContextManager[int]:
        """SQLite opens a file and its journals by name, one by one, and must not get a mix of old and new."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        (lock := self.path.with_suffix(".index-lock")).touch(mode=0o600)
        return locked(lock, mode)

    def _unlink(self) -> None:
        self.close_idle()
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        # Otherwise a power cut could bring the old journal back beside a new file, which would take it in.
        sync_folder(self.path.parent)

    def _inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None


def _is_as_we_make_it(connection: Connection) -> bool:
    if connection.execute("PRAGMA user_version").fetchone()[0] != schema.VERSION:
        return False
    made = connection.execute("SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
    statements = schema.STATEMENTS.encode()
    return (
        len(made) == statements.count(b"\nCREATE ")
        and all(sql in statements for (sql,) in made)
        and connection.execute("SELECT count(*) FROM state").fetchone() == (1,)
    )
