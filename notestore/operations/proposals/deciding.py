"""Accepting, rejecting and withdrawing a proposal. Each decides under the workspace's lock."""

from collections.abc import Callable
from posixpath import dirname
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from notestore.change import Receipt, Revision, fitted
from notestore.control.keys import Role
from notestore.control.proposals import Item, ProposalRecord, Proposals
from notestore.errors import Conflict, Forbidden, InvalidRequest, idempotency_mismatch
from notestore.links.relinking import Moves
from notestore.links.tables import catch_up
from notestore.operations.merging_ahead import MergesAhead
from notestore.operations.models import Repeatable, Tag, Touched
from notestore.operations.move_effects import MoveEffects, keep_links, refuse_lifting_rules
from notestore.operations.operation import Action, Outcome
from notestore.operations.proposals.outlook import Outlook, digest, outlooks, with_room
from notestore.operations.proposals.showing import ProposalSummary, conflicts_in, may_decide, summary
from notestore.operations.proposals.stored import (
    damaged,
    find_proposal,
    proposals_of,
    require_unchanged,
    settled,
    under_lock,
)
from notestore.operations.proposals.waiting_links import follow_moves, has_waited_through_moves
from notestore.paths import parse_file
from notestore.store import Access
from notestore.workspace.draft import Draft, checked_line
from notestore.workspace.reasons import join_subjects
from notestore.workspace.rules import Step
from notestore.workspace.sealing import seal, unseal
from notestore.workspace.view import View
from notestore.workspace.writer import Alone


class Decision(Repeatable):
    id: Tag


Request = TypeVar("Request", bound=Decision)
Reply = TypeVar("Reply")


class _Replay(Exception):
    def __init__(self, reply: bytes) -> None:
        self.reply = reply


class _Deciding(Action[Request, Reply]):
    def run(self, door: Access, request: Request) -> Outcome[Reply]:
        try:
            return super().run(door, request)
        except _Replay as first:
            return Outcome(self.replies.validate_json(first.reply), replayed=True)


def _deciding(
    name: str, role: Role
) -> Callable[[Callable[[Request, Access], Reply]], Action[Request, Reply]]:
    return lambda function: _Deciding(function, name, role)


def _find_open(
    draft: Draft, proposals: Proposals, operation: Action[Any, Any], request: Decision
) -> tuple[ProposalRecord, list[Item], Receipt | None]:
    """And the request's receipt, as yet without a reply."""
    record, items = find_proposal(draft, proposals, request.id)
    key = request.idempotency_key
    asked = None if key is None else draft.receipt_for(key, operation.payload(request))
    if record.state == "open":
        return record, items, asked
    if asked and record.receipt and record.receipt.key == asked.key:
        if record.receipt.payload != asked.payload:
            raise idempotency_mismatch()
        raise _Replay(unseal(draft.workspace.secret, record.receipt.reply) or b"")
    by = f" by {record.closer.label}" if record.closer else ""
    hint = "To take it back, undo its run." if record.state == "accepted" else "It has to be proposed anew."
    raise Conflict(
        f"The proposal has been {record.state}{by}.", hint=hint, reason="closed", state=record.state
    )


def _require_rights(view: View, items: list[Item]) -> None:
    if not may_decide(view, items):
        raise Forbidden(
            "This key may not write all that the proposal changes.",
            hint="Leave it to someone who may write each of its paths.",
        )


def _receipt(draft: Draft, asked: Receipt | None, reply: Any) -> Receipt | None:
    return asked and asked._replace(reply=seal(draft.workspace.secret, reply.model_dump_json().encode()))


def _verdict(draft: Draft, reason: str | None) -> str | None:
    return None if reason is None else checked_line(reason, "reason", draft.settings.max_reason_chars)


class Accept(Decision):
    expected_digest: Tag | None = None
    """The digest that was shown. If accepting would now do anything else, it is refused."""
    paths: Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = None
    """Accept only these, as they were shown, and reject the rest."""
    reason: str | None = None
    """For the proposer to read: why the rest is rejected."""


class Accepted(MoveEffects):
    id: str
    state: Literal["accepted"] = "accepted"
    change_id: str | None
    """Null if the notes were as proposed already."""
    run: str | None
    notes: list[Touched]
    rejected: list[str]
    """The paths that were left out."""


@_deciding("acceptProposal", "write")
def accept_proposal(request: Accept, access: Access) -> Accepted:
    """Merge a proposal with today's notes, as one change: all of it, or some paths and reject the rest."""
    proposals = proposals_of(access)
    if access.read(lambda view: _may_relink(view, *find_proposal(view, proposals, request.id))):
        catch_up(access)
    merges = MergesAhead()
    merges.rehearse(
        access, lambda view: outlooks(view, proposals, *find_proposal(view, proposals, request.id), merges)
    )
    reply = access.write(Alone(lambda draft: _accept(request, proposals, draft, merges)))
    if record := proposals.get(request.id):
        access.read(lambda view: settled(view, proposals, record))
    return reply


def _may_relink(view: View, record: ProposalRecord, items: list[Item]) -> bool:
    return any(len(item.files) > 1 for item in items) or has_waited_through_moves(view, record)


