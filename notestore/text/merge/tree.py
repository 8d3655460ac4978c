"""Merging three outlines: what each line says, whether it stays, and what it stands under."""

from functools import cached_property
from itertools import pairwise

from notestore.text.merge.items import BASE, OURS, SIDES, THEIRS, Disputes, Item, other_side
from notestore.text.merge.matching import Matching, label
from notestore.text.merge.outline import Kind, Node
from notestore.text.merge.sequences import in_order
from notestore.text.merge.words import merge_cells, merge_whole, merge_words

_UNSPLIT = {Kind.CODE, Kind.FIELD, Kind.FENCE, Kind.CLOSER, Kind.FRONT_MATTER, Kind.FOLDED}


class Tree:
    """The merged note, unordered. `of` gives the item of any node of any version."""

    def __init__(self, ours: Matching, theirs: Matching, disputes: Disputes) -> None:
        self.outlines = (ours.base, ours.side, theirs.side)
        self.disputes = disputes
        self.guessed = {OURS: ours.guessed, THEIRS: theirs.guessed}
        self.shifted = {OURS: ours.shifted, THEIRS: theirs.shifted}
        self.shared: list[tuple[Item, str, str]] = []
        """The old and the new text of each change that both sides made, and that counts once."""
        self.of: dict[Node, Item] = {}
        self.items: list[Item] = []
        self._nearest: dict[Node, dict[Node, Item]] = {}
        self._displaced: dict[tuple[Node, Node], set[Item]] = {}
        for node in ours.base.nodes:
            self._add_item([node, ours.twin.get(node), theirs.twin.get(node)])
        self.root = self.items[0]
        self._join_additions()
        for item in self.items[1:]:
            self._merge_text(item)
        self.root.stays = True
        for item in [item for item in self.items[1:] if item.stays]:
            self._place(item)
        for item in self.items:
            if item.kind is Kind.CLOSER:
                self._close(item)

    def _add_item(self, nodes: list[Node | None]) -> None:
        self.items.append(item := Item(next(node for node in nodes if node).kind))
        item.nodes = nodes
        for node in nodes:
            if node:
                self.of[node] = item

    def _join_additions(self) -> None:
        """Give every new node an item. Two are one if they hold the same line, or a note has only one."""
        same: dict[Node, Node] = {}
        for item in self.items:
            _, one, other = item.nodes
            while one and other and one.parent not in self.of and other.parent not in self.of:
                one, other = one.parent, other.parent
                if (one.kind, one.text) != (other.kind, other.text):
                    break
                same.setdefault(one, other)
        singles: dict[object, Node] = {}
        for side in (THEIRS, OURS):
            for node in self.outlines[side].lines:
                if node not in self.of and Kind.FRONT_MATTER in (node.kind, node.parent.kind):
                    key = (node.kind, node.kind is Kind.FIELD and label(node))
                    if side == THEIRS:
                        singles[key] = node
                    elif key in singles:
                        same[node] = singles[key]
        for node in self.outlines[OURS].nodes:
            if node not in self.of:
                twin = same.get(node)
                if node.kind is Kind.CLOSER and not twin and (fence := same.get(node.parent)):
                    twin = fence.children[-1] if fence.children[-1].kind is Kind.CLOSER else None
                self._add_item([None, node, None if twin in self.of else twin])
        for node in self.outlines[THEIRS].nodes:
            if node not in self.of:
                self._add_item([None, None, node])

    def _merge_text(self, item: Item) -> None:
        """Decide what a line says. A line that is removed says nothing."""
        base, ours, theirs = item.nodes
        if item.kind is Kind.BLOCK:
            return
        texts = old, one, other = [node.text if node else "" for node in item.nodes]
        if one == old or other == old:
            item.text = other if one == old else one
            if one != other and base in self.guessed[OURS if one == old else THEIRS]:
                item.text = texts[self.disputes.decide(item)]
        elif one == other:
            item.text = one
            self.shared.append((item, old, one))
        elif not (base and ours and theirs) or any(base in self.guessed[side] for side in SIDES):
            item.text = texts[self.disputes.decide(item)]
        else:
            kinds = {base.kind, ours.kind, theirs.kind}
            is_row = kinds & {Kind.ROW, Kind.TABLE}
            merged = (merge_whole if kinds & _UNSPLIT else merge_cells if is_row else merge_words)(*texts)
            self.shared += ((item, *change) for change in merged.shared)
            wins = OURS if merged.ours == merged.theirs else self.disputes.decide(item)
            item.text = merged.ours if wins == OURS else merged.theirs
        item.stays = bool(item.text) and item.kind is not Kind.CLOSER

    def _place(self, item: Item) -> None:
        """Put an item under its parent, and give that a place too if it has none yet."""
        while True:
            item.parent = parent = self._choose_parent(item)
            parent.children.append(item)
            if parent.stays:
                if not parent.text and parent.kind not in (Kind.BLOCK, Kind.ROOT):
                    self._keep_for(parent, item)
                return
            parent.stays = True
            if parent.kind is not Kind.BLOCK:
                self._keep_for(parent, item)
            item = parent

    def _keep_for(self, removed: Item, child: Item) -> None:
        """One side removed a heading, item, table or fence, and the other put something in it."""
        keeper = OURS if removed.nodes[OURS] else THEIRS
        if removed.kind is Kind.FRONT_MATTER or self.disputes.decide(removed, child) == keeper:
            removed.text = node.text if (node := removed.nodes[keeper]) else ""

    def _close(self, closer: Item) -> None:
        """A closing line stays or goes with the fence or front matter that it closes."""
        fence = self.of[next(node for node in closer.nodes if node).parent]
        if not all(fence.nodes[side] for side in SIDES) and fence.nodes[BASE]:
            closer.text = next((node.text for node in closer.nodes[1:] if node), "")
        if closer.text and (fence.text or not fence.nodes[BASE]):
            closer.parent, closer.stays = fence, True
            closer.placed_by = tuple(side for side in SIDES if closer.nodes[side])[:1]
            fence.children.append(closer)
        else:
            closer.text = ""

    def _choose_parent(self, item: Item) -> Item:
        """The parent that the side which added or moved an item gave it, or else the one that it had."""
        base, ours, theirs = item.nodes
        of = self.of
        if base and ours and theirs and of[base.parent] is of[ours.parent] is of[theirs.parent]:
            return of[base.parent]
        parents = [node and of[node.parent] for node in item.nodes]
        present = [side for side in SIDES if item.nodes[side]]
        if not present:
            return self.root
        changed = [side for side in present if parents[side] is not parents[BASE]]
        movers = [side for side in changed if not self._is_regrouped(item, side)]
        both_moved = len(movers) == 2 or (movers and self._is_reordered(item, other_side(movers[0])))
        if both_moved and parents[OURS] is not parents[THEIRS]:
            movers = [self.disputes.decide(item)]
        elif movers and base in self.guessed[other_side(movers[0])]:
            self.disputes.doubt_place(item)
        item.placed_by = tuple(movers if base and len(present) == 2 else movers or present)
        side = (movers or changed or present)[0]
        return self._follow_neighbour(item.node(side), side) if item.placed_by else of[item.node(side).parent]

    def _is_reordered(self, item: Item, side: int) -> bool:
        """Whether a side took a line or block from between its siblings."""
        base, node = item.nodes[BASE], item.nodes[side]
        if not base or not node:
            return False
        if (key := (base.parent, node.parent)) not in self._displaced:
            old, new = ([self.of[child] for child in parent.children] for parent in key)
            places = {each: at for at, each in enumerate(new)}
            pairs = [(at, places[each]) for at, each in enumerate(old) if each in places]
            # Of two that changed places, either may be the one that was moved.
            mirrored = [(-one, -other) for one, other in reversed(pairs)]
            stayed = {at for at, _ in in_order(pairs)} & {-at for at, _ in in_order(mirrored)}
            self._displaced[key] = {old[at] for at, _ in pairs if at not in stayed}
        return item in self._displaced[key]

    def _is_regrouped(self, item: Item, side: int) -> bool:
        """Whether a line has another parent only because lines around it were added or removed."""
        base, node = item.nodes[BASE], item.nodes[side]
        if not base or not node:
            return False
        old, new = self.of[base.parent], self.of[node.parent]
        same_section = self.of[base.section] is self.of[node.section]
        if not same_section and self.of[base.section].nodes[side] and self.of[node.section].nodes[BASE]:
            return False
        first = next((line for line in base.lines() if self.of[line].nodes[side]), None)
        blocks = old.kind is new.kind is Kind.BLOCK
        return first in self._unmoved[side] and (blocks or not old.nodes[side] or not new.nodes[BASE])

    def _follow_neighbour(self, node: Node, side: int) -> Item:
        """Where the other side split or joined the parent, a new line goes with the line beside it."""
        parent, other = self.of[node.parent], other_side(side)
        neighbour = self._neighbours(node.parent).get(node) if parent.nodes[BASE] else None
        if neighbour and self._is_regrouped(neighbour, other):
            regrouped = self.of[neighbour.node(other).parent]
            if regrouped.kind is Kind.BLOCK or not parent.nodes[other]:
                return regrouped
        return parent

    def _neighbours(self, parent: Node) -> dict[Node, Item]:
        """For each child, the nearest sibling before it, or else after it, that all versions have."""
        if parent not in self._nearest:
            found: dict[Node, Item] = {}
            for children in (parent.children[::-1], parent.children):
                last = None
                for child in children:
                    if last:
                        found[child] = last
                    item = self.of[child]
                    if all(item.nodes) and self.of[item.node(BASE).parent] is self.of[parent]:
                        last = item
            self._nearest[parent] = found
        return self._nearest[parent]

    def is_unmoved(self, item: Item, side: int) -> bool:
        return item.nodes[BASE] in self._unmoved[side]

    @cached_property
    def _unmoved(self) -> dict[int, set[Node]]:
        """The lines of the base that follow the same line in each side as they did."""
        found = {}
        for side in SIDES:
            orders = [
                [None, *(self.of[node] for node in self.outlines[one].lines if self.of[node].nodes[other])]
                for one, other in ((BASE, side), (side, BASE))
            ]
            found[side] = {
                item.node(BASE) for _, item in set(pairwise(orders[0])) & set(pairwise(orders[1])) if item
            }
        return found

    def reorders_guesses(self, base: list[Item], *sides: list[Item]) -> bool:
        """Whether one side reordered lines of which the other may have replaced several."""
        return any(
            order != base and sum(item.nodes[BASE] in self.guessed[other_side(side)] for item in base) > 1
            for side, order in zip(SIDES, sides, strict=True)
        )

    def release(self) -> None:
        """Let go of the text. Nodes refer to each other, so it would wait for the garbage collector."""
        for node, item in self.of.items():
            node.text = item.text = ""

    def has_cycle(self) -> bool:
        """Whether the two sides moved two lines under each other, which cuts both off from the root."""
        reached = {self.root}
        for item in self.items:
            path = set()
            while item.stays and item not in reached:
                if item in path:
                    return True
                path.add(item)
                item = item.parent
            reached |= path
        return False
