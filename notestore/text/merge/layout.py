"""The order of the merged lines under each parent, and the blank lines between them."""

import re
from collections import defaultdict
from itertools import pairwise

from notestore.text.merge.folding import split
from notestore.text.merge.items import BASE, OURS, SIDES, THEIRS, Item, other_side
from notestore.text.merge.outline import Kind, Outline
from notestore.text.merge.passages import Spacing
from notestore.text.merge.sequences import merge_order, pick, reordered_stretches
from notestore.text.merge.tree import Tree

_CAPTION = re.compile(r"\*\*[^*]+\*\*:?\s*|[^\W\d][^.:]{0,30}[:：]\s*")

Runs = dict[Item | None, list[Item]]
"""What a side placed, by the sibling that it follows."""


def arrange(tree: Tree) -> list[Item]:
    """The lines of the result, in order."""
    for parent in reversed(tree.root.walk()):
        if len(parent.children) > 1:
            order = _ordered(tree, parent.children)
            parent.children = sorted(order, key=_rank)
            if parent.children != order:
                _doubt_lifted_headings(tree, parent.children)
    return [item for item in tree.root.walk() if item.text]


def _doubt_lifted_headings(tree: Tree, children: list[Item]) -> None:
    """The other side changed the level of headings, so one that stood among them had to go above them."""
    for above, below in pairwise(children):
        if above.kind is Kind.HEADING and _rank(above) < _rank(below):
            pairs = zip(above.nodes[1:], below.nodes[1:], strict=True)
            if any(one and other and one.index > other.index for one, other in pairs):
                tree.disputes.doubt_place(above, below)


def _rank(item: Item) -> int:
    """Text precedes the headings beside it, and deep headings shallow ones: else it would be under them."""
    if item.kind is Kind.HEADING:
        levels = [node.level for node in item.nodes if node]
        return 10 - (pick(*levels) if len(levels) == 3 else levels[-1])
    return {Kind.FRONT_MATTER: 0, Kind.CLOSER: 2}.get(item.kind, 1)


def _in_order_of(version: int, items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.node(version).index)


def _ordered(tree: Tree, children: list[Item]) -> list[Item]:
    """Merge the order of the children that were always here, then put in what each side placed."""
    fixed = [item for item in children if not item.placed_by]
    base, ours, theirs = orders = [_in_order_of(version, fixed) for version in (BASE, OURS, THEIRS)]
    order = base
    if not base == ours == theirs:
        order = []
        for part in reordered_stretches(base, ours, theirs):
            merged = merge_order(base[part], ours[part], theirs[part])
            versions = base[part], ours[part], theirs[part]
            if len(versions[0]) > 1 and (tree.reorders_guesses(*versions) or _crosses_blocks(*versions)):
                merged = None
            order += merged or orders[tree.disputes.decide(*base[part])][part]
    if len(fixed) == len(children):
        return order
    runs = {side: _runs(side, children, order) for side in SIDES}
    if order != base:
        _doubt_captions(tree, runs, order, orders)
        _doubt_guessed_anchors(tree, runs, orders)
    _drop_repeats(tree, runs, fixed)
    result: list[Item] = []
    for anchor in (None, *order):
        result += [anchor] if anchor else []
        result += [*runs[OURS].get(anchor, ()), *runs[THEIRS].get(anchor, ())]
    return result


def _crosses_blocks(base: list[Item], *sides: list[Item]) -> bool:
    """Whether a side's order is only that of the separate blocks which the other side has joined."""
    return any(
        order != base
        and len({item.node(side).parent for item in order}) > 1
        and all(item.node(side).parent.kind is Kind.BLOCK for item in order)
        for side, order in zip(SIDES, sides, strict=True)
    )


def _runs(side: int, children: list[Item], order: list[Item]) -> Runs:
    runs: Runs = defaultdict(list)
    following = dict(pairwise(order))
    last = {_rank(item): item for item in order}
    own = _in_order_of(side, [item for item in children if not item.placed_by or side in item.placed_by])
    own_last = {_rank(item): item for item in own if not item.placed_by}
    own_following = dict(pairwise(item for item in own if not item.placed_by))
    anchor = None
    for item in own:
        if not item.placed_by:
            anchor = item
            continue
        if anchor and own_last[_rank(anchor)] is anchor and not _continues(item, anchor):
            # What was put at the end stays at the end.
            anchor = last[_rank(anchor)]
            own_last[_rank(anchor)] = anchor
        elif anchor and _is_list(anchor) and not _is_list(item) and not _is_list(own_following.get(anchor)):
            # What was put after a list with blank lines in it does not land inside it.
            while _is_list(following.get(anchor)):
                anchor = following[anchor]
        runs[anchor].append(item)
    return runs


def _continues(item: Item, anchor: Item) -> bool:
    """Whether an indented line of code belongs to the lines above it, wherever those go."""
    return item.kind is anchor.kind is Kind.CODE and item.text[:1].isspace()


def _doubt_guessed_anchors(tree: Tree, runs: dict[int, Runs], orders: list[list[Item]]) -> None:
    """An addition follows a sibling that the other side moved, but not one that it only may have moved."""
    for side in SIDES:
        other = other_side(side)
        for anchor, run in runs[side].items() if orders[other] != orders[BASE] else ():
            if anchor and anchor.nodes[BASE] in tree.guessed[other]:
                tree.disputes.doubt_place(run[0], anchor)


