"""Finding where edits of different lines do not go together. Each finding becomes a conflict."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from notestore.text.merge.items import BASE, OURS, SIDES, THEIRS, Item, other_side
from notestore.text.merge.matching import label
from notestore.text.merge.outline import Kind, Node
from notestore.text.merge.tree import Tree
from notestore.text.merge.words import CELL_BORDER, is_mostly_in, terms

_DEFINITION = re.compile(r"\[[^][]+\]:")


def find_doubts(tree: Tree, lines: list[Item]) -> None:
    """`lines` is the merged note, in order."""
    _placed_lines(tree)
    _emptied_blocks(tree, lines)
    _moves_left_out(tree, lines)
    _changed_columns(tree, lines)
    _code_blocks(tree, lines)
    _repeated_keys(tree, lines)
    _repeated_definitions(tree, lines)
    _equal_lines_removed(tree)
    _among_shifted_lines(tree)
    _fenced_lines(tree, lines)
    _split_fences(tree)
    _alike_fences(tree)
    _surviving_text(tree, lines)


def _placed_lines(tree: Tree) -> None:
    """A line that a side added or moved may not be under the heading that its writer meant."""
    for item in tree.items:
        for side in item.placed_by if item.text and item.kind is not Kind.CLOSER else ():
            node, other = item.node(side), other_side(side)
            section = tree.of[node.section]
            strayed = section.text and section is not item.section() and not _went_along(tree, item, other)
            if section.nodes[BASE] in tree.guessed[other]:
                after = section.node(other).after
                rival = [tree.of[after]] if after and after.kind is Kind.HEADING else []
                tree.disputes.doubt_place(item, section, *rival)
            elif strayed or _is_cut_off(tree, node, other):
                tree.disputes.doubt_place(item)


def _went_along(tree: Tree, item: Item, mover: int) -> bool:
    """Whether the other side moved the whole list, paragraph, table or fence that a line was put in."""
    holder = item.parent
    while holder.kind is not Kind.HEADING and holder is not tree.root:
        if (base := holder.nodes[BASE]) and (moved := holder.nodes[mover]):
            kept = [tree.of[node].nodes[mover] for node in base.children]
            parents = [node.parent for node in kept if node]
            return bool(holder.text) or (len(parents) > 1 and all(each is moved for each in parents))
        holder = holder.parent
    return False


def _is_cut_off(tree: Tree, node: Node, other: int) -> bool:
    """Whether the other side put a new heading above the line that this one follows, and left this out."""
    above = tree.of[node.before] if node.before else None
    if not above or not all(above.nodes) or node.kind is Kind.HEADING or above.kind is Kind.HEADING:
        return False
    heading = above.section()
    is_new = not heading.nodes[BASE] and heading.nodes[other] is not None
    return is_new and heading is not tree.of[node].section() and tree.is_unmoved(above, other)


def _emptied_blocks(tree: Tree, lines: list[Item]) -> None:
    """One side added to a block that the other seems to have removed, but that may be the one beside it."""
    blocks = [item.parent for item in lines if item.parent.kind is Kind.BLOCK]
    for pair in pairwise(dict.fromkeys(blocks)):
        for block, beside in (pair, pair[::-1]):
            base = block.nodes[BASE]
            if (
                not base
                or block.parent is not beside.parent
                or any(each.nodes[BASE] for each in block.children)
            ):
                continue
            added = " ".join(each.text for each in beside.children if not each.nodes[BASE])
            if is_mostly_in(terms(base.content()), terms(added)):
                tree.disputes.doubt_place(block.children[0])


def _moves_left_out(tree: Tree, lines: list[Item]) -> None:
    """A side moved a line to another section, and the other side's regrouping kept it from going."""
    for item in lines:
        base, ours, theirs = item.nodes
        if base and ours and theirs and not item.placed_by:
            old, one, other = tree.of[base.section], tree.of[ours.section], tree.of[theirs.section]
            if (
                one is not other
                and old in (one, other)
                and item.section() is old
                and _is_move(old, one, other)
            ):
                holder = item.parent
                while holder.kind is not Kind.HEADING and holder is not tree.root and not holder.placed_by:
                    holder = holder.parent
                if holder is old:
                    tree.disputes.doubt_place(item)


