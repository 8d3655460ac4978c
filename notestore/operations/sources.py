"""Syncs that a request asks for. Its caller is not the operator, and is never told where a source is."""

from notestore.control.sources import Sources, no_such_source
from notestore.model import Model
from notestore.operations.operation import action
from notestore.paths import is_inside
from notestore.sources.sync_queue import start_sync, wait_for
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
    return wait_for(start_sync(store, source, "manual", access.caller.context), store.settings.busy_seconds)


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
    wait_for(future, 0)
    return HookReply(done=True)
