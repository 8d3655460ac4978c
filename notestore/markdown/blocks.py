"""Splitting Markdown into its leaf blocks, with their offsets, by the rules of CommonMark and GitHub.

markdown-it, which renders the pages, gives no offsets and has no bound on its time. This is one pass
over the lines, and the tests hold the two to the same reading.
"""

import re
from typing import Literal, NamedTuple

from notestore.text.work_budget import spend

BlockKind = Literal["paragraph", "heading", "row", "definition", "code", "html"]

_MAX_DEPTH = 32
_EFFORT_OF_A_LINE = 2
_QUOTE = 0
"""Stands for a quote among the open containers. A list item or a footnote stands as its indent."""

_SIGNS = frozenset(">#`~<=-_*+|:[0123456789")
_SPACES = re.compile(" *")
_ITEM = re.compile(r"(?:[-+*]|([0-9]{1,9})[.)])(?= |$)")
_FOOTNOTE = re.compile(r"\[\^[^\] ]+\]: *")
_HEADING = re.compile(r"(#{1,6})(?: +|$)")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_RULE = re.compile(r"([-_*])(?: *+\1){2,}+ *$")
_UNDERLINE = re.compile(r"(?:=+|-+) *$")
_DELIMITER_ROW = re.compile(r"(?!- )\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *$")
_PIPE = re.compile(r"(?<!\\)\|")

TITLE = r""""(?:[^"\\]|\\[\s\S])*+"|'(?:[^'\\]|\\[\s\S])*+'|\((?:[^()\\]|\\[\s\S])*+\)"""
DEFINITION = re.compile(
    r"\[(?P<label>(?=[ \t]*+[^\]\s])(?:[^\[\]\\\n]|\\.)++)\]:[ \t]*+(?:\n[ \t]*+(?![-+*>#][ \t]|```))?"
    rf"(?:<(?P<angled>(?:[^<>\\\n]|\\.)*+)>|(?P<bare>[^<\s]\S*+))(?:[ \t]++(?:{TITLE}))?[ \t]*+$",
    re.MULTILINE,
)
ATTRIBUTE = r"""\s++([a-zA-Z_:][\w:.-]*+)(?:\s*+=\s*+(?:([^\s"'=<>`]++)|'([^']*+)'|"([^"]*+)"))?"""
HTML_TAG = rf"<[a-zA-Z][a-zA-Z0-9-]*+(?:{ATTRIBUTE})*+\s*+/?>|</[a-zA-Z][a-zA-Z0-9-]*+\s*+>"
_BLOCK_TAGS = (
    "address|article|aside|base|basefont|blockquote|body|caption|center|col|colgroup|dd|details|dialog|dir|"
    "div|dl|dt|fieldset|figcaption|figure|footer|form|frame|frameset|h[1-6]|head|header|hr|html|iframe|"
    "legend|li|link|main|menu|menuitem|nav|noframes|ol|optgroup|option|p|param|search|section|summary|"
    "table|tbody|td|tfoot|th|thead|title|tr|track|ul"
)
_BLANK = re.compile(r"^ *$")
# How each kind of HTML block starts and ends. The last cannot interrupt a paragraph.
_HTML_BLOCKS = [
    (re.compile(start, re.IGNORECASE), re.compile(end, re.IGNORECASE) if end else _BLANK)
    for start, end in (
        (r"<(?:script|pre|style|textarea)(?=[ >]|$)", r"</(?:script|pre|style|textarea)>"),
        (r"<!--", r"-->"),
        (r"<\?", r"\?>"),
        (r"<!\[CDATA\[", r"\]\]>"),
        (r"<![a-z]", r">"),
        (rf"</?(?:{_BLOCK_TAGS})(?= |/?>|$)", None),
        (rf"(?:{HTML_TAG}) *$", None),
    )
]


class Block(NamedTuple):
    kind: BlockKind
    start: int
    end: int
    """The span is the content: without a heading's signs, a list's marker or a code block's fences."""
    depth: int
    """How many quotes, list items and footnotes it stands in."""
    level: int = 0
    """A heading's level, or the number of columns in a row's table."""
    underlined: bool = False


