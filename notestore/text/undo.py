"""Taking chosen edits out of a note's history, and keeping all others."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from notestore.text.merge import later_edit, merge

_FEW_STRETCHES = 8


@dataclass(frozen=True, slots=True)
class UndoConflict:
    """Lines as they were before a chosen edit, as it wrote them, and as a later edit left them."""

    before: str
    written: str
    current: str
    later: int
    """The index of the version that the later edit made."""


@dataclass(frozen=True, slots=True)
class Undone:
    """Where there are conflicts, `text` has the earlier words in place of the later edit's."""

    text: str
    conflicts: list[UndoConflict]


def undo_edits(versions: Sequence[str], chosen: Set[int]) -> Undone:
    """The last of `versions` without the edits that made those whose indexes are `chosen`."""
    conflicts: list[UndoConflict] = []

    def take_out(text: str, before: str, written: int, last: int) -> str:
        merged = merge(versions[written], before, text)
        for each in merged.conflicts:
            kept = [written, *(index for index in range(written + 1, last + 1) if index not in chosen)]
            later = kept[later_edit(each, [versions[index] for index in kept])] if kept[1:] else last
            conflicts.append(UndoConflict(each.ours, each.base, each.theirs, later))
        return merged.text

    def without(stretches: list[range], last: int) -> str:
        if len(stretches) <= _FEW_STRETCHES:
            text = versions[last]
            for stretch in reversed(stretches):
                text = take_out(text, versions[stretch.start - 1], stretch[-1], last)
            return text
        # One by one, each stretch would be merged with all that followed it, which is quadratic.
        older, newer = stretches[: len(stretches) // 2], stretches[len(stretches) // 2 :]
        middle = newer[0].start - 1
        return take_out(without(newer, last), without(older, middle), middle, last)

    runs = (list(run) for _, run in groupby(enumerate(sorted(chosen)), lambda pair: pair[1] - pair[0]))
    return Undone(without([range(run[0][1], run[-1][1] + 1) for run in runs], len(versions) - 1), conflicts)
