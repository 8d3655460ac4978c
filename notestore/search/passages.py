"""Cutting a note into passages: what is scored, embedded and shown."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from notestore.markdown.note import ParsedNote
from notestore.search.words import UNSPACED

_CHARS = 1000
"""About as much English as a small embedding model reads at once."""
_SECTION_CHARS = 300
# Where a long block is cut, best first: after a sentence or a line, else between any two words.
_CUTS = [re.compile(rf".*(?:{cut})", re.DOTALL) for cut in (r"[.!?]\s|[。！？]", r"\n", rf"\s|[{UNSPACED}]")]
_WORD_END = re.compile(rf"\s|[{UNSPACED}]|\Z")


class Passage(NamedTuple):
    start: int
    end: int
    section: str
    """The headings above it, as `Parent > Child`."""
    in_code: bool = False
    """It starts inside a code block."""


def passages_of(note: ParsedNote) -> list[Passage]:
    """They cover the body without gaps, and none runs past a heading. There is always one."""
    starts = [(note.body_start, False)]
    has_text = False
    for block in note.blocks:
        line = max(note.body_start, note.text.rfind("\n", starts[-1][0], block.start) + 1, starts[-1][0])
        is_heading = block.kind == "heading" and not block.depth
        if has_text and line > starts[-1][0] and (is_heading or block.end - starts[-1][0] > _CHARS):
            starts.append((line, block.kind == "code"))
        has_text = not is_heading
        starts += ((cut, block.kind == "code") for cut in cuts(note.text, block.start, block.end))
    ends = [start for start, _ in starts[1:]] + [len(note.text)]
    return [
        Passage(start, end, section_name(note, end - 1), in_code)
        for (start, in_code), end in zip(starts, ends, strict=True)
    ]


def cuts(text: str, start: int, end: int) -> Iterator[int]:
    """Where to cut a span into even parts that are no longer than a passage. No word is cut."""
    while end - start > _CHARS:
        size = (end - start) // -((start - end) // _CHARS)
        low, high = start + size // 2, start + min(_CHARS, size + size // 4)
        found = next(filter(None, (cut.match(text, low, high) for cut in _CUTS)), None)
        found = found or _WORD_END.search(text, high, end)
        assert found
        if (start := found.end()) < end:
            yield start


def section_name(note: ParsedNote, offset: int) -> str:
    section = note.section_at(offset)
    titles = [each.title[:_SECTION_CHARS] for each in section.trail] if section else []
    return " > ".join(filter(None, titles))


def title_of(note: ParsedNote) -> str:
    """The front matter's `title`, and the heading that the body starts with."""
    title = note.front_matter.fields.get("title")
    titles = [str(title)] if isinstance(title, str | int | float) else []
    if note.sections and note.sections[0].start <= note.blocks[0].start:
        titles.append(note.sections[0].title)
    return " ".join(each[:_SECTION_CHARS] for each in titles)


def plain_text(note: ParsedNote, start: int, end: int) -> str:
    """A passage without Markdown's signs, and without the headings that it starts with."""
    for block in islice(note.blocks, bisect_right(note.blocks, start, key=lambda block: block.end), None):
        if block.kind != "heading" or block.depth:
            return note.plain(max(start, block.start), end)
    return ""
