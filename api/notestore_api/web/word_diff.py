"""Marking the words that differ between removed lines and the lines that replaced them."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from notestore.errors import TooLarge
from notestore.text.diff import Hunk, hunks

LINE_CHARS = 10_000
"""The most that is shown of one line."""

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_ACCENTS = "\u0300-\u036f\u0900-\u0dff\u200d\ufe0f"
# In scripts that put no spaces between words, each character stands for one.
_WORD = re.compile(rf"[0-9]+(?:[.,][0-9]+)+|(?:[^\W{_UNSPACED}]|[{_ACCENTS}])+| +|.[{_ACCENTS}]*", re.DOTALL)
_COMPARED_CHARS = 40_000
_COMPARED_CELLS = 25_000_000
_SHARED_TO_MARK = 0.25
_AROUND_CHARS = 300


class Piece(NamedTuple):
    text: str
    kind: Literal["same", "changed", "omitted"] = "same"


Ranges = list[tuple[int, int]]


def marked(old: list[str], new: list[str]) -> tuple[list[list[Piece]], list[list[Piece]]]:
    """Split each line into changed and unchanged pieces. Words are matched across line ends."""
    before, after = "\n".join(old), "\n".join(new)
    removed, added = _changed(before, after) if old and new else ([], [])
    return list(_lines(old, removed)), list(_lines(new, added))


def _changed(old: str, new: str) -> tuple[Ranges, Ranges]:
    head = tail = 0
    if len(old) + len(new) > _COMPARED_CHARS:
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
    whole = [(head, len(old) - tail)], [(head, len(new) - tail)]
    ranges = _by_words(old[head : len(old) - tail], new[head : len(new) - tail], head) or whole
    shared = len(old) - sum(end - start for start, end in ranges[0])
    # Marking nearly every word says less than marking none.
    return ranges if shared >= _SHARED_TO_MARK * min(len(old), len(new)) else ([], [])


def _shared_start(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one.startswith(other[low:middle], low) else (low, middle - 1)
    return low


def _by_words(old: str, new: str, offset: int) -> tuple[Ranges, Ranges] | None:
    if len(old) + len(new) > _COMPARED_CHARS:
        return None
    words = [_WORD.findall(text.replace("\n", " ")) for text in (old, new)]
    try:
        found = hunks(
            *("".join(f"{word}\n" for word in each).encode() for each in words), max_cells=_COMPARED_CELLS
        )
    except TooLarge:
        return None
    old_at, new_at = (_offsets(each, offset) for each in words)
    removed: Ranges = []
    added: Ranges = []
    for hunk in _slid(found, *words):
        gone, come = (
            (old_at[hunk.old_start], old_at[hunk.old_end]),
            (new_at[hunk.new_start], new_at[hunk.new_end]),
        )
        # Changed words with only a space between them read as one change.
        if removed and old[removed[-1][1] - offset : gone[0] - offset].isspace():
            gone, come = (removed.pop()[0], gone[1]), (added.pop()[0], come[1])
        removed.append(gone)
        added.append(come)
    return removed, added


def _slid(found: list[Hunk], old: list[str], new: list[str]) -> Iterator[Hunk]:
    """Move each insertion and deletion as far right as it goes, so that a sentence takes its own stop."""
    stops = [*(hunk.old_start for hunk in found[1:]), len(old)]
    for hunk, stop in zip(found, stops, strict=False):
        one_sided = hunk.old_start == hunk.old_end or hunk.new_start == hunk.new_end
        while one_sided and hunk.old_end < stop and old[hunk.old_start] == new[hunk.new_start]:
            hunk = Hunk(*(bound + 1 for bound in hunk))
        yield hunk


def _offsets(words: list[str], first: int) -> list[int]:
    return list(accumulate(map(len, words), initial=first))


def _lines(lines: list[str], ranges: Ranges) -> Iterator[list[Piece]]:
    """Cut lines into pieces at the changed ranges, which are offsets in the lines joined by line feeds."""
    waiting = [each for each in reversed(ranges) if each[0] < each[1]]
    start = 0
    for line in lines:
        pieces, at = [], 0
        while waiting and waiting[-1][0] <= start + len(line):
            low, high = max(waiting[-1][0] - start, 0), waiting[-1][1] - start
            pieces += [Piece(line[at:low]), Piece(line[low:high], "changed")]
            at = high
            if high > len(line) + 1:
                break
            waiting.pop()
        pieces = [piece for piece in [*pieces, Piece(line[at:])] if piece.text]
        yield pieces if len(line) <= LINE_CHARS else _shortened(pieces)
        start += len(line) + 1


def clipped(line: str) -> list[Piece]:
    return [Piece(line)] if len(line) <= LINE_CHARS else _shortened([Piece(line)])


def _shortened(pieces: list[Piece]) -> list[Piece]:
    """Replace the middle of each long piece with a count of what is left out."""
    shown = []
    for piece in pieces:
        kept = _AROUND_CHARS if piece.kind == "same" and len(pieces) > 1 else LINE_CHARS // 2
        if (omitted := len(piece.text) - 2 * kept) > _AROUND_CHARS:
            shown.append(Piece(piece.text[:kept], piece.kind))
            shown.append(Piece(f"{omitted:,} characters not shown", "omitted"))
            shown.append(Piece(piece.text[-kept:], piece.kind))
        else:
            shown.append(piece)
    return shown
