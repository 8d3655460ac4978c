"""A request from a key that may only propose.

It runs as usual, on a draft that shows the key's open proposal and is then taken back. What it did to
each note is folded into that proposal.
"""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from notestore.change import Receipt, Revision, new_id, one_line
from notestore.control.proposals import Item, ProposalRecord, Proposals, Texts
from notestore.errors import Forbidden, TooLarge, idempotency_mismatch
from notestore.operations.batch import Batch
from notestore.operations.change_limits import one_change
from notestore.operations.generated_runs import lasts, new_run
from notestore.operations.moving import Move, MoveStep
from notestore.operations.operation import Mutation, Outcome
from notestore.operations.proposals.overlay import Overlay, ProposersView, numbered_as_head
from notestore.operations.proposals.stored import proposals_of, still_open, under_lock
from notestore.paths import printed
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

_REASONS_KEPT = 10
_WAITS = "Proposed, not saved: no note changes until someone accepts the proposal."
_OWN_TEXT = "This is your proposed text, which waits for review. Others see the note without it."
_CONFLICT = (
    " Someone has since changed the same words of {}, so that cannot be accepted."
    " Withdraw the proposal, read the note again, and propose anew."
)

Folded = dict[str, tuple[Item, Texts | None] | None]
"""By note, what the proposal now does to it. None where that has come to nothing."""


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
    notice = _OWN_TEXT + (_CONFLICT.format(note.path) if own.overlay.in_conflict else "")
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
    trial = _Trial(draft, Overlay(draft, proposals, record), request)
    reply = operation.checked(_without_relinking(request), draft)
    if not trial.revisions and not record.requests:
        # As when what it deletes is deleted already.
        return Outcome(reply)
    with one_change():
        folded = trial.folded()
    _require_bounds(draft, proposals, record, len(mine), folded)
    reply = trial.as_proposed(reply)
    receipt = asked and Receipt(*asked[:2], seal(secret, operation.replies.dump_json(reply)))
    moved = tuple(dict.fromkeys((*record.moved_folders, *trial.moved_folders())))
    record = record._replace(updated=draft.now, requests=record.requests + 1, moved_folders=moved)
    _save(proposals, record, folded, receipt)
    return Outcome(reply)


def _save(proposals: Proposals, record: ProposalRecord, folded: Folded, receipt: Receipt | None) -> None:
    with proposals.control.transaction():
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


def _moves(request: Any) -> list[MoveStep]:
    steps = request.operations if isinstance(request, Batch) else [request]
    return [step for step in steps if isinstance(step, MoveStep)]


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
) -> None:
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


class _Trial:
    """Lays a proposal over a draft, and afterwards tells what the request has added to it."""

    def __init__(self, draft: Draft, overlay: Overlay, request: Any) -> None:
        self._draft, self._overlay, self._request = draft, overlay, request
        draft.change_id = overlay.record.change_id
        self._reason = draft.begin(request.reason, run=overlay.record.run).reason
        for revision in overlay.rearranged():
            draft.suppose(revision)
        supposed = draft.revisions_so_far
        self._supposed = len(supposed)
        self._start = supposed[-1].entry if supposed else draft.index.state.entry
        self._unlinked = [step.source(draft.settings) for step in _moves(request) if not step.update_links]
        draft.retext = lambda revision: None if self._is_written(revision) else overlay.text(revision)

    @property
    def revisions(self) -> list[Revision]:
        return self._draft.revisions_so_far[self._supposed :]

    def moved_folders(self) -> list[tuple[str, str]]:
        steps = [step for step in _moves(self._request) if step.folder is not None and step.update_links]
        return [(self._draft.folder(step.folder or ""), self._draft.folder(step.to)) for step in steps]

    def folded(self) -> Folded:
        by_note: dict[str, list[Revision]] = {}
        for revision in self.revisions:
            by_note.setdefault(revision.note, []).append(revision)
        return {note: self._fold(revisions) for note, revisions in by_note.items()}

    def as_proposed(self, reply: Any) -> Any:
        """With the heads' numbers, since no revision has been made."""
        overlay = self._overlay
        numbers = {each.note: numbered_as_head(overlay, each).seq for each in self.revisions}
        clashing = [printed(overlay.items[note].files[0]) for note in sorted(overlay.in_conflict)]
        notice = _WAITS + (_CONFLICT.format(", ".join(clashing)) if clashing else "")
        update: dict[str, object] = {"proposal_id": overlay.record.id, "notice": notice}
        if hasattr(reply, "notes"):
            update["notes"] = [
                each.model_copy(update={"revision": numbers.get(each.id, each.revision)})
                for each in reply.notes
            ]
        else:
            update["revision"] = numbers.get(reply.id, reply.revision)
        return reply.model_copy(update=update)

    def _is_written(self, revision: Revision | None) -> bool:
        """Whether its text comes from this request."""
        while revision and revision.entry > self._start and revision.op == "move":
            revision = self._draft.index.previous(revision)
        return revision is not None and revision.entry > self._start

    def _fold(self, revisions: list[Revision]) -> tuple[Item, Texts | None] | None:
        last, overlay = revisions[-1], self._overlay
        head, earlier = overlay.head(last.note), overlay.items.get(last.note)
        live = head if head and not head.tombstone else None
        fresh = Item(last.note, head.seq if head else 0, live.file if live else None, last.file)
        if earlier and (earlier.origin is None) != (live is None):
            # The note has been deleted or brought back since, and this request has seen it so.
            earlier = None
        item = earlier or fresh
        if any(each.op != "update" for each in revisions):
            item = item._replace(origin=fresh.origin, file=None if last.tombstone else last.file)
        elif item.file is None:
            item = item._replace(origin=fresh.origin, file=last.file)
        for each in revisions:
            if each.origin:
                item = item._replace(
                    relink=not any(_covers(source, each.origin) for source in self._unlinked)
                )
        item = item._replace(reasons=tuple(dict.fromkeys((*item.reasons, self._reason)))[:_REASONS_KEPT])
        if item.file is None:
            return (item._replace(seq=fresh.seq, edited=False), None) if live else None
        texts = overlay.texts(earlier) if earlier else None
        if not self._is_written(last):
            return (item, texts) if texts or item.file != item.origin else None
        content = self._draft.text(last).encode()
        if texts and live:
            overlay.in_conflict.discard(last.note)
            overlay.text(live)
            if last.note in overlay.in_conflict:
                # Its writer has not been shown the head's words, so this must not count as replacing them.
                return item, Texts(texts.base, content)
        base = View.text(self._draft, live).encode()
        return item._replace(seq=fresh.seq, edited=True), Texts(base, content)


def _covers(source: str, file: str) -> bool:
    return file.startswith(source) if source.endswith("/") else file == source
