"""What every node of a cluster does for its own cache, and what one of them does for the object store."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from notestore.errors import NotestoreError, NotFound
from notestore.git.packing import packing_lock
from notestore.git.repository import empty_repository
from notestore.rewrite.routine import erase_derived
from notestore.store import Store

if TYPE_CHECKING:
    from notestore.storage.node_cache import Outdated

_LOOK_SECONDS = 0.25
_TRIM_SECONDS = 2
_UNUSED_SECONDS = 30
_COLLECT_SECONDS = 600
_GRACE_SECONDS = 3600
"""How long an object that no pack needs is kept, for the uploads and downloads that are under way."""

log = logging.getLogger(__name__)


def keep_cache(store: Store, stop: threading.Event) -> None:
    """Remove what was redacted or deleted, and keep the rest within the limit."""
    if (cluster := store.cluster) is None:
        return
    clean_at, trim_at = None, 0.0
    while not stop.wait(_LOOK_SECONDS):
        # Rewrites and deletions raise the version.
        if (version := cluster.control.version()) != clean_at:
            purged = [_purge(store, copy) for copy in cluster.cache.outdated()]
            clean_at = version if all(purged) else None
        if (started := time.monotonic()) >= trim_at:
            if cluster.cache.record_again():
                clean_at = None
            growing = cluster.cache.trim(store.settings.cache_bytes)
            # A large cache at rest gets a twentieth of the time. One that grows gets all that it needs.
            trim_at = started + max(_TRIM_SECONDS, 0 if growing else 20 * (time.monotonic() - started))


def keep_closing(store: Store, stop: threading.Event) -> None:
    """A copy that any process has open cannot be trimmed."""
    while not stop.wait(_UNUSED_SECONDS):
        store.let_go_of_unused()


def keep_collecting(store: Store, stop: threading.Event) -> None:
    while store.cluster:
        store.cluster.packs.collect(older_than=_GRACE_SECONDS)
        if stop.wait(_COLLECT_SECONDS):
            return


def _purge(store: Store, copy: "Outdated") -> bool:
    assert store.cluster
    cache = store.cluster.cache
    try:
        store.sweep_scratch()
        if copy.generation is None:
            store.let_go(copy.workspace)
        if (copy.generation is None or not store.is_open(copy.workspace)) and cache.remove(copy.name):
            return True
        # It is in use, perhaps by a new workspace of the same name, so it is replaced where it stands.
        _reload(store, copy.name)
        cache.confirm(copy)
    except NotFound:
        return False
    except (NotestoreError, OSError) as error:
        log.warning("The outdated copy of %s could not be removed yet: %s", copy.name, error)
        return False
    return True


def _reload(store: Store, name: str) -> None:
    access = store.unattended(store.workspaces.named(name))
    assert store.cluster
    # First the index moves to the new history, so that no reader is left looking for what goes next.
    access.read(lambda view: None)
    with store.scratch() as scratch:
        shared_log = store.cluster.log(access.record)
        swap = shared_log.reloading(empty_repository(scratch / "new.git").log)
        with packing_lock(shared_log.repository):
            swap()
    erase_derived(access)
