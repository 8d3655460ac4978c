"""The lines in reading order, whatever their tree: a passage that nobody moved must stay as it stood.

A heading or a blank line gives the lines after it another parent without moving them. Where both sides
regroup the same lines, the tree has no order that suits both, but the text does.
"""

from heapq import merge
from itertools import pairwise
from typing import NamedTuple

from notestore.text.merge.items import BASE, OURS, SIDES, THEIRS, Item
from notestore.text.merge.outline import Kind
from notestore.text.merge.sequences import pick, reordered_stretches
from notestore.text.merge.tree import Tree

Spacing = dict[tuple[Item, Item], str]


class Gap(NamedTuple):
    """What follows a line that all versions have, up to the next such line. The root stands for both ends."""

    between: list[Item]
    end: Item


class Passages:
    def __init__(self, tree: Tree, lines: list[Item]) -> None:
        """`lines` is the result, as the tree has ordered it."""
        self._root = tree.root
        self._places = {item: at for at, item in enumerate(lines)}
        self._versions = [self._gaps([tree.of[node] for node in each.lines]) for each in tree.outlines]
        self._firm = {start: self._filling(start) for start in self._versions[BASE] if self._is_firm(start)}
        """For each gap that no move touches, what the result must have there."""
        merged = self._gaps(lines)
        self.torn = self._out_of_order(list(merged)) or self._parted(merged)
        """Some lines at the first place where the result is not in the order that the sides agree on."""

    def mended(self) -> list[Item] | None:
        """The result in the order of the text, unless a side has moved lines."""
        if len(self._firm) < len(self._versions[BASE]):
            return None
        lines = [item for start, between in self._firm.items() for item in (start, *between)][1:]
        return lines if len(lines) == len(self._places) else None

    def spacing(self) -> Spacing:
        """The blank lines between neighbours, in the gaps that at most one side changed."""
        found = {}
        for start in self._firm:
            base, ours, theirs = (self._spaced(start, version) for version in range(3))
            if base in (ours, theirs):
                found.update(pick(base, ours, theirs))
        return found

    def _gaps(self, lines: list[Item]) -> dict[Item, Gap]:
        gaps, start = {}, self._root
        between: list[Item] = []
        for item in lines:
            if all(item.nodes) and item in self._places:
                gaps[start], start, between = Gap(between, item), item, []
            else:
                between.append(item)
        gaps[start] = Gap(between, self._root)
        return gaps

    def _is_firm(self, start: Item) -> bool:
        """Whether no side moved a line into the gap, out of it or within it."""
        base, ours, theirs = gaps = [each[start] for each in self._versions]
        if base == ours == theirs:
            return True
        return base.end is ours.end is theirs.end and all(
            [item for item in gaps[side].between if item.nodes[BASE]]
            == [item for item in base.between if item.nodes[side]]
            for side in SIDES
        )

    def _filling(self, start: Item) -> list[Item]:
        """Each side's lines in its own order. Between the two sides, the tree decides."""
        base, *sides = (each[start].between for each in self._versions)
        ours, theirs = ([item for item in each if item in self._places] for each in sides)
        if not (ours and theirs):
            return ours or theirs
        follows = dict.fromkeys([*ours, *theirs], 0)
        # Unless each has replaced lines: then the new ones stand as the old ones did.
        if all(any(not item.nodes[side] for item in base) for side in SIDES):
            numbers = {item: at for at, item in enumerate(base, 1)}
            for between in sides:
                last = 0
                for item in between:
                    follows[item] = last = numbers.get(item, last)
        # A line that goes on from the one before the gap comes before one that starts a block.
        for side, between in zip(SIDES, sides, strict=True):
            for item in between:
                if item.node(side).gap or item.nodes[BASE] or item.kind is not Kind.PROSE:
                    break
                follows[item] = -1
        own = set(ours)
        theirs = [item for item in theirs if item not in own]
        return list(merge(ours, theirs, key=lambda item: (follows[item], self._places[item])))

    def _out_of_order(self, merged: list[Item]) -> list[Item]:
        """Where only one side has moved lines, they must stand as it left them."""
        # A heading that seems renamed and moved may be two, and then its side has moved nothing.
        renamed = {item for item in merged if item.kind is Kind.HEADING and len(_texts(item)) > 1}
        *orders, merged = (
            [item for item in each if item not in renamed] for each in (*self._versions, merged)
        )
        if orders[BASE] in (orders[OURS], orders[THEIRS]) and merged == pick(*orders):
            return []
        for part in reordered_stretches(*orders):
            base, ours, theirs = (each[part] for each in orders)
            if base in (ours, theirs):
                for expected, found in zip(pick(base, ours, theirs), merged[part], strict=True):
                    if expected is not found:
                        return [expected, found]
        return []

    def _parted(self, merged: dict[Item, Gap]) -> list[Item]:
        for start, expected in self._firm.items():
            found, end = merged[start].between, self._versions[BASE][start].end
            if merged[start].end is not end or (found != expected and _own(found) != _own(expected)):
                around = dict.fromkeys([start, *expected, *found, end])
                return [item for item in around if item is not self._root]
        return []

    def _spaced(self, start: Item, version: int) -> Spacing:
        between, end = self._versions[version][start]
        return {pair: pair[1].node(version).gap for pair in pairwise([start, *between, end])}


def _texts(item: Item) -> set[str]:
    return {node.text for node in item.nodes if node}


def _own(lines: list[Item]) -> list[Item]:
    """A line that both sides added may stand where either put it."""
    return [item for item in lines if not all(item.nodes[1:])]
