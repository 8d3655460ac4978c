"""A unified diff as the rows of a table, one page of them at a time."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, zip_longest
from typing import Literal, NamedTuple

from notestore.errors import TooLarge
from notestore.text.diff import unified_diff
from notestore.text.lines import split_lines, without_end
from notestore.text.work_budget import spend
from notestore_api.web.similar_lines import similar_pairs
from notestore_api.web.word_diff import LINE_CHARS, Piece, clipped, marked

MAX_LINES = 250_000
"""The most lines of a note that a page compares, blames or edits. Each costs memory, however short."""
PAGE_ROWS = 3000
PAGE_CHARS = 400_000

_HUNK = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@")
_ALIGNED_CELLS = 400
_EFFORT_OF_A_ROW = 50

Kind = Literal["same", "removed", "added", "gap"]


class _Line(NamedTuple):
    kind: Kind
    old: int
    new: int
    text: str = ""
    """With its line end."""
    hidden: int = 0


class Row(NamedTuple):
    kind: Kind
    old: int
    new: int
    pieces: list[Piece]
    ending: str = ""
    """The line end in words, such as CRLF. Set only where the lines of one change end differently."""
    hidden: int = 0
    """How many unchanged lines a gap stands for."""


class Table(NamedTuple):
    rows: list[Row]
    pairs: list[tuple[Row | None, Row | None]]
    """The same rows, side by side."""
    added: int
    removed: int
    next_skip: int | None


def require_few_lines(*texts: str | None) -> None:
    if any(text and text.count("\n") > MAX_LINES for text in texts):
        raise TooLarge(
            f"The note has over {MAX_LINES:,} lines, which is more than a page compares or edits.",
            hint="Use the notestore command, the API or a clone for this note.",
            limit=MAX_LINES,
        )


def compare(old: str, new: str, max_cells: int, *, skip: int = 0, whole: bool = False) -> Table:
    require_few_lines(old, new)
    diff = unified_diff(old, new, old_file="note", new_file="note", max_cells=max_cells)
    return table(diff, skip=skip, whole_text=new if whole else None)


def table(diff: str, *, skip: int = 0, whole_text: str | None = None, rows: int = PAGE_ROWS) -> Table:
    """One page of a diff's rows. With the new `whole_text`, unchanged lines are shown instead of gaps."""
    hunks = diff[start:] if (start := diff.find("\n@@ ")) >= 0 else ""
    lines = islice(_lines(hunks[1:], None if whole_text is None else split_lines(whole_text)), skip, None)
    page: list[_Line] = []
    chars = 0
    while len(page) < rows and chars < PAGE_CHARS and (line := next(lines, None)):
        page.append(line)
        chars += min(len(line.text), LINE_CHARS)
    spend(len(page) * _EFFORT_OF_A_ROW + chars // 2)
    shown: list[Row] = []
    pairs: list[tuple[Row | None, Row | None]] = []
    for changed, run in groupby(page, key=lambda line: line.kind in ("removed", "added")):
        if changed:
            _add_change(list(run), shown, pairs)
        else:
            same = [Row(*line[:3], clipped(without_end(line.text)), hidden=line.hidden) for line in run]
            shown += same
            pairs += zip(same, same, strict=True)
    next_skip = skip + len(page) if next(lines, None) else None
    return Table(shown, pairs, hunks.count("\n+"), hunks.count("\n-"), next_skip)


def _lines(hunks: str, whole_text: list[str] | None) -> Iterator[_Line]:
    old = new = 1
    for line, following in zip_longest(lines := split_lines(hunks), islice(lines, 1, None), fillvalue=""):
        text = line[1:-1] if following.startswith("\\") else line[1:]
        if header := _HUNK.match(line):
            # An empty range names the line before it.
            count = int(header[3]) + bool(header[4]) - new
            yield from _unchanged(old, new, count, whole_text)
            old, new = old + count, new + count
        elif line[0] != "\\":
            yield _Line(
                "removed" if line[0] == "-" else "added" if line[0] == "+" else "same", old, new, text
            )
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
    if whole_text:
        yield from _unchanged(old, new, len(whole_text) + 1 - new, whole_text)


def _unchanged(old: int, new: int, count: int, whole_text: list[str] | None) -> Iterator[_Line]:
    if whole_text is not None:
        yield from (
            _Line("same", old + each, new + each, whole_text[new + each - 1]) for each in range(count)
        )
    elif count:
        yield _Line("gap", old, new, hidden=count)


def _add_change(lines: list[_Line], shown: list[Row], pairs: list[tuple[Row | None, Row | None]]) -> None:
    sides = [[line for line in lines if line.kind == kind] for kind in ("removed", "added")]
    old, new = ([without_end(line.text) for line in side] for side in sides)
    mixed = len({_ending(line.text) for line in lines}) > 1
    removed, added = (
        [
            Row(*line[:3], pieces, _ending(line.text) if mixed else "")
            for line, pieces in zip(side, side_pieces, strict=True)
        ]
        for side, side_pieces in zip(sides, marked(old, new), strict=True)
    )
    shown += removed + added
    if not 1 < len(old) * len(new) <= _ALIGNED_CELLS:
        pairs += zip_longest(removed, added)
        return
    # Each line stands beside the one that is most like it.
    before, after = ([line.text for line in side] for side in sides)
    i = j = 0
    for source, target in [*similar_pairs(before, after), (len(old), len(new))]:
        pairs += ((row, None) for row in removed[i:source])
        pairs += ((None, row) for row in added[j:target])
        pairs += zip(removed[source : source + 1], added[target : target + 1], strict=True)
        i, j = source + 1, target + 1


def _ending(line: str) -> str:
    return "CRLF" if line.endswith("\r\n") else "" if line.endswith("\n") else "no line end"
