"""Splitting three versions into lines, with each long passage that they share left in one piece.

The passages are found by comparing strings, so a merge spends its Python on what changed.
"""

import re

_SHORTEST_FOLD = 1024
_CONTEXT_LINES = 6
_PROBE_CHARS = 200
_SEARCH_CHARS = 1 << 18
_LONGEST_STEP = 1 << 14
FRONT_MATTER = re.compile(r"---[ \t\r]*\n(?:.*\n)*?(?:---|\.\.\.)[ \t\r]*\n")


class Folded(str):
    """Several lines that no side changed."""


def fold(*versions: str) -> list[list[str]]:
    """The lines of each version, without line feeds. Every version is empty or ends with one."""
    pieces: list[list[str]] = [[] for _ in versions]
    done = [0] * len(versions)
    base = versions[0]
    searched = [front.end() if (front := FRONT_MATTER.match(text)) else 0 for text in versions]
    step = _PROBE_CHARS
    while len(base) - (at := searched[0]) > _SHORTEST_FOLD:
        probe = base[at : at + _PROBE_CHARS]
        starts = [_find_lines(text, probe, start) for text, start in zip(versions, searched, strict=True)]
        length = 0
        if min(starts) >= 0:
            length = min(_shared(base, at, *side) for side in zip(versions[1:], starts[1:], strict=True))
        first, last = _inner_lines(base, at, at + length)
        if last - first < _SHORTEST_FOLD:
            searched[0] = base.find("\n", at + max(length, step)) + 1 or len(base)
            step = min(2 * step, _LONGEST_STEP)
            continue
        passage, step = Folded(base[first : last - 1]), _PROBE_CHARS
        for index, (text, start) in enumerate(zip(versions, starts, strict=True)):
            pieces[index] += [*text[done[index] : start + first - at].split("\n")[:-1], passage]
            searched[index] = done[index] = start + last - at
        searched[0] = base.find("\n", at + length) + 1 or len(base)
    for index, text in enumerate(versions):
        pieces[index] += text[done[index] :].split("\n")[:-1]
    return pieces


def _find_lines(text: str, probe: str, start: int) -> int:
    if text.startswith(probe, start):
        return start
    found = text.find(f"\n{probe}", start, start + _SEARCH_CHARS)
    return found + 1 if found >= 0 else -1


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
