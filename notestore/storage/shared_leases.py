"""Leases for a cluster: rows that expire unless their holder keeps renewing them."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from notestore.errors import Busy
from notestore.storage.leases import Leases
from notestore.storage.postgres import Database

_POLL_SECONDS = 0.1
_TAKE = """
INSERT INTO leases VALUES (%(name)s, %(holder)s, now() + make_interval(secs => %(seconds)s))
ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
WHERE leases.expires < now() OR leases.holder = excluded.holder
"""


class SharedLeases(Leases):
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def hold(self, job: str, workspace: str = "store", *, wait: bool = True) -> Iterator[threading.Event]:
        database, lost = self._database, threading.Event()
        lease = {
            "name": f"{workspace}.{job}",
            "holder": secrets.token_hex(8),
            "seconds": database.lock_seconds,
        }
        while not database.execute(_TAKE, lease).rowcount:
            if not wait:
                raise BlockingIOError
            time.sleep(_POLL_SECONDS)

        def renew() -> None:
            query = "UPDATE leases SET expires = now() + make_interval(secs => %(seconds)s)"
            if not database.execute(f"{query} WHERE name = %(name)s AND holder = %(holder)s", lease).rowcount:
                lost.set()

        try:
            with database.renewing(renew):
                yield lost
        finally:
            # It expires anyway.
            with suppress(Busy):
                database.execute("DELETE FROM leases WHERE name = %(name)s AND holder = %(holder)s", lease)

    def forget(self, workspace: str) -> None:
        self._database.execute("DELETE FROM leases WHERE starts_with(name, %s)", (f"{workspace}.",))
