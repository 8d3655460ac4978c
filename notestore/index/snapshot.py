"""Queries on the index, all within one read transaction. They do not check the caller's folder."""

import json
import sqlite3
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from weakref import WeakSet

from notestore.change import Actor, Blob, Header, Receipt, Remark, Revision
from notestore.index.rows import State
from notestore.index.scopes import Selection
from notestore.paths import Kind, folded, kind_of, printed
from notestore.sqlite import Connection

NEWEST = 1 << 62
"""Above every entry id and every revision number."""

_REVISION = (
    "SELECT r.entry, r.op, r.note, r.seq, r.file, r.blob, r.size, r.origin, r.restored, r.undoes, r.thinned"
)
_REMARK = "SELECT entry, op, note, seq, file, correction, blob, size, thinned FROM remarks"
_AS_OF = "r.entry = (SELECT max(entry) FROM revisions WHERE note = s.note AND entry <= :entry)"
_HAS_ID = "substr({0}id, 1, 8) = substr(:id, 1, 8) AND {0}id = :id"
"""Spelled so for the index changes_by_id."""
_STAYING = "s.since <= :entry AND (s.until IS NULL OR s.until > :entry)"
# A file's revisions are found through its stays. An index of their own would cost every edit a page.
_LAST_STAY = """
SELECT max(since) FROM stays INDEXED BY stays_ever
WHERE kind = :kind AND deleted = {} AND path = :path AND since <= :entry"""
_LAST_AT = f"""
{_REVISION} FROM stays s CROSS JOIN revisions r
WHERE s.since IN (({_LAST_STAY.format(0)}), ({_LAST_STAY.format(1)})) AND r.entry = (
    SELECT max(entry) FROM revisions
    WHERE note = s.note AND entry <= min(:entry, coalesce(s.until - 1, :entry))
)
ORDER BY r.entry DESC LIMIT 1"""


class Committed(NamedTuple):
    header: Header
    oid: str


def _revision(row: Any) -> Revision:
    entry, op, note, seq, file, blob, size, origin, restored, undoes, thinned = row
    undone = tuple(json.loads(undoes)) if undoes else ()
    return Revision(
        entry, op, note, seq, file, blob and Blob(blob.hex(), size), origin, restored, undone, bool(thinned)
    )


def _remark(row: Any) -> Remark:
    entry, op, note, seq, file, correction, blob, size, thinned = row
    return Remark(entry, op, note, seq, file, correction, blob and Blob(blob, size), bool(thinned))


def _under(folder: str) -> tuple[str, str]:
    """The range of names inside a folder. '0' follows '/', and no name reaches the other bound."""
    return (f"{folder}/", f"{folder}0") if folder else ("", "\U0010ffff" * 64)


