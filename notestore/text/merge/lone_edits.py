"""Applying to all three versions the edits that nothing of the other side comes near.

Such an edit then counts as text that no side changed, so a long note with thousands of edits leaves only
its few hard places to the full merge. Anything that may be part of a move, or that changes the structure
of the note, is left to the full merge too.
"""

import re
from bisect import bisect_right
from collections import Counter
from itertools import compress, pairwise

from notestore.text.large_text_lock import turn_for
from notestore.text.merge.items import BASE, OURS, THEIRS, other_side
from notestore.text.merge.words import terms
from notestore.text.work_budget import spend

_STRUCTURE = re.compile(r" {0,3}#{1,6}(?:\s|$)|.*(?:```|~~~)|[-=:|. \t\r]*[-=.][-=:|. \t\r]*$")
"""A heading, a fence, or the rule of a table, of a heading or of front matter."""
_TABLE_RULE = re.compile(r"\n[ |:]*-[-:| \t\r]*(?=\n)")
_FRONT_MATTER_RULES = ("---", "...")

Stretch = tuple[slice, slice, slice]
"""The same place in each version: the lines between two lines that every version has once."""


class Applied:
    """The three `texts`, with the lone edits made in all of them."""

    def __init__(self, versions: list[list[str]], edits: list[tuple[Stretch, int]]) -> None:
        """Each edit is a stretch, and the side whose lines it takes."""
        self.texts = []
        self._shifts: list[list[tuple[int, int]]] = []
        for version, lines in enumerate(versions):
            result: list[str] = []
            done, shifts = 0, [(0, 0)]
            for stretch, side in sorted(edits, key=lambda edit: edit[0][version].start):
                result += lines[done : stretch[version].start]
                result += versions[side][stretch[side]]
                done = stretch[version].stop
                shifts.append((len(result), done - len(result)))
            self.texts.append("\n".join(result + lines[done:]))
            self._shifts.append(shifts)

    def line_before(self, version: int, line: int) -> int:
        """The number that a line of `texts` had before the edits were applied."""
        shifts = self._shifts[version]
        return line + shifts[bisect_right(shifts, line - 1, key=lambda shift: shift[0]) - 1][1]


def apply_lone_edits(texts: list[str]) -> Applied:
    spend(texts[OURS].count("\n") + texts[THEIRS].count("\n"))
    with turn_for(texts[BASE]):
        versions = [text.split("\n") for text in texts]
        base, ours, theirs = map(_table_headers, texts)
        return Applied(versions, _lone_edits(versions, same_columns=base == ours == theirs))


def _table_headers(text: str) -> set[str]:
    ends = (rule.start() for rule in _TABLE_RULE.finditer(text))
    return {header for end in ends if "|" in (header := text[text.rfind("\n", 0, end) + 1 : end])}


def _lone_edits(versions: list[list[str]], *, same_columns: bool) -> list[tuple[Stretch, int]]:
    base = versions[BASE]
    counts = [Counter(lines) for lines in versions]
    stretches, has_moves = _changed_stretches(versions, counts)
    # Words of a line that both sides changed may have gone elsewhere in one of them.
    contested = terms(" ".join(counts[BASE].keys() - counts[OURS].keys() - counts[THEIRS].keys()))
    body = _end_of_front_matter(base)
    # A line that a side has also put somewhere may have moved, even if it now has fewer copies.
    arrived = {
        side: {line for each in stretches for line in set(versions[side][each[side]]) - set(base[each[BASE]])}
        for side in (OURS, THEIRS)
    }
    edits = []
    for stretch in stretches:
        old, ours, theirs = (lines[part] for lines, part in zip(versions, stretch, strict=True))
        if old not in (ours, theirs) or stretch[BASE].start <= body:
            continue
        side, new = (THEIRS, theirs) if ours == old else (OURS, ours)
        removed, added = set(old) - set(new), set(new) - set(old)
        if (
            (has_moves and len(old) != len(new))
            or any(line in counts[other_side(side)] or line in counts[BASE] for line in added if line)
            or any(
                counts[side][line] >= counts[BASE][line] or line in arrived[side] for line in removed if line
            )
            or any(map(_STRUCTURE.match, removed | added))
            or (not same_columns and any("|" in line for line in removed | added))
            or list(filter(_STRUCTURE.match, old)) != list(filter(_STRUCTURE.match, new))
            or (contested and contested & (terms(" ".join(added)) - terms(" ".join(removed))))
        ):
            continue
        edits.append((stretch, side))
    return edits


def _changed_stretches(versions: list[list[str]], counts: list[Counter[str]]) -> tuple[list[Stretch], bool]:
    """The stretches that some side changed, and whether a side moved any of the lines that bound them."""
    single = set.intersection(*({line for line, count in each.items() if count == 1} for each in counts))
    places = [list(compress(range(len(lines)), map(single.__contains__, lines))) for lines in versions]
    orders = [list(map(lines.__getitem__, each)) for lines, each in zip(versions, places, strict=True)]
    ranks = [dict(zip(order, range(len(order)), strict=True)) for order in orders[1:]]
    steps = [[rank[line] for line in orders[BASE]] for rank in ranks]
    (base, ours, theirs), (in_base, in_ours, in_theirs) = versions, places
    stretches = []
    for (top, end), (one, next_one), (other, next_other) in zip(
        *map(pairwise, (in_base, *steps)), strict=True
    ):
        if next_one == one + 1 and next_other == other + 1:
            stretch = (
                slice(top + 1, end),
                slice(in_ours[one] + 1, in_ours[next_one]),
                slice(in_theirs[other] + 1, in_theirs[next_other]),
            )
            if not base[stretch[BASE]] == ours[stretch[OURS]] == theirs[stretch[THEIRS]]:
                stretches.append(stretch)
    return stretches, not orders[BASE] == orders[OURS] == orders[THEIRS]


def _end_of_front_matter(lines: list[str]) -> int:
    if lines[0].rstrip() != "---":
        return 0
    return next((at for at, line in enumerate(lines) if at and line.rstrip() in _FRONT_MATTER_RULES), 0)
