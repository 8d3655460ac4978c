"""Whether an SQLite file is whole, and whether an index says what git does."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from notestore.errors import Corrupt
from notestore.git.repository import Repository
from notestore.index.catch_up import catch_up
from notestore.index.database import IndexFile
from notestore.index.rows import settle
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
        for database in ("main", "found"):
            settle(connection, database)
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            missing, extra = (
                connection.execute(
                    f'SELECT (SELECT count(*) FROM {one}."{table}") - count(*) FROM'
                    f' (SELECT * FROM {one}."{table}" INTERSECT SELECT * FROM {other}."{table}")'
                ).fetchone()[0]
                for one, other in (("main", "found"), ("found", "main"))
            )
            if missing or extra:
                yield f"in the table {table}, rows missing: {missing}, rows that should not be there: {extra}"
