"""The limit on requests per key, counted across all processes."""

import math
import threading
from abc import ABC, abstractmethod
from pathlib import Path

from notestore.errors import RateLimited
from notestore.sqlite import Connection, connect
from notestore.storage.file_locks import locked

_MINUTE = 60_000


class RateLimit(ABC):
    """A key may spend a minute's requests at once, and earns them back evenly.

    One number per key holds that: the time by which it will have earned back all that it has spent.
    """

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute

    def spend(self, prefix: str, now: int) -> None:
        if (wait := self._spend(prefix, now)) > 0:
            seconds = math.ceil(wait / 1000)
            raise RateLimited(
                f"This key may make {self._per_minute} requests a minute.",
                hint=f"Try again in {seconds} s.",
                retryAfter=seconds,
            )

    @abstractmethod
    def _spend(self, prefix: str, now: int) -> int:
        """Put the key's number through `_charged`, and return the wait."""

    def _charged(self, repaid: float, now: int) -> tuple[float, int]:
        """The key's new number, and the milliseconds until the request would be allowed."""
        cost = _MINUTE / self._per_minute
        # The upper bound forgives the debt that a clock set back would leave.
        debt = min(max(repaid - now, 0), _MINUTE)
        wait = round(debt + cost - _MINUTE)
        return now + debt + (0 if wait > 0 else cost), wait


class RateFile(RateLimit):
    """The file may be deleted whenever no server runs."""

    def __init__(self, path: Path, per_minute: int) -> None:
        super().__init__(per_minute)
        self._guard = threading.Lock()
        with locked(path.parent):
            if not path.exists():
                path.touch(mode=0o600)
            self._connection: Connection = connect(path)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                " CREATE TABLE IF NOT EXISTS debts (prefix TEXT PRIMARY KEY, repaid REAL NOT NULL)"
            )

    def _spend(self, prefix: str, now: int) -> int:
        with self._guard, self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            row = connection.execute("SELECT repaid FROM debts WHERE prefix = ?", (prefix,)).fetchone()
            repaid, wait = self._charged(row[0] if row else 0, now)
            connection.execute("INSERT OR REPLACE INTO debts VALUES (?, ?)", (prefix, repaid))
        return wait
