"""Tables that are derived from the text of notes. They are filled beside the writes, never inside one.

Each set of tables has a file of its own, which is built anew when it is missing, damaged, outdated, or
made from a history that has since been rewritten.
"""

import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from notestore.change import Revision
from notestore.control.workspaces import WorkspaceRecord
from notestore.derived.files import Progress, TableFile, file_path
from notestore.errors import Busy, Corrupt, storage_failure
from notestore.index.snapshot import NEWEST
from notestore.sqlite import Connection, is_damage
from notestore.store import Access
from notestore.text.work_budget import unmetered
from notestore.workspace.view import View

T = TypeVar("T")

_BATCH_SECONDS = 0.5
_TURN_SECONDS = 2
_GROUP_BYTES = 512 * 1024
_LEAST_BYTES = 1024
_NOTES = """
-- The live notes, under the entry of their head.
CREATE TABLE notes (entry INTEGER PRIMARY KEY, note TEXT NOT NULL UNIQUE, path TEXT NOT NULL);
"""

_long_fill = threading.Semaphore()
"""Filling holds the GIL. Several at once end no sooner, and a small request waits for each of them."""

log = logging.getLogger(__name__)


class Damaged(Exception):
    """The tables do not hold what was put there. Unlike SQLite's error, it is not blamed on the index."""


class _Behind(Exception):
    """The tables lack some of the view's entries."""


@dataclass(frozen=True, kw_only=True)
class Tables(ABC):
    name: str
    version: int
    """Raise it when the tables, or what goes into them, change."""
    statements: str
    variant: Callable[[WorkspaceRecord], str] = lambda record: ""
    """Whatever else decides what goes into them, such as the workspace's language."""

    def file(self, data: Path, record: WorkspaceRecord) -> TableFile:
        path = file_path(data, record.name, self.name)
        return TableFile(path, self.version, self.all_statements(), self.variant(record))

    def all_statements(self) -> str:
        return self.statements

    @abstractmethod
    def fill(self, connection: Connection, view: View, after: int, until: int) -> Iterator[int]:
        """Take in what followed one entry, up to another. Yield the entry reached wherever it may stop."""


@dataclass(frozen=True, kw_only=True)
class NoteTables(Tables):
    """Tables about the current text of each note, with their rows under the entry of its head."""

    add: Callable[[Connection, View, Revision, str], None]
    remove: Callable[[Connection, View, int], None]

    def all_statements(self) -> str:
        return _NOTES + self.statements

    def fill(self, connection: Connection, view: View, after: int, until: int) -> Iterator[int]:
        for heads in _groups(view.index.heads_after(after, until)):
            find = "SELECT entry FROM notes WHERE note = ?"
            # FTS5 writes out all that it has gathered whenever a rowid goes back, so the old go first.
            for (entry,) in sorted(row for head in heads for row in connection.execute(find, (head.note,))):
                self.remove(connection, view, entry)
                connection.execute("DELETE FROM notes WHERE entry = ?", (entry,))
            for head in heads:
                if head.blob:
                    connection.execute(
                        "INSERT INTO notes VALUES (?, ?, ?)", (head.entry, head.note, head.path)
                    )
                    self.add(connection, view, head, view.data(head.blob, keep=False).decode())
            yield heads[-1].entry


def with_tables(access: Access, tables: Tables, look: Callable[[Connection, View], T]) -> T:
    """Call `look` with a view, and tables that hold exactly the view's entries. `busy` if that takes long."""
    deadline = time.monotonic() + access.store.settings.busy_seconds
    with suppress(_Behind, Damaged), _locked(access, tables, shared=True):
        return access.read(partial(_look, access, tables, look))
    return _fill_until(access, tables, look, deadline)


def bring_level(access: Access, tables: Tables) -> None:
    """Take in all that the tables lack, however long that takes."""
    _fill_until(access, tables, lambda connection, view: None, float("inf"))


def fill_batch(access: Access, tables: Tables, until: int = NEWEST) -> bool:
    """Do about half a second of filling, and tell whether nothing is left up to an entry."""
    try:
        return _filling(access, tables, partial(_fill, access, tables, until))
    except Damaged as error:
        raise _corrupt(access, tables, error) from error


def peek(view: View, tables: Tables, look: Callable[[Connection], T]) -> tuple[T | None, int]:
    """Read the tables as far as they have come, and give that entry. (None, 0) if they are unusable.

    It takes no lock and fills nothing, so a write may call it.
    """
    file = tables.file(view.settings.data.expanduser().resolve(), view.workspace)
    with suppress(sqlite3.DatabaseError, Damaged), file.read_only() as connection:
        connection.execute("BEGIN")
        if file.is_usable(connection) and (progress := Progress.read(connection)).follows(view):
            return look(connection), progress.entry
    return None, 0


