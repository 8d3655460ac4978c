"""Checks of a merged text: by the number and the order of its words, and by reading it again."""

from collections import Counter

from notestore.text.merge.folding import Folded
from notestore.text.merge.items import BASE, Item
from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.tree import Tree
from notestore.text.merge.words import WORD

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


def doubt_order(tree: Tree, lines: list[Item]) -> None:
    """Words that every version has in a row must stay so, with all that a side put between them.

    It uses no match of lines, so it also holds where lines were split or joined.
    """
    texts = [[node.text for node in outline.lines] for outline in tree.outlines]
    texts.append([item.text for item in lines])
    copies = [Counter(each) for each in texts]
    # A line that nobody changed counts as one word.
    whole = {text for text, count in copies[0].items() if all(each[text] == count for each in copies[1:])}

    def words_of(text: str) -> list[str]:
        return [f"\n{text}"] if text in whole else WORD.findall(text)

    words = [[word for text in each for word in words_of(text)] for each in texts]
    counts = [Counter(each) for each in words]
    single = {word for word, count in counts[3].items() if count == 1}
    marks = {word for word in single if all(each[word] == 1 for each in counts[:3])}
    added = {word for word in single if not counts[0][word] and counts[1][word] + counts[2][word] == 1}
    base, ours, theirs, merged = (_preceding(each, marks, added) for each in words)
    firm = {before for word, before in base.items() if before == ours[word] == theirs[word]}
    for word, before in (ours | theirs).items():
        if merged[word] != before and before in firm:
            holders = (each for each in lines if word in words_of(each.text))
            tree.disputes.doubt_place(next(holders, lines[-1]))
            return


def _preceding(words: list[str], marks: set[str], added: set[str]) -> dict[str, str]:
    """For each mark and each added word, the last mark before it. The empty word stands for both ends."""
    found, last = {}, ""
    for word in words:
        if word in marks:
            found[word], last = last, word
        elif word in added:
            found[word] = last
    return found | {"": last}


def doubt_structure(tree: Tree, lines: list[Item], pieces: list[str], *, regrouped: bool) -> None:
    """Read the result anew: each line must be under the heading, and in the fence, that was meant.

    Once lines are `regrouped`, the text says which heading an old line has. A new one must have its writer's.
    """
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
        if regrouped and node and item.nodes[BASE] and not {holder.kind, node.parent.kind} & {*_VERBATIM}:
            continue
        if item.kind is not Kind.FOLDED and (node is None or _holder(node).line != starts.get(holder)):
            tree.disputes.doubt_place(item)
            return


def _holder(node: Node) -> Node:
    return node.parent if node.parent.kind in _VERBATIM else node.section
