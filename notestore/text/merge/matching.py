"""Which line of an edited note is which line of its base, wherever it now stands.

The surest evidence is used first: text that is unique, then what a container's lines say about the
container, then equal and similar text inside matched containers, and last similar text anywhere.
A match that rests on a guess is marked, and the merge lets nothing depend on it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby, pairwise

from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.regrouping import joined_sections, regrouped_lines, splits
from notestore.text.merge.sequences import in_order, unique_pairs
from notestore.text.merge.words import terms, without_marker

_LABEL = re.compile(r"[\s*+-]*([^\s:：][^:：\n]{0,30})(?::(?:\s|$)|：)")
_CONTAINERS = (Kind.BLOCK, Kind.FENCE, Kind.HEADING, Kind.FRONT_MATTER, Kind.CLOSER, Kind.ROOT)
_ALIKE, _ALIKE_IN_PLACE, _CLEAR_LEAD = 0.5, 0.25, 0.1
_COMMON_TERM = 12
"""A term that more lines than this have finds no candidates, which keeps the search linear."""
_RARE_TERMS_NEEDED = 3

Place = tuple[Node | None, Node | None]


def label(node: Node) -> str | None:
    """The name of a line such as `role: admin`."""
    if node.kind is Kind.FIELD:
        return node.text.partition(":")[0]
    return found[1] if (found := _LABEL.match(node.text)) else None


def _family(node: Node) -> Kind:
    return node.kind if node.kind in _CONTAINERS else Kind.PROSE


class Matching:
    """Pairs the nodes of the base with those of one side."""

    def __init__(self, base: Outline, side: Outline) -> None:
        self.base, self.side = base, side
        self.twin: dict[Node, Node] = {}
        """Both ways: from a node of either version to the same node in the other."""
        self.guessed: set[Node] = set()
        """Nodes of the base that may have been removed, and something like them added."""
        self.shifted: set[Node] = set()
        """Equal lines of the base whose positions no longer say which is which. They are guessed too."""
        self._pair(base.root, side.root)
        old, new = ([node for node in each.lines if node.kind not in _CONTAINERS] for each in (base, side))
        self._match_headings(old, new)
        sections = {self.twin[node]: node for node in base.nodes if node in self.twin}
        self._match_unique(old, new, lambda node: (sections.get(node.section, node.section), node.text))
        # A line that turns up in a new section, or under a label, is more often a coincidence than a move.
        staying = {node for node in self._unmatched(old) if label(node) or node.section not in self.twin}
        staying.update(node for node in self._unmatched(new) if node.section not in self.twin)
        self._match_unique(old, new, lambda node: node if node in staying else node.text)
        for one, other in regrouped_lines(
            self._unmatched(old), self._unmatched(new), (base, side), self.twin
        ):
            if not label(one):
                self._pair(one, other)
        self._descend()
        count = len(self.twin)
        self._match_unique(self._unmatched(old), self._unmatched(new), lambda node: node.text)
        self._match_similar(self._unmatched(old), self._unmatched(new), {})
        if len(self.twin) > count:
            self._descend()
        self._descend(by_place_alone=True)
        self._doubt_records()
        self._doubt_rows()

    def _pair(self, old: Node, new: Node, *, sure: bool = True) -> None:
        self.twin[old], self.twin[new] = new, old
        if not sure:
            self.guessed.add(old)

    def _unmatched(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if node not in self.twin]

    def _match_unique(self, old: list[Node], new: list[Node], key: Callable[[Node], Hashable]) -> None:
        if old and new:
            for one, other in unique_pairs(list(map(key, old)), list(map(key, new))):
                if old[one] not in self.twin and new[other] not in self.twin:
                    self._pair(old[one], new[other])

    def _match_headings(self, old_lines: list[Node], new_lines: list[Node]) -> None:
        old, new = ([n for n in each.lines if n.kind is Kind.HEADING] for each in (self.base, self.side))
        self._match_unique(old, new, lambda node: node.text)
        self._match_unique(old, new, lambda node: (node.parent.text, node.text))
        self._match_unique(old, new, lambda node: node.text.lstrip("# "))
        if self._unmatched(old) and self._unmatched(new):
            texts = [[node.text for node in lines] for lines in (old_lines, new_lines)]
            pairs = [(old_lines[one], new_lines[other]) for one, other in unique_pairs(*texts)]
            same = {**dict(pairs), **{other: one for one, other in pairs}}
            pairs += [(node, self.twin[node]) for node in old if node in self.twin]
            self._match_by_votes(
                (one.section, other.section, len(one.text))
                for one, other in pairs
                if not (splits(one.section, other.section, same) or splits(other.section, one.section, same))
            )

    def _match_by_votes(self, votes: Iterable[tuple[Node, Node, int]]) -> None:
        """Match the containers that share the most."""
        tally: Counter[tuple[Node, Node]] = Counter()
        for old, new, weight in votes:
            if old not in self.twin and new not in self.twin and old.kind is new.kind:
                tally[old, new] += weight
        for (old, new), _ in tally.most_common():
            if old not in self.twin and new not in self.twin:
                self._pair(old, new)

    def _descend(self, *, by_place_alone: bool = False) -> None:
        """Match blocks by the lines that they hold, and then the children of all that is matched."""
        twin = self.twin
        known = set(twin) if by_place_alone else ()
        self._match_by_votes(
            (node.parent, twin[node].parent, 2 if twin.get(node.section) is twin[node].section else 1)
            for node in self.base.lines
            if node in twin
            and node.parent not in twin
            and node.parent.kind in (Kind.BLOCK, Kind.FENCE)
            and self._can_vote(node)
        )
        parts = joined_sections(self.base, twin)
        for node in self.base.nodes:
            if node in twin and self._unmatched(old := parts.get(node, node.children)):
                if not by_place_alone or node not in known:
                    self._match_children(old, parts.get(twin[node], twin[node].children))
                if by_place_alone:
                    self._match_replaced(node.children, twin[node].children)

    def _can_vote(self, node: Node) -> bool:
        """A line that left its section alone says nothing of the block that it was in."""
        new = self.twin[node]
        if node.parent.kind is Kind.FENCE or self.twin.get(node.section) is new.section:
            return True
        return len(node.parent.children) == len(new.parent.children) == 1 or any(
            each in self.twin and self.twin[each].parent is new.parent and each.parent is node.parent
            for each in (node.before, node.after)
            if each
        )

    def _match_children(self, old: list[Node], new: list[Node]) -> None:
        if not self._unmatched(new):
            return
        for kind in (Kind.FRONT_MATTER, Kind.CLOSER):
            ones, others = ([node for node in each if node.kind is kind] for each in (old, new))
            self._match_unique(ones, others, _family)
        content = {node: (_family(node), node.content()) for node in self._unmatched([*old, *new])}
        self._match_unique(self._unmatched(old), self._unmatched(new), content.__getitem__)
        for step in (1, -1):
            self._match_neighbours(old[::step], new[::step], content)
        for node in self._match_copies(old, new, content):
            self.shifted.update(node.lines())
        # What is equal and still left has been reordered.
        waiting: defaultdict[Hashable, list[Node]] = defaultdict(list)
        for node in reversed(self._unmatched(new)):
            waiting[content[node]].append(node)
        for node in self._unmatched(old):
            if equal := waiting[content[node]]:
                self._pair(node, equal.pop())
        # An item that was renumbered, ticked or given another bullet.
        ones, others = (
            [node for node in self._unmatched(each) if node.kind is Kind.ITEM] for each in (old, new)
        )
        self._match_unique(ones, others, lambda node: without_marker(node.text))
        if (left := self._unmatched(old)) and self._unmatched(new):
            self._match_similar(left, self._unmatched(new), self._places(old, new))
            # Likeness cannot tell which of several equal parts was edited, nor so whose lines these are.
            copies = Counter(content[node] for node in left)
            for node in left:
                if node.children and node in self.twin and copies[content[node]] > 1:
                    self.guessed.update(node.lines())

    def _match_neighbours(self, old: list[Node], new: list[Node], content: Mapping[Node, Hashable]) -> None:
        following = dict(pairwise(new))
        expected: Node | None = new[0]
        for node in old:
            if (
                expected
                and len(self._unmatched((node, expected))) == 2
                and content[node] == content[expected]
            ):
                self._pair(node, expected)
            expected = following.get(self.twin[node]) if node in self.twin else None

    def _match_copies(self, old: list[Node], new: list[Node], content: Mapping[Node, Hashable]) -> set[Node]:
        """Only their positions tell equal siblings apart. Returns those whose positions may have shifted."""
        copies = Counter(content[node] for node in self._unmatched(old))
        if len(copies) == copies.total():
            return set()
        places = self._places(old, new)
        stretches: defaultdict[Place, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for version, nodes in enumerate((old, new)):
            for node in self._unmatched(nodes):
                stretches[places[node]][version].append(node)
        unclear: set[Node] = set()
        for ones, others in stretches.values():
            before, after = (Counter(content[node] for node in each) for each in (ones, others))
            equal = [pair for pair in zip(ones, others, strict=False) if content[pair[0]] == content[pair[1]]]
            if len(ones) == len(others) and len(equal) == (before & after).total():
                for one, other in zip(ones, others, strict=True):
                    if content[one] == content[other] or (copies[content[one]] > 1 and _is_edit(one, other)):
                        self._pair(one, other)
            else:
                unclear.update(node for node in ones if 0 < after[content[node]] != before[content[node]])
        return unclear

    def _places(self, old: list[Node], new: list[Node]) -> dict[Node, Place]:
        """For each node without a match, the siblings of the base that it stands between."""
        positions = {node: at for at, node in enumerate(new)}
        pairs = [(at, positions[self.twin[n]]) for at, n in enumerate(old) if self.twin.get(n) in positions]
        places: dict[Node, Place] = {}
        start = new_start = 0
        for end, new_end in [*in_order(pairs), (len(old), len(new))]:
            place = (old[start - 1] if start else None, old[end] if end < len(old) else None)
            for node in self._unmatched([*old[start:end], *new[new_start:new_end]]):
                places[node] = place
            start, new_start = end + 1, new_end + 1
        return places

    def _match_similar(self, old: list[Node], new: list[Node], places: dict[Node, Place]) -> None:
        """Match nodes that share most of their terms, best first. Standing in the same place helps."""
        if not old or not new:
            return
        found = {node: _terms(node) for node in (*old, *new)}
        scored = []
        for one, other in _candidates(old, new, found, places):
            shared = found[one] & found[other]
            score = 2 * len(shared) / (len(found[one]) + len(found[other]) or 1)
            in_place = bool(places) and places[one] == places[other]
            if places and label(one) and label(one) == label(other):
                score, in_place = (1 + score) / 2, True
            elif shared and shared in (found[one], found[other]) and in_place:
                score = max(score, _ALIKE)
            if score >= (_ALIKE_IN_PLACE if in_place else _ALIKE):
                scored.append((score + _CLEAR_LEAD * in_place, in_place, one, other))
        scored.sort(key=lambda each: -each[0])
        rivals: defaultdict[Node, list[tuple[float, Node]]] = defaultdict(list)
        for score, _, one, other in scored:
            rivals[one].append((score, other))
            rivals[other].append((score, one))
        for score, in_place, one, other in scored:
            if one in self.twin or other in self.twin:
                continue
            contested = any(
                theirs > score - _CLEAR_LEAD and rival not in self.twin and rival not in (one, other)
                for theirs, rival in (*rivals[one], *rivals[other])
            )
            plain = in_place and score >= _ALIKE + _CLEAR_LEAD
            sure = not contested and (
                plain or self._count_rare(found[one] & found[other]) >= _RARE_TERMS_NEEDED
            )
            if sure or places:
                self._pair(one, other, sure=sure or one.kind is Kind.BLOCK)

    def _match_replaced(self, old: list[Node], new: list[Node]) -> None:
        """Text that took the place of other text may be a rewrite of it."""
        if not self._unmatched(old) or not self._unmatched(new):
            return
        places = self._places(old, new)
        waiting: defaultdict[tuple[Place, Kind], list[Node]] = defaultdict(list)
        for node in reversed(self._unmatched(new)):
            waiting[places[node], _family(node)].append(node)
        for node in self._unmatched(old):
            if candidates := waiting[places[node], _family(node)]:
                self._pair(node, other := candidates.pop(), sure=node.text == other.text)

    def _doubt_records(self) -> None:
        """Records of one template are so alike that a new one can pass for an old one, renamed and edited."""
        strays = [{node.text for node in self._unmatched(each.lines)} for each in (self.base, self.side)]
        for node in self.base.lines:
            if (new := self.twin.get(node)) is None:
                continue
            if node.kind is Kind.HEADING and node.text != new.text and node.children:
                if self._is_renamed(node, new):
                    self.guessed.discard(node)
                else:
                    self.guessed.update(node.lines())
                continue
            moved = self.twin.get(node.section) is not new.section
            if (
                (node.kind is Kind.HEADING and (self._took_over(node, new) or self._took_over(new, node)))
                or (moved and self._may_be_namesake(node, new))
                or (node.text != new.text and (node.text in strays[1] or new.text in strays[0]))
            ):
                self.guessed.add(node)

    def _doubt_rows(self) -> None:
        """Find the rows of equal lines of which the side edited some, and changed their number or order."""
        for parent in self.base.nodes:
            if len(parent.children) < 2 or parent not in self.twin:
                continue
            for text, equal in groupby(parent.children, lambda node: "" if node.children else node.text):
                if text and len(row := list(equal)) > 1 and self._is_shifted(row):
                    self.shifted.update(row)
        self.guessed |= self.shifted

    def _is_shifted(self, row: list[Node]) -> bool:
        text, twins = row[0].text, [self.twin[node] for node in row if node in self.twin]
        if all(each.text == text for each in twins):
            return False
        return len(twins) < len(row) or any(one.index > other.index for one, other in pairwise(twins))

    def _took_over(self, heading: Node, twin: Node) -> bool:
        """Whether a section's lines are under another heading in the other version: it may be that one."""
        blocks = (block for block in heading.children if block.kind is not Kind.HEADING)
        homes = {self.twin[line].section for block in blocks for line in block.lines() if line in self.twin}
        return twin not in homes and any(home not in self.twin for home in homes)

    def _is_renamed(self, old: Node, new: Node) -> bool:
        """Whether what stands under two headings shows them to be one."""
        before, after = ({line.text: line for line in top.lines() if line is not top} for top in (old, new))
        kept = [line for text, line in before.items() if text in after]
        own = [line for line in kept if not label(line) and self._copies[line.text] == 2]
        if len(before) == len(kept) == len(after):
            return True
        if 0 < len(own) == min(len(before), len(after)) and terms(old.text) & terms(new.text):
            return True
        return any(
            line.kind is Kind.FOLDED or self._count_rare(_terms(line)) >= _RARE_TERMS_NEEDED for line in own
        )

    def _may_be_namesake(self, old: Node, new: Node) -> bool:
        """Whether a line that seems to have gone to another section may be that section's own."""
        if _family(old) is not Kind.PROSE:
            return False
        if self._copies[old.text] + self._copies[new.text] > 4:
            return True
        own = terms(old.text)
        stand_ins = (
            self._unmatched(home.children[:_COMMON_TERM]) if (home := self.twin.get(old.parent)) else []
        )
        if any(2 * len(own & terms(each.text)) > len(own) for each in stand_ins):
            return True
        # A line came where it left, and another went where it arrived: both may have been reworded.
        if (
            stand_ins
            and (there := self.twin.get(new.parent))
            and self._unmatched(there.children[:_COMMON_TERM])
        ):
            return True
        if old.section in self.twin and new.section in self.twin:
            return False
        return bool(label(old)) or self.twin.get(old.parent) is not new.parent

    @cached_property
    def _copies(self) -> Counter[str]:
        return Counter(node.text for each in (self.base, self.side) for node in each.lines)

    def _count_rare(self, shared: set[str]) -> int:
        """How many of the terms only one line has, in each version."""
        return sum(self._lines_with[term] <= 2 for term in shared)

    @cached_property
    def _lines_with(self) -> Counter[str]:
        lines = (
            node for each in (self.base, self.side) for node in each.lines if node.kind is not Kind.FOLDED
        )
        return Counter(term for node in lines for term in terms(node.text))


def _terms(node: Node) -> set[str]:
    if node.kind in _CONTAINERS:
        return {term for line in node.lines() if line.kind is not Kind.FOLDED for term in terms(line.text)}
    return terms(node.text)


def _is_edit(old: Node, new: Node) -> bool:
    """Whether a part with lines in it has kept its own text and most of their terms."""
    if not old.children or (old.kind, old.text) != (new.kind, new.text):
        return False
    before, after = ({term for line in top.lines() for term in terms(line.text)} for top in (old, new))
    return 2 * len(before & after) > len(before)


def _candidates(
    old: list[Node], new: list[Node], found: dict[Node, set[str]], places: dict[Node, Place]
) -> Iterator[tuple[Node, Node]]:
    """The pairs that are worth scoring: they share a rare term or a place."""
    having: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in new:
        for key in (*found[node], *([places[node]] if places else [])):
            having[key].append(node)
    for node in old:
        lists = [having.get(key, []) for key in (*found[node], places.get(node))]
        near = {other for each in lists if len(each) <= _COMMON_TERM for other in each}
        for other in sorted(near, key=lambda each: each.index):
            if _family(other) is _family(node):
                yield node, other
