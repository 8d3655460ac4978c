"""How every SQLite file of ours is opened, versioned, and replaced when it is damaged."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from notestore.durable import sync_folder
from notestore.errors import Corrupt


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


def copy_database(source: Connection, to: Path) -> Connection:
    """One moment of a database that others are writing to. They do not wait."""
    to.touch(mode=0o600)
    copy = connect(to)
    copy.execute("PRAGMA synchronous = OFF")
    source.backup(copy)
    copy.execute("PRAGMA journal_mode = DELETE")
    return copy


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, rather than the disk or a query."""
    code = getattr(error, "sqlite_errorcode", 0)
    cut_short = code == sqlite3.SQLITE_IOERR_SHORT_READ
    return cut_short or code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def migrate(path: Path, connection: Connection, migrations: Path) -> None:
    """Run the numbered scripts that a file has not had yet, each as one transaction."""
    scripts = {int(file.name.partition("_")[0]): file for file in migrations.glob("*.sql")}
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > max(scripts):
        raise Corrupt(
            f"{path.name} was written by a newer notestore.", hint="Upgrade notestore.", file=path.name
        )
    for number in sorted(number for number in scripts if number > version):
        _apply(connection, scripts[number].read_text(), number)
        sync_folder(path.parent)


def _apply(connection: Connection, script: str, version: int) -> None:
    connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {version}; COMMIT")


class DerivedFile:
    """A file that can be built again, so it is never migrated or repaired, only replaced.

    SQLite opens a file and its journals by name, one by one, and must not get a mix of old and new. So the
    owner keeps `connect` apart from `create` and `remove` with a lock.
    """

    def __init__(
        self, path: Path, version: int, statements: str, *, journal: str = "WAL", page_bytes: int = 4096
    ) -> None:
        self.path = path
        self._version = version
        self._statements = statements
        self._journal = journal
        self._page_bytes = page_bytes

    def connect(self) -> Connection | None:
        """None if the file is missing, of another version, or too damaged to open."""
        if (inode := self.inode()) is None:
            return None
        try:
            connection = connect(self.path)
            connection.inode = inode
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            usable = version == self._version and self.prepare(connection)
        except UnicodeDecodeError:
            # SQLite's complaint quotes the bytes that it could not make sense of.
            return None
        except sqlite3.Error as error:
            # Here even a plain error, such as "unsupported file format", is the fault of the file.
            if is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR or self.inode() != inode:
                return None
            raise
        return connection if usable and self.inode() == inode else None

    def prepare(self, connection: Connection) -> bool:
        """Set up a new connection, and say whether the tables are usable."""
        return True

    def create(self) -> None:
        """Put empty tables in place of whatever is there."""
        DerivedFile.remove(self)
        self.path.touch(mode=0o600)
        with closing(connect(self.path)) as connection:
            connection.execute(f"PRAGMA page_size = {self._page_bytes}")
            connection.execute(f"PRAGMA journal_mode = {self._journal}")
            _apply(connection, self._statements, self._version)

    def remove(self) -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        # Otherwise a power cut could bring the old journal back beside a new file, which would take it in.
        sync_folder(self.path.parent)

    def inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None
