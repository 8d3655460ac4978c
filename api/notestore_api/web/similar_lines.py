"""Pairing the lines that a diff removed with those that it added, to show each beside its rewrite."""

from collections.abc import Iterator
from itertools import pairwise

from notestore.text.work_budget import spend

_COMPARED_CHARS = 400
# Any two lines of text can be a rewrite of one another, but one close pair outweighs several such.
_UNLIKE_SCORE = 0.1
_BLANK_SCORE = 0.2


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
