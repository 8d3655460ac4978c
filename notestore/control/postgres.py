"""The control tables in a cluster's PostgreSQL. The queries and migrations are those that SQLite runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from notestore.control.database import MEMO_ENTRIES, MIGRATIONS, Control, ControlFile, Queries
from notestore.sqlite import Connection as SqliteConnection
from notestore.sqlite import connect
from notestore.storage.postgres import Connection, Cursor, Database, migrate

_TYPES = {
    "BLOB": "BYTEA",
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "TEXT": 'TEXT COLLATE "C"',
    "ON DELETE CASCADE": "ON DELETE CASCADE DEFERRABLE",
    "lower(hex(randomblob(16)))": "replace(gen_random_uuid()::text, '-', '')",
}


class SharedControl(Control):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._memo: tuple[int, dict[object, Any]] = (-1, {})

    @property
    def connection(self) -> Queries:
        return self

    def execute(self, query: str, values: Sequence[Any] = (), /) -> Cursor:
        stored = [
            int(v) if isinstance(v, bool) else v.replace("\0", "\ufffd") if isinstance(v, str) else v
            for v in values
        ]
        if query.startswith("SELECT"):
            return self._database.execute(_query(query), stored)
        with self.transaction():
            return self._database.execute(_query(query), stored)

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> None:
        with self.transaction():
            for row in rows:
                self.execute(query, row)

    @contextmanager
    def transaction(self) -> Iterator[Queries]:
        """As in SQLite, one at a time: a row that is read, changed and saved undoes no other change."""
        outermost = self._database.current is None
        with self._database.transaction() as connection:
            if outermost:
                connection.execute("UPDATE cluster SET version = version + 1")
            yield self

    def memo(self) -> dict[object, Any]:
        return self.memo_at(self.version())

    def version(self) -> int:
        return int(self._database.execute("SELECT version FROM cluster").fetchall()[0][0])

    def memo_at(self, version: int | None = None) -> dict[object, Any]:
        """What has been looked up since the tables had a version; by default, the last one seen."""
        memo = self._memo
        if version not in (None, memo[0]) or len(memo[1]) > MEMO_ENTRIES:
            memo = self._memo = (memo[0] if version is None else version, {})
        return memo[1]

    def empty_journal(self) -> None:
        """PostgreSQL's own logs are the operator's to keep or remove."""

    def copy_to(self, path: Path) -> SqliteConnection:
        file = ControlFile(path)
        copy = file.connection
        copy.execute("PRAGMA foreign_keys = OFF")
        with self._database.transaction() as connection, copy:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            copy.execute("BEGIN")
            for table, columns in _tables(copy):
                copy.execute(f"DELETE FROM {table}")
                rows = connection.execute(_query(f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid"))
                copy.executemany(_insert(table, columns), rows)
        copy.execute("PRAGMA journal_mode = DELETE")
        copy.close()
        return connect(path)

    def replace_rows(self, source: SqliteConnection) -> None:
        """With those of a SQLite file, inside a transaction."""
        self._database.execute("SET CONSTRAINTS ALL DEFERRED")
        for table, _ in _tables(source):
            self._database.execute(f"DELETE FROM {table}")
        for table, columns in _tables(source):
            self._copy(source, table, columns)

    def add_rows(self, source: SqliteConnection) -> None:
        """Those of the workspaces in a SQLite file, inside a transaction. Their tables refer to others."""
        self._database.execute("SET CONSTRAINTS ALL DEFERRED")
        # An org's retention must not come to apply to workspaces that are here already.
        orgs = source.execute(
            "SELECT name, retention_days FROM orgs WHERE name IN (SELECT org FROM workspaces)"
        )
        for org, days in orgs:
            if not self.execute("SELECT 1 FROM workspaces WHERE org = ?", (org,)).fetchone():
                self.execute(
                    "INSERT INTO orgs (name, retention_days) VALUES (?, ?) ON CONFLICT DO NOTHING",
                    (org, days),
                )
        for table, columns in _tables(source):
            if table == "workspaces" or source.execute(f"PRAGMA foreign_key_list({table})").fetchall():
                self._copy(source, table, columns)

    def _copy(self, source: SqliteConnection, table: str, columns: list[str]) -> None:
        rows = source.execute(f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid")
        self.executemany(_insert(table, columns), rows)


def migrate_control(connection: Connection) -> None:
    migrate(connection, "control", MIGRATIONS, _script)


def _tables(connection: SqliteConnection) -> list[tuple[str, list[str]]]:
    names = connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    return [
        (name, [row[1] for row in connection.execute(f"PRAGMA table_info({name})")])
        for (name,) in names.fetchall()
    ]


def _insert(table: str, columns: list[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


@lru_cache(maxsize=1024)
def _query(query: str) -> str:
    return _quoted(query).replace("%", "%%").replace("?", "%s")


def _quoted(sql: str) -> str:
    """`user` is a column of ours, and a reserved word in PostgreSQL."""
    return re.sub(r"""(?<!["'])\buser\b""", '"user"', sql)


def _script(script: str) -> str:
    script = _quoted(re.sub("--.*", "", script))
    script = re.sub("|".join(map(re.escape, _TYPES)), lambda found: _TYPES[found[0]], script)
    # Lists come in the order in which their rows were made, which SQLite keeps by itself.
    tables = re.findall(r"CREATE TABLE (\w+)", script)
    return script + "".join(f"; ALTER TABLE {table} ADD rowid BIGSERIAL" for table in tables)
