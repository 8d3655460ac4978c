"""Ending a key or a member, and finding what it has made."""

from collections import defaultdict
from typing import Literal

from notestore.control.keys import KeyRecord
from notestore.control.members import Members
from notestore.control.proposals import ProposalRecord
from notestore.control.view_links import Links
from notestore.control.webhooks import Webhooks
from notestore.model import Model
from notestore.operations.audit import Record
from notestore.operations.proposals.stored import proposals_of, still_open, under_lock
from notestore.paths import printed
from notestore.store import Access
from notestore.workspace.draft import Draft

MadeKind = Literal["key", "member", "connection", "link", "webhook", "proposal"]

ENDINGS: dict[MadeKind, str] = {
    "key": "revokeKey",
    "member": "removeMember",
    "connection": "revokeKey",
    "link": "revokeLink",
    "webhook": "removeWebhook",
}
"""The audit list's action for ending each."""


class Made(Model):
    kind: MadeKind
    id: str
    label: str | None
    """A key's label, a member's name, what a link shows, or a proposal's proposer."""
    ended: bool
    """False if it still works, or for a proposal, is still open."""


class Revoking(Model):
    cascade: bool = False
    """Also end the keys, members, links, webhooks and proposals that it made, and all that those made."""


def revoke(access: Access, key: KeyRecord, cascade: bool, record: Record) -> list[Made]:
    """Inside `audited`. It can be repeated, with `cascade`, for a key that is revoked already."""
    store, workspace, now = access.store, access.record.id, access.store.clock()
    made = _made_by(access, key, cascade)
    if key.revoked is None:
        store.keys.revoke(workspace, key.prefix, now)
        record(ENDINGS[key.kind], key.prefix, None)
    for each in filter(lambda each: each.ended, made):
        if each.kind == "link":
            Links(store.control).revoke(workspace, each.id, now)
        elif each.kind == "webhook":
            Webhooks(store.control).remove(each.id)
        else:
            store.keys.revoke(workspace, each.id, now)
        record(ENDINGS[each.kind], each.id, f"along with {key.prefix}")
    Members(store.control).forget_removed()
    return made


def left_proposals(access: Access, key: KeyRecord, cascade: bool) -> list[Made]:
    """The open proposals of a key that has been revoked, and of those that it made. `cascade` rejects them.

    Call it after `audited`: rejecting waits for the workspace's lock, and a revocation must not.
    """
    proposals, makers = proposals_of(access), {each.prefix for each in _family(access, key)}

    def theirs(records: list[ProposalRecord]) -> list[ProposalRecord]:
        return [each for each in records if each.actor.prefix in makers]

    def reject(draft: Draft) -> list[ProposalRecord]:
        with proposals.control.transaction():
            for each in (found := theirs(still_open(draft, proposals))):
                closed = each._replace(state="rejected", closer=draft.caller.actor, updated=draft.now)
                proposals.close(closed._replace(verdict="Its proposer's access was revoked.", receipt=None))
        return found

    if (found := theirs(proposals.open())) and cascade:
        found = access.workspace.wait(under_lock(access, reject))
    return [Made(kind="proposal", id=each.id, label=each.actor.label, ended=cascade) for each in found]


def would_remain(access: Access, prefix: str) -> tuple[KeyRecord, list[Made]] | None:
    """A key or member, and what would go on working after it. None if nothing would."""
    access.caller.require("master")
    key = access.store.keys.by_prefix(prefix)
    if key is None or key.workspace != access.record.id:
        return None
    remaining = [each for each in _made_by(access, key, False) if not each.ended]
    remaining += left_proposals(access, key, False)
    return (key, remaining) if remaining else None


def _family(access: Access, key: KeyRecord) -> list[KeyRecord]:
    """A key, and then those that it made, directly or through others.

    The caller's own key is passed over, with what that made: whoever replaces a master key with a new one
    must not lose the new one too.
    """
    children: defaultdict[str | None, list[KeyRecord]] = defaultdict(list)
    for each in access.store.keys.of(access.record.id):
        if each.prefix != access.caller.actor.prefix:
            children[each.maker].append(each)
    family = [key]
    for each in family:
        family += children.pop(each.prefix, [])
    return family


def _made_by(access: Access, key: KeyRecord, cascade: bool) -> list[Made]:
    """What still works of all that a key's family made, and what revoking the key would end."""
    store, workspace, now = access.store, access.record.id, access.store.clock()
    family = _family(access, key)
    makers = {each.prefix for each in family}
    keys = [
        Made(
            kind=each.kind,
            id=each.prefix,
            label=each.label,
            ended=cascade or (each.kind == "connection" and each.maker == key.prefix),
        )
        for each in family[1:]
        if each.is_valid(now)
    ]
    links = [
        Made(kind="link", id=link.id, label=printed(link.place) if link.note else link.place, ended=cascade)
        for link in Links(store.control).of(workspace)
        if link.maker in makers and link.is_valid(now)
    ]
    hooks = [
        Made(kind="webhook", id=hook.id, label=None, ended=cascade)
        for hook in Webhooks(store.control).of(workspace)
        if hook.maker in makers
    ]
    return keys + links + hooks
