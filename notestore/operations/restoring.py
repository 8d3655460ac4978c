"""Making an earlier revision the head again."""

from typing import Self

from pydantic import model_validator

from notestore.change import Revision
from notestore.errors import Exists
from notestore.hints import Advice
from notestore.model import Model
from notestore.operations.base_revision import head_for, stale
from notestore.operations.models import Explained, Positive, Written
from notestore.operations.operation import mutation
from notestore.paths import Kind
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_no_twin, require_portable, taken
from notestore.workspace.rules import Step


class RestoreStep(Model):
    path: str | None = None
    """The note there now, else the last one deleted there."""
    id: str | None = None
    """The note, wherever it is. With path, the id that the note must have."""
    seq: Positive
    """The revision to bring back."""
    base_revision: Positive
    """The note's newest revision, which for a deleted note is its tombstone."""
    to: str | None = None
    """Where to put it, if not where it is or was last."""
    kind: Kind = "note"

    @model_validator(mode="after")
    def _names_a_note(self) -> Self:
        if self.path is None and self.id is None:
            raise ValueError("send path or id")
        return self

    def apply(self, draft: Draft) -> Revision:
        head = self._head(draft)
        if head.seq != self.base_revision:
            raise stale(draft, head, self.base_revision)
        earlier = draft.revision(head, self.seq)
        if earlier.tombstone:
            return head if head.tombstone else draft.revise(Step(head, head.file, None, restored=self.seq))
        file = head.file if self.to is None else draft.file(self.to, head.kind)
        if file != head.file:
            require_portable(draft, file)
        if head.tombstone or file != head.file:
            if (there := draft.index.at_file(file)) and not there.tombstone:
                raise taken(draft, there, Advice.FREE_PATH())
            last_there = head.entry - 1 if file == head.file else 0
            require_no_twin(draft, file, leaving=head.file.__eq__, last_there=last_there)
        return draft.revise(Step(head, file, earlier.blob, restored=self.seq))

    def _head(self, draft: Draft) -> Revision:
        if self.path is None:
            return draft.find_id(self.id or "")
        file = draft.file(self.path, self.kind)
        there = draft.find(file)
        meant = draft.index.revision_at(file, self.seq)
        if meant and meant.note != there.note and not draft.index.revision(there.note, self.seq):
            raise Exists(
                f"Revision {self.seq} at {there.path} belongs to an earlier note, {meant.note}.",
                hint=Advice.RESTORE_BY_ID(),
                id=meant.note,
                head=draft.describe(there),
            )
        return head_for(draft, file, self.base_revision, self.id)


class Restore(Explained, RestoreStep):
    pass


@mutation("restore")
def restore(request: Restore, draft: Draft) -> Written:
    """Add a revision with the content of an earlier one. This also brings back a deleted note."""
    request.begin(draft)
    revision = request.apply(draft)
    return Written.of(revision, change_id=draft.header(revision).id)
