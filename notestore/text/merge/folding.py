"""Splitting three versions into lines, with each long passage that they share left in one piece.

The passages are found by comparing strings, so a merge spends its Python on what changed.
"""

import math
import re
from bisect import bisect_left, insort

_SHORTEST_FOLD = 1024
_CONTEXT_LINES = 6
_PROBE_CHARS = 200
_SEARCH_CHARS = 1 << 18
_LONGEST_STEP = 1 << 14
_FAR_SEARCHES = 50
_FRONT_MATTER = re.compile(r"---[ \t\r]*\n(?:.*\n)*?(?:---|\.\.\.)[ \t\r]*\n")


class Folded(str):
    """Several lines that no side changed."""


class _Version:
    """One text, and the offsets of the passages that are folded in it so far."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.body = front.end() if (front := _FRONT_MATTER.match(text)) else 0
        self.expected = self.body
        self.folds: list[tuple[int, int]] = []
        self._far_searches = _FAR_SEARCHES

    def find(self, probe: str) -> int:
        """Where a line starts with `probe`: soon after the last fold, or else wherever it was moved."""
        if self.text.startswith(probe, self.expected):
            return self.expected
        found = self.text.find(f"\n{probe}", self.expected, self.expected + _SEARCH_CHARS)
        if found < 0 and self._far_searches:
            self._far_searches -= 1
            found = self.text.find(f"\n{probe}", self.body)
        return found + 1 if found >= 0 else -1

    def is_free(self, start: int, end: int) -> bool:
        before = bisect_left(self.folds, (end, 0))
        return not before or self.folds[before - 1][1] <= start

    def pieces(self) -> list[str]:
        pieces, done = [], 0
        for start, end in self.folds:
            pieces += [*self.text[done:start].split("\n")[:-1], Folded(self.text[start : end - 1])]
            done = end
        return pieces + self.text[done:].split("\n")[:-1]


def fold(*texts: str, most_lines: float = math.inf) -> list[list[str]]:
    """The lines of each version, without line feeds. Every version is empty or ends with one.

    Once `most_lines` of the base have not folded, the rest is left unfolded too.
    """
    versions = [_Version(text) for text in texts]
    base, at, step = texts[0], versions[0].body, _PROBE_CHARS
    while len(base) - at > _SHORTEST_FOLD and most_lines >= 0:
        starts = [at, *(side.find(base[at : at + _PROBE_CHARS]) for side in versions[1:])]
        sides = zip(texts[1:], starts[1:], strict=True)
        length = min(_shared(base, at, *side) for side in sides) if min(starts) >= 0 else 0
        first, last = _inner_lines(base, at, at + length)
        folds = {
            each: (start + first - at, start + last - at)
            for each, start in zip(versions, starts, strict=True)
        }
        if last - first >= _SHORTEST_FOLD and all(each.is_free(*span) for each, span in folds.items()):
            for each, span in folds.items():
                insort(each.folds, span)
                each.expected = span[1]
            step = _PROBE_CHARS
        else:
            length, step = max(length, step), min(2 * step, _LONGEST_STEP)
            most_lines -= base.count("\n", at, at + length)
        at = base.find("\n", at + length) + 1 or len(base)
    return [each.pieces() for each in versions]


def _shared(one: str, start: int, other: str, other_start: int) -> int:
    """How many characters agree from the two starts on."""
    length, step = 0, 4096
    while step:
        part = one[start + length : start + length + step]
        if len(part) == step and other.startswith(part, other_start + length):
            length += step
        else:
            step //= 2
    return length


def _inner_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """The whole lines of a range, less some at each end by which an edit beside them is recognised."""
    for _ in range(_CONTEXT_LINES):
        start = text.find("\n", start, end) + 1 or end
        end = max(text.rfind("\n", start, end), start)
    # Blank lines belong between pieces, not to them.
    inner = text[start:end]
    first = text.rfind("\n", 0, end - len(inner.lstrip())) + 1
    return first, text.find("\n", start + len(inner.rstrip())) + 1 if inner.strip() else first
