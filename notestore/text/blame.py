"""Which version of a note brought in each of its lines."""

from array import array
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from notestore.text.diff import hunks
from notestore.text.lines import close_last_lines, count_lines
from notestore.text.work_budget import spend

_NONE = array("i", [-1])
_EFFORT_OF_A_VERSION = 50


class Span(NamedTuple):
    """`lines` lines from the 1-based `start`, brought in by the version with index `version`."""

    start: int
    lines: int
    version: int


def blame(versions: Iterable[bytes], *, max_cells: int) -> list[Span]:
    """Attribute the first version's lines. Versions come newest first, and are read only as needed."""
    history = iter(versions)
    newer = next(history, b"")
    total = count_lines(newer)
    spend(total // 4)
    # For each line of `newer`, the line of the first version that it lives on as. Arrays take a
    # tenth of the memory of lists, and a note can have millions of lines.
    heirs = array("i", range(total))
    brought, left = _NONE * total, total
    version = 0
    while left and (older := next(history, None)) is not None:
        spend(_EFFORT_OF_A_VERSION)
        earlier = array("i")
        at = 0
        for hunk in hunks(*close_last_lines(older, newer), max_cells=max_cells):
            for heir in heirs[hunk.new_start : hunk.new_end]:
                if heir >= 0:
                    brought[heir] = version
                    left -= 1
            earlier += heirs[at : hunk.new_start] + _NONE * (hunk.old_end - hunk.old_start)
            at = hunk.new_end
        heirs, newer, version = earlier + heirs[at:], older, version + 1
    spans = []
    start = 1
    for origin, run in groupby(brought):
        spans.append(Span(start, sum(1 for _ in run), version if origin < 0 else origin))
        start += spans[-1].lines
    return spans
