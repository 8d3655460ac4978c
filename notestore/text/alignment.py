"""What became of each line in an edit. A diff says only that one block gave way to another."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from notestore.text.diff import Hunk
from notestore.text.work_budget import spend

# Pairs of lines that one alignment may weigh. Blocks beyond that are paired from the top down.
MAX_COMPARISONS = 500_000
_COMPARED_CHARS = 400
_MAX_JOINED_CELLS = 400
# Any two lines of text can be a rewrite of one another, but one close pair outweighs several such.
_UNLIKE_SCORE = 0.1
_BLANK_SCORE = 0.2


@dataclass(frozen=True, slots=True)
class Alignment:
    became: list[str]
    """For each old line its new text, or "" if it was deleted."""
    inserted: dict[int, list[str]]
    """New lines, by the index of the old line that they come before."""


def align(old: list[str], new: list[str], changes: list[Hunk]) -> Alignment:
    became = old.copy()
    inserted: dict[int, list[str]] = {}
    budget = MAX_COMPARISONS
    for hunk in _across_blank_lines(changes, old):
        removed, added = old[hunk.old_start : hunk.old_end], new[hunk.new_start : hunk.new_end]
        if 0 < (cells := len(removed) * len(added)) <= budget:
            budget -= cells
            pairs = list(similar_pairs(removed, added))
        else:
            pairs = [(index, index) for index in range(min(len(removed), len(added)))]
        became[hunk.old_start : hunk.old_end] = [""] * len(removed)
        for source, target in pairs:
            became[hunk.old_start + source] = added[target]
        for (_, previous), (source, target) in pairwise([(-1, -1), *pairs, (len(removed), len(added))]):
            if extra := added[previous + 1 : target]:
                inserted[hunk.old_start + source] = extra
    _slide_down(old, became, inserted)
    return Alignment(became, inserted)


def _across_blank_lines(changes: list[Hunk], old: list[str]) -> list[Hunk]:
    """Join small hunks that only blank lines part, since a diff matches any blank line with any other."""
    joined: list[Hunk] = []
    for hunk in changes:
        if joined and all(line.isspace() for line in old[joined[-1].old_end : hunk.old_start]):
            both = joined[-1]._replace(old_end=hunk.old_end, new_end=hunk.new_end)
            if (both.old_end - both.old_start) * (both.new_end - both.new_start) <= _MAX_JOINED_CELLS:
                joined[-1] = both
                continue
        joined.append(hunk)
    return joined


def similar_pairs(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The pairs of lines, in order, that are most alike in total."""
    spend(len(old) * len(new) // 2 + sum(min(len(line), _COMPARED_CHARS) for line in (*old, *new)) // 8)
    old_prints, new_prints = [_fingerprint(line) for line in old], [_fingerprint(line) for line in new]
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        row, below = best[i], best[i + 1]
        for j in reversed(range(len(new))):
            row[j] = max(below[j], row[j + 1], below[j + 1] + _score(old_prints[i], new_prints[j]))
    i = j = 0
    while i < len(old) and j < len(new):
        if best[i][j] == best[i + 1][j + 1] + _score(old_prints[i], new_prints[j]):
            yield i, j
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1


def _fingerprint(line: str) -> int:
    """A bit for each pair of neighbouring characters; zero for a blank line."""
    bits = 0
    if words := line.strip()[:_COMPARED_CHARS].casefold():
        for first, second in pairwise(map(ord, f" {words} ")):
            bits |= 1 << (first * 131 + second) % 2039
    return bits


def _score(one: int, other: int) -> float:
    if one and other:
        return _UNLIKE_SCORE + (2 * (one & other).bit_count() / (one.bit_count() + other.bit_count())) ** 2
    return _BLANK_SCORE if one == other else -1.0


def _slide_down(old: list[str], became: list[str], inserted: dict[int, list[str]]) -> None:
    """Move each deletion and insertion as far down as gives the same text.

    Among repeated lines one edit has several spellings. Two alignments must choose the same one,
    or an edit that both sides made would be made twice.
    """
    deleted = 0
    for index, line in enumerate(old):
        if index in inserted:
            deleted = 0
        if not became[index]:
            deleted += 1
        elif deleted and became[index] == line == old[index - deleted]:
            became[index - deleted], became[index] = line, ""
        else:
            deleted = 0
    for start in sorted(inserted):
        block, at = inserted.pop(start), start
        size = len(block)
        while at < len(old) and at not in inserted and became[at] == old[at] == block[at - start]:
            block.append(old[at])
            at += 1
        inserted[at] = block[-size:] + inserted.get(at, [])
