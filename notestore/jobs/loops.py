"""Work that goes on beside the requests. Each loop runs in one process, however many are serving."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from notestore.jobs.maintenance import keep_maintained
from notestore.search.indexing import keep_indexed
from notestore.sources.schedule import keep_in_step
from notestore.store import Store
from notestore.webhooks.delivery import deliver

Loop = Callable[[Store, threading.Event], None]
"""Works until the event is set. It must be safe to kill at any point."""

LOOPS: list[Loop] = [keep_indexed, keep_in_step, deliver, keep_maintained]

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
    while not stop.is_set():
        try:
            with store.leases.hold(loop.__name__, wait=False):
                loop(store, stop)
        except BlockingIOError:
            pass
        except Exception:
            log.exception("%s failed, and will start again", loop.__name__)
            store.monitor.job_ran(loop.__name__, ok=False)
        stop.wait(_RETRY_SECONDS)
