"""Turning a merge's disputes into conflicts that a person can read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from notestore.text.lines import Lines, is_open
from notestore.text.merge.items import Disputes, Key
from notestore.text.merge.line_ends import BOM
from notestore.text.merge.outline import Node
from notestore.text.merge.sequences import differences
from notestore.text.merge.tree import Tree
from notestore.text.merge.words import WORD

_MOST_COMPARED_CHARS = 10_000


@dataclass(frozen=True, slots=True)
class MergeConflict:
    """The lines that both sides changed, as each version has them. Line numbers count from 1."""

    base: str
    ours: str
    theirs: str
    base_line: int
    ours_line: int
    theirs_line: int
    has_choice: bool = True
    """False if the text is the same whichever side is preferred: the doubt is where a line belongs."""


def later_edit(conflict: MergeConflict, versions: Sequence[str]) -> int:
    """Which of the versions from the base to theirs made their side of a conflict."""
    old, new = (Counter(filter(None, text.splitlines())) for text in (conflict.base, conflict.theirs))
    changed = {*(new - old), *(old - new)} or {*old}
    words = _disputed_words(conflict)
    # Someone else may have edited other words of the line afterwards.
    by_words = words and versions[0].count(words) < versions[-1].count(words)

    def state(text: str) -> object:
        if by_words:
            return text.count(words)
        return [line for line in text.removeprefix(BOM).splitlines() if line in changed]

    last = state(versions[-1])
    return next((at for at in range(len(versions) - 1, 1, -1) if state(versions[at - 1]) != last), 1)


def _disputed_words(conflict: MergeConflict) -> str:
    """Their first change that touches one of ours, with the word on each side of it. It may be empty."""
    texts = conflict.base, conflict.ours, conflict.theirs
    if not all(texts) or max(map(len, texts)) > _MOST_COMPARED_CHARS:
        return ""
    base, ours, theirs = map(WORD.findall, texts)
    own = differences(base, ours)
    for hunk in differences(base, theirs):
        if any(each.old_start <= hunk.old_end and hunk.old_start <= each.old_end for each in own):
            found = list(WORD.finditer(conflict.theirs))[max(hunk.new_start - 1, 0) : hunk.new_end + 1]
            return conflict.theirs[found[0].start() : found[-1].end()] if found else ""
    return ""


def grouped(disputes: Disputes) -> list[list[Key]]:
    """Conflicts over a passage that one version lacks are one conflict, not one for each line."""
    groups: list[list[Key]] = []
    ends: list[Node | None] = []
    present: list[bool] = []
    for key in sorted(disputes.found):
        spans = [sorted(nodes, key=lambda node: node.index) for nodes in disputes.found[key]]
        follows = [span[0].before is end for span, end in zip(spans, ends, strict=False) if span and end]
        alike = groups and (key in disputes.about_place) == (groups[-1][0] in disputes.about_place)
        if not (alike and follows and all(follows) and list(map(bool, spans)) == present != [True] * 3):
            groups.append([])
            ends = [None, None, None]
        groups[-1].append(key)
        present = list(map(bool, spans))
        ends = [span[-1] if span else end for span, end in zip(spans, ends, strict=True)]
    return groups


def describe(tree: Tree, groups: list[list[Key]], versions: list[str]) -> list[MergeConflict]:
    """One conflict for each group of disputes, with its lines cut from the three `versions`."""
    conflicts = []
    numbered = [Lines(text) for text in versions] if groups else []
    for keys in groups:
        found = [{node for key in keys for node in tree.disputes.found[key][version]} for version in range(3)]
        spans = [sorted(nodes, key=lambda node: node.index) for nodes in found]
        first = next(span[0] for span in spans if span)
        base, ours, theirs = map(_cut, numbered, spans)
        starts = [span[0].line if span else _line_for(tree, first, at) for at, span in enumerate(spans)]
        has_choice = keys[0] not in tree.disputes.about_place
        conflicts.append(MergeConflict(base, ours, theirs, starts[0], starts[1], starts[2], has_choice))
    return conflicts


def _cut(text: Lines, nodes: list[Node]) -> str:
    parts = []
    for above, node in zip([None, *nodes], nodes, strict=False):
        start = node.line - 1 - (node.gap.count("\n") if above and node.before is above else 0)
        parts.append(text.cut(start, node.line + node.text.count("\n")))
    cut = "".join(parts)
    return cut + "\n" * is_open(cut)


def _line_for(tree: Tree, node: Node, version: int) -> int:
    """Where a line would stand in a version that lacks it."""
    above = node.before
    while above and not tree.of[above].nodes[version]:
        above = above.before
    there = above and tree.of[above].node(version)
    return there.line + there.text.count("\n") + 1 if there else 1
