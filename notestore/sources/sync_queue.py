"""Syncs that run beside requests. However many ask, a source has one running and at most one waiting."""

import threading
from concurrent.futures import Future
from typing import NamedTuple

from notestore.control.sources import SourceRecord
from notestore.sources.syncing import Synced, Trigger, sync
from notestore.store import Store
from notestore.workspace.caller import Context


class _Turn(NamedTuple):
    trigger: Trigger
    context: Context | None
    future: Future[Synced]


_guard = threading.Lock()
_waiting: dict[tuple[Store, str], _Turn | None] = {}
"""Has a key for each source whose thread is alive."""


def start_sync(
    store: Store, source: SourceRecord, trigger: Trigger, context: Context | None = None
) -> Future[Synced]:
    """Never joins a sync that is under way, since that one may have looked before the caller's push."""
    key = (store, source.id)
    with _guard:
        if key not in _waiting:
            # A daemon, so that a host that hangs cannot keep the process from ending.
            threading.Thread(target=_work, args=(store, source), name="notestore-sync", daemon=True).start()
        turn = _waiting[key] = _waiting.get(key) or _Turn(trigger, context, Future())
    return turn.future


def _work(store: Store, source: SourceRecord) -> None:
    key = (store, source.id)
    while True:
        with _guard:
            if (turn := _waiting.pop(key)) is None:
                return
            _waiting[key] = None
        try:
            turn.future.set_result(sync(store, source, turn.trigger, context=turn.context))
        except Exception as error:
            turn.future.set_exception(error)
