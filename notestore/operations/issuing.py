"""Giving a repeated request for a new secret the first one, which the data folder alone cannot reveal."""

import hashlib
from collections.abc import Callable

from notestore.errors import Conflict, idempotency_mismatch
from notestore.operations.models import Repeatable
from notestore.settings import DAY
from notestore.store import Store
from notestore.workspace.sealing import digest, seal, unseal

_KEPT_FOR = 30 * DAY


class Issuing(Repeatable):
    """A request whose reply holds a secret that is stored only as a hash."""


def issue_once(
    store: Store, asker: str, credential: str, key: str, payload: bytes, issue: Callable[[], bytes]
) -> tuple[bytes, bool]:
    """The reply, and whether it is an earlier one. It is sealed under the secret that the asker showed."""
    receipt = hashlib.sha256(f"{asker}\0{key}".encode()).hexdigest()
    secret = hashlib.sha256(f"{receipt}\0{credential}".encode()).digest()
    sent, now = digest(secret, "payload", payload), store.clock()
    with store.control.transaction() as connection:
        kept = connection.execute("SELECT payload, reply FROM receipts WHERE id = ?", (receipt,)).fetchone()
        if kept is None:
            reply = issue()
            connection.execute("DELETE FROM receipts WHERE created < ?", (now - _KEPT_FOR,))
            connection.execute(
                "INSERT INTO receipts (id, payload, reply, created) VALUES (?, ?, ?, ?)",
                (receipt, sent, seal(secret, reply), now),
            )
            return reply, False
    if (first := unseal(secret, kept[1])) is None:
        raise Conflict(
            "This request was carried out already, and its secret can be shown only to whoever sent it.",
            hint="Revoke what it made, and make another.",
        )
    if kept[0] != sent:
        raise idempotency_mismatch()
    return first, True
