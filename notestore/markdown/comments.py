"""Taking out what a note's writer has marked as not for its readers: %%comments%% and HTML comments."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from notestore.markdown.blocks import Block, with_line_feeds
from notestore.markdown.note import ParsedNote

_SIGN = re.compile(r"\\.|`+|%%|<!--")
_MARK = re.compile("%%")
_BACKTICKS = re.compile(r"`+")


def without_comments(text: str) -> str:
    """Front matter and code stay as they are. An HTML comment is only emptied: it may part two lists."""
    if "%%" not in text and "<!--" not in text:
        return text
    note = ParsedNote(text)
    pieces, at = [], 0
    for start, end in _comments(with_line_feeds(text), note.blocks):
        pieces += [text[at:start], "<!-- -->" if text[start] == "<" else ""]
        at = end
    return "".join(pieces) + text[at:]


def _comments(source: str, blocks: list[Block]) -> Iterator[tuple[int, int]]:
    prose = [block for block in blocks if block.kind != "code"]
    # Inside a comment a backtick is only a character, so any of these can end one.
    marks = [found.start() for block in prose for found in _MARK.finditer(source, block.start, block.end)]
    html_ends = [found.end() for found in re.finditer("-->", source)]
    at = 0
    for block in prose:
        backticks: defaultdict[int, list[int]] = defaultdict(list)
        for run in _BACKTICKS.finditer(source, block.start, block.end):
            backticks[len(run[0])].append(run.end())
        while found := _SIGN.search(source, max(at, block.start), block.end):
            start, at, end = found.start(), found.end(), None
            if found[0] == "%%":
                end = _obsidian_end(source, start, block, marks)
            elif found[0] == "<!--":
                end = _first(html_ends, at, block) or (block.end if block.kind == "html" else None)
            elif found[0].startswith("`"):
                at = _first(backticks[len(found[0])], at, block) or at
            if end:
                yield start, end
                at = end


def _first(ends: list[int], after: int, block: Block) -> int | None:
    index = bisect_right(ends, after)
    return ends[index] if index < len(ends) and ends[index] <= block.end else None


def _obsidian_end(source: str, start: int, block: Block, marks: list[int]) -> int | None:
    """One that starts a line and is never closed takes the rest of the note."""
    index = bisect_left(marks, start + 2)
    later = len(marks) - index
    starts_line = start == block.start or source[start - 1] == "\n"
    # A stray %%, as in 100%%, must not pair with the start of a later comment, and so bare its text.
    if starts_line or later % 2 or (later and marks[index] < block.end):
        return marks[index] + 2 if later else len(source)
    return None
