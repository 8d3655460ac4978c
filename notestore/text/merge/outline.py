"""A note as a tree of its lines: under headings, in paragraphs, lists, tables, fences and front matter.

It reads only as much Markdown as tells where a line belongs, and it loses no character.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby

from notestore.text.merge.folding import Folded, split

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)\s*$")
_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})")
_FENCE_SIGNS = re.compile(r"(?:```|~~~).*")
_BACKTICKS = re.compile(r"```.*")
"""Found several times quicker than either kind of signs."""
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:\s|$)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| \t\r]+$")


class Kind(Enum):
    """What a line is. A table's header and a fence's opening line are the parents of its other lines."""

    ROOT = auto()
    BLOCK = auto()
    """Lines with no blank line between them. Like the root, it has no text of its own."""
    HEADING = auto()
    PROSE = auto()
    ITEM = auto()
    TABLE = auto()
    ROW = auto()
    FENCE = auto()
    CODE = auto()
    FRONT_MATTER = auto()
    FIELD = auto()
    """A key of the front matter, with all the lines of its value."""
    CLOSER = auto()
    """The line that ends a fence or front matter."""
    FOLDED = auto()
    """Many lines that no side changed, in one node."""


class Node:
    """A line of one version. `gap` holds the blank lines above it, and `level` a heading's or an indent."""

    __slots__ = (
        *("after", "before", "children", "gap", "index", "kind", "level"),
        *("line", "parent", "section", "text"),
    )

    def __init__(self, kind: Kind, text: str, parent: "Node | None", index: int, level: int = 0) -> None:
        self.kind, self.text, self.index, self.level = kind, text, index, level
        self.parent: Node = parent or self
        self.section: Node = parent.section if parent and parent.kind is not Kind.HEADING else self.parent
        self.children: list[Node] = []
        self.gap = ""
        self.line = 0
        self.before: Node | None = None
        self.after: Node | None = None
        if parent:
            parent.children.append(self)

    def lines(self) -> Iterator["Node"]:
        """This line and all beneath it, in order."""
        pending = [self]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            if node.text:
                yield node

    def content(self) -> str:
        return "\n".join(node.text for node in self.lines()) if self.children else self.text