def _accept(request: Accept, proposals: Proposals, draft: Draft, merges: MergesAhead) -> Accepted:
    record, items, asked = _find_open(draft, proposals, accept_proposal, request)
    _require_rights(draft, items)
    verdict, found = _verdict(draft, request.reason), outlooks(draft, proposals, record, items, merges)
    if any(each.item.edited and each.new is None for each in found):
        raise damaged(record.id)
    if request.expected_digest not in (None, digest(record, found)):
        raise Conflict(
            "The proposal or its notes have changed since it was shown, so nothing was accepted.",
            hint="Look at it again, and accept what it shows now.",
            reason="digest",
        )
    chosen = with_room(draft, _chosen(draft, found, request.paths))
    if conflicts := conflicts_in(draft, chosen):
        raise Conflict(
            f"{conflicts[0].path} cannot be accepted, so nothing was. {conflicts[0].message}",
            hint="Accept only the other paths, or reject the proposal.",
            reason="conflicts",
            conflicts=[each.model_dump(mode="json") for each in conflicts],
        )
    # Its texts leave the open proposals as they enter the repository.
    held = draft.workspace.proposed_bytes - sum(proposals.sizes(record.id).values())
    draft.workspace = draft.workspace._replace(proposed_bytes=max(held, 0))
    revisions, effects = _apply(draft, proposals, record, [each for each in chosen if not each.is_done])
    taken = {each.item.note for each in chosen}
    reply = Accepted(
        id=record.id,
        change_id=None if draft.is_empty else draft.change_id,
        run=record.run,
        notes=[Touched.of(each, kind=each.kind) for each in revisions],
        rejected=[each.path for each in found if each.item.note not in taken],
        **effects,
    )
    # This leaves it open. If the commit is then made, `settled` finds all that closing it needs.
    with proposals.control.transaction():
        require_unchanged(proposals, record)
        record = record._replace(verdict=verdict, receipt=_receipt(draft, asked, reply))
        proposals.choose(record.id, taken)
        proposals.save(record)
        if draft.is_empty:
            proposals.close(record._replace(state="accepted", closer=draft.caller.actor, updated=draft.now))
    return reply


def _chosen(view: View, found: list[Outlook], paths: list[str] | None) -> list[Outlook]:
    if paths is None:
        return found
    by_file: dict[str | None, list[Outlook]] = {}
    for each in found:
        by_file.setdefault(each.file or each.origin, []).append(each)
    known = {each.path: each.file or each.origin for each in found}
    notes: set[str] = set()
    for path in paths:
        file = known.get(path) or parse_file(path, "note", view.settings)
        if file not in by_file:
            raise InvalidRequest(
                f"The proposal has no path {fitted(path, 200)}.",
                hint="Give paths as the proposal shows them. For a move, that is the new one.",
                field="paths",
            )
        notes.update(each.item.note for each in by_file[file])
    return [each for each in found if each.item.note in notes]


def _apply(
    draft: Draft, proposals: Proposals, record: ProposalRecord, chosen: list[Outlook]
) -> tuple[list[Revision], dict[str, Any]]:
    if not chosen:
        return [], {}
    folders: dict[str, set[str]] = {}
    for each in chosen:
        for reason in each.item.reasons:
            folders.setdefault(reason, set()).update(
                dirname(file) for file in (each.origin, each.file) if file
            )
    # As with a push, a key with a folder is told only the reasons that concern it.
    reason, source = join_subjects(folders, set().union(*folders.values()), draft.settings.max_reason_chars)
    overtaken = has_waited_through_moves(draft, record)
    draft.change_id = record.change_id
    draft.begin(reason, run=record.run, source=source, proposer=record.actor)
    draft.chosen_ids = {each.file: each.item.note for each in chosen if each.file and each.head is None}
    # Moves first, so that a link which the proposal adds speaks of the new names, unless it finds none.
    ordered = sorted(chosen, key=lambda each: each.action != "move")
    revisions = draft.revise_all([_step(draft, each) for each in ordered])
    moved = [each for each in revisions if each.op == "move"]
    refuse_lifting_rules(draft, moved)
    relinking = {each.item.note for each in chosen if each.item.relink}
    moves = Moves([each for each in moved if each.note in relinking])
    moves.edited = {each.item.note for each in chosen if each.new is not None}
    moves.folders = [pair for pair in record.moved_folders if not draft.index.has_folder(pair[0])]
    revisions, effects = keep_links(draft, revisions, [moves])
    if overtaken:
        followed = follow_moves(draft, proposals, record, chosen)
        heads = {each.note: each for each in followed.revisions}
        revisions = [heads.get(each.note, each) for each in revisions]
        effects["relinked"] = sorted({*effects["relinked"], *(each.path for each in followed.revisions)})
        effects["broken"] = sorted({*effects["broken"], *followed.broken})
    return revisions, effects


def _step(draft: Draft, each: Outlook) -> Step:
    if each.file is None:
        return Step(each.head, each.origin or "", None)
    if each.new is not None:
        return Step(each.head, each.file, draft.stage(each.new.encode()))
    assert each.head
    return Step(each.head, each.file, each.head.blob)


class Reject(Decision):
    reason: str | None = None
    """Why, in a line, for the proposer to read. Only the proposer may leave it out."""


@_deciding("rejectProposal", "propose")
def reject_proposal(request: Reject, access: Access) -> ProposalSummary:
    """Reject a proposal. From its proposer, this withdraws it."""
    proposals = proposals_of(access)

    def reject(draft: Draft) -> ProposalSummary:
        record, items, asked = _find_open(draft, proposals, reject_proposal, request)
        if not (own := record.actor.prefix == draft.caller.actor.prefix):
            _require_rights(draft, items)
            if request.reason is None:
                raise InvalidRequest("reason is missing.", hint="Tell the proposer why.", field="reason")
        closed = record._replace(
            state="withdrawn" if own else "rejected",
            closer=draft.caller.actor,
            updated=draft.now,
            verdict=_verdict(draft, request.reason),
        )
        reply = summary(draft, closed, items)
        with proposals.control.transaction():
            require_unchanged(proposals, record)
            proposals.close(closed._replace(receipt=_receipt(draft, asked, reply)))
        return reply

    return access.workspace.wait(under_lock(access, reject))
