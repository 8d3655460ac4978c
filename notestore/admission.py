"""Checking a key from an event loop. Requests that arrive together share the cost."""

import math
import time
from asyncio import Future
from collections.abc import Callable
from typing import NamedTuple

from notestore.store import Access, Store
from notestore.threads import in_thread
from notestore.workspace.caller import Context


class ClusterCheck(NamedTuple):
    asked: Future[tuple[int, str | None]]
    access: Callable[[], Access | None]
    """Call it once `asked` is done. With None the key must be looked up again, which takes a thread."""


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
    if store.cluster is None:
        return authenticate_locally(store, secret, name, context, arrived)
    if check := check_in_cluster(store, secret, name, context):
        await check.asked
        if access := check.access():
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


def check_in_cluster(
    store: Store, secret: str, name: str | None, context: Context | None
) -> ClusterCheck | None:
    """For a key that this node has looked up, ask whether the control tables have changed since."""
    if (cluster := store.cluster) is None or (known := cluster.control.memo_at().get(secret)) is None:
        return None
    record = known.record
    asked = cluster.heads().current(record.id)

    def access() -> Access | None:
        version, latest = asked.result()
        memo = cluster.control.memo_at(version)
        if memo.get(secret) is not known or record.idleness.is_worth_recording(store.clock()):
            return None
        admitted = store.authenticate(secret, name, context, memo)
        admitted.latest = latest
        return admitted

    return ClusterCheck(asked, access)
