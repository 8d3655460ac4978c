"""Taking chosen revisions out of one note, and keeping all others."""

from collections.abc import Iterator
from itertools import groupby, takewhile

from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.git.pack import blob_of
from notestore.operations.rollback.note_plan import NotePlan
from notestore.text.merge import Clash, undo
from notestore.workspace.view import View


def undo_revisions(view: View, head: Revision, chosen: set[int]) -> NotePlan:
    """`chosen` holds revision numbers. Each unbroken stretch of them is undone, the newest first."""
    fate = NotePlan.unchanged(head)
    first = min(chosen)
    since = list(takewhile(lambda revision: revision.seq >= first, view.index.revisions(head.note)))
    standing = _standing(view, since, chosen)
    kept = standing - chosen
    others_deleted = max((each.seq for each in since if each.seq in kept and _deletes_anew(each)), default=0)
    for stretch in _stretches(since, standing & chosen):
        written, before = stretch[0], view.index.previous(stretch[-1])
        states = [head, written, *([before] if before else [])]
        if not all(view.sees(state.file) for state in states):
            fate.skipped = "outside_folder"
        elif any(state.thinned and not state.tombstone for state in states):
            fate.skipped = "thinned"
        elif before is None or before.tombstone:
            _undo_creation(view, fate, written)
        elif written.tombstone:
            if fate.blob is None and written.seq > others_deleted:
                fate.file, fate.blob, fate.last_there = before.file, before.blob, stretch[-1].entry - 1
        elif fate.blob:
            _undo_move(fate, before, written, stretch[-1].entry - 1)
            _undo_edit(view, fate, before, written)
        elif head.tombstone:
            fate.skipped = "deleted"
        if fate.skipped or fate.conflict == "too_large":
            break
        fate.undoes += [revision.seq for revision in stretch]
    if fate.blob in fate.merged:
        view.stage(fate.merged[fate.blob].encode())
    return fate


def _deletes_anew(revision: Revision) -> bool:
    """A tombstone that takes back a note's return only makes the delete before it stand again."""
    return revision.tombstone and revision.restored is None and not revision.undoes


def _standing(view: View, since: list[Revision], chosen: set[int]) -> set[int]:
    """The revisions that no later one has taken back, or that the chosen ones alone have."""
    standing: set[int] = set()
    pending = {revision.seq for revision in since}
    for revision in since:
        if revision.seq not in pending:
            continue
        pending.remove(revision.seq)
        taken_back = _taken_back(view, revision)
        if revision.seq not in chosen:
            standing.add(revision.seq)
            pending -= taken_back
        elif taken_back and taken_back <= chosen:
            # Done and undone by those chosen: together that is nothing.
            pending -= taken_back
        else:
            standing.add(revision.seq)
    return standing


def _taken_back(view: View, revision: Revision) -> set[int]:
    if revision.restored is None:
        return set(revision.undoes)
    earlier = view.index.revision(revision.note, revision.restored)
    if earlier and earlier.file != revision.file and not revision.tombstone:
        # It brought back the text alone, and left the moves in between.
        return set()
    between = view.index.revisions(revision.note, revision.seq)
    return {each.seq for each in takewhile(lambda each: each.seq > (revision.restored or 0), between)}


def _stretches(since: list[Revision], wanted: set[int]) -> Iterator[list[Revision]]:
    for is_wanted, stretch in groupby(since, lambda revision: revision.seq in wanted):
        if is_wanted:
            yield list(stretch)


def _undo_creation(view: View, fate: NotePlan, written: Revision) -> None:
    if fate.blob is None or written.tombstone:
        return
    if fate.blob == written.blob:
        if fate.file != written.file:
            fate.conflict = "moved"
        fate.blob = None
        return
    fate.conflict = "edited"
    if written.kind == "attachment":
        fate.blob = None
        return
    whole = Clash("", view.text(written), _text(view, fate))
    _merge(view, fate, "", whole.written)
    fate.hunks.clear()
    fate.show([whole])
    if not _text(view, fate).strip():
        fate.blob = None


def _undo_move(fate: NotePlan, before: Revision, written: Revision, last_there: int) -> None:
    if before.file != written.file:
        if fate.file not in (written.file, before.file):
            fate.conflict = fate.conflict or "moved"
        fate.file, fate.last_there = before.file, last_there


def _undo_edit(view: View, fate: NotePlan, before: Revision, written: Revision) -> None:
    if before.blob in (written.blob, fate.blob):
        return
    if fate.blob == written.blob:
        fate.blob = before.blob
    elif written.kind == "attachment":
        fate.conflict, fate.blob = "edited", before.blob
    else:
        _merge(view, fate, view.text(before), view.text(written))


def _text(view: View, fate: NotePlan) -> str:
    assert fate.blob
    return fate.merged[fate.blob] if fate.blob in fate.merged else view.data(fate.blob).decode()


def _merge(view: View, fate: NotePlan, before: str, written: str) -> None:
    try:
        undone = undo(before, written, _text(view, fate), max_cells=view.settings.max_diff_cells)
        blob = blob_of(undone.text.encode())
        view.check_size(blob.size, "note")
    except TooLarge:
        fate.conflict = "too_large"
        return
    fate.blob, fate.merged = blob, {blob: undone.text}
    if undone.conflicts:
        fate.conflict = fate.conflict or "same_lines"
        fate.show(undone.conflicts)
