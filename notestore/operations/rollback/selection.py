"""From a rollback's selector and scope to a plan for each note that it concerns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notestore.change import Remark, Revision
from notestore.errors import InvalidRequest, NotFound
from notestore.hints import Advice
from notestore.index.rows import THINNED
from notestore.operations.activity import OPS, folder_scope, is_known
from notestore.operations.rollback.going_back import folder_part_as_of, note_as_of
from notestore.operations.rollback.merges import Merges
from notestore.operations.rollback.models import Rollback, SkipReason
from notestore.operations.rollback.note_plan import NotePlan
from notestore.operations.rollback.undo import undo_revisions
from notestore.paths import is_inside
from notestore.text.work_budget import spend
from notestore.workspace.view import View

_EFFORT_OF_A_NOTE = 100


class Selection(NamedTuple):
    notes: list[NotePlan]
    revision: int
    """Changes whenever one of the notes does."""


def select(request: Rollback, view: View, merges: Merges) -> Selection:
    for name, time in (("at", request.at), ("since", request.since)):
        if time is not None and time > view.now:
            raise InvalidRequest(f"{name} is in the future.", hint="Give a time that has passed.", field=name)
    if request.at is not None:
        return _as_of(request, view, view.entry_at(request.at))
    if request.entry is not None:
        if not is_known(view, request.entry):
            raise NotFound(f"There is no entry {request.entry}.", hint="List the activity to find its id.")
        return _as_of(request, view, request.entry)
    note = _note(request, view)
    folder = view.scope(request.folder)
    if request.change_id is None:
        scope = note.note if note else folder_scope(folder)
        entries: Iterable[Revision | Remark] = request.entries(view, scope, (*OPS, THINNED))
    else:
        ids = [request.change_id] if isinstance(request.change_id, str) else request.change_id
        changes = dict.fromkeys(full_change(view, each) for each in ids)
        entries = [entry for change in changes for entry in _entries_of(view, change)]
    in_scope = (
        entry
        for entry in entries
        if (entry.note == note.note if note else any(is_inside(file, folder) for file in entry.files))
    )
    selection = _undoing(view, in_scope, merges)
    return selection._replace(revision=note.seq) if note else selection


def _note(request: Rollback, view: View) -> Revision | None:
    if request.path is not None:
        return view.find(view.file(request.path, request.kind))
    return None if request.note_id is None else view.find_id(request.note_id)


def full_change(view: View, digits: str) -> str:
    """The change id that starts with these digits. What starts none is given back as it is."""
    found = view.index.changes_starting(digits) if re.fullmatch("[0-9a-f]{4,}", digits) else []
    if len(found) > 1:
        raise InvalidRequest(f"More than one change starts with {digits}.", hint="Give more of its digits.")
    return found[0] if found else digits


def _entries_of(view: View, change: str) -> list[Revision | Remark]:
    if entries := [entry for entry in view.index.entries_of(change) if view.sees_entry(entry)]:
        return entries
    raise NotFound(f"There is no change {change[:64]}.", hint=Advice.FIND_CHANGE())


def _head(view: View, note: str) -> Revision:
    spend(_EFFORT_OF_A_NOTE)
    head = view.index.head(note)
    assert head
    return head


def _as_of(request: Rollback, view: View, entry: int) -> Selection:
    if request.path is not None:
        # The path is the scope, so the note that stood there then belongs to it too.
        file = view.file(request.path, request.kind)
        then = view.index.at_file(file, entry)
        if then and then.tombstone:
            then = None
        now = view.find(file) if then is None else view.index.at_file(file)
        heads = [_head(view, note) for note in dict.fromkeys(each.note for each in (now, then) if each)]
    elif request.note_id is not None:
        heads = [view.find_id(request.note_id)]
    else:
        return _folder_as_of(view, view.scope(request.folder), entry)
    # What happens to a note outside the caller's folder must not show in a plan's revision.
    seen = [next(filter(view.sees_entry, view.index.revisions(head.note))) for head in heads]
    revision = seen[0].seq if len(seen) == 1 else max(each.entry for each in seen)
    return Selection([note_as_of(view, head, entry) for head in heads], revision)


def _folder_as_of(view: View, folder: str, entry: int) -> Selection:
    heads = (_head(view, note) for note in _revised_after(view, folder, entry))
    notes = [plan for head in heads if (plan := folder_part_as_of(view, head, folder, entry))]
    newest = next(view.index.entry_ids(folder_scope(folder), OPS), 0)
    return Selection(notes, max([newest, *(note.head.entry for note in notes if view.sees(note.head.file))]))


def _revised_after(view: View, folder: str, entry: int) -> Iterable[str]:
    if not folder:
        return view.index.notes_revised_after(entry)
    ids = view.index.entry_ids(folder_scope(folder), (*OPS, THINNED), after=entry)
    return {each.note for each in map(view.index.entry, ids) if isinstance(each, Revision)}


def _undoing(view: View, entries: Iterable[Revision | Remark], merges: Merges) -> Selection:
    by_note: defaultdict[str, list[Revision | Remark]] = defaultdict(list)
    for entry in entries:
        if entry.note:
            by_note[entry.note].append(entry)
    notes, newest = [], 0
    for note, chosen in by_note.items():
        head = _head(view, note)
        newest = max(newest, head.entry if view.sees(head.file) else 0, *(entry.entry for entry in chosen))
        if revisions := [each for each in chosen if isinstance(each, Revision) and each.op != "redact"]:
            notes.append(undo_revisions(view, head, revisions, merges))
        notes += _never_undone(view, head, chosen)
    return Selection(notes, newest)


def _never_undone(view: View, head: Revision, chosen: list[Revision | Remark]) -> Iterator[NotePlan]:
    """Plans that account for the redactions and corrections among a note's selected entries."""
    ids = {entry.entry for entry in chosen}
    by_reason: defaultdict[SkipReason | None, list[int]] = defaultdict(list)
    for entry in chosen:
        if entry.op == "redact":
            by_reason["redaction"].append(entry.entry)
        elif isinstance(entry, Remark):
            opened, *resolved = view.index.correction(entry.correction or "") or [entry]
            # Nothing is left of one that was opened by the selected changes and has been resolved.
            gone = entry.thinned or (bool(resolved) and opened.entry in ids)
            by_reason[None if gone else "correction"].append(entry.entry)
    for reason, entries in by_reason.items():
        yield NotePlan(head, head.file, head.blob, skipped=reason, selected=entries)
