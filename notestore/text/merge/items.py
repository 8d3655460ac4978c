"""The lines of a merge, each with its node in every version that has it, and the disputes over them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from notestore.text.merge.outline import Kind, Node

BASE, OURS, THEIRS = range(3)
SIDES = (OURS, THEIRS)

Key = tuple[int, int]
"""Names a dispute by a version and a node's index in it, which are the same in every run of a merge."""


def other_side(side: int) -> int:
    return OURS + THEIRS - side


class Item:
    """One line or block through all versions. `nodes` has None for a version that lacks it."""

    __slots__ = ("children", "kind", "nodes", "parent", "placed_by", "stays", "text")

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.nodes: list[Node | None] = [None, None, None]
        self.text = ""
        """As merged. It is empty for a block, and for a line that is gone."""
        self.stays = False
        """Whether it has a place in the result, if only for the lines beneath it."""
        self.parent = self
        self.placed_by: tuple[int, ...] = ()
        """The sides that put it where it is. With none, it keeps its order among its siblings."""
        self.children: list[Item] = []

    def node(self, version: int) -> Node:
        node = self.nodes[version]
        assert node
        return node

    def section(self) -> "Item":
        """The heading that it stands under in the result, or the root."""
        holder = self.parent
        while holder.kind not in (Kind.HEADING, Kind.ROOT):
            holder = holder.parent
        return holder

    def walk(self) -> list["Item"]:
        """This item and all beneath it, in order."""
        found, pending = [], [self]
        while pending:
            found.append(item := pending.pop())
            pending += reversed(item.children)
        return found


@dataclass(slots=True)
class Disputes:
    """Collects the conflicts of one merge, and says who wins each."""

    winner: Callable[[Key], int]
    found: dict[Key, list[list[Node]]] = field(default_factory=dict)
    """The lines concerned, in each version."""
    about_place: set[Key] = field(default_factory=set)
    """Those that no choice settles: the lines stay, and someone has to look at where they stand."""

    def decide(self, *items: Item, whole: bool = False) -> int:
        """Record a conflict over some items, or with `whole` over all beneath them. Return the winner."""
        key = self._key(items[0])
        nodes = self.found.setdefault(key, [[], [], []])
        for item in items:
            for version, node in enumerate(item.nodes):
                if node:
                    nodes[version] += node.lines() if whole or not node.text else [node]
        return self.winner(key)

    def doubt_place(self, *items: Item) -> None:
        """Record a conflict that leaves the text as it is."""
        if (key := self._key(items[0])) not in self.found:
            self.about_place.add(key)
            self.decide(*items)

    @staticmethod
    def _key(item: Item) -> Key:
        return next((version, node.index) for version, node in enumerate(item.nodes) if node)
