"""Checking a key from an event loop. Requests that arrive together share the cost."""

import math
import time

from notestore.store import Access, Store
from notestore.threads import in_thread
from notestore.workspace.caller import Context


async def authenticate_from_loop(
    store: Store,
    secret: str,
    name: str | None = None,
    context: Context | None = None,
    arrived: float = math.inf,
) -> Access:
    """Like `Store.authenticate`, but a cluster's database is awaited, and asked for the head as well.

    `arrived` is when the request did, by `time.monotonic`. A look that began later serves it too.
    """
    if (cluster := store.cluster) is None:
        return authenticate_locally(store, secret, name, context, arrived)
    if known := cluster.control.memo_at().get(secret):
        record = known.record
        version, latest = await cluster.heads().current(record.id)
        memo = cluster.control.memo_at(version)
        if memo.get(secret) is known and not record.idleness.is_worth_recording(store.clock()):
            access = store.authenticate(secret, name, context, memo)
            access.latest = latest
            return access
    return await in_thread(store.authenticate, secret, name, context)


def authenticate_locally(
    store: Store, secret: str, name: str | None, context: Context | None, arrived: float
) -> Access:
    """The same for a store on one machine, where there is nothing to await."""
    looked, memo = store.last_memo
    if looked <= arrived:
        store.last_memo = _, memo = time.monotonic(), store.control.memo()
    access = store.authenticate(secret, name, context, memo)
    access.arrived = arrived
    return access
