"""The derived tables of links and aliases, and reading them together with the notes that they still lack."""

import heapq
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from notestore.change import Revision
from notestore.derived.files import Progress
from notestore.derived.tables import NoteTables, fill_batch, peek, with_tables
from notestore.links.keys import Lookup, Mention, name_key
from notestore.markdown.links import Link
from notestore.markdown.note import ParsedNote
from notestore.paths import folders_of
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.workspace.view import View

T = TypeVar("T")

# Up to this much text, parsing it again for each request costs less than a commit of the tables.
_MOST_UNFILED_BYTES = 64 * 1024
_LEAST_BYTES = 1024
# No path is as long, and normalising a long run of accents is slow.
_LONGEST_NAME = 4096

_STATEMENTS = """
-- Each distinct link of a note's head. `places` has the line and offset wherever it stands, as JSON.
CREATE TABLE mentions (
    entry INTEGER NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL, wiki INTEGER NOT NULL,
    embed INTEGER NOT NULL, places TEXT NOT NULL, PRIMARY KEY (entry, number)
) WITHOUT ROWID;

-- Those links under their keys, by the file of the note that holds them, which is `folder` || `base`.
CREATE TABLE keys (
    key TEXT NOT NULL, folder TEXT NOT NULL, base TEXT NOT NULL, entry INTEGER NOT NULL,
    number INTEGER NOT NULL, PRIMARY KEY (key, folder, base, entry, number)
) WITHOUT ROWID;

CREATE TABLE files (entry INTEGER PRIMARY KEY, file TEXT NOT NULL);

CREATE TABLE aliases (
    key TEXT NOT NULL, entry INTEGER NOT NULL, note TEXT NOT NULL, PRIMARY KEY (key, entry)
) WITHOUT ROWID;
CREATE INDEX aliases_by_entry ON aliases (entry)
"""
# One seek for each folder, however many of its notes have the link.
_FOLDERS = """
WITH RECURSIVE found (folder) AS (
    SELECT min(folder) FROM keys WHERE key = :key AND folder > :start
    UNION ALL
    SELECT (SELECT min(folder) FROM keys WHERE key = :key AND folder > found.folder)
    FROM found WHERE folder IS NOT NULL
)
SELECT folder FROM found WHERE folder IS NOT NULL AND folder NOT IN (SELECT value FROM json_each(:skipped))
"""
_IN_FOLDER = """
SELECT folder || base, entry, name, wiki, embed, places FROM keys CROSS JOIN mentions USING (entry, number)
WHERE key = ? AND folder = ? AND base >= ? ORDER BY base
"""


class Linking(NamedTuple):
    """A link, with the head of the note that holds it."""

    file: str
    entry: int
    mention: Mention
    places: str

    def lines(self) -> dict[int, int]:
        """The link's offset on each line that has it."""
        return dict(json.loads(self.places))


def mention_of(link: Link) -> Mention:
    return Mention(link.name, link.wiki, link.embed and not link.wiki)


def aliases_of(note: ParsedNote) -> set[str]:
    """The keys of the field `aliases`: a list, or one string with commas."""
    listed = note.field("aliases") if "aliases" in note.text[: note.body_start].lower() else None
    values = (
        listed.split(",") if isinstance(listed, str) else listed if isinstance(listed, list) else [listed]
    )
    return {name_key(str(each).strip()) for each in values if isinstance(each, str | int | float)} - {""}


def _add(connection: Connection, view: View, head: Revision, text: str) -> None:
    note = ParsedNote(text)
    lines: dict[Mention, dict[int, int]] = {}
    for link in note.links:
        lines.setdefault(mention_of(link), {}).setdefault(note.line(link.start), link.start)
    if lines:
        rows = [
            (head.entry, number, *mention, json.dumps([*places.items()], separators=(",", ":")))
            for number, (mention, places) in enumerate(lines.items())
        ]
        connection.execute("INSERT INTO files VALUES (?, ?)", (head.entry, head.file))
        connection.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?)", rows)
        connection.executemany(
            "INSERT INTO keys VALUES (?, ?, ?, ?, ?)", _key_rows(head.file, head.entry, lines)
        )
    connection.executemany(
        "INSERT INTO aliases VALUES (?, ?, ?)", [(key, head.entry, head.note) for key in aliases_of(note)]
    )


def _remove(connection: Connection, view: View, entry: int) -> None:
    # Working the keys out again spares an index as large as their table.
    for (file,) in connection.execute("SELECT file FROM files WHERE entry = ?", (entry,)).fetchall():
        connection.executemany(
            "DELETE FROM keys WHERE (key, folder, base, entry, number) = (?, ?, ?, ?, ?)",
            _key_rows(file, entry, _mentions(connection, entry)),
        )
    for table in ("files", "mentions", "aliases"):
        connection.execute(f"DELETE FROM {table} WHERE entry = ?", (entry,))


def _key_rows(file: str, entry: int, mentions: Iterable[Mention]) -> list[tuple[str, str, str, int, int]]:
    folder, slash, base = file.rpartition("/")
    return [
        (key, folder + slash, base, entry, number)
        for number, mention in enumerate(mentions)
        if len(mention.name) <= _LONGEST_NAME
        for key in mention.keys(folder)
    ]


