"""Moving and deleting notes and folders."""

from posixpath import splitext
from typing import Self

from pydantic import model_validator

from notestore.change import Revision
from notestore.errors import Guardrail, InvalidRequest, NotFound
from notestore.hints import Advice
from notestore.links.relinking import Moves
from notestore.model import Model
from notestore.operations.base_revision import current_head, head_for, stale
from notestore.operations.models import Changed, Explained, Positive, Written
from notestore.operations.move_effects import (
    MoveEffects,
    MovingRequest,
    keep_links,
    moving_mutation,
    refuse_lifting_rules,
)
from notestore.operations.operation import mutation
from notestore.operations.writing import NoteStep
from notestore.paths import Kind, is_inside, parse_file, parse_folder, parse_name
from notestore.settings import Settings
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_no_twin, require_portable, taken
from notestore.workspace.rules import Step

_GUARDED_NOTES = 20


class MoveStep(Model):
    path: str | None = None
    """The note to move."""
    folder: str | None = None
    """The folder to move, with everything in it."""
    to: str
    """The new path."""
    base_revision: Positive | None = None
    """The revision that you read. Required with path."""
    id: str | None = None
    """The id that the note must have."""
    kind: Kind = "note"
    update_links: bool = True
    """Edit the links that would otherwise lead elsewhere."""
    force: bool = False
    """Move notes out from under a read-only rule, or take away an attachment's ending."""

    @model_validator(mode="after")
    def _a_note_or_a_folder(self) -> Self:
        if (self.path is None) == (self.folder is None):
            raise ValueError("send either path or folder")
        if self.path is not None and self.base_revision is None:
            raise ValueError("baseRevision is required with path")
        if self.folder is not None and (self.base_revision, self.id) != (None, None):
            raise ValueError("a folder has no baseRevision or id")
        return self

    def source(self, settings: Settings) -> str:
        """The file that moves, or the folder with a final slash."""
        if self.folder is not None:
            return f"{parse_folder(self.folder, settings)}/"
        return parse_file(self.path or "", self.kind, settings)

    def apply(self, draft: Draft, moves: Moves) -> list[Revision]:
        """Move, and note in `moves` what is to be relinked."""
        revisions = self._move(draft)
        if not self.force:
            refuse_lifting_rules(draft, revisions)
        if self.update_links:
            moves.revisions += revisions
            if self.folder is not None:
                moves.folders.append((draft.folder(self.folder), draft.folder(self.to)))
        return revisions

    def _move(self, draft: Draft) -> list[Revision]:
        if self.folder is not None:
            return _move_folder(draft, draft.folder(self.folder), draft.folder(self.to))
        file, to = draft.file(self.path or "", self.kind), draft.file(self.to, self.kind)
        _refuse_attachment(draft, self.path or "", self.kind)
        head = draft.require_live(current_head(draft, file, self.base_revision or 0, self.id))
        if to == file:
            raise taken(draft, head, Advice.OTHER_PATH())
        ending = splitext(file)[1]
        if self.kind == "attachment" and ending and not splitext(to)[1] and not self.force:
            raise InvalidRequest(
                f"Without {ending}, {to} would no longer be shown or opened as what it is.",
                hint=Advice.FORCE(check=f"Move it to {to}{ending}. Or check that it is to lose its ending"),
            )
        require_portable(draft, to)
        require_no_twin(draft, to, leaving=file.__eq__)
        return [draft.revise(Step(head, to, head.blob))]


def _refuse_attachment(draft: Draft, path: str, kind: Kind) -> None:
    """Name the cause when a request for a note has an attachment's path."""
    file = draft.file(path, kind)
    if kind == "note" and draft.index.at_file(file) is None:
        other = draft.index.at_file(file.removesuffix(".md"))
        if other and other.kind == "attachment" and not other.tombstone:
            raise InvalidRequest(
                f"{other.path} is an attachment.", hint=Advice.AN_ATTACHMENT(revision=other.seq)
            )


