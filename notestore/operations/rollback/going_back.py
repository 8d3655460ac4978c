"""The plans that take a note, or what happened to it in a folder, back to a moment."""

from itertools import takewhile

from notestore.change import Revision
from notestore.operations.rollback.note_plan import NotePlan
from notestore.paths import is_inside
from notestore.workspace.view import View


def note_as_of(view: View, head: Revision, entry: int) -> NotePlan:
    """Make a note what it was just after an entry, wherever it was."""
    since = _revisions_after(view, head, entry)
    then = view.index.head(head.note, entry)
    plan = _back_to(view, head, then, entry)
    if then is None and not view.sees(since[0].file):
        plan.skipped = "outside_folder"
    plan.selected = [revision.entry for revision in since if view.sees_entry(revision)]
    return plan


def folder_part_as_of(view: View, head: Revision, folder: str, entry: int) -> NotePlan | None:
    """Take back what happened to a note in a folder after an entry. What happened elsewhere is kept."""

    def in_folder(revision: Revision) -> bool:
        # A restore at another path names the tombstone's file as its origin, though nothing left there.
        files = revision.files if revision.op == "move" else (revision.file,)
        return any(is_inside(file, folder) for file in files)

    since = _revisions_after(view, head, entry)
    inside = [revision for revision in since if in_folder(revision)]
    if not inside:
        return None
    first, last = inside[0], inside[-1]
    # For a note that was moved in, this is the note as it was just before it arrived.
    then = view.index.previous(first)
    # A rollback that has put it back outside the folder is not among the folder's revisions.
    outside = (each for each in since if each.seq > last.seq and view.sees(each.file))
    if _is_back(view, last, then) or any(
        each.restored is not None and each.restored < first.seq for each in outside
    ):
        plan = NotePlan.unchanged(head)
    else:
        plan = _back_to(view, head, then, first.entry - 1)
        elsewhere = [each for each in since if each.seq > first.seq and not in_folder(each)]
        if not all(view.sees(each.file) for each in elsewhere):
            plan.skipped = "outside_folder"
        elif elsewhere and plan.action:
            _add_conflict(view, plan, then, elsewhere)
    plan.selected = [revision.entry for revision in inside]
    return plan


def _revisions_after(view: View, head: Revision, entry: int) -> list[Revision]:
    """Oldest first."""
    return list(takewhile(lambda each: each.entry > entry, view.index.revisions(head.note)))[::-1]


def _is_back(view: View, last: Revision, then: Revision | None) -> bool:
    """Whether a note's last revision in a folder left it as it was before the first."""
    if then is None or then.tombstone:
        return last.tombstone
    return not then.thinned and (last.file, last.blob) == (then.file, then.blob) and view.sees(then.file)


def _back_to(view: View, head: Revision, then: Revision | None, entry: int) -> NotePlan:
    plan = (
        NotePlan(head, then.file, then.blob, then.seq, entry) if then else NotePlan(head, head.file, None, 0)
    )
    if not view.sees(head.file) or (then and not view.sees(then.file)):
        plan.skipped = "outside_folder"
    elif then and then.thinned and not then.tombstone:
        plan.skipped = "thinned"
    return plan


def _add_conflict(view: View, plan: NotePlan, then: Revision | None, elsewhere: list[Revision]) -> None:
    left = view.index.previous(elsewhere[0])
    assert left
    if all(each.blob == left.blob for each in elsewhere):
        plan.add_conflict("moved", elsewhere)
        return
    plan.add_conflict("edited", elsewhere)
    if plan.head.kind == "note" and not left.thinned:
        plan.add_hunk(view.text(then if plan.blob else None), view.text(left), view.text(plan.head))
