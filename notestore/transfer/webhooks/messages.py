"""What a webhook is to be sent next, read from the activity log."""

from typing import NamedTuple

from notestore.change import Actor
from notestore.control.webhooks import WebhookRecord
from notestore.errors import Resync
from notestore.index.ledger import THINNED
from notestore.model import Model
from notestore.operations.activity import OPS, Follow, folder_scope, follow
from notestore.operations.entries import Event
from notestore.operations.fields import Time
from notestore.store import Access, Store
from notestore.times import format_time
from notestore.workspace.caller import Caller
from notestore.workspace.view import View


class Gap(Model):
    after: int
    """The entry that the receiver had come to."""
    resumes_after: int
    """The entry from which events go on."""
    hint: str = "Some events are lost. List the notes again, and apply the events after that list's asOf."


class Payload(Model):
    type: str
    timestamp: Time
    workspace: str
    data: Event | Gap


class Message(NamedTuple):
    id: str
    """The same on every attempt."""
    payload: Payload
    position: int
    """Where the webhook is once this has been delivered."""


class Backlog(NamedTuple):
    messages: list[Message]
    position: int
    settled: str | None
    """The commit that these messages reach, unless there are more."""


def read_backlog(store: Store, hook: WebhookRecord) -> Backlog:
    caller = Caller(Actor("webhook", hook.id, hook.id), "read", hook.folder)
    # Not through `store.access`: delivery is no use of the workspace, and must not keep it from expiring.
    return Access(store, store.workspaces.get(hook.workspace), caller).read(lambda view: _read(view, hook))


def _read(view: View, hook: WebhookRecord) -> Backlog:
    try:
        page = follow.function(Follow(after=hook.position), view)
    except Resync:
        resync = _resync(view, hook)
        return Backlog([resync], resync.position, None)
    messages = [_announce(event, hook) for event in page.items]
    return Backlog(messages, page.after, None if page.more else page.commit)


def _announce(event: Event, hook: WebhookRecord) -> Message:
    kind = f"{event.kind or 'workspace'}.{event.op}"
    payload = Payload(type=kind, timestamp=event.created_at, workspace=hook.workspace_name, data=event)
    return Message(f"{hook.id}_{event.id}", payload, event.id)


def _resync(view: View, hook: WebhookRecord) -> Message:
    """Go on from the earliest place that leaves no further gap."""
    # The position is past the last entry that is known here if it was issued by a machine since lost.
    known = next(view.index.entry_ids("", (*OPS, THINNED), before=hook.position + 1), 0)
    resumed = next(view.index.entry_ids(folder_scope(hook.folder), [THINNED], after=known), known)
    gap = Gap(after=hook.position, resumes_after=resumed)
    now = format_time(view.now)
    payload = Payload(type="workspace.resync", timestamp=now, workspace=hook.workspace_name, data=gap)
    return Message(f"{hook.id}_resync_{hook.position}_{resumed}", payload, resumed)
