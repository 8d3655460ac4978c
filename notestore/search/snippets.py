"""The line of a note that a result shows."""

from bisect import bisect_right
from collections.abc import Sequence

from notestore.change import one_line
from notestore.markdown import front_matter
from notestore.search.terms import Term
from notestore.search.words import compose, fold

_BEFORE = 50
_LENGTH = 200
_BLOCK = 8192
_CANDIDATES = 8


def snippet(text: str, terms: Sequence[Term], reach: int) -> str:
    """Text around a match in the first `reach` characters, or else the start of the body."""
    text = compose(text[:reach])
    matter, body = front_matter.split(text)
    for part in (body, matter):
        for start in range(0, len(part), _BLOCK):
            # Blocks overlap, so that a phrase across their border is in one of them whole.
            low = max(0, start - _LENGTH)
            if (found := _best_match(part[low : start + _BLOCK + _LENGTH], terms)) is not None:
                return _around(part, low + found)
    return _around(body, 0)


def _best_match(block: str, terms: Sequence[Term]) -> int | None:
    """Where the first of the stretches that hold the most terms begins."""
    folded = fold(block)
    matches = [
        (match.start(), term)
        for term in terms
        for match, _ in zip(term.pattern.finditer(folded), range(_CANDIDATES), strict=False)
    ]
    if not matches:
        return None
    best = max(
        sorted(start for start, _ in matches),
        key=lambda start: len({term for at, term in matches if 0 <= at - start < _LENGTH - _BEFORE}),
    )
    if len(folded) == len(block) and block.isascii():
        return best
    return bisect_right(range(len(block)), best, key=lambda end: len(fold(block[: end + 1])))


def _around(text: str, at: int) -> str:
    start = max(0, at - _BEFORE)
    end = start + _LENGTH
    if start and (space := text.find(" ", start, at)) != -1:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - _BEFORE, end)) != -1:
        end = space
    words = " ".join(one_line(text[start:end]).split())
    return f"{'…' if start else ''}{words}{'…' if text[end:].strip() else ''}"
