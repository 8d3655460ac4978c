"""One request on a draft that shows a proposal, and what it adds to that proposal."""

from typing import Any

from notestore.change import Revision
from notestore.control.proposals import Item, Texts
from notestore.errors import Conflict
from notestore.operations.batch import Batch
from notestore.operations.moving import MoveStep
from notestore.operations.proposals.overlay import Overlay, numbered_as_head
from notestore.paths import printed
from notestore.workspace.draft import Draft
from notestore.workspace.view import View

_REASONS_KEPT = 10
CONFLICT = (
    " Someone has since changed the same words of {}, so that cannot be accepted."
    " Withdraw the proposal, read the note again, and propose anew."
)

Folded = dict[str, tuple[Item, Texts | None] | None]
"""By note, what the proposal now does to it. None where that has come to nothing."""


class Trial:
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

    def as_proposed(self, reply: Any, notice: str) -> Any:
        """With the heads' numbers, since no revision has been made."""
        overlay = self._overlay
        numbers = {each.note: numbered_as_head(overlay, each).seq for each in self.revisions}
        clashing = [printed(overlay.items[note].files[0]) for note in sorted(overlay.in_conflict)]
        notice += CONFLICT.format(", ".join(clashing)) if clashing else ""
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
        # Its paths decide who sees it, so they and its texts must be of the same place.
        has_moved = item.origin != fresh.origin
        if has_moved or any(each.op != "update" for each in revisions):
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
        if not self._is_written(last) and not (texts and has_moved):
            return (item, texts) if texts or item.file != item.origin else None
        content = self._draft.text(last).encode()
        if texts and live:
            overlay.in_conflict.discard(last.note)
            overlay.text(live)
            if last.note in overlay.in_conflict and has_moved:
                raise Conflict(
                    f"{live.path} has been moved, and the words that you proposed to change have changed.",
                    hint="Withdraw the proposal, read the note again, and propose anew.",
                    reason="overlap",
                )
            if last.note in overlay.in_conflict:
                # Its writer has not been shown the head's words, so this must not count as replacing them.
                return item, Texts(texts.base, content)
        base = View.text(self._draft, live).encode()
        return item._replace(seq=fresh.seq, edited=True), Texts(base, content)


def _covers(source: str, file: str) -> bool:
    return file.startswith(source) if source.endswith("/") else file == source


def _moves(request: Any) -> list[MoveStep]:
    steps = request.operations if isinstance(request, Batch) else [request]
    return [step for step in steps if isinstance(step, MoveStep)]
