"""Taking chosen revisions out of one note, and keeping all others."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.git.pack import blob_of
from notestore.operations.rollback.merges import Merges
from notestore.operations.rollback.note_plan import NotePlan
from notestore.workspace.view import View


class _Stretch(NamedTuple):
    """Chosen revisions that follow one another, oldest first, and the revision before them."""

    before: Revision | None
    revisions: list[Revision]


def undo_revisions(view: View, head: Revision, chosen: list[Revision], merges: Merges) -> NotePlan:
    seqs = {revision.seq for revision in chosen}
    first = min(seqs)
    history = list(takewhile(lambda each: each.seq >= first, view.index.revisions(head.note)))[::-1]
    standing = _standing(view, history, seqs)
    plan = NotePlan.unchanged(head)
    plan.selected = [revision.entry for revision in chosen]
    plan.taken_back = [revision.entry for revision in chosen if revision.seq not in standing]
    if earlier := view.index.previous(history[0]):
        history.insert(0, earlier)
    _Undo(view, plan, history, standing & seqs, standing - seqs, merges).run()
    return plan


def _standing(view: View, history: list[Revision], chosen: set[int]) -> set[int]:
    """The numbers of the revisions that are still in effect: no rollback or restore has taken them back."""
    standing: set[int] = set()
    pending = {revision.seq for revision in history}
    reversed_later: set[int] = set()
    for index, revision in reversed(list(enumerate(history))):
        if revision.seq not in pending:
            continue
        taken_back, complete = set(revision.undoes), True
        if revision.restored is not None:
            start = bisect_right(history, revision.restored, key=lambda each: each.seq)
            earlier = view.index.revision(revision.note, revision.restored)
            # A restore at another path brings back the text, and leaves the moves in between.
            complete = not earlier or earlier.file == revision.file or revision.tombstone
            taken_back = {each.seq for each in history[start:index] if complete or not each.origin}
            if start == 0 and (previous := view.index.previous(history[0])):
                # It may also have taken back revisions from before the first chosen one.
                complete = complete and previous.seq <= revision.restored
        if revision.seq not in chosen:
            standing.add(revision.seq)
            pending -= taken_back - _brought_back(view, revision, chosen, reversed_later)
            reversed_later.update(revision.undoes)
        elif complete and taken_back and taken_back <= chosen:
            # The chosen revisions did it and undid it, which together is nothing.
            pending -= taken_back
        else:
            standing.add(revision.seq)
    return standing


def _brought_back(view: View, rollback: Revision, chosen: set[int], reversed_later: set[int]) -> set[int]:
    """The chosen edits that a rollback undid, but of which a part may stand again.

    An edit between the two had taken that part out already, and has been undone since.
    """
    undone = chosen.intersection(rollback.undoes)
    between = [seq for seq in reversed_later if min(undone, default=rollback.seq) < seq < rollback.seq]
    if not between:
        return set()
    lines = {seq: _changed_lines(view, rollback.note, seq) for seq in (*undone, *between)}
    return {seq for seq in undone if any(seq < other and lines[seq] & lines[other] for other in between)}


def _changed_lines(view: View, note: str, seq: int) -> set[str]:
    """The lines that an edit added or removed. Any other kind of revision has none."""
    new = view.index.revision(note, seq)
    old = new and view.index.previous(new)
    if not new or not old or any(each.thinned or not each.blob or each.kind != "note" for each in (old, new)):
        return set()
    return set(filter(str.strip, set(view.text(old).splitlines()) ^ set(view.text(new).splitlines())))


class _Undo:
    """Goes through the stretches from the newest, settling the note's path and whether it exists.

    Edits of the text are collected on the way, and merged out in one go.
    """

    def __init__(
        self,
        view: View,
        plan: NotePlan,
        history: list[Revision],
        wanted: set[int],
        kept: set[int],
        merges: Merges,
    ) -> None:
        self._view = view
        self._plan = plan
        self._history = history
        self._wanted = wanted
        self._kept = kept
        self._merges = merges
        self._top = plan.head
        """The revision whose text the plan has, until `_edits` are merged out of it."""
        self._edits: list[_Stretch] = []
        # A tombstone that takes back a note's return only makes the delete before it stand again.
        deletes = (each for each in history if each.tombstone and each.restored is None and not each.undoes)
        self._others_deleted = max((each.seq for each in deletes if each.seq in kept), default=0)

    def run(self) -> None:
        plan = self._plan
        for stretch in reversed(list(self._stretches())):
            before, written = stretch.before, stretch.revisions[-1]
            states = [plan.head, written, *([before] if before else [])]
            if not all(self._view.sees(state.file) for state in states):
                plan.skipped = "outside_folder"
            elif any(state.thinned and not state.tombstone for state in states):
                plan.skipped = "thinned"
            elif before is None or before.tombstone:
                self._undo_creation(stretch)
            elif written.tombstone:
                self._undo_delete(before, stretch)
            elif plan.blob:
                self._undo_move(before, stretch)
                self._undo_edit(before, stretch)
            elif plan.head.tombstone:
                plan.skipped = "deleted"
            if plan.skipped:
                return
            plan.undoes += [revision.seq for revision in stretch.revisions]
            if plan.blob and plan.merged:
                # Others' additions keep the note alive, and earlier stretches belong to a text that is gone.
                return
        self._merge()

    def _stretches(self) -> Iterator[_Stretch]:
        steps = pairwise([None, *self._history])
        for is_wanted, group in groupby(steps, lambda step: bool(step[1] and step[1].seq in self._wanted)):
            if is_wanted:
                pairs = list(group)
                yield _Stretch(pairs[0][0], [revision for _, revision in pairs if revision])

    def _undo_creation(self, stretch: _Stretch) -> None:
        plan, written = self._plan, stretch.revisions[-1]
        if plan.blob is None or written.tombstone:
            return
        if plan.blob != written.blob and self._others_deleted > written.seq:
            return  # Someone deleted what was created, and the text that is there now is a new one.
        self._merge()
        current = plan.blob
        if plan.file != written.file and current == written.blob:
            plan.add_conflict("moved", self._later_moves(written))
        plan.blob, plan.merged = None, False
        if current == written.blob:
            return
        plan.conflict, plan.hunks = "edited", []
        plan.later_edits.update(self._later_edits(written))
        if written.kind == "note":
            text = self._view.data(current).decode()
            plan.add_hunk("", self._view.text(written), text)
            if (rest := self._merges.ahead.merge(self._view.text(written), "", text).text).strip():
                self._keep(rest)

    def _undo_delete(self, before: Revision, stretch: _Stretch) -> None:
        plan, tombstone = self._plan, stretch.revisions[-1]
        if plan.blob is None:
            if self._others_deleted > tombstone.seq:
                plan.skipped = "deleted"
            else:
                plan.file, plan.last_there = before.file, stretch.revisions[0].entry - 1
                self._go_to(before)
            return
        last_text = next((each for each in reversed(stretch.revisions) if not each.tombstone), before)
        revived = next(each for each in self._history if each.seq > tombstone.seq and not each.tombstone)
        if revived.blob and revived.blob == last_text.blob:
            # The same text was written again, so only the edits before the delete are left to undo.
            if edits := [each for each in stretch.revisions if each.seq <= last_text.seq]:
                self._undo_edit(before, _Stretch(before, edits))
        elif before.blob not in (revived.blob, plan.blob):
            plan.add_conflict("replaced", self._later_edits(tombstone))
            if before.kind == "note":
                plan.add_hunk(self._view.text(before), "", self._view.text(self._top))
            self._go_to(before)

    def _undo_move(self, before: Revision, stretch: _Stretch) -> None:
        plan, written = self._plan, stretch.revisions[-1]
        if before.file != written.file:
            if plan.file not in (written.file, before.file):
                plan.add_conflict("moved", self._later_moves(written))
            plan.file, plan.last_there = before.file, stretch.revisions[0].entry - 1

    def _undo_edit(self, before: Revision, stretch: _Stretch) -> None:
        written, current = stretch.revisions[-1], None if self._edits else self._plan.blob
        # A note's text that is as before still goes to the merge: among equal lines, it may be a new edit.
        if before.blob == written.blob or (before.blob == current and written.kind == "attachment"):
            return
        if current == written.blob:
            self._go_to(before)
        elif written.kind == "attachment":
            self._plan.add_conflict("edited", self._later_edits(written))
            self._go_to(before)
        else:
            self._edits.append(stretch)

    def _go_to(self, revision: Revision) -> None:
        self._top, self._plan.blob, self._edits = revision, revision.blob, []

    def _merge(self) -> None:
        if not self._edits:
            return
        view, oldest = self._view, self._edits[-1].before
        assert oldest
        span = (each for each in self._history if oldest.seq <= each.seq <= self._top.seq)
        versions = [each for each in span if each.blob and view.sees(each.file)]
        seqs = {each.seq for stretch in self._edits for each in stretch.revisions}
        self._edits = []
        undone = self._merges.undo(view, versions, {i for i, each in enumerate(versions) if each.seq in seqs})
        for conflict in undone.conflicts:
            later = versions[conflict.later]
            # After a gap in the history, the edit may be that of a revision which is gone.
            known = not ((previous := view.index.previous(later)) and previous.thinned)
            self._plan.add_conflict("same_lines", [later] if known else [])
            self._plan.add_hunk(conflict.before, conflict.written, conflict.current)
        self._keep(undone.text)

    def _keep(self, text: str) -> None:
        plan, data = self._plan, text.encode()
        plan.merged = True
        try:
            self._view.check_size(len(data), "note")
        except TooLarge:
            plan.conflict, plan.blob = "too_large", plan.head.blob or plan.blob
        else:
            plan.blob = plan.head.blob if blob_of(data) == plan.head.blob else self._view.stage(data)

    def _later_edits(self, after: Revision) -> list[Revision]:
        return [new for old, new in self._later(after) if new.blob and new.blob != old.blob]

    def _later_moves(self, after: Revision) -> list[Revision]:
        return [new for _, new in self._later(after) if new.origin]

    def _later(self, after: Revision) -> Iterator[tuple[Revision, Revision]]:
        steps = pairwise(self._history)
        return ((old, new) for old, new in steps if new.seq > after.seq and new.seq in self._kept)
