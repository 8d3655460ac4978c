"""From a rollback's selector and scope to the notes that it concerns."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from notestore.change import Remark, Revision
from notestore.errors import InvalidRequest, NotFound
from notestore.index.rows import THINNED
from notestore.operations.activity import OPS, folder_scope
from notestore.operations.rollback.models import Rollback
from notestore.operations.rollback.note_plan import NotePlan
from notestore.operations.rollback.undo import undo_revisions
from notestore.paths import is_inside
from notestore.text.work_budget import spend
from notestore.workspace.view import View

_EFFORT_OF_A_NOTE = 100


class Selection(NamedTuple):
    fates: list[NotePlan]
    revision: int
    """Changes whenever one of the notes does."""


def select(request: Rollback, view: View) -> Selection:
    for name, time in (("at", request.at), ("since", request.since)):
        if time is not None and time > view.now:
            raise InvalidRequest(f"{name} is in the future.", hint="Send a time that has passed.", field=name)
    if request.at is not None:
        return _as_of(request, view, view.entry_at(request.at))
    note = _note(request, view)
    if request.change_id is None:
        scope = note.note if note else folder_scope(view.caller.folder)
        entries: Iterable[Revision | Remark] = request.entries(view, scope, (*OPS, THINNED))
    else:
        ids = [request.change_id] if isinstance(request.change_id, str) else request.change_id
        entries = [entry for change in dict.fromkeys(ids) for entry in _entries_of(view, change)]
    return _undoing(view, entries, note, view.scope(request.folder))


def _note(request: Rollback, view: View) -> Revision | None:
    if request.path is not None:
        return view.find(view.file(request.path, request.kind))
    return None if request.note_id is None else view.find_id(request.note_id)


def _entries_of(view: View, change: str) -> list[Revision | Remark]:
    if entries := [entry for entry in view.index.entries_of(change) if view.sees_entry(entry)]:
        return entries
    raise NotFound(
        f"There is no change {change[:64]}.", hint="Take a changeId from the activity or a history."
    )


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
    fates = [_going_back(view, head, view.index.head(head.note, entry), entry) for head in heads]
    known = [_last_known(view, head) for head in heads]
    return Selection(fates, known[0].seq if len(known) == 1 else max(each.entry for each in known))


def _last_known(view: View, head: Revision) -> Revision:
    """What happens to a note outside the caller's folder must not show in a plan's revision."""
    return next(each for each in view.index.revisions(head.note) if view.sees_entry(each))


def _folder_as_of(view: View, folder: str, entry: int) -> Selection:
    fates = []
    newest = next(view.index.entry_ids(folder_scope(folder), OPS), 0)
    for note in _revised_after(view, folder, entry):
        head, then = _head(view, note), view.index.head(note, entry)
        if any(state and not state.tombstone and is_inside(state.file, folder) for state in (head, then)):
            fates.append(_going_back(view, head, then, entry))
            newest = max(newest, head.entry if view.sees(head.file) else 0)
    return Selection(fates, newest)


def _revised_after(view: View, folder: str, entry: int) -> Iterable[str]:
    if not folder:
        return view.index.notes_revised_after(entry)
    ids = view.index.entry_ids(folder_scope(folder), (*OPS, THINNED), after=entry)
    return {each.note for each in map(view.index.entry, ids) if isinstance(each, Revision)}


def _going_back(view: View, head: Revision, then: Revision | None, entry: int) -> NotePlan:
    fate = (
        NotePlan(head, then.file, then.blob, then.seq, entry) if then else NotePlan(head, head.file, None, 0)
    )
    if not view.sees(head.file) or (then and not view.sees(then.file)):
        fate.skipped = "outside_folder"
    elif then and then.thinned and not then.tombstone:
        fate.skipped = "thinned"
    elif then is None and not view.sees(_first(view, head).file):
        fate.skipped = "outside_folder"
    return fate


def _first(view: View, head: Revision) -> Revision:
    *_, first = view.index.revisions(head.note) if view.caller.folder else [head]
    return first


def _undoing(
    view: View, entries: Iterable[Revision | Remark], only: Revision | None, folder: str
) -> Selection:
    by_note: defaultdict[str, list[Revision | Remark]] = defaultdict(list)
    for entry in entries:
        if entry.note and (only is None or entry.note == only.note):
            by_note[entry.note].append(entry)
    fates, newest = [], 0
    for note, chosen in by_note.items():
        head = _head(view, note)
        if not is_inside(head.file, folder):
            chosen = [entry for entry in chosen if any(is_inside(file, folder) for file in entry.files)]
        if not chosen:
            continue
        newest = max(newest, head.entry if view.sees(head.file) else 0, *(entry.entry for entry in chosen))
        if seqs := {entry.seq for entry in chosen if isinstance(entry, Revision)}:
            fates.append(undo_revisions(view, head, seqs))
        if {entry.entry for entry in chosen} & {remark.entry for remark in view.index.open_corrections(note)}:
            fates.append(NotePlan(head, head.file, head.blob, skipped="correction"))
    return Selection(fates, only.seq if only else newest)
