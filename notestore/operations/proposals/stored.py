"""Reaching a workspace's proposals, and keeping their state in step with its history."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from notestore.control.proposals import Item, ProposalRecord, Proposals, Texts
from notestore.errors import Corrupt, NotFound, busy
from notestore.store import Access
from notestore.text.work_budget import spend_on_bytes
from notestore.workspace.draft import Draft
from notestore.workspace.view import View
from notestore.workspace.writer import Alone

T = TypeVar("T")


def proposals_of(access: Access) -> Proposals:
    return Proposals(access.store.control, access.record.id)


def under_lock(access: Access, plan: Callable[[Draft], T]) -> Future[T]:
    """Run a plan that may change proposals and no note, for a caller of any role."""

    def trial(draft: Draft) -> T:
        draft.make_trial()
        draft.caller = access.caller
        return plan(draft)

    return replace(access, caller=access.caller._replace(role="write")).submit(Alone(trial))


def settled(view: View, proposals: Proposals, record: ProposalRecord) -> ProposalRecord:
    """Close an open proposal whose change is in the history.

    The commit is what accepts a proposal. Its row follows, and a crash or a backup can fall in between.
    """
    if record.state != "open" or not view.index.changes_starting(record.change_id):
        return record
    entries = view.index.entries_of(record.change_id)
    header = view.header(entries[0])
    with proposals.control.transaction():
        record = proposals.get(record.id) or record._replace(state="accepted")
        if record.state == "open":
            if not any(item.accepted for item in proposals.items(record.id)):
                proposals.choose(record.id, {entry.note for entry in entries if entry.note})
            record = record._replace(state="accepted", closer=header.approved_by, updated=header.time)
            proposals.close(record)
    return record


def require_unchanged(proposals: Proposals, record: ProposalRecord) -> None:
    """In the transaction that saves it. A node of a cluster can lose the lock without knowing."""
    if proposals.get(record.id) != (record if record.requests else None):
        raise busy()


def still_open(view: View, proposals: Proposals, prefix: str | None = None) -> list[ProposalRecord]:
    return [each for each in proposals.open(prefix) if settled(view, proposals, each).state == "open"]


def seen_items(view: View, items: list[Item]) -> list[Item]:
    return [item for item in items if all(map(view.sees, item.files))]


def find_proposal(view: View, proposals: Proposals, id_: str) -> tuple[ProposalRecord, list[Item]]:
    """With all of its items, if the caller sees any."""
    if record := proposals.get(id_):
        record, items = settled(view, proposals, record), proposals.items(id_)
        if is_seen(view, record, items):
            return record, items
    raise NotFound("No proposal has that id.", hint="List the proposals to find its id.")


def is_seen(view: View, record: ProposalRecord, items: list[Item]) -> bool:
    own = record.actor.prefix == view.caller.actor.prefix
    return own or not view.caller.folder or bool(seen_items(view, items))


def texts_of(proposals: Proposals, id_: str, item: Item) -> Texts | None:
    """None for a note that is not edited, and where a closed proposal has lost its texts."""
    if not item.edited or (found := proposals.texts(id_, item.note)) is None:
        return None
    texts, is_whole = found
    if not is_whole:
        raise damaged(id_)
    spend_on_bytes(texts.size)
    return texts


def damaged(id_: str) -> Corrupt:
    hint = "Reject the proposal, or recover from a backup."
    return Corrupt(f"A text of the proposal {id_} is damaged.", hint=hint, file="control.sqlite")
