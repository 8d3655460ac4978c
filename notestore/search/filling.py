"""Taking the entries that the search file lacks into it."""

import json
import re
import time
from collections.abc import Iterator

from notestore.change import Revision
from notestore.markdown import front_matter
from notestore.paths import folders_of
from notestore.search.database import Progress, folder_word
from notestore.search.words import fold
from notestore.sqlite import Connection
from notestore.workspace.view import View

_BATCH_SECONDS = 0.5
_PARCEL_BYTES = 512 * 1024
_LEAST_BYTES = 1024
_TITLE = re.compile(r"^title:[ \t]*(.{1,300})", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(r"\ufeff?\s*#{1,6}[ \t]+(.{1,300})")


def progress_at(view: View, entry: int) -> Progress:
    """What a file that has followed this history up to an entry says. A rewrite changes the commit."""
    found = view.index.entry(entry)
    return Progress(entry, view.index.change_of(found).oid if found else None)


def follows(view: View, progress: Progress) -> bool:
    return progress.entry == 0 or (progress.oid is not None and progress == progress_at(view, progress.entry))


def fill(connection: Connection, view: View, after: int) -> int:
    """Take in one batch, and return the entry reached. A note is read only at its head."""
    deadline = time.monotonic() + _BATCH_SECONDS
    reached = view.index.state.entry
    connection.execute("PRAGMA cache_size = -32768")
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for heads in _parcels(view.index.heads_after(after)):
            # FTS5 writes out all that it has gathered whenever a rowid goes back, so the old go first.
            _remove(connection, heads)
            for head in heads:
                _add(connection, view, head)
            if time.monotonic() > deadline:
                reached = heads[-1].entry
                break
        connection.execute("UPDATE progress SET entry = ?, oid = ?", progress_at(view, reached))
    return reached


def _parcels(heads: Iterator[Revision]) -> Iterator[list[Revision]]:
    parcel, size = [], 0
    for head in heads:
        if head.kind == "note":
            parcel.append(head)
            size += _LEAST_BYTES + (head.blob.size if head.blob else 0)
        if size > _PARCEL_BYTES:
            yield parcel
            parcel, size = [], 0
    if parcel:
        yield parcel


def _remove(connection: Connection, heads: list[Revision]) -> None:
    earlier = connection.execute(
        "DELETE FROM notes WHERE note IN (SELECT value FROM json_each(?)) RETURNING entry",
        (json.dumps([head.note for head in heads]),),
    ).fetchall()
    connection.executemany("DELETE FROM words WHERE rowid = ?", sorted(earlier))


def _add(connection: Connection, view: View, head: Revision) -> None:
    if head.blob is None:
        return
    text = view.data(head.blob, keep=False).decode()
    folders = " ".join(map(folder_word, folders_of(head.file)))
    connection.execute("INSERT INTO notes VALUES (?, ?)", (head.entry, head.note))
    connection.execute(
        "INSERT INTO words (rowid, path, title, body, folders) VALUES (?, ?, ?, ?, ?)",
        (head.entry, fold(head.path), fold(_title(text)), fold(text), folders),
    )


def _title(text: str) -> str:
    """The front matter's `title`, and the heading that the body starts with."""
    matter, body = front_matter.split(text)
    return " ".join(found[1] for found in (_TITLE.search(matter), _HEADING.match(body)) if found)
