"""Finding entries by folder, op, key and run.

A scope is the workspace (''), a folder ('a/b/') or a note (its id). A note's entries are few enough to be
sifted, and so are the newest, so a write files nothing here. The others are `settled` in bulk into `scoped`,
which has a list of entries for every mix of filters. FTS5 keeps those lists, at a byte or two an entry.
"""

import hashlib
import json
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import to_json

from notestore.index.rows import THINNED
from notestore.paths import folders_of
from notestore.sqlite import Connection

_OP = f"CASE WHEN thinned THEN '{THINNED}' ELSE op END"
_FILED_AT_ONCE = 1024


class Selection(NamedTuple):
    scope: str
    ops: Collection[str]
    after: int
    before: int
    prefix: str | None
    run: str | None

    def queries(self, connection: Connection) -> tuple[list[str], dict[str, object]]:
        """Queries for the column `entry`, from older entries to newer, and their values."""
        if not self.ops:
            return [], {}
        values: dict[str, object] = self._asdict() | {"ops": json.dumps(list(self.ops))}
        if self.scope[-1:] not in ("", "/"):
            return [self._sifting("note = :scope", "note = :scope")], values
        (settled,) = connection.execute("SELECT settled FROM state").fetchone()
        queries = []
        if self.after < settled:
            name = _name(self.scope) + _name(self.prefix or "", self.run or "")
            values |= {"lists": " OR ".join(name + op for op in self.ops), "start": self.after}
            queries.append(
                "SELECT rowid AS entry FROM scoped"
                " WHERE scoped MATCH :lists AND rowid > :start AND rowid < :before"
            )
        if self.before > settled + 1:
            # '0' follows '/'. The + keeps SQLite from reading all that a folder has ever had.
            values |= {"after": max(self.after, settled), "end": f"{self.scope[:-1]}0"}
            file, origin = (f"+{each} >= :scope AND +{each} < :end" for each in ("file", "origin"))
            queries.append(self._sifting(f"{file} OR {origin}", file) if self.scope else self._sifting())
        return queries, values

    def _sifting(self, of_revisions: str = "1", of_remarks: str = "1") -> str:
        where = f"entry > :after AND entry < :before AND {_OP} IN (SELECT value FROM json_each(:ops))"
        if given := [f"{name} = :{name}" for name in ("prefix", "run") if getattr(self, name)]:
            where += f" AND (SELECT {' AND '.join(given)} FROM changes WHERE position = change)"
        return (
            f"SELECT entry FROM revisions WHERE ({of_revisions}) AND {where}"
            f" UNION ALL SELECT entry FROM remarks WHERE ({of_remarks}) AND {where}"
        )


def unsettled(database: str = "main", after: str = "") -> str:
    """The query for the entries that `scoped` and `runs` still lack, or for those after the SQL `after`."""
    after = after or f"(SELECT settled FROM {database}.state)"
    return " UNION ALL ".join(
        f"SELECT e.entry AS entry, {_OP} AS op, file, {origin} AS origin, prefix, run"
        f" FROM {database}.{table} e CROSS JOIN {database}.changes ON position = change"
        f" WHERE e.entry > {after}"
        for table, origin in (("revisions", "origin"), ("remarks", "NULL"))
    )


def settle(connection: Connection, database: str = "main") -> None:
    """File the newest entries, within a transaction. Every answer stays the same."""
    newest = unsettled(database)
    connection.execute(
        f"INSERT OR IGNORE INTO {database}.runs SELECT prefix, run FROM ({newest}) WHERE run IS NOT NULL"
    )
    # Rows go out and in as JSON. One by one, each would wait for the GIL while the event loop is busy.
    fetch = (
        "SELECT json_group_array(json_array(entry, op, file, origin, prefix, run))"
        f" FROM ({unsettled(database, after=':after')} ORDER BY entry LIMIT {_FILED_AT_ONCE})"
    )
    file = f"INSERT INTO {database}.scoped (rowid, lists) SELECT key + 0, value FROM json_each(?)"
    after, last = connection.execute(f"SELECT settled, entry FROM {database}.state").fetchone()
    while after < last and (found := json.loads(connection.execute(fetch, {"after": after}).fetchone()[0])):
        lists = {entry: _lists(*rest) for entry, *rest in sorted(found)}
        connection.execute(file, (to_json(lists).decode(),))
        after = max(lists)
    connection.execute(f"UPDATE {database}.state SET settled = entry")


def _lists(op: str, file: str | None, origin: str | None, prefix: str, run: str | None) -> str:
    scopes = _scope_names((file or "").rpartition("/")[0])
    if origin:
        scopes = scopes | _scope_names(origin.rpartition("/")[0])
    return " ".join([scope + rest for scope in scopes for rest in _filter_names(op, prefix, run)])


@lru_cache(1024)
def _scope_names(folder: str) -> frozenset[str]:
    """Those of a folder, of the folders above it and of the workspace."""
    return frozenset([_name(""), *(_name(f"{each}/") for each in folders_of(folder and f"{folder}/"))])


@lru_cache(1024)
def _filter_names(op: str, prefix: str, run: str | None) -> list[str]:
    return [_name(key, each) + op for key in ("", prefix) for each in (("", run) if run else ("",))]


def _name(*parts: str) -> str:
    """Part of one FTS5 token, whatever the names hold. An empty filter stands for any."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=10).hexdigest()