def _in_file_order(connection: Connection, lookup: Lookup, start: str) -> Iterator[Any]:
    """A folder's rows are read only once one of them could come next, and a skipped folder's never."""
    skipped = {folder and f"{folder}/" for folder in lookup.skipped}
    above = [each for each in ("", *(f"{folder}/" for folder in folders_of(start))) if each not in skipped]
    values = {"key": lookup.key, "start": start, "skipped": json.dumps([*skipped])}
    later = (folder for (folder,) in connection.execute(_FOLDERS, values))
    begun: list[tuple[Any, sqlite3.Cursor]] = []

    def advance(rows: sqlite3.Cursor) -> None:
        if row := rows.fetchone():
            heapq.heappush(begun, (row, rows))

    for folder in chain(above, later, [None]):
        while begun and (folder is None or begun[0][0][0] < folder):
            row, rows = heapq.heappop(begun)
            yield row
            advance(rows)
        if folder is not None:
            first = start[len(folder) :] if start.startswith(folder) else ""
            advance(connection.execute(_IN_FOLDER, (lookup.key, folder, first)))


def _mentions(connection: Connection, entry: int) -> list[Mention]:
    rows = connection.execute(
        "SELECT name, wiki, embed FROM mentions WHERE entry = ? ORDER BY number", (entry,)
    )
    return [Mention(name, bool(wiki), bool(embed)) for name, wiki, embed in rows]


LINKS = NoteTables(name="links", version=5, statements=_STATEMENTS, add=_add, remove=_remove)


class LinkTables:
    """The links and aliases of exactly a view's notes, those of a change under way included.

    The notes that the file lacks are parsed into tables in memory, when a question first needs them.
    """

    def __init__(self, view: View, filed: Connection | None) -> None:
        self._view = view
        self._filed = filed
        self._recent: Connection | None = None
        self._is_level = False
        self._outdated: set[int] = set()
        """The entries in the file that are no longer their note's head."""

    def linking(self, lookup: Lookup, start: str = "") -> Iterator[Linking]:
        """The links with a key, in the order of their notes' files, from the file `start` on."""
        rows = heapq.merge(*(_in_file_order(each, lookup, start) for each in self._connections()))
        return (
            Linking(file, entry, Mention(name, bool(wiki), bool(embed)), places)
            for file, entry, name, wiki, embed, places in rows
            if entry not in self._outdated
        )

    def mentions_in(self, head: Revision) -> list[Mention]:
        return [each for connection in self._connections() for each in _mentions(connection, head.entry)]

    def aliased(self, key: str) -> list[str]:
        """The ids of the notes with an alias."""
        rows = self._rows("SELECT entry, note FROM aliases WHERE key = ?", key)
        return [note for entry, note in rows if entry not in self._outdated]

    def aliases(self, head: Revision) -> list[str]:
        return [key for (key,) in self._rows("SELECT key FROM aliases WHERE entry = ?", head.entry)]

    def close(self) -> None:
        if self._recent:
            self._recent.close()

    def _rows(self, query: str, value: object) -> list[sqlite3.Row]:
        return [row for connection in self._connections() for row in connection.execute(query, (value,))]

    def _connections(self) -> list[Connection]:
        if not self._is_level:
            for head in _unfiled(self._view, self._filed):
                if self._filed:
                    rows = self._filed.execute("SELECT entry FROM notes WHERE note = ?", (head.note,))
                    self._outdated.update(entry for (entry,) in rows)
                if head.blob and self._view.sees(head.file):
                    _add(self._memory(), self._view, head, self._view.data(head.blob, keep=False).decode())
            self._is_level = True
        return [each for each in (self._filed, self._recent) if each]

    def _memory(self) -> Connection:
        if self._recent is None:
            self._recent = sqlite3.connect(":memory:", factory=Connection)
            self._recent.executescript(_STATEMENTS)
        return self._recent


def with_links(view: View, look: Callable[[LinkTables], T]) -> T:
    """Call `look`, which may be called twice and so must change nothing. It waits for no lock."""

    def attempt(filed: Connection | None) -> list[T]:
        with closing(LinkTables(view, filed)) as tables:
            return [look(tables)]

    return (peek(view, LINKS, attempt)[0] or attempt(None))[0]


def catch_up(access: Access, *, wait: bool = True) -> bool:
    """Fill the tables if they lack much, so that `with_links` has little to parse.

    Without `wait`, stop after one batch, and tell whether that was enough.
    """
    if not access.read(lacks_much):
        return True
    if wait:
        return with_tables(access, LINKS, lambda connection, view: True)
    return fill_batch(access, LINKS)


def lacks_much(view: View) -> bool:
    size = 0
    for head in view.index.heads_after(peek(view, LINKS, lambda connection: None)[1]):
        size += _LEAST_BYTES + (head.blob.size if head.blob and head.kind == "note" else 0)
        if size > _MOST_UNFILED_BYTES:
            return True
    return False


def _unfiled(view: View, filed: Connection | None) -> Iterable[Revision]:
    heads = view.index.heads_after(Progress.read(filed).entry if filed else 0)
    return (head for head in heads if head.kind == "note")
