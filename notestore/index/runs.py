"""Finding a key's runs by their names."""

from notestore.index.scopes import unsettled
from notestore.index.snapshot import Snapshot


def last_run(index: Snapshot, prefix: str, first: str, last: str) -> str | None:
    """Of a key's runs whose names lie between `first` and `last`, the one that sorts last."""
    where = "prefix = ? AND run BETWEEN ? AND ? ORDER BY run DESC LIMIT 1"
    rows = (
        index.connection.execute(f"SELECT run FROM {table} WHERE {where}", (prefix, first, last)).fetchone()
        for table in ("runs", f"({unsettled()})")
    )
    return max((row[0] for row in rows if row), default=None)