def _is_move(*sections: Item) -> bool:
    """Whether lines changed sections by moving, not because a heading was added or removed."""
    return all(all(section.nodes) for section in sections)


def _changed_columns(tree: Tree, lines: list[Item]) -> None:
    """A row that one side added or edited, while the other added, removed or reordered columns."""
    for item in lines:
        table = item.parent
        if table.kind is not Kind.TABLE or not table.text:
            continue
        base = item.nodes[BASE]
        for side in SIDES:
            node = item.nodes[side]
            if not node or node.parent.kind is not Kind.TABLE or node.parent.text == table.text:
                continue
            written = side in item.placed_by or (base and _cells(base.text) != _cells(node.text))
            if written and not _same_columns(_cells(node.parent.text), _cells(table.text)):
                tree.disputes.doubt_place(item, table)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in CELL_BORDER.split(row.strip().strip("|"))]


def _same_columns(old: list[str], new: list[str]) -> bool:
    """A column may have been renamed, but no name may have passed to another column."""
    names = set(old)
    return len(old) == len(new) and all(
        one == two or two not in names for one, two in zip(old, new, strict=True)
    )


def _code_blocks(tree: Tree, lines: list[Item]) -> None:
    """An indented line of code must stay under the line that its writer put it under."""
    for fence in {item.parent: None for item in lines if item.placed_by and item.kind is Kind.CODE}:
        merged = _openers((item, item.text) for item in fence.children if item.text)
        for side in SIDES:
            own = node.children if (node := fence.nodes[side]) else []
            for item, opener in _openers((tree.of[each], each.text) for each in own).items():
                if side in item.placed_by and opener in merged and merged.get(item, opener) is not opener:
                    tree.disputes.doubt_place(item)


def _openers(lines: Iterable[tuple[Item, str]]) -> dict[Item, Item | None]:
    """For each line, the nearest above it that is indented less."""
    found: dict[Item, Item | None] = {}
    opened: list[tuple[int, Item]] = []
    for item, text in lines:
        indent = len(text) - len(text.lstrip())
        while opened and opened[-1][0] >= indent:
            opened.pop()
        found[item] = opened[-1][1] if opened else None
        opened.append((indent, item))
    return found


def _repeated_keys(tree: Tree, lines: list[Item]) -> None:
    """Each side gave the front matter the same key, one of them by renaming another."""
    seen: dict[str | None, Item] = {}
    for item in lines:
        if item.kind is Kind.FIELD and not item.text.startswith("#"):
            first = seen.setdefault(key := item.text.partition(":")[0], item)
            pairs = zip(first.nodes, item.nodes, strict=True)
            if not any(one and other and label(one) == key == label(other) for one, other in pairs):
                tree.disputes.doubt_place(first, item)


def _repeated_definitions(tree: Tree, lines: list[Item]) -> None:
    """Each side defined a footnote or a link under the same label, so one of the two would be lost."""
    seen: dict[str, Item] = {}
    for item in lines:
        if item.kind is Kind.PROSE and (found := _DEFINITION.match(item.text)):
            first = seen.setdefault(found[0].lower(), item)
            pairs = zip(first.nodes, item.nodes, strict=True)
            if not any(one and other for one, other in pairs):
                tree.disputes.doubt_place(first, item)


def _equal_lines_removed(tree: Tree) -> None:
    """Of several equal lines, both sides may have removed the same one, or each another."""
    removed: list[dict[tuple[Node, str], Item]] = [{}, {}]
    for node in tree.outlines[BASE].lines:
        for side, found in zip(SIDES, removed, strict=True):
            if not (item := tree.of[node]).nodes[side] and tree.of[node.parent].stays:
                found[node.parent, node.text] = item
    if both := [key for key in removed[0] if key in removed[1]]:
        copies = Counter((node.parent, node.text) for node in tree.outlines[BASE].lines)
        for key in both:
            if copies[key] > 1 and not removed[0][key].node(BASE).children:
                tree.disputes.doubt_place(removed[0][key], removed[1][key])