class Snapshot:
    def __init__(self, connection: Connection, state: State) -> None:
        self.state = state
        self._connection = connection
        self._cursors: WeakSet[sqlite3.Cursor] | None = None

    @property
    def connection(self) -> Connection:
        return self._tables()

    def close(self) -> None:
        """Close half-read cursors, which would hold the read transaction open for the next user."""
        while self._cursors:
            self._cursors.pop().close()

    def head(self, note: str, entry: int = NEWEST) -> Revision | None:
        """The note's newest revision, up to an entry."""
        return self._one("WHERE note = ? AND entry <= ? ORDER BY entry DESC", note, entry)

    def previous(self, revision: Revision) -> Revision | None:
        return self.head(revision.note, revision.entry - 1)

    def revision(self, note: str, seq: int) -> Revision | None:
        return self._one("WHERE note = ? AND seq = ?", note, seq)

    def revisions(self, note: str, below: int = NEWEST) -> Iterator[Revision]:
        """Newest first, thinned ones too."""
        query = f"{_REVISION} FROM revisions r WHERE note = ? AND seq < ? ORDER BY seq DESC"
        return map(_revision, self._stream(query, (note, below)))

    def revision_at(self, file: str, seq: int) -> Revision | None:
        """The revision that had this number at this file. There is never more than one."""
        if (last := self.last_at(file)) is None or last.seq < seq:
            return None
        if (own := self.revision(last.note, seq)) and own.file == file:
            return own

        def highest(entry: int) -> int:
            return so_far.seq if (so_far := self.last_at(file, entry)) else 0

        # Numbers rise at a file, however many notes have passed through it.
        found = self.last_at(file, bisect_left(range(last.entry), seq, key=highest))
        return found if found and found.seq == seq else None

    def last_at(self, file: str, entry: int = NEWEST) -> Revision | None:
        """The last revision that was made at a file, by any note. Its number is the highest there."""
        return self._of_file(_LAST_AT, file, entry=entry)

    def highest_seq(self, file: str) -> int:
        return last.seq if (last := self.last_at(file)) else 0

    def is_thinned(self, note: str) -> bool:
        return bool(self._value("SELECT 1 FROM revisions WHERE note = ? AND thinned", note))

    def at_file(self, file: str, entry: int = NEWEST) -> Revision | None:
        """The note that is there as of an entry, else the last one deleted there."""
        stays, staying = self._stays(entry)
        for deleted in (0, 1):
            query = (
                f"{_REVISION} FROM {stays} CROSS JOIN revisions r WHERE s.kind = :kind AND s.path = :path"
                f" AND s.deleted = {deleted} AND {staying} AND {_AS_OF} ORDER BY s.since DESC LIMIT 1"
            )
            if found := self._of_file(query, file, entry=entry):
                return found
        return None

    def listing(
        self,
        kind: Kind,
        folder: str = "",
        *,
        deleted: bool = False,
        entry: int = NEWEST,
        after: tuple[str, int] = ("", 0),
    ) -> Iterator[Revision]:
        """In path order as of an entry. `after` is the path and entry of the last row already seen."""
        stays, staying = self._stays(entry)
        low, high = _under(folder)
        rows = self._stream(
            f"{_REVISION} FROM {stays} CROSS JOIN revisions r WHERE s.kind = :kind AND s.deleted = :deleted"
            f" AND s.path >= :low AND s.path < :high AND {staying} AND {_AS_OF}"
            " AND (s.path, s.since) > (:path, :since) ORDER BY s.path, s.since",
            {"kind": kind, "deleted": deleted, "entry": entry, "low": max(low, after[0]), "high": high}
            | {"path": after[0], "since": after[1]},
        )
        return map(_revision, rows)

    def descendants(self, folder: str = "", entry: int = NEWEST) -> Iterator[Revision]:
        """The notes, then the attachments, that are in a folder and not deleted."""
        yield from self.listing("note", folder, entry=entry)
        yield from self.listing("attachment", folder, entry=entry)

    def count(self, kind: Kind, folder: str = "") -> int:
        query = "SELECT count(*) FROM stays WHERE kind = ? AND deleted = 0 AND path >= ? AND path < ?"
        return int(self._value(f"{query} AND until IS NULL", kind, *_under(folder)))

    def has_folder(self, folder: str) -> bool:
        query = (
            "SELECT 1 FROM stays INDEXED BY stays_now WHERE kind IN ('note', 'attachment')"
            " AND deleted = 0 AND path >= ? AND path < ? AND until IS NULL LIMIT 1"
        )
        return bool(self._tables(folded(folder) or None).execute(query, _under(folder)).fetchone())

    def has_name_like(self, name: str) -> bool:
        """Whether a live file, or a folder that holds one, is `name` in any case."""
        query = (
            "SELECT 1 FROM stays WHERE folded = ? AND until IS NULL AND deleted = 0 UNION ALL"
            " SELECT 1 FROM stays WHERE folded >= ? AND folded < ? AND until IS NULL AND deleted = 0 LIMIT 1"
        )
        return bool(self._tables(name := folded(name)).execute(query, (name, *_under(name))).fetchone())

    def files_named_like(self, name: str) -> list[tuple[str, str]]:
        """The id and file of each live note whose file is `name` in any case."""
        query = "SELECT note, file FROM stays WHERE folded = ? AND until IS NULL AND deleted = 0"
        return self._tables(name := folded(name)).execute(query, (name,)).fetchall()

    def files_in_folders_like(self, name: str) -> Iterator[str]:
        """The live files in the folders whose name is `name` in any case."""
        name = folded(name)
        query = "SELECT file FROM stays WHERE folded >= ? AND folded < ? AND until IS NULL AND deleted = 0"
        return (file for (file,) in self._stream(query, _under(name), name or None))

    def entry_at(self, time: int) -> int:
        """The last entry made at or before a time, or 0."""
        query = (
            "SELECT entry FROM changes WHERE time <= ? AND entry NOT NULL ORDER BY time DESC, position DESC"
        )
        return int(self._value(query, time) or 0)

    def entry(self, entry: int) -> Revision | Remark | None:
        if revision := self._one("WHERE entry = ?", entry):
            return revision
        row = self.connection.execute(f"{_REMARK} WHERE entry = ?", (entry,)).fetchone()
        return _remark(row) if row else None

    def change_of(self, entry: Revision | Remark) -> Committed:
        table = "revisions" if isinstance(entry, Revision) else "remarks"
        id_, time, kind, label, prefix, via, trigger, *rest, approver, oid = self.connection.execute(
            "SELECT id, time, kind, label, prefix, via, trigger, reason, run, context, rollback, source,"
            f" approver, oid FROM changes WHERE position = (SELECT change FROM {table} WHERE entry = ?)",
            (entry.entry,),
        ).fetchone()
        rest.append(approver and Actor(*json.loads(approver)))
        return Committed(
            Header(id_, time, Actor(kind, label, prefix, via, trigger), *rest), oid and oid.hex()
        )

    def change_ids(self, entries: Collection[int]) -> dict[int, str]:
        """The id of the change that made each of these entries."""
        query = " UNION ALL ".join(
            f"SELECT e.entry, c.id FROM json_each(:entries) j CROSS JOIN {table} e ON e.entry = j.value"
            " CROSS JOIN changes c ON c.position = e.change"
            for table in ("revisions", "remarks")
        )
        return dict(self.connection.execute(query, {"entries": json.dumps(list(entries))}))

    def entry_range(self, change_id: str) -> range:
        """The ids within which a change's entries lie. Empty for an unknown change."""
        bounds = self.connection.execute(
            "SELECT before.entry, this.entry FROM changes this"
            f" JOIN changes before ON before.position = this.position - 1 WHERE {_HAS_ID.format('this.')}",
            {"id": change_id},
        ).fetchone()
        return range(bounds[0] + 1, bounds[1] + 1) if bounds else range(0)

    def count_revisions(self, ids: range, folder: str) -> tuple[int, int]:
        """How many kept revisions among these entries were in or left a folder, and of how many notes."""
        low, high = _under(folder)
        revisions, notes = self.connection.execute(
            "SELECT count(*), count(DISTINCT note) FROM revisions NOT INDEXED"
            " WHERE entry >= :start AND entry < :stop AND NOT thinned"
            " AND (file >= :low AND file < :high OR op = 'move' AND origin >= :low AND origin < :high)",
            {"start": ids.start, "stop": ids.stop, "low": low, "high": high},
        ).fetchone()
        return revisions, notes

    def entries_of(self, change_id: str) -> list[Revision | Remark]:
        ids = self.entry_range(change_id)
        between, bounds = "WHERE entry >= ? AND entry < ?", (ids.start, ids.stop)
        revisions = map(_revision, self.connection.execute(f"{_REVISION} FROM revisions r {between}", bounds))
        return [*revisions, *map(_remark, self.connection.execute(f"{_REMARK} {between}", bounds))]

    def entry_ids(
        self,
        scope: str,
        ops: Collection[str],
        *,
        after: int = 0,
        before: int = NEWEST,
        prefix: str | None = None,
        run: str | None = None,
        newest_first: bool = True,
    ) -> Iterator[int]:
        """Stream ids. A scope is '' for the workspace, a folder with a final slash, or a note's id."""
        queries, values = Selection(scope, ops, after, before, prefix, run).queries(self.connection)
        for query in reversed(queries) if newest_first else queries:
            for (entry,) in self._stream(f"{query} ORDER BY entry {'DESC' if newest_first else ''}", values):
                yield entry

    def heads_after(self, entry: int, until: int = NEWEST) -> Iterator[Revision]:
        """The heads that were made after one entry and up to another, oldest first."""
        later = "SELECT 1 FROM revisions WHERE note = r.note AND entry > r.entry"
        query = f"{_REVISION} FROM revisions r WHERE entry > ? AND entry <= ? AND NOT EXISTS ({later})"
        return map(_revision, self._stream(f"{query} ORDER BY entry", (entry, until)))

    def notes_revised_after(self, entry: int) -> list[str]:
        query = "SELECT DISTINCT note FROM revisions NOT INDEXED WHERE entry > ?"
        return [note for (note,) in self.connection.execute(query, (entry,))]

    def notes_written_after(self, entry: int) -> tuple[int, int]:
        """How many revisions of notes were made after an entry, and their size in all."""
        query = "SELECT count(*), total(size) FROM revisions WHERE entry > ? AND file GLOB '*.md'"
        count, size = self.connection.execute(query, (entry,)).fetchone()
        return count, int(size)

    def open_corrections(self, note: str) -> list[Remark]:
        query = f"{_REMARK} WHERE note = ? AND blob IS NOT NULL AND resolved IS NULL ORDER BY entry"
        return [_remark(row) for row in self.connection.execute(query, (note,))]

    def correction(self, correction: str) -> list[Remark]:
        """The remark that opened it, then any that resolved it."""
        query = f"{_REMARK} WHERE correction = ? ORDER BY entry"
        return [_remark(row) for row in self.connection.execute(query, (correction,))]

    def receipt(self, key: str) -> Receipt | None:
        query = "SELECT key, payload, reply FROM receipts WHERE key = ?"
        row = self._tables(about=key).execute(query, (key,)).fetchone()
        return Receipt(*row) if row else None

    def changes_starting(self, digits: str) -> list[str]:
        """Up to two change ids that start so: enough to tell whether there is just one."""
        query = (
            "SELECT id FROM changes WHERE substr(id, 1, 8) BETWEEN substr(:low, 1, 8) AND :high"
            " AND id >= :low AND id < :high LIMIT 2"
        )
        return [id_ for (id_,) in self.connection.execute(query, {"low": digits, "high": f"{digits}g"})]

    def is_retired(self, oid: str, change_id: str | None) -> bool:
        """Whether a rewrite replaced or dropped a commit. `change_id` is its trailer, if it looks ours."""
        query = f"SELECT 1 FROM changes WHERE {_HAS_ID.format('')} AND oid != :oid"
        replaced = self.connection.execute(query, {"id": change_id, "oid": bytes.fromhex(oid)}).fetchone()
        return bool(replaced or self._value("SELECT 1 FROM retired WHERE oid = ?", oid))

    def has_source(self, source: str) -> bool:
        return bool(self._value("SELECT 1 FROM changes WHERE source = ?", source))

    def _tables(self, about: str | None = None) -> Connection:
        """`about` (a file, a folded name or an idempotency key) lets a draft flush less."""
        return self._connection

    def _stays(self, entry: int) -> tuple[str, str]:
        if entry == NEWEST:
            return "stays s INDEXED BY stays_now", "s.until IS NULL"
        return "stays s INDEXED BY stays_ever", _STAYING

    def _stream(self, query: str, values: Any, about: str | None = None) -> sqlite3.Cursor:
        # Held weakly: every cursor left half read slows each later statement, until it is freed.
        if self._cursors is None:
            self._cursors = WeakSet()
        self._cursors.add(cursor := self._tables(about).execute(query, values))
        return cursor

    def _of_file(self, query: str, file: str, **values: object) -> Revision | None:
        values |= {"kind": kind_of(file), "path": printed(file), "file": file}
        row = self._tables(about=file).execute(query, values).fetchone()
        return _revision(row) if row else None

    def _one(self, condition: str, *values: object) -> Revision | None:
        row = self.connection.execute(f"{_REVISION} FROM revisions r {condition} LIMIT 1", values).fetchone()
        return _revision(row) if row else None

    def _value(self, query: str, *values: object) -> Any:
        row = self.connection.execute(f"{query} LIMIT 1", values).fetchone()
        return row[0] if row else None
