"""Syncs that run beside requests. However many ask, a source has one running and at most one waiting."""

import threading
from concurrent.futures import Future
from typing import NamedTuple

from notestore.control.sources import SourceRecord
from notestore.errors import Busy
from notestore.hints import Advice
from notestore.imports.remote import Unreachable
from notestore.sources.syncing import Synced, Trigger, sync
from notestore.store import Store
from notestore.workspace.caller import Context


class _Queued(NamedTuple):
    trigger: Trigger
    context: Context | None
    future: Future[Synced]


_guard = threading.Lock()
_waiting: dict[tuple[Store, str], _Queued | None] = {}
"""Has a key for each source whose thread is alive."""


def start_sync(
    store: Store, source: SourceRecord, trigger: Trigger, context: Context | None = None
) -> Future[Synced]:
    """Queue a sync. It never joins a running one, which may have fetched before the caller's push."""
    key = (store, source.id)
    with _guard:
        if key not in _waiting:
            # A daemon, so that a host that hangs cannot keep the process from ending.
            threading.Thread(target=_work, args=(store, source), name="notestore-sync", daemon=True).start()
        queued = _waiting[key] = _waiting.get(key) or _Queued(trigger, context, Future())
    return queued.future


def _work(store: Store, source: SourceRecord) -> None:
    key = (store, source.id)
    while True:
        with _guard:
            if (queued := _waiting.pop(key)) is None:
                return
            _waiting[key] = None
        try:
            queued.future.set_result(sync(store, source, queued.trigger, context=queued.context))
        except Exception as error:
            queued.future.set_exception(error)


def wait_for(future: Future[Synced], seconds: float) -> Synced:
    try:
        return future.result(seconds)
    except TimeoutError:
        raise Busy(
            "The sync is still going on.", hint=Advice.NOT_FRESH(first="Try again shortly."), retryAfter=5
        ) from None
    except Unreachable:
        raise Busy(
            "The source could not be fetched, and no note was changed.",
            hint=Advice.NOT_FRESH(first="The operator sees why in notestore source list."),
            retryAfter=30,
        ) from None
