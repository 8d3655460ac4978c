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
_PIECE = re.compile(r"(\s*|.*)\n")


class Folded(str):
    """Several lines that no side changed."""


def split(text: str) -> list[str]:
    """The lines of a text that ends with a line feed. Blank lines in a row stay together."""
    return _PIECE.findall(text)


class _Version:
    """One text, and the offsets of the passages that are folded in it so far."""

    def __init__(self, text: str, base: str) -> None:
        self.text = text
        self._same_start = _shared(base, 0, text, 0)
        self._same_end = min(
            _shared(base[::-1], 0, text[::-1], 0), min(len(base), len(text)) - self._same_start
        )
        """How many characters it shares with the base, at its start and at its end."""
        self.body = front.end() if (front := _FRONT_MATTER.match(text)) else 0
        self.expected = self.body
        self.folds: list[tuple[int, int]] = []
        self._far_searches = _FAR_SEARCHES

    def find(self, base: "_Version", at: int) -> int:
        """Where the passage that starts at an offset of the base starts here; -1 if that is uncertain."""
        if at + _PROBE_CHARS <= self._same_start:
            return at
        if len(base.text) - at <= self._same_end:
            return at + len(self.text) - len(base.text)
        probe = base.text[at : at + _PROBE_CHARS]
        # Soon after the last fold, or else wherever it was moved.
        found = self._starts(probe, self.expected, self.expected + _SEARCH_CHARS)
        own = base._starts(probe, base.expected, at + _SEARCH_CHARS) if found else []
        if not found and self._far_searches:
            self._far_searches -= 1
            found, own = (each._starts(probe, each.body, len(each.text)) for each in (self, base))
        # In repeated text it could be the wrong copy, which would look like a move that nobody made.
        return found[0] if len(found) == len(own) == 1 else -1

    def _starts(self, probe: str, start: int, end: int) -> list[int]:
        """The first two lines in a range that start with `probe`."""
        found = [start] if self.text.startswith(probe, start) else []
        while len(found) < 2 and (start := self.text.find(f"\n{probe}", start, end) + 1):
            found.append(start)
        return found

    def is_free(self, start: int, end: int) -> bool:
        before = bisect_left(self.folds, (end, 0))
        return not before or self.folds[before - 1][1] <= start

    def pieces(self) -> list[str]:
        pieces, done = [], 0
        for start, end in self.folds:
            pieces += [*split(self.text[done:start]), Folded(self.text[start : end - 1])]
            done = end
        return pieces + split(self.text[done:])


def fold(*texts: str, most_lines: float = math.inf) -> list[list[str]]:
    """The lines of each version, without line feeds. Every version is empty or ends with one.

    Once `most_lines` of the base have not folded, the rest is left unfolded too.
    """
    versions = [_Version(text, texts[0]) for text in texts]
    base, at, step = texts[0], versions[0].body, _PROBE_CHARS
    while len(base) - at > _SHORTEST_FOLD and most_lines >= 0:
        starts = [at, *(side.find(versions[0], at) for side in versions[1:])]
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
