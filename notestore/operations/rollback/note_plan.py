"""What a rollback would do with one note."""

from dataclasses import dataclass, field
from typing import Self

from notestore.change import Blob, Revision
from notestore.operations.entries import excerpt
from notestore.operations.rollback.models import Action, ConflictHunk, ConflictReason, SkipReason
from notestore.text.merge import Clash
from notestore.workspace.rules import Step

_HUNKS_SHOWN = 20
_HUNK_CHARS = 2000


@dataclass(slots=True)
class NotePlan:
    head: Revision
    file: str
    blob: Blob | None
    """None for deleted."""
    restored: int | None = None
    last_there: int = 0
    """An entry as of which the note stood at `file`, if it is going back there."""
    undoes: list[int] = field(default_factory=list)
    merged: dict[Blob, str] = field(default_factory=dict)
    """The text of the latest merge. Only the last one is worth staging."""
    conflict: ConflictReason | None = None
    hunks: list[ConflictHunk] = field(default_factory=list)
    skipped: SkipReason | None = None

    @classmethod
    def unchanged(cls, head: Revision) -> Self:
        return cls(head, head.file, head.blob)

    def show(self, clashes: list[Clash]) -> None:
        """Cut short at once: a wide rollback could not hold the whole text of every note that conflicts."""
        self.hunks += (
            ConflictHunk(
                before=excerpt(clash.before, _HUNK_CHARS),
                written=excerpt(clash.written, _HUNK_CHARS),
                current=excerpt(clash.current, _HUNK_CHARS),
            )
            for clash in clashes[: _HUNKS_SHOWN - len(self.hunks)]
        )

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
