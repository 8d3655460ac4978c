"""Reordering a history in which writers took turns to insert lines, as they do in a log.

Insertions do not depend on one another, so the chosen ones can be gathered into one edit that comes
after all the others. Undoing them then takes one merge, and not one for each turn.
"""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import groupby, pairwise
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.text.diff import hunks
from notestore.text.lines import close_last_lines, is_open, split_lines, without_end

FEWEST_TURNS = 16
"""With fewer, merging each is quick enough."""

_HEADING = re.compile(r"#{1,6}\s")
_FENCE = re.compile(r"\s*(```|~~~)")
_RULE = re.compile(r"\s*(-{3,}|={3,}|\|?[ :]*-+[ :]*\|[-:| ]*)\s*$")


class Gathered(NamedTuple):
    """The versions from `first` to `last`, where `without` is the last less the chosen insertions."""

    first: int
    last: int
    without: str


def gather(versions: Sequence[str], chosen: Set[int]) -> Iterator[Gathered]:
    """Find the spans of a history, oldest first, whose chosen edits can be taken out as one."""
    if _turns(chosen, range(len(versions))) < FEWEST_TURNS:
        return
    first, old = 0, versions[0]
    marks = _unmarked(old)
    for index in range(1, len(versions) + 1):
        new = versions[index] if index < len(versions) else None
        if new is not None and (inserted := _insertion(old, new, len(marks))):
            marks[inserted.start : inserted.start] = bytes([index in chosen]) * len(inserted)
        else:
            many = _turns(chosen, range(first + 1, index)) >= FEWEST_TURNS
            if many and (without := _without(old, marks)) is not None:
                yield Gathered(first, index - 1, without)
            first, marks = index, _unmarked(new or "")
        old = new or ""


def _turns(chosen: Set[int], indexes: range) -> int:
    return sum(index in chosen and index - 1 not in chosen for index in indexes)


def _unmarked(text: str) -> bytearray:
    """A byte for each line, which is 1 where a chosen edit inserted it."""
    return bytearray(text.count("\n") + is_open(text))


def _insertion(old: str, new: str, old_lines: int) -> range | None:
    """The new lines, if the edit did nothing but insert them at one place."""
    if is_open(old) != is_open(new) or len(new) <= len(old):
        return None
    if new.startswith(old) and (not is_open(old) or new.startswith(("\n", "\r\n"), len(old))):
        return range(old_lines, old_lines + new.count("\n", len(old)))
    try:
        # An insertion leaves no old line to compare, so it needs no budget.
        found = hunks(*close_last_lines(old.encode(), new.encode()), max_cells=0)
    except TooLarge:
        return None
    return range(found[0].new_start, found[0].new_end) if found else None


def _without(text: str, marks: bytearray) -> str | None:
    """The text less its marked lines, unless others' lines may belong under those."""
    marked = zip(split_lines(text), marks, strict=True)
    blocks = [(mark, [line for line, _ in block]) for mark, block in groupby(marked, lambda pair: pair[1])]
    for (mark, block), (_, following) in pairwise([*blocks, (0, [])]):
        if mark and not _stands_alone(block, next((line for line in following if line.strip()), "")):
            return None
    kept = "".join(line for mark, block in blocks if not mark for line in block)
    return without_end(kept) if is_open(text) else kept


def _stands_alone(block: list[str], following: str) -> bool:
    if sum(bool(_FENCE.match(line)) for line in block) % 2 or any(map(_RULE.match, block)):
        return False
    if any(map(_HEADING.match, block)):
        return not following or bool(_HEADING.match(following))
    return not following.startswith((" ", "\t"))
