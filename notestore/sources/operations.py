"""Syncs that a request asks for. Its caller is not the operator, and is never told where a source is."""

import time
from concurrent.futures import Future

from notestore.control.sources import Sources, no_such_source
from notestore.errors import Busy
from notestore.imports.remote import Unreachable
from notestore.model import Model
from notestore.operations.listing import List
from notestore.operations.operation import action
from notestore.operations.reading import Read
from notestore.paths import is_inside
from notestore.sources.sync_queue import start_sync
from notestore.sources.syncing import Synced
from notestore.store import Access

# GitHub and GitLab give a hook ten seconds, Gitea five.
_HOOK_SECONDS = 4


class NamedSource(Model):
    name: str
    """The source's name."""


class HookReply(Model):
    done: bool
    """False if the sync is still going on."""


@action("syncSource", "write")
def sync_source(request: NamedSource, access: Access) -> Synced:
    """Bring a source's folder in step with its repository now."""
    store = access.store
    source = Sources(store.control).named(access.record.id, request.name)
    if not is_inside(f"{source.folder}/", access.caller.folder):
        raise no_such_source()
    return _outcome(start_sync(store, source, "manual", access.caller.context), store.settings.busy_seconds)


@action("sourceHook", "read")
def source_hook(request: NamedSource, access: Access) -> HookReply:
    """For the git host to call after a push, signed with the source's secret. The body is not read.

    Send X-Hub-Signature-256, X-Gitea-Signature or X-Gitlab-Token.
    """
    source = Sources(access.store.control).named(access.record.id, request.name)
    future = start_sync(access.store, source, "hook", access.caller.context)
    try:
        future.exception(_HOOK_SECONDS)
    except TimeoutError:
        return HookReply(done=False)
    _outcome(future, 0)
    return HookReply(done=True)


def freshen(access: Access, request: Read | List) -> None:
    """Sync each source that holds any of what the request will show."""
    if isinstance(request, List) and request.cursor is not None:
        # A later page shows the moment of the first, so no sync could change it.
        return
    store = access.store
    asked = access.read(
        lambda view: view.file(request.path) if isinstance(request, Read) else view.scope(request.folder)
    )
    futures = [
        start_sync(store, source, "on-demand", access.caller.context)
        for source in Sources(store.control).of(access.record.id)
        if is_inside(f"{asked}/", source.folder) or is_inside(source.folder, asked)
    ]
    deadline = time.monotonic() + store.settings.busy_seconds
    for future in futures:
        _outcome(future, max(0, deadline - time.monotonic()))


def _outcome(future: Future[Synced], seconds: float) -> Synced:
    meanwhile = "Without fresh, reads give what was last synced."
    try:
        return future.result(seconds)
    except TimeoutError:
        raise Busy(
            "The sync is still going on.", hint=f"Try again shortly. {meanwhile}", retryAfter=5
        ) from None
    except Unreachable:
        raise Busy(
            "The source could not be fetched, and no note was changed.",
            hint=f"The operator sees why in notestore source list. {meanwhile}",
            retryAfter=30,
        ) from None