def erase(access: Access, tables: Tables) -> None:
    """Call it once a rewrite is published, and without the workspace's lock.

    Filling opens its view inside the lock that this waits for, so the next batch sees the new history.
    """
    with _locked(access, tables) as file:
        file.remove()


def _fill_until(access: Access, tables: Tables, look: Callable[[Connection, View], T], deadline: float) -> T:
    rebuilt = False
    while time.monotonic() < deadline:
        try:
            return _fill_and_look(access, tables, look)
        except _Behind:
            pass
        except Damaged as error:
            # What one rebuild does not cure, another would not.
            if rebuilt:
                raise _corrupt(access, tables, error) from error
            rebuilt = True
    message = "The notes are still being indexed."
    raise Busy(message, hint="Try again shortly; the work so far is kept.", retryAfter=1)


def _fill_and_look(access: Access, tables: Tables, look: Callable[[Connection, View], T]) -> T:
    def fill_and_look(view: View) -> T:
        if not _fill(access, tables, NEWEST, view):
            raise _Behind
        return _look(access, tables, look, view)

    return _filling(access, tables, fill_and_look)


def _filling(access: Access, tables: Tables, fill: Callable[[View], T]) -> T:
    with _locked(access, tables) as file:
        try:
            return access.read(fill)
        except Damaged:
            log.warning("%s is damaged, and will be rebuilt", file.path.name)
            file.remove()
            raise


def _fill(access: Access, tables: Tables, until: int, view: View) -> bool:
    """Do one batch, and tell whether that has reached `until`, or the view's last entry."""
    file = tables.file(access.store.data, view.workspace)
    connection = file.connect()
    if connection and not Progress.read(connection).follows(view):
        connection.close()
        connection = None
    with own_damage(view), closing(connection or file.renew()) as connection:
        after, until = Progress.read(connection).entry, min(until, view.index.state.entry)
        if after >= until:
            return True
        connection.execute("PRAGMA cache_size = -32768")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("BEGIN IMMEDIATE")
        with connection, unmetered():
            stopped = _one_batch(tables.fill(connection, view, after, until))
            Progress.at(view, until if stopped is None else stopped).save(connection)
        return stopped in (None, until)


def _one_batch(filling: Iterator[int]) -> int | None:
    """The entry at which it stopped, or None if it has finished. A little is done without a turn."""

    def fill_for(seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        return next((entry for entry in filling if time.monotonic() > deadline), None)

    stopped = fill_for(_BATCH_SECONDS / 10)
    if stopped is None or not _long_fill.acquire(timeout=_TURN_SECONDS):
        return stopped
    try:
        return fill_for(_BATCH_SECONDS)
    finally:
        _long_fill.release()


def _look(access: Access, tables: Tables, look: Callable[[Connection, View], T], view: View) -> T:
    if (connection := tables.file(access.store.data, view.workspace).connect()) is None:
        raise Damaged("it cannot be opened")
    with own_damage(view), closing(connection):
        connection.execute("PRAGMA temp_store = MEMORY")
        # Otherwise SQLite would lock and check the file anew for each statement.
        connection.execute("BEGIN")
        if Progress.read(connection) != Progress.at(view, view.index.state.entry):
            raise _Behind
        return look(connection, view)


@contextmanager
def own_damage(view: View) -> Iterator[None]:
    """Tell damage to a derived file from damage to the view's index. Any other error rebuilds nothing."""
    try:
        yield
    except sqlite3.Error as error:
        damage = is_damage(error) or isinstance(error, sqlite3.IntegrityError)
        # The error does not say which of the two open files it came from.
        if damage and view.index.connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
            raise Damaged(str(error)) from error
        raise


@contextmanager
def _locked(access: Access, tables: Tables, *, shared: bool = False) -> Iterator[TableFile]:
    file = tables.file(access.store.data, access.record)
    try:
        with file.lock(access, shared=shared):
            yield file
    except OSError as error:
        raise storage_failure(error) from error


def _corrupt(access: Access, tables: Tables, error: Damaged) -> Corrupt:
    name = file_path(access.store.data, access.record.name, tables.name).name
    hint = "It has been removed, and no note is lost. Try again, and if this lasts, check the disk."
    return Corrupt(f"{name} is damaged: {error}.", hint=hint, file=name)


def _groups(heads: Iterator[Revision]) -> Iterator[list[Revision]]:
    group, size = [], 0
    for head in heads:
        if head.kind == "note":
            group.append(head)
            size += _LEAST_BYTES + (head.blob.size if head.blob else 0)
        if size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
