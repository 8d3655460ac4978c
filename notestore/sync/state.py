"""What a synced folder remembers between passes: revisions and hashes, but no text and no key."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from notestore.model import Model
from notestore.sqlite import Connection, connect, migrate

STATE_FOLDER = ".notestore"


class Base(NamedTuple):
    """The revision that a file descends from. `file` is where the disk had it when both sides last agreed."""

    id: str
    file: str
    revision: int
    hash: str
    inode: int = 0
    stamp: int = 0
    """Of the file while it had this hash, which spares reading it. 0 if that is not known."""


class Head(NamedTuple):
    """A note's newest revision, remembered only while it differs from the base."""

    id: str
    file: str | None
    """None if it is deleted, or has left the folder."""
    revision: int
    hash: str
    size: int = 0
    redacted: bool = False
    """A redaction has touched the note since its base was taken."""


class Swap(NamedTuple):
    """A file that is being put in place, or one that was taken out of its place."""

    slot: str
    """Its name in the state folder."""
    file: str
    expected: str
    """The hash of the file that is taken out. With any other content, that file must be kept."""
    secret: bool
    """That file may hold redacted text."""
    time: float
    staged: str | None = None
    """The hash of the file that is put in. None once that is done."""
    base: str | None = None
    """The note's base from then on, as JSON."""


class Position(Model):
    workspace_id: str = ""
    workspace: str = ""
    folder: str = ""
    cursor: str | None = None
    runs: tuple[str, ...] = ()
    """The runs that may have changes which the cursor has not passed. Those are this folder's own."""
    holding: bool = False
    """Too many files went at once. No note is deleted until they are back, or that is forced."""


Row = TypeVar("Row", Base, Head, Swap)


class Table(Generic[Row]):
    """All rows in memory by their first field. Change them only through `put` and `drop`."""

    def __init__(self, connection: Connection, name: str, make: Callable[[Iterable[Any]], Row]) -> None:
        self.rows: dict[str, Row] = {row[0]: make(row) for row in connection.execute(f"SELECT * FROM {name}")}
        self.unsaved: set[str] = set()
        self._name = name

    def put(self, row: Row) -> None:
        self.rows[row[0]] = row
        self.unsaved.add(row[0])

    def drop(self, key: str) -> None:
        if self.rows.pop(key, None):
            self.unsaved.add(key)

    def clear(self) -> None:
        for key in list(self.rows):
            self.drop(key)

    def write(self, connection: Connection) -> None:
        columns = [column[1] for column in connection.execute(f"PRAGMA table_info({self._name})")]
        keys = sorted(self.unsaved)
        connection.executemany(
            f"DELETE FROM {self._name} WHERE {columns[0]} = ?",
            ((key,) for key in keys if key not in self.rows),
        )
        connection.executemany(
            f"INSERT OR REPLACE INTO {self._name} VALUES ({', '.join('?' * len(columns))})",
            (self.rows[key] for key in keys if key in self.rows),
        )


class Bases(Table[Base]):
    """Found by their file too."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, "bases", Base._make)
        self._at: dict[str, tuple[Base, ...]] = {}
        for base in self.rows.values():
            self._at[base.file] = (*self._at.get(base.file, ()), base)
        self.unsettled = set(self._at)
        """The files that are not known to be as their bases say. A round looks at no others."""

    def at(self, file: str) -> tuple[Base, ...]:
        """Several only in passing, while notes exchange their names."""
        return self._at.get(file, ())

    def put(self, row: Base) -> None:
        self.drop(row.id)
        super().put(row)
        self._at[row.file] = (*self.at(row.file), row)
        self.unsettled.add(row.file)

    def drop(self, key: str) -> None:
        if base := self.rows.get(key):
            super().drop(key)
            if others := tuple(each for each in self._at.pop(base.file) if each.id != key):
                self._at[base.file] = others
            self.unsettled.add(base.file)


class State:
    """Changes reach the disk together, at `commit`. The caller holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        (path := folder / "state.sqlite").touch(mode=0o600)
        self._connection = connection = connect(path)
        try:
            # Then the journal needs no shared memory, which network drives lack.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
            migrate(path, connection, Path(__file__).parent / "migrations")
            self.bases = Bases(connection)
            self.heads = Table(connection, "heads", Head._make)
            self.swaps = Table(connection, "swaps", Swap._make)
            saved = connection.execute("SELECT json FROM position").fetchone()
        except BaseException:
            connection.close()
            raise
        self.position = self._saved = Position.model_validate_json(saved[0]) if saved else Position()

    def close(self) -> None:
        self._connection.close()

    def update(self, **fields: object) -> None:
        self.position = self.position.model_copy(update=fields)

    def rebase(self, base: Base) -> None:
        self.bases.put(base)
        head = self.heads.rows.get(base.id)
        if head and head.file == base.file and head.revision == base.revision:
            self.heads.drop(base.id)

    def forget(self, note: str) -> None:
        """Drop a note's base. Its file, if any, then counts as new, and so does its head."""
        self.bases.drop(note)
        if (head := self.heads.rows.get(note)) and head.file is None:
            self.heads.drop(note)

    def commit(self) -> None:
        tables = [table for table in (self.bases, self.heads, self.swaps) if table.unsaved]
        if not tables and self.position == self._saved:
            return
        with self._connection as connection:
            connection.execute("BEGIN")
            for table in tables:
                table.write(connection)
            connection.execute("REPLACE INTO position VALUES (1, ?)", (self.position.model_dump_json(),))
        self._saved = self.position
        for table in tables:
            table.unsaved.clear()
