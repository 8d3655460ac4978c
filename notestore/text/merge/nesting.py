"""What a Markdown reader takes each line to be inside. The outline is more lenient, and knows fewer blocks.

A line's indent means something only beside the lines above it, which the other side may have changed.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from notestore.text.merge.items import Item
from notestore.text.merge.outline import Kind, Node
from notestore.text.merge.tree import Tree

_START = re.compile(r"((?: {0,3}> ?)*)( *)((?:[-*+]|\d{1,9}[.)])(?: {1,4}(?! )| |$))?")
_LATE_NUMBER = re.compile(r"(?!1\D)\d")
_TAG = re.compile(r"<(/?)(?:details|div|table|ul|ol|pre|blockquote)\b|(<!--)|(-->)")


class Nest(NamedTuple):
    item: Item | None
    """The list item."""
    is_text: bool
    """It cannot be an item: it is indented too far, or would start a list within one at a number above 1."""
    callout: Item | None
    is_literal: bool
    """It is in a math block, or in a fence within a quote."""
    tags: int
    columns: str
    """The header of a table within a quote, which the outline reads as plain lines."""


def doubt_nesting(tree: Tree, lines: list[Item]) -> None:
    """Each line must be inside what the side that added or changed it meant."""
    merged = _nests((item, item.text) for item in lines if _is_read(item))
    versions = [
        _nests((tree.of[node], node.text) for node in outline.lines if _is_read(node))
        for outline in tree.outlines
    ]
    for item, nest in merged.items():
        base, *sides = (each.get(item) for each in versions)
        meant = {each for each in sides if each and each != base} or {base or nest}
        if meant != {nest}:
            around = {each.item for each in (nest, *meant)}
            tree.disputes.doubt_place(item, *(each for each in lines if each in around))
            return


def _is_read(line: Item | Node) -> bool:
    return line.parent.kind not in (Kind.FENCE, Kind.FRONT_MATTER)


def _nests(lines: Iterable[tuple[Item, str]]) -> dict[Item, Nest]:
    found: dict[Item, Nest] = {}
    opened: list[tuple[int, Item]] = []
    callout, is_literal, tags, columns = None, False, 0, ""
    for item, text in lines:
        if item.kind is Kind.FOLDED:
            opened, callout = [], None
            continue
        start = _START.match(line := text.partition("\n")[0].expandtabs(4))
        assert start
        quote, indent, marker = start.groups("")
        rest = line[start.end() :].strip()
        if not quote:
            callout = None
        elif not (marker or rest):
            columns = ""
            continue
        while opened and opened[-1][0] > len(indent):
            opened.pop()
        margin, parent = opened[-1] if opened else (0, None)
        starts_late = parent and parent is next(reversed(found)) and _LATE_NUMBER.match(marker)
        is_text = len(indent) >= margin + 4 or bool(starts_late)
        is_row = quote and "|" in rest
        found[item] = Nest(parent, is_text, callout, is_literal, tags, columns if is_row else "")
        columns = (columns or "".join(rest.split())) if is_row else ""
        if marker and not is_text:
            opened.append((len(indent + marker), item))
        if quote and rest.startswith("[!"):
            callout = item
        is_literal ^= rest == "$$" or bool(quote and rest.startswith(("```", "~~~")))
        if rest.startswith(("<", "-->")) or (tags and rest.endswith(">")):
            tags += sum(-1 if slash or end else 1 for slash, _, end in _TAG.findall(rest))
    return found
