"""Index queries for the web pages: a folder's children, and counts of entries."""

import heapq
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from notestore.index.scopes import Selection
from notestore.index.snapshot import Snapshot
from notestore.paths import Kind

_LIVE = "until IS NULL AND deleted = 0"
# What follows the last slash. It must be spelled as in the index stays_by_name.
_NAME = "substr(folded, length(rtrim(folded, replace(folded, '/', ''))) + 1)"
_BETWEEN = f"stays INDEXED BY stays_now WHERE kind = ? AND {_LIVE} AND path >= ? AND path < ?"
_KINDS: tuple[Kind, ...] = ("note", "attachment")
_ROWS_AT_ONCE = 32


class Child(NamedTuple):
    path: str
    """A folder's ends with a slash."""
    note: str
    """Empty for a folder."""


def children(index: Snapshot, folder: str, after: str = "") -> Iterator[Child]:
    """What is directly in a folder: its subfolders, then its files, each in path order."""
    prefix = f"{folder}/" if folder else ""
    if not after or after.endswith("/"):
        found = heapq.merge(*(_subfolders(index, kind, prefix, after) for kind in _KINDS))
        yield from (child for child, _ in groupby(found))
        after = ""
    yield from heapq.merge(*(_files(index, kind, prefix, after) for kind in _KINDS))


def _subfolders(index: Snapshot, kind: Kind, prefix: str, after: str) -> Iterator[Child]:
    """Each costs one seek, whatever it holds."""
    query = f"SELECT path FROM {_BETWEEN} AND instr(substr(path, ?), '/') ORDER BY path LIMIT 1"
    start, end = _following(after) if after else prefix, _following(prefix)
    while row := index.connection.execute(query, (kind, start, end, len(prefix) + 1)).fetchone():
        subfolder = row[0][: row[0].index("/", len(prefix)) + 1]
        yield Child(subfolder, "")
        start = _following(subfolder)


def _files(index: Snapshot, kind: Kind, prefix: str, after: str) -> Iterator[Child]:
    query = f"SELECT path, note FROM {_BETWEEN} ORDER BY path LIMIT {_ROWS_AT_ONCE}"
    start, end = _following(after) if after else prefix, _following(prefix)
    while rows := index.connection.execute(query, (kind, start, end)).fetchall():
        for path, note in rows:
            if path >= start:
                slash = path.find("/", len(prefix))
                if slash < 0:
                    yield Child(path, note)
                start = _following(path if slash < 0 else path[: slash + 1])


def _following(path: str) -> str:
    """The least name after a file, or after all that is in a folder or the workspace. '0' follows '/'."""
    if not path:
        return "\U0010ffff" * 64
    return path[:-1] + "0" if path.endswith("/") else path + "\x01"


def files_called(index: Snapshot, name: str) -> list[str]:
    """The live files, in any folder, whose own name is this folded one."""
    query = f"SELECT file FROM stays WHERE {_LIVE} AND {_NAME} = ?"
    return [file for (file,) in index.connection.execute(query, (name,))]


def count_thinned(index: Snapshot, note: str, above: int, below: int, folder: str) -> int:
    """How many of a note's revisions between two numbers were made in a folder and have been removed."""
    prefix = f"{folder}/" if folder else ""
    (count,) = index.connection.execute(
        "SELECT count(*) FROM revisions INDEXED BY revisions_by_seq"
        " WHERE note = ? AND seq > ? AND seq < ? AND thinned AND substr(file, 1, ?) = ?",
        (note, above, below, len(prefix), prefix),
    ).fetchone()
    return int(count)


def next_kept(index: Snapshot, note: str, seq: int, folder: str) -> int | None:
    """The number of the note's next revision that is kept and was made in a folder."""
    prefix = f"{folder}/" if folder else ""
    row = index.connection.execute(
        "SELECT seq FROM revisions WHERE note = ? AND seq > ? AND NOT thinned AND substr(file, 1, ?) = ?"
        " ORDER BY seq LIMIT 1",
        (note, seq, len(prefix), prefix),
    ).fetchone()
    return row[0] if row else None


def count_entries(
    index: Snapshot,
    scope: str,
    ops: Collection[str],
    ids: range,
    *,
    prefix: str | None,
    run: str | None,
    most: int,
) -> int:
    """How many entries match, counted up to `most`."""
    queries, values = Selection(scope, ops, ids.start - 1, ids.stop, prefix, run).queries(index.connection)
    if not queries:
        return 0
    query = f"SELECT count(*) FROM ({' UNION ALL '.join(queries)} LIMIT :most)"
    return int(index.connection.execute(query, values | {"most": most}).fetchone()[0])
