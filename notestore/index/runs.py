"""Finding a key's runs by their names."""

from notestore.index.schema import IS_FOLDER
from notestore.index.snapshot import Snapshot

_TABLES = ("scoped INDEXED BY scoped_by_prefix_run", "scoped_lately")


def last_run(index: Snapshot, prefix: str, first: str, last: str) -> str | None:
    """Of a key's runs whose names lie between `first` and `last`, the one that sorts last."""
    where = f"scope = '' AND {IS_FOLDER} AND prefix = ? AND run BETWEEN ? AND ? ORDER BY run DESC LIMIT 1"
    rows = (
        index.connection.execute(f"SELECT run FROM {table} WHERE {where}", (prefix, first, last)).fetchone()
        for table in _TABLES
    )
    return max((row[0] for row in rows if row), default=None)
