"""A request from a key that may only propose.

It runs as usual, on a draft that shows the key's open proposal and is then taken back. What it did to
each note is folded into that proposal.
"""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from notestore.change import Receipt, new_id, one_line
from notestore.control.proposals import ProposalRecord, Proposals
from notestore.errors import Forbidden, TooLarge, idempotency_mismatch
from notestore.operations.batch import Batch
from notestore.operations.change_limits import one_change
from notestore.operations.generated_runs import lasts, new_run
from notestore.operations.moving import Move
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.proposals.overlay import Overlay, ProposersView
from notestore.operations.proposals.stored import proposals_of, require_unchanged, still_open, under_lock
from notestore.operations.proposals.trial import CONFLICT, Folded, Trial
from notestore.settings import MIB
from notestore.store import Access
from notestore.workspace.capacity import require_active
from notestore.workspace.draft import Draft
from notestore.workspace.sealing import seal, unseal
from notestore.workspace.view import View

Reply = TypeVar("Reply")

MOST_OPEN = 100
MOST_NOTES = 1000
MOST_REQUESTS = 5000
MOST_BYTES = 64 * MIB

_WAITS = "Proposed, not saved: no note changes until someone accepts the proposal."
_CANCELLED = "No note has changed. The changes of the proposal cancel each other out, so it is withdrawn."
_OWN_TEXT = "This is your proposed text, which waits for review. Others see the note without it."


def read_own(access: Access, read: Callable[[Any, View], Any], request: Any, view: View) -> Any:
    """Read a note with what the caller has proposed in this run."""
    proposals = proposals_of(access)
    mine = still_open(view, proposals, view.caller.actor.prefix)
    record = _of_run(mine, _run(mine, view, request.run))
    if record is None or request.at is not None:
        return read(request, view)
    own = view.recast(ProposersView)
    own.overlay = Overlay(view, proposals, record)
    note = read(request, own)
    if not own.shows_proposed:
        return note
    notice = _OWN_TEXT + (CONFLICT.format(note.path) if own.overlay.in_conflict else "")
    return note.model_copy(update={"proposal_id": record.id, "notice": notice})


def propose(access: Access, operation: Mutation[Any, Reply], request: Any) -> Future[Outcome[Reply]]:
    return under_lock(access, partial(_propose, proposals_of(access), operation, request))


def _run(records: list[ProposalRecord], view: View, named: str | None) -> str | None:
    """A generated run is carried on by its open proposal, since the log knows nothing of that."""
    if named or view.caller.run or view.caller.actor.kind != "mcp":
        return one_line(named or view.caller.run or "") or None
    lasting = [each.run or "" for each in records if lasts(each.run, each.updated, view.now)]
    return max(lasting, default=None) or new_run(view.now)


def _of_run(records: list[ProposalRecord], run: str | None) -> ProposalRecord | None:
    return next((each for each in records if each.run == run), None)


def _propose(proposals: Proposals, operation: Mutation[Any, Any], request: Any, draft: Draft) -> Outcome[Any]:
    caller, secret = draft.caller, draft.workspace.secret
    asked = request.idempotency_key and draft.receipt_for(request.idempotency_key, operation.payload(request))
    if asked and (kept := proposals.receipt(asked.key)):
        if kept.payload != asked.payload:
            raise idempotency_mismatch()
        return Outcome(operation.replies.validate_json(unseal(secret, kept.reply) or b""), replayed=True)
    require_active(draft.workspace)
    mine = still_open(draft, proposals, caller.actor.prefix)
    run = _run(mine, draft, request.run)
    draft.caller = caller._replace(run=run)
    record = _of_run(mine, run) or ProposalRecord(
        new_id("pr"), draft.workspace.id, run, caller.actor, caller.folder, draft.now, 0
    )
    trial = Trial(draft, Overlay(draft, proposals, record), request)
    reply = operation.checked(_without_relinking(request), draft)
    if isinstance(request, Batch) and request.dry_run:
        return Outcome(reply)
    if not trial.revisions and not record.requests:
        # As when what it deletes is deleted already.
        return Outcome(reply)
    with one_change():
        folded = trial.folded()
    notes = _require_bounds(draft, proposals, record, len(mine), folded)
    reply = trial.as_proposed(reply, _WAITS if notes else _CANCELLED)
    receipt = Receipt(*asked[:2], seal(secret, operation.replies.dump_json(reply))) if asked else None
    moved = tuple(dict.fromkeys((*record.moved_folders, *trial.moved_folders())))
    with proposals.control.transaction():
        require_unchanged(proposals, record)
        record = record._replace(updated=draft.now, requests=record.requests + 1, moved_folders=moved)
        _save(proposals, record, folded, receipt)
    return Outcome(reply)


def _save(proposals: Proposals, record: ProposalRecord, folded: Folded, receipt: Receipt | None) -> None:
    proposals.save(record)
    for note, now in folded.items():
        if now:
            proposals.put(record.id, *now)
        else:
            proposals.drop(record.id, note)
    if receipt:
        proposals.add_receipt(record.id, receipt)
    if proposals.sizes(record.id):
        proposals.announce(record.id, "opened" if record.requests == 1 else "updated", record.updated)
        proposals.recount()
    else:
        verdict = "Its changes cancel each other out."
        proposals.close(record._replace(state="withdrawn", closer=record.actor, verdict=verdict))


def _without_relinking(request: Any) -> Any:
    """Links are updated on accepting, as they are then."""
    if isinstance(request, Batch):
        if any(step.op == "restore" for step in request.operations):
            raise Forbidden("A restore cannot be proposed.", hint="Read that revision, and write its text.")
        unlinked = {"update_links": False}
        steps = [
            step.model_copy(update=unlinked) if step.op == "move" else step for step in request.operations
        ]
        return request.model_copy(update={"operations": steps})
    return request.model_copy(update={"update_links": False}) if isinstance(request, Move) else request


def _require_bounds(
    draft: Draft, proposals: Proposals, record: ProposalRecord, others: int, folded: Folded
) -> int:
    """Give the number of notes that the proposal will have."""
    before = proposals.sizes(record.id)
    sizes = before | {note: now[1].size if now and now[1] else 0 for note, now in folded.items()}
    adding = sum(sizes.values()) - sum(before.values())
    notes = len(sizes) - list(folded.values()).count(None)
    wait = "Wait until some are reviewed, or withdraw one."
    if not record.requests and others >= MOST_OPEN:
        raise TooLarge(f"This key has {MOST_OPEN} open proposals.", hint=wait, limit=MOST_OPEN)
    for count, limit, what in (
        (notes, MOST_NOTES, "notes"),
        (record.requests + 1, MOST_REQUESTS, "requests"),
    ):
        if count > limit:
            message = f"The proposal would have over {limit:,} {what}."
            raise TooLarge(message, hint="Propose less at a time, and the rest in another run.", limit=limit)
    if adding > 0:
        if proposals.open_bytes(record.actor.prefix) + adding > MOST_BYTES:
            message = f"This key's open proposals would hold over {MOST_BYTES:,} bytes."
            raise TooLarge(message, hint=wait, limit=MOST_BYTES)
        draft.require_space(adding)
    return notes
