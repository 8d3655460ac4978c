"""Taking one edit out of a note that others have edited since.

It is a three-way merge, line by line, with the written text as its base: one side is the way back
to the text before, the other is what has happened since.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Literal

from notestore.text.alignment import align
from notestore.text.diff import Hunk, hunks
from notestore.text.large_text_lock import turn_for
from notestore.text.lines import close_last_lines, is_open, split_lines, without_end

Side = Literal["ours", "theirs"]


@dataclass(frozen=True, slots=True)
class MergeConflict:
    """The lines that both sides changed, as each version has them. Line numbers count from 1."""

    base: str
    ours: str
    theirs: str
    base_line: int
    ours_line: int
    theirs_line: int


@dataclass(frozen=True, slots=True)
class Merged:
    text: str
    conflicts: list[MergeConflict]


def merge(base: str, ours: str, theirs: str, *, prefer: Side | Sequence[Side] = "ours") -> Merged:
    """Combine two edits of `base`. Where they conflict, the text has the preferred side."""
    merged = undo(ours, base, theirs, max_cells=10**12)
    conflicts = []
    for clash in merged.conflicts:
        parts = ((base, clash.written), (ours, clash.before), (theirs, clash.current))
        first, second, third = (text.count("\n", 0, max(text.find(part), 0)) + 1 for text, part in parts)
        conflicts.append(MergeConflict(clash.written, clash.before, clash.current, first, second, third))
    if conflicts and prefer == "theirs":
        return Merged(undo(theirs, base, ours, max_cells=10**12).text, conflicts)
    return Merged(merged.text, conflicts)


def later_edit(conflict: MergeConflict, versions: Sequence[str]) -> int:
    """Which of the versions from the base to theirs made their side of a conflict."""
    for index in range(len(versions) - 1, 1, -1):
        older = versions[index - 1]
        if conflict.theirs not in older if conflict.theirs else conflict.base in older:
            return index
    return 1


@dataclass(frozen=True, slots=True)
class Clash:
    """Neighbouring lines that both sides changed, as each version has them, every line ended."""

    before: str
    written: str
    current: str


@dataclass(frozen=True, slots=True)
class Undone:
    """Where there are conflicts, `text` has their `before` in place of their `current`."""

    text: str
    conflicts: list[Clash]


def undo(before: str, written: str, current: str, *, max_cells: int) -> Undone:
    """Take the edit from `before` to `written` out of `current`."""
    if current == written:
        return Undone(before, [])
    if before in (written, current):
        return Undone(current, [])
    with turn_for(before, written, current):
        return _merged(before, written, current, max_cells)


def _merged(before: str, written: str, current: str, max_cells: int) -> Undone:
    closed = close_last_lines(before.encode(), written.encode(), current.encode())
    old, base, now = (split_lines(version.decode()) for version in closed)
    since = hunks(closed[1], closed[2], max_cells=max_cells)
    back = _still_to_do(hunks(closed[1], closed[0], max_cells=max_cells), old, since, now)
    ours, theirs = align(base, old, back), align(base, now, since)

    lines: list[str] = []
    for index in range(len(base) + 1):
        lines += _both(ours.inserted.get(index, []), theirs.inserted.get(index, []), max_cells)
        if index < len(base):
            side = theirs if ours.became[index] == base[index] else ours
            if line := side.became[index]:
                lines.append(line)

    # Each version's last line as it really is, in case it stands last again.
    unclosed = {
        version[-1]: text[text.rfind("\n") + 1 :]
        for text, version in ((written, base), (before, old), (current, now))
        if is_open(text)
    }
    theirs_is_last = bool(since) and since[-1].old_end == len(base) and lines[-1:] == now[-1:]
    ending = current if theirs_is_last or is_open(current) != is_open(written) else before
    if lines and is_open(ending):
        # A blank line is nothing but its end, and would vanish without it.
        lines[-1] = unclosed.get(lines[-1]) or without_end(lines[-1]) or lines[-1]

    conflicts = []
    rows = zip(ours.became, base, theirs.became, strict=True)
    for clashing, run in groupby(rows, key=lambda row: len(set(row)) == 3):
        if clashing:
            conflicts.append(Clash(*("".join(column) for column in zip(*run, strict=True))))
    return Undone("".join(lines), conflicts)


def _still_to_do(back: list[Hunk], old: list[str], since: list[Hunk], now: list[str]) -> list[Hunk]:
    """Leave out the replacements that someone has already made as part of a wider one."""

    @cache
    def brought(hunk: Hunk) -> Counter[str]:
        return Counter(now[hunk.new_start : hunk.new_end])

    def done(hunk: Hunk) -> bool:
        index = bisect_right(since, hunk.old_start, key=lambda other: other.old_start) - 1
        wanted = old[hunk.new_start : hunk.new_end]
        if index < 0 or since[index].old_end < hunk.old_end or not _telling(wanted):
            return False
        return all(brought(since[index])[line] >= count for line, count in Counter(wanted).items())

    return [hunk for hunk in back if not done(hunk)]


def _both(restored: list[str], added: list[str], max_cells: int) -> list[str]:
    """The lines that the two sides put in one place, the older first."""
    if not restored or not added or restored == added:
        return restored or added
    # Blocks that share half their lines are one block, put back by hand. Others share lines only by
    # chance, and weaving them together would break both.
    one, other = _telling(restored), _telling(added)
    if not one & other or 2 * len(one & other) < min(len(one), len(other)):
        return restored + added
    lines: list[str] = []
    at = 0
    for hunk in hunks("".join(restored).encode(), "".join(added).encode(), max_cells=max_cells):
        lines += restored[at : hunk.old_end] + added[hunk.new_start : hunk.new_end]
        at = hunk.old_end
    return lines + restored[at:]


def _telling(lines: list[str]) -> set[str]:
    """The lines that tell one block from another, which blank lines and code fences do not."""
    return {line for line in lines if not line.isspace() and not line.lstrip().startswith(("```", "~~~"))}
