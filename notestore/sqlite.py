"""How every SQLite file of ours is opened."""

import sqlite3
from contextlib import suppress
from pathlib import Path


class Connection(sqlite3.Connection):
    """Close it when done: it refers to itself, so otherwise it stays open until the collector comes by."""

    inode: int
    """Of the file that was opened, for those who may find it replaced."""

    def __del__(self) -> None:
        # A connection that failed to open has nothing to close, and says so by raising.
        with suppress(sqlite3.ProgrammingError):
            self.close()


class Owned:
    """Closes a connection with its owner, for owners that end unannounced, as a thread does."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def __del__(self) -> None:
        self.connection.close()


def connect(path: Path) -> Connection:
    """The file must exist, so that its creator decides who may read it. Transactions are explicit."""
    return sqlite3.connect(
        f"{path.as_uri()}?mode=rw",
        uri=True,
        timeout=10,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
    )


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, rather than the disk or a query."""
    code = getattr(error, "sqlite_errorcode", 0)
    cut_short = code == sqlite3.SQLITE_IOERR_SHORT_READ
    return cut_short or code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
