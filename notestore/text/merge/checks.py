"""Checks of a merged text, by counting its words and by reading it again."""

from collections import Counter
from collections.abc import Iterable

from notestore.text.merge.folding import Folded
from notestore.text.merge.items import BASE, OURS, SIDES, THEIRS, Item, other_side
from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.tree import Tree
from notestore.text.merge.words import WORD, terms

_VERBATIM = (Kind.FENCE, Kind.FRONT_MATTER)


def words_add_up(tree: Tree, lines: list[Item]) -> bool:
    """As bags of words, result + base = ours + theirs, less the changes that both sides made."""
    base, ours, theirs = ([node.text for node in outline.lines] for outline in tree.outlines)
    balance = Counter([*(item.text for item in lines), *base, *(new for _, _, new in tree.shared)])
    balance.subtract(Counter([*ours, *theirs, *(old for _, old, _ in tree.shared)]))
    words: Counter[str] = Counter()
    for text, count in balance.items():
        for word in WORD.findall(text) if count else ():
            words[word] += count
    # The rules around front matter come back when one side removed it and the other added a key.
    return not any(count for word, count in words.items() if word not in ("---", "..."))


def doubt_structure(tree: Tree, lines: list[Item], pieces: list[str]) -> None:
    """Read the result anew: each line must be under the heading, and in the fence, that was meant."""
    folded = {item.text for item in lines if item.kind is Kind.FOLDED}
    outline = Outline([Folded(piece) if piece in folded else piece for piece in pieces])
    read = {node.line: node for node in outline.lines}
    starts: dict[Item, int] = {tree.root: 0}
    number, pending = 1, iter(lines)
    for piece in pieces:
        if piece.strip():
            starts[next(pending)] = number
        number += piece.count("\n") + 1
    for item in lines:
        node = read.get(starts[item])
        holder = item.parent
        while holder.kind not in (Kind.HEADING, Kind.ROOT, *_VERBATIM):
            holder = holder.parent
        if item.kind is not Kind.FOLDED and (node is None or _holder(node).line != starts.get(holder)):
            tree.disputes.doubt_place(item)
            return


def _holder(node: Node) -> Node:
    return node.parent if node.parent.kind in _VERBATIM else node.section


def doubt_survivors(tree: Tree) -> None:
    """Text that both sides seem to have removed may live on in one of them, moved and reworded."""
    removed = [(item, terms(old) - terms(new)) for item, old, new in tree.shared if old]
    if not removed:
        return
    gained = {side: _gained(tree, side) for side in SIDES}
    for item, lost in removed:
        for side in (OURS, THEIRS):
            kept = [term for term in lost if term in gained[side] and term not in gained[other_side(side)]]
            if 2 * _size(kept) >= _size(lost) > 0:
                tree.disputes.doubt_place(item, gained[side][max(sorted(kept), key=len)])


def _gained(tree: Tree, side: int) -> dict[str, Item]:
    """The terms that a side added to any line, each with one such line."""
    found = {}
    for node in tree.outlines[side].lines:
        item = tree.of[node]
        old = base.text if (base := item.nodes[BASE]) else ""
        if node.text != old:
            found.update(dict.fromkeys(terms(node.text) - terms(old), item))
    return found


def _size(found: Iterable[str]) -> int:
    return sum(map(len, found))
