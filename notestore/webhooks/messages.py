"""What a webhook is to be sent next, read from the activity log."""

from typing import NamedTuple

from notestore.change import Actor
from notestore.control.webhooks import WebhookRecord
from notestore.index.rows import THINNED
from notestore.model import Model
from notestore.operations.activity import OPS, Follow, folder_scope, follow
from notestore.operations.entries import Event, describe_event
from notestore.operations.models import Time
from notestore.operations.proposals.showing import Announcement, announcements
from notestore.operations.proposals.stored import proposals_of
from notestore.store import Access, Store
from notestore.times import format_time
from notestore.workspace.caller import Caller
from notestore.workspace.view import View


class Gap(Model):
    after: int
    """The entry that the receiver had come to."""
    resumes_after: int
    """The entry from which events go on."""
    hint: str = (
        "Events were lost or undone. List the notes again, and apply the events after that list's asOf."
    )


class Payload(Model):
    type: str
    timestamp: Time
    workspace: str
    data: Event | Gap | Announcement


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
    return _access(store, hook).read(lambda view: _read(view, hook))


def read_proposal_backlog(store: Store, hook: WebhookRecord) -> Backlog:
    """Its positions are the numbers of the proposals' events, and no commit settles it."""
    proposals = proposals_of(access := _access(store, hook))
    after = proposals.announced_to(hook.id)
    found = access.read(lambda view: announcements(view, proposals, after))
    messages = [
        Message(
            f"{hook.id}_proposal_{number}",
            Payload(
                type=f"proposal.{told.happened}",
                timestamp=told.happened_at,
                workspace=hook.workspace_name,
                data=told,
            ),
            number,
        )
        for number, told in found
        if told
    ]
    return Backlog(messages, found[-1][0] if found else after, None)


def _access(store: Store, hook: WebhookRecord) -> Access:
    caller = Caller(Actor("webhook", hook.id, hook.id), "read", hook.folder)
    # Not through `store.access`: delivery is no use of the workspace, and must not keep it from expiring.
    return Access(store, store.workspaces.get(hook.workspace), caller)


def _read(view: View, hook: WebhookRecord) -> Backlog:
    position, floor, scope = hook.position, view.workspace.entry_floor, folder_scope(hook.folder)
    # A recovery raises the floor. The receiver may have been told of writes that it has undone.
    gap = max(floor, next(view.index.entry_ids(scope, [THINNED], after=position), 0))
    if position < gap:
        # Whatever is kept is still owed, so one resync follows it, for all that is missing on the way.
        owed = map(
            view.index.entry, view.index.entry_ids(scope, OPS, after=position, before=gap, newest_first=False)
        )
        kept = next((entry for entry in owed if entry and view.sees_entry(entry)), None)
        return _only(_announce(describe_event(view, kept), hook) if kept else _resync(view, hook, gap))
    known = _last_up_to(view, position)
    if position not in (known, floor):
        # The branch was put back by hand.
        return _only(_resync(view, hook, max(known, floor)))
    page = follow.function(Follow(after=known), view)
    messages = [_announce(event, hook) for event in page.items]
    return Backlog(messages, max(page.after, floor), None if page.more else page.commit)


def _only(message: Message) -> Backlog:
    return Backlog([message], message.position, None)


def _last_up_to(view: View, position: int) -> int:
    return next(view.index.entry_ids("", (*OPS, THINNED), before=position + 1), 0)


def _announce(event: Event, hook: WebhookRecord) -> Message:
    kind = f"{event.kind or 'workspace'}.{event.op}"
    payload = Payload(type=kind, timestamp=event.created_at, workspace=hook.workspace_name, data=event)
    return Message(f"{hook.id}_{event.id}", payload, event.id)


def _resync(view: View, hook: WebhookRecord, position: int) -> Message:
    gap = Gap(after=hook.position, resumes_after=_last_up_to(view, position))
    now = format_time(view.now)
    payload = Payload(type="workspace.resync", timestamp=now, workspace=hook.workspace_name, data=gap)
    return Message(f"{hook.id}_resync_{hook.position}_{position}", payload, position)