class Outline:
    """One version. `nodes` has every node in reading order, and `lines` only those with text."""

    def __init__(self, pieces: list[str]) -> None:
        self.root = Node(Kind.ROOT, "", None, 0)
        self.nodes = [self.root]
        self.lines: list[Node] = []
        self.tail = ""
        """The blank lines after the last line."""
        self._number = 1
        self._heading = self.root
        self._open: list[Node] = []
        self._fence: Node | None = None
        self._marker = ""
        for piece in pieces[self._read_front_matter(pieces) :]:
            if isinstance(piece, Folded):
                self._read_folded(piece)
            else:
                self._read(piece)

    def pieces(self, joined: dict[Node, list[Node]]) -> list[str]:
        """The lines again, with those of each group as one. Groups are given by their first line."""
        pieces: list[str] = []
        later = {node for group in joined.values() for node in group[1:]}
        for node in self.lines:
            if node not in later:
                text = "\n".join(each.text for each in joined.get(node, [node]))
                pieces += [*split(node.gap), Folded(text) if node.kind is Kind.FOLDED else text]
        return pieces + split(self.tail)

    def _add(self, kind: Kind, text: str, parent: Node, level: int = 0) -> Node:
        node = Node(kind, text, parent, len(self.nodes), level)
        self.nodes.append(node)
        node.line = self._number
        if text:
            node.gap, self.tail = self.tail, ""
            self._number += text.count("\n") + 1
            if self.lines:
                node.before, self.lines[-1].after = self.lines[-1], node
            self.lines.append(node)
        return node

    def _skip(self, blank: str) -> None:
        self.tail += blank + "\n"
        self._number += blank.count("\n") + 1

    def _read_front_matter(self, pieces: list[str]) -> int:
        if not pieces or pieces[0].rstrip() != "---":
            return 0
        end = next((at for at, line in enumerate(pieces) if at and line.rstrip() in ("---", "...")), 0)
        if not end:
            return 0
        front = self._add(Kind.FRONT_MATTER, pieces[0], self.root)
        fields = re.split(r"\n(?![ \t-])", "\n".join(pieces[1:end])) if end > 1 else []
        for has_text, row in groupby(fields, lambda field: bool(field.strip())):
            if has_text:
                for field in row:
                    self._add(Kind.FIELD, field, front)
            else:
                self._skip("\n".join(row))
        self._add(Kind.CLOSER, pieces[end], front)
        return end + 1

    def _read(self, line: str) -> None:
        if not (bare := line.lstrip()):
            self._skip(line)
        elif self._fence:
            closes = _closes(bare, self._marker)
            self._add(Kind.CLOSER if closes else Kind.CODE, line, self._fence)
            self._fence = None if closes else self._fence
        elif bare[0] == "#" and (heading := _HEADING.match(line)):
            self._heading = self._add(Kind.HEADING, line, self._above(len(heading[1])), len(heading[1]))
            self._open = []
        elif "\n" in line and _UNDERLINE.match(line.rpartition("\n")[2]):
            for part in line.split("\n"):
                self._read(part)
        elif bare[0] in "=-" and _UNDERLINE.match(line) and self._follows_lone_line():
            title = self._open[0]
            # The block and its one line become a heading.
            text = title.children[0].text
            self._heading.children.pop()
            del self.nodes[-2:]
            self.tail, self._number = self.lines.pop().gap, title.line
            level = 1 if bare[0] == "=" else 2
            self._heading = self._add(Kind.HEADING, f"{text}\n{line}", self._above(level), level)
            self._open = []
        else:
            self._read_content(line, bare)

    def _follows_lone_line(self) -> bool:
        block = self._open[0].children if self._open and not self.tail else []
        return len(block) == 1 and block[0].kind is Kind.PROSE

    def _above(self, level: int) -> Node:
        heading = self._heading
        while heading.level >= level:
            heading = heading.parent
        return heading

    def _read_content(self, line: str, bare: str) -> None:
        indent = len(line[: len(line) - len(bare)].expandtabs(4))
        opened = self._open
        last = self.lines[-1] if opened and not self.tail else None
        is_header = last and "|" in last.text and last.kind in (Kind.ROW, Kind.PROSE)
        if last and is_header and opened[-1].kind is not Kind.TABLE and _TABLE_RULE.match(bare):
            last.kind = Kind.TABLE
            opened.append(last)
        if last and opened[-1].kind is Kind.TABLE and "|" in bare:
            self._add(Kind.ROW, line, opened[-1])
            return
        while len(opened) > 1 and (opened[-1].kind is Kind.TABLE or opened[-1].level >= indent):
            opened.pop()
        fence = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if fence and len(opened) < 2:
            self._open = []
            self._fence, self._marker = self._add(Kind.FENCE, line, self._heading), fence[1]
            return
        if not opened or (self.tail and len(opened) == 1):
            opened = self._open = [self._add(Kind.BLOCK, "", self._heading)]
        if fence:
            self._fence, self._marker = self._add(Kind.FENCE, line, opened[-1]), fence[1]
        elif _ITEM.match(bare):
            opened.append(self._add(Kind.ITEM, line, opened[-1], indent))
        elif bare[0] == "|":
            self._add(Kind.ROW, line, opened[-1])
        else:
            margin = opened[-1].level + 2 if len(opened) > 1 else 0
            is_code = indent >= margin + 4 and not (last and last.kind in (Kind.PROSE, Kind.ITEM))
            self._add(Kind.CODE if is_code else Kind.PROSE, line, opened[-1])

    def _read_folded(self, passage: str) -> None:
        """Read only the lines that decide where the lines after the passage belong."""
        done = 0
        for start in [*_deciding_lines(passage, self._marker if self._fence else ""), len(passage) + 1]:
            if start > done:
                self._add_folded(passage[done : start - 1])
            if start < len(passage):
                done = passage.find("\n", start) + 1 or len(passage) + 1
                self._read(passage[start : done - 1])

    def _add_folded(self, text: str) -> None:
        if not text.strip():
            self._skip(text)
            return
        if not self._fence and (self.tail or not self._open):
            self._open = [self._add(Kind.BLOCK, "", self._heading)]
        del self._open[1:]
        self._add(Kind.FOLDED, text, self._fence or self._open[0])


def _closes(bare: str, marker: str) -> bool:
    return bare.startswith(marker) and not bare.rstrip().strip(marker[0])


def _deciding_lines(passage: str, marker: str) -> list[int]:
    """Where the open fence closes, where the headings in force stand, and where a fence is left open."""
    closer: list[int] = []
    was_open = bool(marker)
    outside: list[tuple[int, int]] = []
    since = 0
    for signs in (_FENCE_SIGNS if "~~~" in passage else _BACKTICKS).finditer(passage):
        start = passage.rfind("\n", 0, signs.start()) + 1
        line = passage[start : signs.end()]
        if marker:
            if _closes(line.lstrip(), marker):
                marker, since = "", start
                closer = closer or [start] * was_open
        elif fence := _FENCE.match(line):
            marker = fence[1]
            outside.append((since, start))
    opener = [outside[-1][1]] if marker and outside else []
    if not marker:
        outside.append((since, len(passage)))
    return [*closer, *_open_headings(passage, outside if "#" in passage else []), *opener]


def _open_headings(passage: str, spans: list[tuple[int, int]]) -> list[int]:
    """Where the last heading within the spans stands, and each heading that it is under."""
    found, level = [], 7
    for start, end in reversed(spans):
        while end > start and level > 1:
            end = max(passage.rfind("\n#", start, end) + 1, start)
            if (heading := _HEADING.match(passage, end)) and len(heading[1]) < level:
                found.append(end)
                level = len(heading[1])
    return found[::-1]
