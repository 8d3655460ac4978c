"""Whether an SQLite file is whole, and whether an index says what git does."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from notestore.errors import Corrupt
from notestore.git.repository import Repository
from notestore.index.catch_up import catch_up
from notestore.index.database import IndexFile
from notestore.index.scopes import settle
from notestore.sqlite import Connection, is_damage


def damage(connection: Connection) -> str | None:
    """The first thing wrong with the file, in SQLite's words."""
    try:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            return " ".join(verdict.split())
        orphan = connection.execute("PRAGMA foreign_key_check").fetchone()
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return str(error)
    return f"a row of {orphan[0]} names one that {orphan[2]} lacks" if orphan else None


def check_control(connection: Connection) -> None:
    if cause := damage(connection):
        hint = "Recover from a backup. The notes themselves are in workspaces/."
        raise Corrupt(f"control.sqlite is damaged: {cause}.", hint=hint, file="control.sqlite")


def disagreements(index: Path, repository: Repository, rebuilt: Path) -> Iterator[str]:
    """Build the index afresh, up to the repository's tip, and compare every table that this makes."""
    with closing(catch_up(IndexFile(rebuilt), repository)) as connection:
        # The comparison sorts whole tables, which must be free to spill to disk.
        connection.execute("PRAGMA temp_store = FILE")
        connection.execute("ATTACH ? AS found", (str(index),))
        try:
            yield from _differences(connection)
        except sqlite3.Error as error:
            # SQLite's own check does not look inside FTS5's lists.
            if not is_damage(error):
                raise
            yield f"the table scoped cannot be read: {error}"


def _differences(connection: Connection) -> Iterator[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'scoped_*'"
    tables = [table for (table,) in connection.execute(query)]
    connection.execute("BEGIN")
    for database in ("main", "found"):
        settle(connection, database)
        connection.execute(f"INSERT INTO {database}.scoped (scoped) VALUES ('integrity-check')")
        # How FTS5 has laid out its lists depends on when they were settled. What they hold does not.
        connection.execute(f"CREATE VIRTUAL TABLE {database}.lists USING fts5vocab (scoped, instance)")
    connection.commit()
    differs = False
    for table in tables:
        if differs and table in ("scoped", "runs"):
            # They are filled from the others, so their fault has been named already.
            continue
        read = "lists" if table == "scoped" else table
        missing, extra = (
            connection.execute(
                f'SELECT (SELECT count(*) FROM {one}."{read}") - count(*) FROM'
                f' (SELECT * FROM {one}."{read}" INTERSECT SELECT * FROM {other}."{read}")'
            ).fetchone()[0]
            for one, other in (("main", "found"), ("found", "main"))
        )
        if missing or extra:
            differs = True
            yield f"in the table {table}, rows missing: {missing}, rows that should not be there: {extra}"
