"""Writing and editing a note's text. A step is an operation less its reason, so that a batch can hold it."""

from typing import Self

from pydantic import model_validator

from notestore.change import Blob, Revision
from notestore.errors import InvalidPatch, InvalidRequest, NotFound
from notestore.index.rows import THINNED
from notestore.model import Model
from notestore.operations.base_revision import conflict, current_head, head_for, stale
from notestore.operations.change_limits import one_change
from notestore.operations.models import Count, Explained, Positive, Tag, Written
from notestore.operations.operation import mutation
from notestore.text import edit as editing
from notestore.text.patch import apply_patch
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_no_twin, require_portable, taken
from notestore.workspace.rules import Step


class NoteStep(Model):
    path: str
    id: str | None = None
    """The id that the note must have."""


class WriteStep(NoteStep):
    content: str
    """The whole text. It is stored exactly as sent."""
    base_revision: Count | None = None
    """The revision that you read and mean to replace. Leave it out to create the note."""

    def apply(self, draft: Draft) -> Revision:
        file = draft.file(self.path)
        return put(draft, file, draft.stage(self.content.encode()), self.base_revision, self.id)


def put(draft: Draft, file: str, blob: Blob, base: int | None, note: str | None) -> Revision:
    """Create a note or attachment, or with `base` replace it."""
    if base:
        head = current_head(draft, file, base, note)
        if head.tombstone:
            require_no_twin(draft, file, last_there=head.entry - 1)
        return draft.revise(Step(head, file, blob))
    if (there := draft.index.at_file(file)) and not there.tombstone:
        raise taken(draft, there, f"To replace it, read it and send baseRevision {there.seq}.")
    if note is not None:
        raise NotFound("There is no note with that id at that path.", hint="Leave out id to create a note.")
    require_portable(draft, file)
    require_no_twin(draft, file)
    return draft.revise(Step(None, file, blob))


class Write(Explained, WriteStep):
    pass


@mutation("write")
def write(request: Write, draft: Draft) -> Written:
    """Create a note, or with baseRevision replace its whole text."""
    request.begin(draft)
    return Written.of(request.apply(draft), change_id=draft.change_id)


class EditStep(NoteStep):
    base_revision: Positive | None = None
    """The revision that you read. Only append may leave it out."""
    expect: Tag | None = None
    """Text that stands in the note exactly once."""
    replace: str | None = None
    """What takes the place of expect."""
    patch: str | None = None
    """A unified diff. Its file headers are optional."""
    append: Tag | None = None
    """Text to add at the end, on a new line."""

    @model_validator(mode="after")
    def _one_kind_of_edit(self) -> Self:
        if (self.expect is None) != (self.replace is None):
            raise ValueError("expect and replace go together")
        if [self.expect, self.patch, self.append].count(None) != 2:
            raise ValueError("send exactly one of expect with replace, patch, or append")
        if self.base_revision is None and self.append is None:
            raise ValueError("baseRevision is required, except with append")
        return self

    def apply(self, draft: Draft) -> Revision:
        head = head_for(draft, draft.file(self.path), self.base_revision, self.id)
        if self.base_revision in (None, head.seq):
            text = self._on_current(draft.text(draft.require_live(head)))
        else:
            text = self._rebased(draft, head, self.base_revision or 0)
        return draft.revise(Step(head, head.file, draft.stage(text.encode())))

    def _on_current(self, text: str) -> str:
        try:
            return self._edited(text, rebasing=False)
        except editing.AnchorMismatch as mismatch:
            if self.patch is not None:
                raise InvalidPatch(
                    mismatch.message, hint="Read the note, and make the patch against it."
                ) from None
            hint = "Add some of the text around it." if mismatch.matches else "Copy it exactly from the note."
            raise InvalidRequest(mismatch.message, hint=hint, matches=mismatch.matches) from None

    def _rebased(self, draft: Draft, head: Revision, seq: int) -> str:
        base = draft.index.revision(head.note, seq)
        if head.tombstone or base is None or not draft.sees(base.file):
            raise stale(draft, head, seq)
        if _written_anew(draft, base):
            raise conflict(draft, head, f"{head.path} has been deleted and written anew.", "replaced")
        try:
            if not base.thinned:
                # An anchor that stood twice then, and once now, may have lost the place that was meant.
                self._edited(draft.text(base), rebasing=True)
            return self._edited(draft.text(head), rebasing=True)
        except editing.AnchorMismatch:
            message = f"{head.path} is at revision {head.seq}, and the edit no longer has one place in it."
            raise conflict(draft, head, message, "anchor_changed") from None

    def _edited(self, text: str, *, rebasing: bool) -> str:
        if self.patch is not None:
            return apply_patch(text, self.patch, rebasing=rebasing)
        if self.append is not None:
            return editing.append(text, self.append)
        return editing.replace_once(text, self.expect or "", self.replace or "")


def _written_anew(draft: Draft, base: Revision) -> bool:
    """A write over a tombstone keeps the id. Unlike a restore, it does not go on from the old text."""
    since = map(draft.index.entry, draft.index.entry_ids(base.note, ["add", THINNED], after=base.entry))
    added = (each for each in since if isinstance(each, Revision) and each.op == "add")
    return any(each.restored is None and not each.undoes for each in added)


class Edit(Explained, EditStep):
    pass


class Edited(Written):
    rebased: bool
    """Someone had changed the note since baseRevision, and their change was kept."""


@mutation("edit")
def edit(request: Edit, draft: Draft) -> Edited:
    """Change part of a note. If others have changed other parts since baseRevision, both are kept."""
    request.begin(draft)
    with one_change():
        revision = request.apply(draft)
    previous = draft.index.previous(revision)
    rebased = previous is not None and request.base_revision not in (None, previous.seq)
    return Edited.of(revision, change_id=draft.change_id, rebased=rebased)
