"""When a store was last backed up whole, for monitoring.

It is kept outside the control tables, which every snapshot would otherwise have to write anew.
"""

import os

from notestore.store import Store

_FILE = "last-backup"


def last_backup(store: Store) -> int | None:
    """When the last backup that saved every workspace was begun, in milliseconds. None if there was none."""
    if store.cluster:
        begun: int | None = store.cluster.database.execute("SELECT last_backup FROM cluster").fetchall()[0][0]
        return begun
    try:
        return (store.data / _FILE).stat().st_mtime_ns // 1_000_000
    except FileNotFoundError:
        return None


def record_backup(store: Store, begun: int) -> None:
    if store.cluster:
        store.cluster.database.execute("UPDATE cluster SET last_backup = %s", (begun,))
    else:
        (store.data / _FILE).touch(mode=0o600)
        os.utime(store.data / _FILE, ns=(begun * 1_000_000,) * 2)