def _move_folder(draft: Draft, folder: str, to: str) -> list[Revision]:
    def leaving(file: str) -> bool:
        return is_inside(file, folder)

    if leaving(f"{to}/"):
        raise InvalidRequest("A folder cannot move to itself or into itself.", hint=Advice.OTHER_PATH())
    steps = [
        Step(head, parse_name(to + head.file.removeprefix(folder), draft.settings), head.blob)
        for head in _contents(draft, folder)
    ]
    if draft.index.has_folder(to):
        for step in steps:
            require_no_twin(draft, step.file, leaving)
    else:
        require_portable(draft, to)
        require_no_twin(draft, f"{to}/", leaving)
    return draft.revise_all(steps)


def _contents(draft: Draft, folder: str) -> list[Revision]:
    if heads := list(draft.index.descendants(folder)):
        return heads
    draft.scope(folder)  # It refuses a near miss, and names the real folder.
    raise NotFound(f"There is nothing in the folder {folder}.", hint=Advice.FIND(what="name"))


class Move(MovingRequest, MoveStep):
    def has_moves(self) -> bool:
        return True

    def relinks(self) -> bool:
        return self.update_links

    def sources(self, settings: Settings) -> list[str]:
        return [self.source(settings)]


class Moved(MoveEffects, Written):
    pass


class MovedFolder(MoveEffects, Changed):
    pass


@moving_mutation("move")
def move(request: Move, draft: Draft) -> Moved | MovedFolder:
    """Move a note or a folder. Ids, history and links go along, and nothing is ever overwritten."""
    request.begin(draft)
    moves = Moves()
    revisions, effects = keep_links(draft, request.apply(draft, moves), [moves])
    if request.folder is not None:
        return MovedFolder.of(draft, revisions).model_copy(update=effects)
    return Moved.of(revisions[0], change_id=draft.change_id, **effects)


class DeleteStep(NoteStep):
    base_revision: Positive
    """The revision that you read."""
    kind: Kind = "note"

    def apply(self, draft: Draft) -> Revision:
        _refuse_attachment(draft, self.path, self.kind)
        head = head_for(draft, draft.file(self.path, self.kind), self.base_revision, self.id)
        if head.tombstone and draft.index.revision(head.note, self.base_revision):
            return head
        if head.seq != self.base_revision:
            raise stale(draft, head, self.base_revision)
        return draft.revise(Step(head, head.file, None))


class Delete(Explained, DeleteStep):
    pass


@mutation("delete")
def delete(request: Delete, draft: Draft) -> Written:
    """Delete a note. Its history stays, and restore brings it back. Deleting it again adds nothing."""
    request.begin(draft)
    tombstone = request.apply(draft)
    return Written.of(tombstone, change_id=draft.header(tombstone).id)


class DeleteFolderStep(Model):
    folder: str
    force: bool = False
    """Pass the guardrail that keeps an agent from deleting over 20 notes at once."""

    def apply(self, draft: Draft) -> list[Revision]:
        folder = draft.folder(self.folder)
        if not draft.index.has_folder(folder) and _was_deleted(draft, folder):
            return []
        heads = _contents(draft, folder)
        if len(heads) > _GUARDED_NOTES and draft.caller.actor.kind == "mcp" and not self.force:
            raise Guardrail(
                f"This would delete {len(heads):,} notes and attachments in {folder}.",
                hint=Advice.FORCE(check="Check that all of them are meant to go"),
                guardrails=[{"rule": "deletes", "count": len(heads), "limit": _GUARDED_NOTES}],
            )
        return draft.revise_all(Step(head, head.file, None) for head in heads)


def _was_deleted(draft: Draft, folder: str) -> bool:
    return any(next(draft.index.listing(kind, folder, deleted=True), None) for kind in ("note", "attachment"))


class DeleteFolder(Explained, DeleteFolderStep):
    pass


@mutation("deleteFolder")
def delete_folder(request: DeleteFolder, draft: Draft) -> Changed:
    """Delete every note and attachment in a folder, as one change. Deleting it again adds nothing."""
    request.begin(draft)
    return Changed.of(draft, request.apply(draft))
