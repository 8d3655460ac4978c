"""The one reading of a note's Markdown. Each part is worked out when it is first asked for."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from pydantic import JsonValue

from notestore.markdown import front_matter
from notestore.markdown.blocks import DEFINITION, Block, scan_blocks, with_line_feeds
from notestore.markdown.inline import BLOCK_ID, InlineScanner, label_key
from notestore.markdown.links import WIKI_LINK, Link, Spelling, wiki_link
from notestore.markdown.sections import Section, at_anchor, unique_names
from notestore.text.work_budget import spend

_EFFORT_OF_A_SECTION = 40
_MAY_LINK = re.compile(r"\[\[|\][(:]|<[aA]\s|<[iI][mM][gG]\s")
_MAY_TAG = re.compile(r"#[^\s#]")
_YAML_SPELLINGS: dict[str, Spelling] = {"'": "single-quoted", '"': "double-quoted"}


class ParsedNote:
    """Offsets count characters of `text`, and lines count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.body_start = front_matter.body_start(text)
        """After the front matter, whether or not that parses, and after any byte order mark."""
        self._source = with_line_feeds(text)
        self._counted = (0, 1)

    @cached_property
    def front_matter(self) -> front_matter.FrontMatter:
        return front_matter.parse(self.text)

    def field(self, name: str) -> JsonValue:
        """A field's value, whatever the case of its name, and even if another field's line has a fault."""
        fields = self.front_matter.fields
        if self.front_matter.error and self.body_start <= front_matter.MAX_CHARS:
            fields = front_matter.fields(
                "\n".join(["---", *front_matter.field_source(self.text, name), "---"])
            )
        return next((fields[key] for key in front_matter.spellings(fields, name)), None)

    @cached_property
    def blocks(self) -> list[Block]:
        return scan_blocks(self._source, self.body_start)

    @cached_property
    def links(self) -> list[Link]:
        """Those that lead to something else in the workspace, in the order of the text."""
        if not _MAY_LINK.search(self.text):
            return []
        found = [*self._front_matter_links(), *self._inline.links]
        return sorted((link for link in found if link.name), key=lambda link: link.start)

    @cached_property
    def tags(self) -> list[str]:
        """From the field `tags` and from the text: in lower case, without #, each once."""
        listed = self.field("tags")
        if isinstance(listed, str):
            written = re.split(r"[,\s]+", listed)
        else:
            values = listed if isinstance(listed, list) else [listed]
            written = [str(each) for each in values if isinstance(each, str | int | float)]
        if _MAY_TAG.search(self.text, self.body_start):
            written += self._inline.tags
        return [tag for tag in dict.fromkeys(map(tag_key, written)) if tag]

    @cached_property
    def sections(self) -> list[Section]:
        """A heading in a quote or a list starts none."""
        sections: list[Section] = []
        scanner, above = InlineScanner(self._source, self._labels), None
        for block in self.blocks:
            if block.kind != "heading" or block.depth:
                continue
            spend(_EFFORT_OF_A_SECTION)
            start = self._line_start(block.start)
            body = self._next_line(self._next_line(block.end) if block.underlined else block.end)
            while above and above.level >= block.level:
                above.end, above = start, above.parent
            heading, title = " ".join(self._source[block.start : block.end].split()), scanner.plain(block)
            above = Section(heading, title, block.level, self.line(start), start, body, len(self.text), above)
            sections.append(above)
        return sections

    @cached_property
    def block_ids(self) -> dict[str, tuple[int, int]]:
        """The span of whole lines that each `^id` marks, by the id in lower case."""
        spans: dict[str, tuple[int, int]] = {}
        previous, group_start = None, 0
        for block in self.blocks:
            found = BLOCK_ID.search(self._source, max(block.start, block.end - 200), block.end)
            if found and block.kind in ("paragraph", "heading", "row"):
                # An id on its own marks the table, list, quote or other block before it.
                start = group_start if previous and found.start() == block.start else block.start
                spans.setdefault(found[1].lower(), (self._line_start(start), self._next_line(block.end)))
            if not (previous and (previous.kind == block.kind == "row" or (previous.depth and block.depth))):
                fenced = block.kind == "code" and self._source[block.start - 1] == "\n"
                group_start = self._line_start(block.start - fenced)
            previous = block
        return spans

    def anchored(self, anchor: str) -> tuple[int, int] | None:
        """The span of the section or block that a link's anchor names."""
        if anchor.startswith("^"):
            return self.block_ids.get(anchor[1:].lower())
        section = at_anchor(self.sections, anchor)
        return (section.start, section.end) if section else None

    def name_of(self, section: Section) -> str:
        """The name under which the outline lists a section."""
        return unique_names(self.sections)[self.sections.index(section)]

    def section_at(self, offset: int) -> Section | None:
        """The innermost section that holds an offset."""
        index = bisect_right(self.sections, offset, key=lambda section: section.start)
        return self.sections[index - 1] if index else None

    def plain(self, start: int = 0, end: int | None = None) -> str:
        """What a reader sees of a span of the body, without Markdown's signs: a line for each block."""
        end = len(self.text) if end is None else end
        scanner, lines = InlineScanner(self._source, self._labels), []
        first = bisect_right(self.blocks, start, key=lambda block: block.end)
        for block in self.blocks[first : bisect_left(self.blocks, end, key=lambda block: block.start)]:
            lines.append(
                scanner.plain(block._replace(start=max(start, block.start), end=min(end, block.end)))
            )
        return "\n".join(filter(None, lines))

    def line(self, offset: int) -> int:
        """The line of an offset. Asking in rising order costs one pass over the text in all."""
        counted, line = self._counted if offset >= self._counted[0] else (0, 1)
        self._counted = (offset, line + self.text.count("\n", counted, offset))
        return self._counted[1]

    @cached_property
    def _labels(self) -> set[str]:
        starts = (block.start for block in self.blocks if block.kind == "definition")
        return {label_key(found["label"]) for at in starts if (found := DEFINITION.match(self._source, at))}

    @cached_property
    def _inline(self) -> InlineScanner:
        scanner = InlineScanner(self._source, self._labels)
        for block in self.blocks:
            scanner.scan(block)
        return scanner

    def _front_matter_links(self) -> Iterator[Link]:
        if self.text.find("[[", 0, self.body_start) < 0:
            return
        # A fault in one line must not hide the links of the others from a move.
        whole = [(0, self.body_start, "")]
        for start, end, quote in whole if self.front_matter.error else self.front_matter.strings:
            for found in WIKI_LINK.finditer(self._source, start, end):
                yield wiki_link(found, _YAML_SPELLINGS.get(quote, "wiki"))

    def _line_start(self, offset: int) -> int:
        return max(self.body_start, self._source.rfind("\n", 0, offset) + 1)

    def _next_line(self, offset: int) -> int:
        return self._source.find("\n", offset) + 1 or len(self.text)


def tag_key(tag: str) -> str:
    """The form in which tags are stored and compared."""
    return unicodedata.normalize("NFC", tag.strip().lstrip("#").strip("/").lower())
