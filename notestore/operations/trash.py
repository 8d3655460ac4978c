"""The trash: finding deleted notes and attachments, and bringing back a whole folder of them."""

import unicodedata
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from notestore.change import Revision
from notestore.errors import NotFound
from notestore.index.snapshot import NEWEST
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.activity import folder_scope
from notestore.operations.models import Changed, Explained, Positive, Tag, Time
from notestore.operations.operation import mutation, query
from notestore.operations.rollback.models import Unrestorable
from notestore.operations.rollback.note_plan import NotePlan
from notestore.operations.rollback.path_conflicts import blocked_notes
from notestore.operations.rollback.plan import skip_read_only
from notestore.operations.rollback.report import unrestorable
from notestore.operations.rollback.selection import full_change
from notestore.paths import Kind, is_inside
from notestore.text.work_budget import spend, spent
from notestore.times import format_time
from notestore.workspace.draft import Draft
from notestore.workspace.view import View

_EFFORT_OF_AN_ITEM = 50
_EFFORT_OF_A_PAGE = 1_000_000
_CHARS_FOLDED_IN_A_UNIT = 64


class Trash(Model):
    q: Annotated[str, Field(max_length=1000)] | None = None
    """Words that must all be in the path or the last text, in any case, also as part of a word."""
    folder: str | None = None
    """Only this folder, at any depth."""
    before: Positive | None = None
    """The nextBefore of the page before."""
    limit: Annotated[int, Field(ge=1, le=200), NOT_BOOLEAN] = 50


class Deleted(Model):
    path: str
    id: str
    kind: Kind
    revision: int
    """The tombstone's, to send as baseRevision."""
    last_seq: int | None
    """The last revision with content, if the caller can have it."""
    label: str
    at: Time
    reason: str
    change_id: str


class Trashed(Model):
    items: list[Deleted]
    next_before: int | None
    """Null at the end. A search of much text ends its page early, even with no items."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Says so when the folder has never held anything."""


@query("trash")
def trash(request: Trash, view: View) -> Trashed:
    """List or search what is deleted, most recently deleted first."""
    folder, words = view.scope(request.folder), _folded(request.q or "").split()
    items: list[Deleted] = []
    until, passed = spent() + _EFFORT_OF_A_PAGE, None
    for head in _tombstones(view, folder, range(request.before or NEWEST)):
        if len(items) == request.limit or spent() > until:
            return Trashed(items=items, next_before=passed)
        last, passed = last_content(view, head), head.entry
        if _matches(view, head, last, words):
            items.append(_deleted(view, head, last))
    return Trashed(items=items, next_before=None, notice=view.unmatched(folder))


def last_content(view: View, head: Revision) -> Revision | None:
    """The revision that restoring a deleted note brings back, if the caller can have one.

    Where a write over a tombstone was undone, that is the text before it, and not the undone one.
    """
    newest, taken_back, limit = None, set[int](), head.seq
    for each in view.revisions(head.note):
        newest = newest or (each if each.blob else None)
        if each.seq <= limit and each.seq not in taken_back:
            if each.blob:
                return each
            taken_back.update(each.undoes)
            limit = limit if each.restored is None else each.restored
    return newest


def _tombstones(view: View, folder: str, ids: range) -> Iterator[Revision]:
    """The deletes among `ids` that still stand, newest first."""
    for id_ in view.index.entry_ids(folder_scope(folder), ["delete"], after=ids.start - 1, before=ids.stop):
        entry = view.index.entry(id_)
        if (
            isinstance(entry, Revision)
            and is_inside(entry.file, folder)
            and view.index.head(entry.note) == entry
        ):
            spend(_EFFORT_OF_AN_ITEM)
            yield entry


def _folded(text: str) -> str:
    spend(len(text) // _CHARS_FOLDED_IN_A_UNIT)
    return unicodedata.normalize("NFC", text.casefold())


def _matches(view: View, head: Revision, last: Revision | None, words: list[str]) -> bool:
    path = _folded(head.path)
    missing = [word for word in words if word not in path]
    if not missing or head.kind != "note" or not (last and last.blob):
        return not missing
    text = _folded(view.data(last.blob, keep=False).decode())
    return all(word in text for word in missing)


def _deleted(view: View, head: Revision, last: Revision | None) -> Deleted:
    header = view.header(head)
    return Deleted(
        path=head.path,
        id=head.note,
        kind=head.kind,
        revision=head.seq,
        last_seq=last.seq if last else None,
        label=header.actor.label,
        at=format_time(header.time),
        reason=header.reason,
        change_id=header.id,
    )


def deleted_in(view: View, folder: str, change_id: str | None = None) -> list[Revision]:
    """The tombstones in a folder, or those that one change left there. Of several at a path, the newest."""
    ids = range(NEWEST) if change_id is None else view.index.entry_range(change_id)
    newest: dict[str, Revision] = {}
    for head in _tombstones(view, folder, ids):
        newest.setdefault(head.file, head)
    return sorted(newest.values(), key=lambda head: head.file)


class RestoreFolder(Explained):
    folder: Tag
    change_id: Tag | None = None
    """Only what this change deleted. The default is all of the folder that is in the trash."""


class RestoredFolder(Changed):
    unrestorable: list[Unrestorable]
    """What stays in the trash, and why."""


@mutation("restoreFolder")
def restore_folder(request: RestoreFolder, draft: Draft) -> RestoredFolder:
    """Bring back a folder's deleted notes and attachments, as one change. Nothing is overwritten."""
    request.begin(draft)
    folder = draft.scope(request.folder)
    change = request.change_id and full_change(draft, request.change_id)
    notes = [_coming_back(draft, head) for head in deleted_in(draft, folder, change)]
    if not notes:
        by = " by that change" if request.change_id else ""
        raise NotFound(
            f"The trash holds nothing that was deleted in {folder}{by}.", hint="Look in the trash."
        )
    skip_read_only(draft, notes)
    for note in blocked_notes(draft, [note for note in notes if note.action]):
        note.skipped = "path_taken"
    changed = Changed.of(draft, draft.revise_all(note.step for note in notes if note.action))
    left = [unrestorable(draft, note) for note in notes if note.skipped]
    return RestoredFolder(**dict(changed), unrestorable=left)


def _coming_back(view: View, head: Revision) -> NotePlan:
    if last := last_content(view, head):
        return NotePlan(head, head.file, last.blob, restored=last.seq, last_there=head.entry - 1)
    return NotePlan(head, head.file, None, skipped="thinned")
