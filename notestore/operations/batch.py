"""Several operations as one change."""

from typing import Annotated, Literal

from pydantic import Field

from notestore.change import Revision
from notestore.errors import NotestoreError, TooLarge
from notestore.operations.change_limits import one_change
from notestore.operations.models import Changed, Explained
from notestore.operations.moving import DeleteFolderStep, DeleteStep, MoveStep
from notestore.operations.operation import mutation
from notestore.operations.restoring import RestoreStep
from notestore.operations.writing import EditStep, WriteStep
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


class Batch(Explained):
    operations: Annotated[list[BatchStep], Field(min_length=1, fail_fast=True)]
    """Each sees what those before it did."""


@mutation("batch")
def batch(request: Batch, draft: Draft) -> Changed:
    """Apply several operations as one change, all or none."""
    if len(request.operations) > (limit := draft.settings.max_batch_operations):
        message = f"The batch has {len(request.operations):,} operations; the limit is {limit:,}."
        raise TooLarge(message, hint="Send it as several batches.", limit=limit)
    request.begin(draft)
    revisions: list[Revision] = []
    index = 0
    try:
        with one_change():
            for step in request.operations:
                made = step.apply(draft)
                revisions += made if isinstance(made, list) else [made]
                index += 1
    except NotestoreError as error:
        message = f"Operation {index} ({request.operations[index].op}): {error.message}"
        raise type(error)(message, hint=error.hint, **error.details, index=index) from None
    return Changed.of(draft, revisions)
