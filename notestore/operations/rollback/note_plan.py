"""What a rollback would do with one note."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from notestore.change import Blob, Revision
from notestore.operations.entries import excerpt
from notestore.operations.rollback.models import Action, ConflictHunk, ConflictReason, SkipReason
from notestore.workspace.rules import Step

_HUNKS_SHOWN = 20
_HUNK_CHARS = 2000


@dataclass(slots=True, eq=False)
class NotePlan:
    head: Revision
    file: str
    blob: Blob | None
    """With `file`, the state that the note is to have. None deletes it."""
    restored: int | None = None
    last_there: int = 0
    """An entry as of which the note stood at `file`, if it is going back there."""
    undoes: list[int] = field(default_factory=list)
    merged: bool = False
    """The text comes from a merge, and is not simply an earlier revision's."""
    conflict: ConflictReason | None = None
    """With a conflict, `file` and `blob` are what overwriting would give."""
    hunks: list[ConflictHunk] = field(default_factory=list)
    later_edits: set[Revision] = field(default_factory=set)
    in_the_way: Revision | None = None
    skipped: SkipReason | None = None
    selected: list[int] = field(default_factory=list)
    """The ids of the selected entries that this plan answers for."""
    taken_back: list[int] = field(default_factory=list)
    """Those of them that an earlier rollback or restore has undone."""

    @classmethod
    def unchanged(cls, head: Revision) -> Self:
        return cls(head, head.file, head.blob)

    def add_conflict(self, reason: ConflictReason, later_edits: Iterable[Revision]) -> None:
        """The first reason is the one that is reported."""
        self.conflict = self.conflict or reason
        self.later_edits.update(later_edits)

    def add_hunk(self, before: str, written: str, current: str) -> None:
        """Keep only excerpts: a wide rollback could not hold the text of every note that conflicts."""
        if len(self.hunks) < _HUNKS_SHOWN:
            before, written, current = (excerpt(text, _HUNK_CHARS) for text in (before, written, current))
            self.hunks.append(ConflictHunk(before=before, written=written, current=current))

    @property
    def action(self) -> Action | None:
        if self.skipped:
            return None
        if self.blob is None:
            return None if self.head.tombstone else "delete"
        if self.head.tombstone:
            return "recreate"
        if self.blob != self.head.blob:
            return "merge" if self.merged else "restore"
        return None if self.file == self.head.file else "move"

    @property
    def step(self) -> Step:
        file = self.file if self.blob else self.head.file
        return Step(self.head, file, self.blob, self.restored, tuple(sorted(self.undoes)))
