"""Taking the steps that a synced folder sends. One that is refused leaves the others standing."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import model_validator

from notestore.change import Blob, Revision
from notestore.control.fingerprints import Recogniser
from notestore.errors import (
    Conflict,
    Exists,
    Forbidden,
    Guardrail,
    InvalidPath,
    InvalidRequest,
    NotestoreError,
    NotFound,
    ReadOnly,
    TooLarge,
)
from notestore.model import Model
from notestore.operations.base_revision import stale
from notestore.operations.models import Positive
from notestore.operations.move_effects import refuse_lifting_rules
from notestore.operations.stale_copies import holds_redacted
from notestore.paths import Kind, folded
from notestore.workspace.draft import Draft
from notestore.workspace.names import Leaving, require_no_twin, require_portable, require_room, taken
from notestore.workspace.rules import Step, check_step

_REFUSALS = (
    Conflict,
    Exists,
    Forbidden,
    Guardrail,
    InvalidPath,
    InvalidRequest,
    NotFound,
    ReadOnly,
    TooLarge,
)


class SyncStep(Model):
    path: str
    """Where it is to be. With baseRevision, another path than its present one moves it."""
    kind: Kind = "note"
    id: str | None = None
    """The note to change. Without baseRevision, one to bring back if it is deleted."""
    base_revision: Positive | None = None
    """Leave it out to create."""
    text: str | None = None
    """A note's new text."""
    data: str | None = None
    """An attachment's new bytes, in base64."""
    delete: bool = False

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if (self.text if self.kind == "attachment" else self.data) is not None:
            raise ValueError("a note has text, and an attachment has data")
        has_content = (self.text, self.data) != (None, None)
        if self.delete and has_content:
            raise ValueError("delete goes with neither text nor data")
        if self.base_revision is None and not has_content:
            raise ValueError("baseRevision is required, except to create")
        if self.base_revision is not None and self.id is None:
            raise ValueError("baseRevision goes with id")
        return self


def take_steps(draft: Draft, steps: list[SyncStep], redacted: Recogniser | None) -> dict[int, NotestoreError]:
    """The refusals, by the index of their step."""
    heads = {
        index: head
        for index, step in enumerate(steps)
        if step.id and (head := draft.index.head(step.id)) and head.seq == step.base_revision
        if not head.tombstone and draft.sees(head.file)
    }
    # A folder can change its case only if all in it go together.
    respelled = {head.file for index, head in heads.items() if _is_respelling(steps[index].path, head)}
    refusals: dict[int, NotestoreError] = {}
    for group in _in_order(steps, heads):
        ring = {heads[index].file for index in group} if len(group) > 1 else set()
        try:
            # Every refusal comes before the draft is touched.
            checked = [_checked(draft, steps[index], ring, respelled.__contains__) for index in group]
            for step in checked:
                check_step(draft, step)
                if step.op == "move" and step.live:
                    refuse_lifting_rules(draft, [replace(step.live, file=step.file, origin=step.live.file)])
                if redacted:
                    _require_nothing_redacted(draft, step, redacted)
        except _REFUSALS as error:
            refusals |= dict.fromkeys(group, error)
        else:
            draft.revise_all(checked)
    return refusals


def _is_respelling(path: str, head: Revision) -> bool:
    return path not in (head.file, head.path) and folded(path) in (folded(head.file), folded(head.path))


def _in_order(steps: list[SyncStep], heads: dict[int, Revision]) -> Iterator[list[int]]:
    """Each step after the one that frees its path. Notes that exchange their names come as one group."""
    holders = {(head.kind, name): index for index, head in heads.items() for name in (head.path, head.file)}
    waiting = set(range(len(steps)))
    for first in range(len(steps)):
        chain: list[int] = []
        index: int | None = first
        while index is not None and index in waiting:
            waiting.remove(index)
            chain.append(index)
            step = steps[index]
            index = holders.get((step.kind, step.path))
            if index is not None and heads[index].note == step.id:
                index = None
        if index is not None and index in chain:
            start = chain.index(index)
            yield chain[start:]
            del chain[start:]
        yield from ([each] for each in reversed(chain))


def _checked(draft: Draft, step: SyncStep, ring: set[str], respelled: Leaving) -> Step:
    file = draft.file(step.path, step.kind)
    head = _head(draft, step)
    if step.delete and head:
        return Step(head, head.file, None)
    live = head if head and not head.tombstone else None
    blob = _staged(draft, step) or (live.blob if live else None)
    if file not in ring and (live is None or live.file != file):
        if (there := draft.index.at_file(file)) and not there.tombstone:
            raise taken(draft, there, "Use another name.")
        if head is None or head.file != file:
            require_portable(draft, file)
        require_no_twin(
            draft, file, lambda other: live is not None and (other == live.file or respelled(other))
        )
        require_room(draft, Revision(0, "add", head.note if head else "", 0, file, blob))
    return Step(head, file, blob)


def _require_nothing_redacted(draft: Draft, step: Step, redacted: Recogniser) -> None:
    """An editor that had the file open would put it back with its next save.

    What the note has now may stay, since someone has written it again on purpose.
    """

    def texts(file: str, data: bytes) -> set[bytes]:
        return {*redacted.texts_in(file.encode()), *redacted.texts_in(data)}

    if step.blob is None:
        return
    before = step.live
    rewritten = before is None or before.blob != step.blob
    data = draft.data(step.blob) if rewritten else b""
    if (found := texts(step.file, data)) and before and before.blob:
        found -= texts(before.file, draft.data(before.blob) if rewritten else b"")
    if found or (rewritten and redacted.is_removed_blob(step.blob.oid, data)):
        raise holds_redacted()


def _head(draft: Draft, step: SyncStep) -> Revision | None:
    if step.base_revision is None:
        former = draft.index.head(step.id) if step.id else None
        revived = former and former.tombstone and former.kind == step.kind and draft.sees(former.file)
        return former if revived else None
    head = draft.find_id(step.id or "")
    if head.seq != step.base_revision or head.tombstone:
        raise stale(draft, head, step.base_revision)
    if head.kind != step.kind:
        raise InvalidRequest(f"{head.path} is not a {step.kind}.", hint=f"Use the kind {head.kind}.")
    return head


def _staged(draft: Draft, step: SyncStep) -> Blob | None:
    if step.data is None:
        return None if step.text is None else draft.stage(step.text.encode())
    try:
        return draft.stage(base64.b64decode(step.data, validate=True), "attachment")
    except ValueError:
        raise InvalidRequest("data is not base64.", hint="Use the standard alphabet, with padding.") from None
