"""Reads with `fresh`, which first sync the sources of what they show."""

import time
from abc import abstractmethod

from notestore.control.sources import Sources
from notestore.model import Model
from notestore.paths import is_inside
from notestore.store import Access
from notestore.workspace.view import View


class Fresh(Model):
    fresh: bool = False
    """First sync the sources that keep any of this in step with a git repository."""

    @abstractmethod
    def shown(self, view: View) -> str | None:
        """The file or folder that the reply is about, or None if no sync could change the reply."""


def sync_sources(access: Access, request: Fresh) -> None:
    # The importer is large, and most commands never need it.
    from notestore.sources.sync_queue import start_sync, wait_for

    if (shown := access.read(request.shown)) is None:
        return
    store = access.store
    futures = [
        start_sync(store, source, "on-demand", access.caller.context)
        for source in Sources(store.control).of(access.record.id)
        if is_inside(f"{shown}/", source.folder) or is_inside(source.folder, shown)
    ]
    deadline = time.monotonic() + store.settings.busy_seconds
    for future in futures:
        wait_for(future, max(0, deadline - time.monotonic()))
