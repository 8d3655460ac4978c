"""Browsers signed in as a key or a member. Each holds a random token, which is worth nothing to the API."""

import secrets

from notestore.control.database import Control
from notestore.control.keys import token_hash

LIFETIME_SECONDS = 30 * 86400

_MOST_PER_KEY = 100


class SignIns:
    def __init__(self, control: Control) -> None:
        self._control = control

    def begin(self, prefix: str, now: int) -> str:
        """Return the token. A key's oldest sign-ins end, so that the table cannot grow without bound."""
        token = secrets.token_hex(32)
        with self._control.transaction() as connection:
            connection.execute(
                "INSERT INTO sign_ins (hash, key, expires) VALUES (?, ?, ?)",
                (token_hash(token), prefix, now + LIFETIME_SECONDS * 1000),
            )
            connection.execute(
                "DELETE FROM sign_ins WHERE rowid IN"
                " (SELECT rowid FROM sign_ins WHERE key = ? ORDER BY rowid DESC LIMIT 1000 OFFSET ?)",
                (prefix, _MOST_PER_KEY),
            )
        return token

    def prefix_of(self, token: str, now: int) -> str | None:
        """The key that was shown. It may have been revoked since."""
        row = self._control.connection.execute(
            "SELECT key FROM sign_ins WHERE hash = ? AND expires > ?", (token_hash(token), now)
        ).fetchone()
        return row[0] if row else None

    def move(self, token: str, prefix: str) -> str | None:
        """To another of a person's memberships, under a new token. It lasts no longer than it would have."""
        moved = secrets.token_hex(32)
        rows = self._control.connection.execute(
            "UPDATE sign_ins SET hash = ?, key = ? WHERE hash = ?",
            (token_hash(moved), prefix, token_hash(token)),
        )
        return moved if rows.rowcount else None

    def end(self, token: str) -> None:
        self._control.connection.execute("DELETE FROM sign_ins WHERE hash = ?", (token_hash(token),))
