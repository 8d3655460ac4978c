"""The loop that syncs each source when its time has come."""

import threading
from concurrent.futures import Future

from notestore.control.sources import Sources
from notestore.sources.sync_queue import start_sync
from notestore.sources.syncing import Synced
from notestore.store import Store

_AT_ONCE = 8
_LOOK_SECONDS = 0.5


def keep_in_step(store: Store, stop: threading.Event) -> None:
    """A sync records its own failure, and is tried again after the source's usual interval."""
    sources = Sources(store.control)
    running: dict[str, Future[Synced]] = {}
    while not stop.is_set():
        running = {id_: future for id_, future in running.items() if not future.done()}
        for source in sources.due(store.clock()):
            if source.id not in running and len(running) < _AT_ONCE:
                running[source.id] = start_sync(store, source, "scheduled")
        stop.wait(_LOOK_SECONDS)