def with_line_feeds(text: str) -> str:
    """The text with LF for every line end, and every offset unchanged."""
    return text.replace("\r\n", " \n").replace("\r", "\n")


def scan_blocks(source: str, start: int = 0) -> list[Block]:
    """`source` comes from `with_line_feeds`."""
    spend(_EFFORT_OF_A_LINE * source.count("\n", start))
    return _Scanner(source).scan(start)


def cells(source: str, start: int, end: int) -> list[tuple[int, int]]:
    """The spans of a table row's cells."""
    pipes = [found.start() for found in _PIPE.finditer(source, start, end)]
    spans = list(zip([start, *(at + 1 for at in pipes)], [*pipes, end], strict=True))
    if not source[slice(*spans[-1])].strip():
        spans.pop()
    return spans[1:] if pipes[:1] == [start] else spans


class _Scanner:
    def __init__(self, source: str) -> None:
        self._source = source
        self._blocks: list[Block] = []
        self._containers: list[int] = []
        self._leaf: Literal["paragraph", "table", "fence", "indented", "html"] | None = None
        """The block that the next line may continue."""
        self._leaf_start = self._leaf_end = self._last_line = self._columns = 0
        self._fence = ""
        self._html_end = _BLANK
        self._empty_item = self._last_is_indented = False
        self._start = self._end = 0
        """The span of the line being read."""

    def scan(self, start: int) -> list[Block]:
        source, size = self._source, len(self._source)
        while start < size:
            end = source.find("\n", start)
            self._start, self._end = start, size if end < 0 else end
            self._read(source[start : self._end].expandtabs(4))
            start = self._end + 1
        self._close(0)
        return self._blocks

    def _read(self, line: str) -> None:
        at, matched = self._continued(line) if self._containers else (0, 0)
        self._empty_item = False
        inside = matched == len(self._containers)
        if inside and self._leaf in ("fence", "html"):
            self._read_verbatim(line, at)
            return
        while (first := _skip_spaces(line, at)) < len(line):
            if first - at >= 4 and self._leaf != "paragraph":
                if not (inside and self._leaf == "indented"):
                    self._open("indented", matched, self._offset(first))
                self._leaf_end = self._end
                return
            if first - at < 4 and line[first] in _SIGNS:
                if self._read_leaf(line, first, matched):
                    return
                if matched < _MAX_DEPTH and (opened := self._container(line, at, first, inside)):
                    self._close(matched)
                    self._containers.append(opened[0])
                    at, matched, inside = opened[1], matched + 1, True
                    continue
            self._read_text(self._offset(first), matched)
            self._last_is_indented = first - at >= 4
            return
        self._close(matched)

    def _continued(self, line: str) -> tuple[int, int]:
        """The column after the signs of the open containers that the line continues, and their number."""
        at = 0
        for count, indent in enumerate(self._containers):
            first = _skip_spaces(line, at)
            if indent == _QUOTE:
                # Unlike CommonMark, markdown-it continues a quote at any indent.
                if not line.startswith(">", first):
                    return at, count
                at = first + 1 + line.startswith(" ", first + 1)
            elif first == len(line):
                if self._empty_item and count == len(self._containers) - 1:
                    return at, count
                at = first
            elif first - at >= indent:
                at += indent
            else:
                return at, count
        return at, len(self._containers)

    def _container(self, line: str, at: int, first: int, inside: bool) -> tuple[int, int] | None:
        """The container that opens here, and the column of its content."""
        if line[first] == ">":
            return _QUOTE, first + 1 + line.startswith(" ", first + 1)
        if footnote := _FOOTNOTE.match(line, first):
            return 4, footnote.end()
        if not (item := _ITEM.match(line, first)):
            return None
        content = _skip_spaces(line, item.end())
        empty = content == len(line)
        if inside and self._leaf == "paragraph" and (empty or int(item[1] or 1) != 1):
            return None
        if empty or content - item.end() > 4:
            content = item.end() + 1
        self._empty_item = empty
        return content - at, min(content, len(line))

    def _read_leaf(self, line: str, first: int, matched: int) -> bool:
        """Take a line that starts with a sign, if it is a block other than running text."""
        sign, in_paragraph = line[first], self._leaf == "paragraph"
        if in_paragraph and matched == len(self._containers) and self._ends_paragraph(line, first):
            return True
        if sign == "#" and (heading := _HEADING.match(line, first)):
            self._close(matched)
            start = self._offset(heading.end())
            title = self._source[start : self._end].rstrip(" \t")
            if (bare := title.rstrip("#"))[-1:] in ("", " ", "\t"):
                title = bare.rstrip(" \t")
            self._blocks.append(Block("heading", start, start + len(title), matched, len(heading[1])))
        elif sign in "`~" and (fence := _FENCE.match(line, first)):
            self._open("fence", matched, self._end + 1)
            self._fence = fence[0]
        elif sign in "-_*" and _RULE.match(line, first):
            self._close(matched)
        elif sign == "<":
            kinds = _HTML_BLOCKS[:-1] if self._leaf in ("paragraph", "table") else _HTML_BLOCKS
            if not (ending := next((end for start, end in kinds if start.match(line, first)), None)):
                return False
            self._open("html", matched, self._offset(first))
            self._html_end = ending
            self._read_verbatim(line, first)
        else:
            return False
        return True

    def _ends_paragraph(self, line: str, first: int) -> bool:
        """Take a line that turns the text above it into a table's head or a heading."""
        depth = len(self._containers)
        # Unlike GitHub, markdown-it takes no line that is indented like code for a table's head.
        if _DELIMITER_ROW.match(line, first) and "|" in line[first:] and not self._last_is_indented:
            head = (self._last_line, self._leaf_end)
            columns = len(line[first:].rstrip().strip("|").split("|"))
            if self._source.find("|", *head) >= 0 and len(cells(self._source, *head)) == columns:
                self._leaf_end = self._source.rfind("\n", self._leaf_start, head[0])
                self._open("table", depth, self._end)
                self._columns = columns
                self._blocks.append(Block("row", *head, depth, columns))
                return True
        if _UNDERLINE.match(line, first):
            level = 1 if line[first] == "=" else 2
            self._blocks.append(Block("heading", self._leaf_start, self._leaf_end, depth, level, True))
            self._leaf = None
            return True
        return False

    def _read_text(self, start: int, matched: int) -> None:
        if self._leaf == "table" and matched == len(self._containers):
            self._blocks.append(Block("row", start, self._end, matched, self._columns))
            return
        if self._leaf != "paragraph":
            if self._source[start] == "[" and (definition := DEFINITION.match(self._source, start)):
                self._close(matched)
                self._end = definition.end()
                self._blocks.append(Block("definition", start, self._end, matched))
                return
            self._open("paragraph", matched, start)
        self._last_line, self._leaf_end = start, self._end

    def _read_verbatim(self, line: str, at: int) -> None:
        if self._leaf == "fence":
            first = line.find(self._fence, at, at + len(self._fence) + 3)
            if first >= 0 and not line[at:].strip(" ").strip(self._fence[0]):
                self._close(len(self._containers))
            else:
                self._leaf_end = self._end
            return
        self._leaf_end = self._end
        if self._html_end.search(line[at:]):
            self._close(len(self._containers))

    def _open(
        self, leaf: Literal["paragraph", "table", "fence", "indented", "html"], depth: int, start: int
    ) -> None:
        self._close(depth)
        self._leaf, self._leaf_start, self._leaf_end = leaf, start, start

    def _close(self, depth: int) -> None:
        """End the open block, and the containers beyond a depth."""
        if self._leaf and self._leaf != "table" and self._leaf_end > self._leaf_start:
            kind: BlockKind = self._leaf if self._leaf in ("paragraph", "html") else "code"
            self._blocks.append(Block(kind, self._leaf_start, self._leaf_end, len(self._containers)))
        self._leaf = None
        del self._containers[depth:]

    def _offset(self, column: int) -> int:
        """The offset of a column of the line, which was read with its tabs expanded."""
        at, reached = self._start, 0
        if self._source.find("\t", at, min(at + column, self._end)) < 0:
            return at + column
        while reached < column:
            reached += 4 - reached % 4 if self._source[at] == "\t" else 1
            at += 1
        return at


def _skip_spaces(line: str, at: int) -> int:
    found = _SPACES.match(line, at)
    return found.end() if found else at