def _doubt_captions(tree: Tree, runs: dict[int, Runs], order: list[Item], orders: list[list[Item]]) -> None:
    """A line such as `**Keep**` or `Keep:` serves as a heading, so what was put under one must stay there."""
    captions = {item for item in order if _is_caption(item)}
    if len(captions) < 2:
        return
    end = next(item for item in reversed(order) if item.kind is not Kind.HEADING)
    for side in SIDES:
        own, merged = ([item for item in each if item in captions][-1] for each in (orders[side], order))
        run = runs[side].get(end)
        if run and own is not merged and run[0].kind is not Kind.HEADING and not _is_caption(run[0]):
            tree.disputes.doubt_place(run[0])


def _is_caption(item: Item) -> bool:
    return item.kind is Kind.BLOCK and bool(_CAPTION.fullmatch(item.children[0].text))


def _is_list(item: Item | None) -> bool:
    return item is not None and item.kind is Kind.BLOCK and item.children[0].kind is Kind.ITEM


def _drop_repeats(tree: Tree, runs: dict[int, Runs], fixed: list[Item]) -> None:
    """Keep once what both sides placed."""
    if not runs[OURS] or not runs[THEIRS]:
        return
    anchors = {item: anchor for anchor, run in runs[OURS].items() for item in run}
    for anchor, run in runs[THEIRS].items():
        for item in run:
            if anchors.get(item, anchor) is not anchor and item.nodes[BASE]:
                tree.disputes.doubt_place(item)
        run[:] = [item for item in run if item not in anchors]
    additions = {
        side: {anchor: text for anchor, run in runs[side].items() if (text := _added_text(run))}
        for side in SIDES
    }
    by_text = {text: anchor for anchor, text in additions[OURS].items()}
    standing = {f"\n{item.text}\n" for item in fixed}
    for anchor, text in additions[THEIRS].items():
        beside = additions[OURS].get(anchor)
        overlaps = beside is not None and (beside in text or text in beside)
        if not overlaps and text not in by_text:
            continue
        place = anchor if overlaps else by_text[text]
        if not runs[OURS][place]:
            continue
        both = {OURS: runs[OURS][place], THEIRS: runs[THEIRS][anchor]}
        # One more of a line that is there already may be the same entry, or one from each side.
        if text == beside and text not in standing:
            tree.shared.append((both[OURS][0], "", text))
            both[THEIRS].clear()
        else:
            added = [item for side in SIDES for item in both[side] if not item.nodes[BASE]]
            wins = tree.disputes.decide(*added, whole=True)
            both[THEIRS if wins == OURS else OURS].clear()


def _added_text(run: list[Item]) -> str | None:
    """The lines of a run, if they are all new."""
    lines = [item for top in run for item in top.walk() if item.text]
    if not lines or any(item.nodes[BASE] or all(item.nodes[1:]) for item in lines):
        return None
    return "\n" + "".join(f"{item.text}\n" for item in lines)


def join(lines: list[Item], outlines: tuple[Outline, Outline, Outline], spacing: Spacing) -> list[str]:
    """The result in pieces, as an outline reads them: each line, and each row of blank lines.

    `spacing` has the blank lines that are known to belong between two lines, whatever their blocks.
    """
    gaps = [pick(*(each.lines[0].gap if each.lines else "" for each in outlines))]
    gaps += (spacing[pair] if pair in spacing else _gap(*pair) for pair in pairwise(lines))
    pieces: list[str] = []
    for gap, item in zip(gaps, lines, strict=False):
        if gap:
            pieces += split(gap)
        pieces.append(item.text)
    ends = zip(lines[-1].nodes, outlines, strict=True) if lines else ()
    tail = _changed([outline.tail if node and not node.after else None for node, outline in ends])
    return pieces + split(tail or "")


def _gap(above: Item, below: Item) -> str:
    """The blank lines between two lines: none inside a block, and at least one between two blocks."""
    block, other = _block(above), _block(below)
    if block is other and below.parent.kind is Kind.BLOCK:
        return ""
    apart = block is not other and all(each and each.kind is Kind.BLOCK for each in (block, other))
    return _gap_as_written(above, below, together=block is other is not None) or "\n" * apart


def _gap_as_written(above: Item, below: Item, *, together: bool) -> str:
    neighbours = zip(above.nodes, below.nodes, strict=True)
    gap = _changed([two.gap if one and two and two.before is one else None for one, two in neighbours])
    if gap is not None:
        return gap
    # These two lines were never neighbours, so each brings the space that it had.
    after = _changed([node.after.gap if node and node.after else None for node in above.nodes])
    before = _changed([node.gap if node and node.before else None for node in below.nodes])
    gaps = [gap for gap in (before, after) if gap is not None]
    if together and below.kind is Kind.CODE and not above.nodes[BASE]:
        return max(gaps, key=len, default="")
    if together:
        return min(gaps, key=len, default="")
    if above.kind is Kind.HEADING and below.kind is not Kind.HEADING and after is not None:
        return after
    if below.kind is Kind.HEADING and before is not None:
        return before
    return next((gap for gap in gaps if gap), "" if gaps else "\n")


def _changed(gaps: list[str | None]) -> str | None:
    """Of a gap in each version, the one that a side changed. None stands for a version without it."""
    known = [gap for gap in gaps[1:] if gap is not None]
    return next((gap for gap in known if gap != gaps[0]), known[0] if known else None)


def _block(item: Item) -> Item | None:
    """The paragraph, list, fence or front matter that a line is part of."""
    while item.parent.kind not in (Kind.HEADING, Kind.ROOT):
        item = item.parent
    return None if item.kind is Kind.HEADING else item
