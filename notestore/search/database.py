"""The search file: its tables, and the lock without which nobody opens it.

No connection outlives the lock, so removing the file under it leaves no copy open in any process.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from notestore.sqlite import Connection, connect
from notestore.storage.file_locks import locked

VERSION = 2
"""Raise it when the tables or the folding of words change."""

_STATEMENTS = """
-- The last entry taken in, and the commit that held it then. One row.
CREATE TABLE progress (entry INTEGER NOT NULL, oid TEXT);
INSERT INTO progress VALUES (0, NULL);

-- The live notes, under the entry of their head, which is also their rowid in `words`.
CREATE TABLE notes (entry INTEGER PRIMARY KEY, note TEXT NOT NULL UNIQUE);

CREATE VIRTUAL TABLE words USING fts5 (path, title, body, folders, tokenize = ascii, prefix = '1 2 3')
"""


class Progress(NamedTuple):
    entry: int
    oid: str | None


def folder_word(folder: str) -> str:
    """The word that marks the notes in a folder. No query folds to one that starts with §."""
    return "§" + hashlib.blake2b(folder.encode(), digest_size=16).hexdigest()


def read_progress(connection: Connection) -> Progress | None:
    """None unless the file is an index of this version."""
    if connection.execute("PRAGMA user_version").fetchone()[0] != VERSION:
        return None
    row = connection.execute("SELECT entry, oid FROM progress").fetchone()
    return Progress(*row) if row else None


class SearchFile:
    def __init__(self, data: Path, workspace: str) -> None:
        self.path = data / "index" / f"{workspace}.search.sqlite"
        self._gate = self.path.with_suffix(".gate")
        self._lock = self.path.with_suffix(".lock")

    @contextmanager
    def lock(self, *, shared: bool = False) -> Iterator[None]:
        """Take it before the workspace's own lock, never inside that."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as held:
            # Whoever waits holds the gate, so a stream of searches cannot keep the indexer out for ever.
            with locked(self._gate, create=True):
                held.enter_context(locked(self._lock, shared=shared, create=True))
            yield

    def connect(self) -> closing[Connection]:
        return closing(connect(self.path))

    def create(self) -> None:
        """Put an empty index in place of whatever is there."""
        self.remove()
        self.path.touch(mode=0o600)
        with self.connect() as connection:
            connection.executescript(f"BEGIN; {_STATEMENTS}; PRAGMA user_version = {VERSION}; COMMIT")

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        Path(f"{self.path}-journal").unlink(missing_ok=True)

    def remove_with_locks(self) -> None:
        self.remove()
        self._gate.unlink(missing_ok=True)
        self._lock.unlink(missing_ok=True)
