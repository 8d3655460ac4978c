"""Work that goes on beside the requests. A loop runs in one process, however many are serving."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from notestore.errors import Busy
from notestore.jobs.maintenance import keep_maintained
from notestore.jobs.node import keep_cache, keep_closing, keep_collecting
from notestore.search.indexing import keep_embedded, keep_indexed
from notestore.sources.schedule import keep_in_step
from notestore.storage.leases import LocalLeases
from notestore.store import Store
from notestore.webhooks.delivery import deliver

Loop = Callable[[Store, threading.Event], None]
"""Works until the event is set. It must be safe to kill at any point."""

LOOPS: list[Loop] = [keep_indexed, keep_embedded, keep_in_step, deliver, keep_maintained]
CLUSTER_LOOPS: list[Loop] = [*LOOPS, keep_cache, keep_closing, keep_collecting]
_ON_EVERY_NODE = (keep_indexed, keep_embedded, keep_cache)
"""These look after a machine's own files. The others run once in a cluster."""
_IN_EVERY_PROCESS = (keep_closing,)
"""The exception: these look after what a process holds."""

_RETRY_SECONDS = 2
_STOP_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def running(store: Store, loops: Sequence[Loop]) -> Iterator[None]:
    stop = threading.Event()
    threads = [
        threading.Thread(target=_lead, args=(loop, store, stop), name=loop.__name__, daemon=True)
        for loop in loops
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _lead(loop: Loop, store: Store, stop: threading.Event) -> None:
    """Whoever holds the loop's lease runs it. The others keep trying, to take over when it dies."""
    leases = LocalLeases(store.data) if loop in _ON_EVERY_NODE else store.leases
    while not stop.is_set():
        try:
            with (
                nullcontext(threading.Event())
                if loop in _IN_EVERY_PROCESS
                else leases.hold(loop.__name__, wait=False)
            ) as lost:
                threading.Thread(target=_pass_on, args=(stop, lost), daemon=True).start()
                try:
                    loop(store, lost)
                finally:
                    lost.set()
        except BlockingIOError:
            pass
        except Exception as error:
            if isinstance(error, Busy):
                log.warning("%s will start again: %s", loop.__name__, error)
            else:
                log.exception("%s failed, and will start again", loop.__name__)
            store.monitor.job_ran(loop.__name__, ok=False)
        stop.wait(_RETRY_SECONDS)


def _pass_on(stop: threading.Event, lost: threading.Event) -> None:
    while not lost.is_set():
        if stop.wait(_RETRY_SECONDS):
            lost.set()