def _among_shifted_lines(tree: Tree) -> None:
    """Where one side has shifted equal lines, nothing says which of them the other side meant."""
    for side in SIDES:
        for node in sorted(shifted := tree.shifted[other_side(side)], key=lambda each: each.index):
            item = tree.of[node]
            if not (own := item.nodes[side]):
                continue
            # An edit that both seem to have made may be of two lines.
            if own.text != node.text:
                tree.disputes.doubt_place(item)
            if own.after and node.after in shifted and side in tree.of[own.after].placed_by:
                tree.disputes.doubt_place(tree.of[own.after])


def _fenced_lines(tree: Tree, lines: list[Item]) -> None:
    """One side put a line into a fence or took it out of one, and the other edited it."""
    for item in lines:
        base, ours, theirs = item.nodes
        if base and ours and theirs and ours.text != theirs.text:
            for fencing, editing in ((ours, theirs), (theirs, ours)):
                was, is_now = (node.parent.kind is Kind.FENCE for node in (base, fencing))
                if was != is_now and editing.text != base.text:
                    tree.disputes.doubt_place(item)


def _split_fences(tree: Tree) -> None:
    """One side split a fence or joined two. Nothing says which part the other side's changes belong to."""
    split = {side: _split_by(tree, side) for side in SIDES}
    for side in SIDES:
        for fence in split[side]:
            if (base := fence.nodes[BASE]) and (other := fence.nodes[other_side(side)]):
                added = [item for node in other.children if not (item := tree.of[node]).nodes[BASE]]
                if added or other.text != base.text or fence in split[other_side(side)]:
                    tree.disputes.doubt_place(fence, *added)


def _alike_fences(tree: Tree) -> None:
    """A line was added to a fence that nothing tells from one which the other side added or removed."""
    base = tree.outlines[BASE].lines
    fences = [item for item in tree.items if item.kind is Kind.FENCE]
    copies = Counter(node.text for node in base if node.kind is Kind.CODE)
    for side in SIDES:
        other = other_side(side)
        if all(bool(fence.nodes[BASE]) == bool(fence.nodes[other]) for fence in fences):
            continue
        for fence in (each for each in fences if all(each.nodes)):
            lines = [tree.of[node] for node in fence.node(side).children]
            kept = (each.nodes[BASE] for each in lines if each.nodes[other])
            is_known = any(old and (copies[old.text] == 1 or old.kind is Kind.FOLDED) for old in kept)
            if not is_known and (added := [each for each in lines if not each.nodes[BASE]]):
                tree.disputes.doubt_place(*added)


def _split_by(tree: Tree, side: int) -> dict[Item, None]:
    """The fences whose lines a side gave to a new one, or took from one that is gone."""
    found: dict[Item, None] = {}
    for node in tree.outlines[BASE].lines:
        twin = tree.of[node].nodes[side]
        if twin and node.parent.kind is twin.parent.kind is Kind.FENCE:
            old, new = tree.of[node.parent], tree.of[twin.parent]
            if not (old.nodes[side] and new.nodes[BASE]):
                found |= {old: None, new: None}
    return found


def _surviving_text(tree: Tree, lines: list[Item]) -> None:
    """Text that both sides seem to have removed may live on in either, moved and reworded."""
    removed = [(item, terms(old) - terms(new)) for item, old, new in tree.shared if old]
    if not removed:
        return
    gained = {side: _gained(tree, side) for side in SIDES}
    present = set(lines)
    both = gained[OURS].keys() & gained[THEIRS].keys()
    once = {term for term in both if len({each[term] for each in gained.values()} & present) < 2}
    for side in (OURS, THEIRS):
        own = gained[side].keys() - once
        for item, lost in removed:
            if is_mostly_in(lost, own):
                tree.disputes.doubt_place(item, gained[side][max(sorted(lost & own), key=len)])


def _gained(tree: Tree, side: int) -> dict[str, Item]:
    """The terms that a side added to any line, each with one such line."""
    found = {}
    for node in tree.outlines[side].lines:
        item = tree.of[node]
        old = base.text if (base := item.nodes[BASE]) else ""
        if node.text != old:
            found.update(dict.fromkeys(terms(node.text) - terms(old), item))
    return found
