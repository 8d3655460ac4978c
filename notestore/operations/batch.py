"""Several operations as one change."""

from typing import Annotated, Literal

from pydantic import Field

from notestore.change import Revision
from notestore.errors import NotestoreError, TooLarge
from notestore.links.relinking import Moves
from notestore.markdown.front_matter import FieldsError
from notestore.operations.change_limits import one_change
from notestore.operations.models import Changed, Touched
from notestore.operations.move_effects import MoveEffects, MovingRequest, keep_links, moving_mutation
from notestore.operations.moving import DeleteFolderStep, DeleteStep, MoveStep
from notestore.operations.restoring import RestoreStep
from notestore.operations.writing import EditStep, WriteStep, fields_error
from notestore.settings import Settings
from notestore.workspace.capacity import require_active
from notestore.workspace.draft import Draft


class BatchWrite(WriteStep):
    op: Literal["write"]


class BatchEdit(EditStep):
    op: Literal["edit"]


class BatchMove(MoveStep):
    op: Literal["move"]


class BatchDelete(DeleteStep):
    op: Literal["delete"]


class BatchDeleteFolder(DeleteFolderStep):
    op: Literal["deleteFolder"]


class BatchRestore(RestoreStep):
    op: Literal["restore"]


BatchStep = Annotated[
    BatchWrite | BatchEdit | BatchMove | BatchDelete | BatchDeleteFolder | BatchRestore,
    Field(discriminator="op"),
]


class Batch(MovingRequest):
    operations: Annotated[list[BatchStep], Field(min_length=1, fail_fast=True)]
    """Each sees what those before it did. Links are updated once, after the last."""
    dry_run: bool = False
    """Check and answer as usual, but write nothing."""

    def has_moves(self) -> bool:
        return any(step.op == "move" for step in self.operations)

    def relinks(self) -> bool:
        return any(step.op == "move" and step.update_links for step in self.operations)

    def sources(self, settings: Settings) -> list[str]:
        return [step.source(settings) for step in self.operations if step.op == "move"]


class BatchNote(Touched):
    merged: bool = False
    """A write with merge kept someone's later change."""
    fields_error: FieldsError | None = None
    """The note was written, but its front matter does not parse."""


class Applied(MoveEffects, Changed):
    notes: list[BatchNote]  # type: ignore[assignment]


@moving_mutation("batch")
def batch(request: Batch, draft: Draft) -> Applied:
    """Apply several operations as one change, all or none."""
    if len(request.operations) > (limit := draft.settings.max_batch_operations):
        message = f"The batch has {len(request.operations):,} operations; the limit is {limit:,}."
        raise TooLarge(message, hint="Send it as several batches.", limit=limit)
    request.begin(draft)
    if request.dry_run:
        require_active(draft.workspace)
        draft.make_trial()
    warnings: list[str] = []
    revisions: list[Revision] = []
    moves = [Moves()]
    written: dict[int, bool] = {}
    """Where in `revisions` the writes and edits are, and whether each was merged."""
    index = 0
    try:
        with one_change():
            for step in request.operations:
                if not (step.op == "move" and step.update_links) and moves[-1].revisions:
                    moves.append(Moves())
                if step.op == "move":
                    revisions += step.apply(draft, moves[-1])
                elif step.op == "deleteFolder":
                    revisions += step.apply(draft)
                else:
                    made, merged = (
                        step.apply_merging(draft) if step.op == "write" else (step.apply(draft), False)
                    )
                    if step.op in ("write", "edit"):
                        written[len(revisions)] = merged
                    if step.op == "edit":
                        warnings += (f"{made.path}: {each}" for each in step.warnings(draft, made))
                    revisions.append(made)
                index += 1
    except NotestoreError as error:
        message = f"Operation {index} ({request.operations[index].op}): {error.message}"
        raise type(error)(message, hint=error.hint, **error.details, index=index) from None
    revisions, effects = keep_links(draft, revisions, moves)
    effects["warnings"] += warnings
    last = {each.note: at for at, each in enumerate(revisions) if at in written}
    errors = {at: fields_error(draft, revisions[at]) for at in last.values()}
    notes = [
        BatchNote.of(each, kind=each.kind, merged=written.get(at, False), fields_error=errors.get(at))
        for at, each in enumerate(revisions)
    ]
    if request.dry_run:
        return Applied(
            change_id=None, notes=notes, notice="This was a dry run: nothing was written.", **effects
        )
    return Applied(change_id=None if draft.is_empty else draft.change_id, notes=notes, **effects)
