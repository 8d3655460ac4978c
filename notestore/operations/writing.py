"""Writing and editing a note. A step is an operation without its reason, so that a batch can hold it."""

from typing import Self

from pydantic import Field, model_validator

from notestore.change import Blob, Revision
from notestore.errors import Guardrail, NotFound
from notestore.hints import Advice
from notestore.markdown import front_matter
from notestore.markdown.front_matter import FieldsError
from notestore.model import Model
from notestore.operations.base_revision import current_head, head_for
from notestore.operations.change_limits import one_change
from notestore.operations.models import Count, Explained, Written
from notestore.operations.operation import mutation
from notestore.operations.partial_edit import PartialEdit
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_no_twin, require_portable, taken
from notestore.workspace.rules import Step
from notestore.workspace.view import View

_GUARDED_CHARS = 2000


class NoteStep(Model):
    path: str
    id: str | None = None
    """The id that the note must have."""


class WriteStep(NoteStep):
    content: str
    """The whole text. It is stored exactly as sent."""
    base_revision: Count | None = None
    """The revision that you read and mean to replace. Leave it out to create the note."""
    merge: bool = False
    """If the note has changed since baseRevision, keep those changes too."""
    overwrite: bool = False
    """Instead of baseRevision: replace whatever is there, or create the note."""
    force: bool = False
    """Pass the guardrail that keeps an agent from removing over half of a long note."""

    @model_validator(mode="after")
    def _one_way_to_replace(self) -> Self:
        if self.overwrite and (self.base_revision is not None or self.merge):
            raise ValueError("overwrite does not go with baseRevision or merge")
        return self

    def apply(self, draft: Draft) -> Revision:
        return self.apply_merging(draft)[0]

    def apply_merging(self, draft: Draft) -> tuple[Revision, bool]:
        """Also tell whether the text was merged with later changes."""
        file, text, base, merged = draft.file(self.path), self.content, self.base_revision, False
        if self.overwrite and (there := draft.index.at_file(file)) and not there.tombstone:
            base = there.seq
        elif self.merge and base and (head := head_for(draft, file, base, self.id)).seq != base:
            # The merge is large, and most commands never need it.
            from notestore.operations.merged_write import merged_with_head

            draft.check_size(len(text.encode()), "note")
            text, base, merged = merged_with_head(draft, head, base, text), head.seq, True
        if base and draft.caller.actor.kind == "mcp" and not self.force:
            _refuse_large_cut(draft, current_head(draft, file, base, self.id), text)
        return put(draft, file, draft.stage(text.encode()), base, self.id), merged


def put(draft: Draft, file: str, blob: Blob, base: int | None, note: str | None) -> Revision:
    """Create a note or attachment, or with `base` replace it."""
    if base:
        head = current_head(draft, file, base, note)
        if head.tombstone:
            require_no_twin(draft, file, last_there=head.entry - 1)
        return draft.revise(Step(head, file, blob))
    if draft.index.highest_seq(file) and (there := draft.index.at_file(file)) and not there.tombstone:
        raise taken(draft, there, Advice.REPLACE(revision=there.seq))
    if note is not None:
        raise NotFound("There is no note with that id at that path.", hint="Leave out id to create a note.")
    require_portable(draft, file)
    require_no_twin(draft, file)
    return draft.revise(Step(None, file, blob))


def _refuse_large_cut(view: View, head: Revision, text: str) -> None:
    """An agent that has read one page of a note may take that page for the whole."""
    size = len(view.text(head))
    if size > _GUARDED_CHARS and 2 * len(text) < size:
        raise Guardrail(
            f"This would cut {head.path} from {size:,} characters to {len(text):,}.",
            hint="To change a part of it, use edit. If all the rest is meant to go, send force.",
            guardrails=[{"rule": "removed_chars", "count": size - len(text), "limit": size // 2}],
        )


def fields_error(view: View, revision: Revision) -> FieldsError | None:
    if revision.kind != "note" or revision.blob is None:
        return None
    data = view.data(revision.blob)
    return front_matter.error_in(data.decode()) if data.startswith((b"---", b"\xef\xbb\xbf---")) else None


class Write(Explained, WriteStep):
    pass


class Saved(Written):
    merged: bool = False
    """Someone had changed the note since baseRevision, and the stored text has their change too."""
    fields_error: FieldsError | None = None
    """The note was written, but its front matter does not parse."""


@mutation("write")
def write(request: Write, draft: Draft) -> Saved:
    """Create a note, or with baseRevision replace its whole text."""
    request.begin(draft)
    revision, merged = request.apply_merging(draft)
    return Saved.of(
        revision, change_id=draft.change_id, merged=merged, fields_error=fields_error(draft, revision)
    )


class EditStep(PartialEdit, NoteStep):
    def apply(self, draft: Draft) -> Revision:
        file = draft.file(self.path)
        if self.create and self.base_revision is None:
            there = draft.index.at_file(file)
            if there is None or there.tombstone:
                return put(draft, file, draft.stage(self.on_current("").encode()), None, self.id)
        head = head_for(draft, file, self.base_revision, self.id)
        if self.base_revision in (None, head.seq):
            text = self.on_current(draft.text(draft.require_live(head)))
        else:
            text = self.rebased(draft, head, self.base_revision or 0)
        return draft.revise(Step(head, head.file, draft.stage(text.encode())))


class Edit(Explained, EditStep):
    pass


class Edited(Written):
    rebased: bool
    """Someone had changed the note since baseRevision, and their change was kept."""
    fields_error: FieldsError | None = None
    """The note was changed, but its front matter does not parse."""
    warnings: list[str] = Field(default_factory=list)


@mutation("edit")
def edit(request: Edit, draft: Draft) -> Edited:
    """Change part of a note. If others have changed other parts since baseRevision, both are kept."""
    request.begin(draft)
    with one_change():
        revision = request.apply(draft)
    previous = draft.index.previous(revision) if request.base_revision else None
    return Edited.of(
        revision,
        change_id=draft.change_id,
        rebased=previous is not None and request.base_revision != previous.seq,
        fields_error=fields_error(draft, revision),
        warnings=request.warnings(draft, revision),
    )
