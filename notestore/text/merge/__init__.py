"""The three-way merge of a note. It gives the right text or a conflict.

Each version is read as a tree (`outline`), and the lines of each side are identified with those of the
base wherever they stand (`matching`). Then three things are merged apart: what a line says (`words`),
whether it stays and under what (`tree`), and the order (`layout`). Last the result is checked (`checks`).
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from notestore.text.large_text_lock import turn_for
from notestore.text.lines import Lines, is_open, without_end
from notestore.text.merge import checks, layout
from notestore.text.merge.folding import Folded, fold
from notestore.text.merge.items import BASE, OURS, THEIRS, Disputes, Item
from notestore.text.merge.matching import Matching
from notestore.text.merge.outline import Kind, Node, Outline
from notestore.text.merge.sequences import pick
from notestore.text.merge.tree import Tree
from notestore.text.merge.words import is_rewrapped
from notestore.text.work_budget import spend, spend_on_bytes

Side = Literal["ours", "theirs"]
Key = tuple[int, int]

_BOM = "\ufeff"
_EFFORT_OF_A_LINE = 10
_CHARS_IN_A_UNIT = 4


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


@dataclass(frozen=True, slots=True)
class Merged:
    text: str
    conflicts: list[MergeConflict]


def merge(base: str, ours: str, theirs: str, *, prefer: Side | Sequence[Side] = "ours") -> Merged:
    """Combine two edits of `base`. In the words that conflict, the text has the preferred side.

    `prefer` may name a side for each conflict that an earlier call found in the same texts.
    """
    if base in (ours, theirs):
        return Merged(pick(base, ours, theirs), [])
    spend_on_bytes(len(base) + len(ours) + len(theirs))
    if "\r" in base and not any("\n" in text for text in (base, ours, theirs)):
        merged = merge(*(text.replace("\r", "\n") for text in (base, ours, theirs)), prefer=prefer)
        return Merged(merged.text.replace("\n", "\r"), merged.conflicts)
    # One more of a line that is there already is the only change that two sides may mean twice.
    if ours == theirs and set(base.splitlines()) != set(ours.splitlines()):
        return Merged(ours, [])
    versions = [text.removeprefix(_BOM) for text in (base, ours, theirs)]
    plain, line_end = _with_line_feeds(versions)
    pieces = fold(*plain)
    unfolded = "\n".join(line for each in pieces for line in each if not isinstance(line, Folded))
    spend(_EFFORT_OF_A_LINE * unfolded.count("\n") + len(unfolded) // _CHARS_IN_A_UNIT)
    with turn_for(unfolded):
        matchings = _match(pieces)
        default = THEIRS if prefer == "theirs" else OURS
        text, tree, last = _merge(matchings, plain, lambda _: default)
        groups = _grouped(tree.disputes)
        conflicts = _describe(tree, groups, versions)
        if not isinstance(prefer, str) and "theirs" in prefer:
            chosen = zip(groups, prefer, strict=False)
            theirs_win = {key for keys, side in chosen if side == "theirs" for key in keys}
            text, _, last = _merge(matchings, plain, lambda key: THEIRS if key in theirs_win else OURS)
        tree.release()
    if _ends_open(versions, last) and not text.endswith("\n\n"):
        text = text.removesuffix("\n") if any(each.endswith("\r") for each in versions) else without_end(text)
    mark = pick(*(text.startswith(_BOM) for text in (base, ours, theirs)))
    return Merged(_BOM * mark + text.replace("\n", line_end), conflicts)


def later_edit(conflict: MergeConflict, versions: Sequence[str]) -> int:
    """Which of the versions from the base to theirs made their side of a conflict."""
    old, new = (Counter(filter(None, text.splitlines())) for text in (conflict.base, conflict.theirs))
    changed = [*(new - old), *(old - new)] or [*old]

    def state(text: str) -> list[str]:
        wanted = set(changed)
        return [line for line in text.removeprefix(_BOM).splitlines() if line in wanted]

    last = state(versions[-1])
    return next((at for at in range(len(versions) - 1, 1, -1) if state(versions[at - 1]) != last), 1)


def _with_line_feeds(versions: list[str]) -> tuple[list[str], str]:
    """The versions with every line ended by a line feed, and the line end that the result takes."""
    line_end = "\n"
    if any("\r" in text for text in versions):
        # A text of one line has no habit of its own.
        shares = [text.count("\r\n") / text.count("\n") for text in versions if "\n" in text]
        if set(shares) <= {0, 1}:
            line_end = "\r\n" if (pick(*shares) if len(shares) == 3 else any(shares)) else "\n"
            versions = [text.replace("\r\n", "\n") for text in versions]
    return [_closed(text, versions) if is_open(text) else text for text in versions], line_end


def _closed(text: str, versions: list[str]) -> str:
    """In a note with mixed line ends, an open last line gets the end that it has in another version."""
    last = text[text.rfind("\n") + 1 :]
    return text + ("\r\n" if any(f"{last}\r\n" in other for other in versions) else "\n")


def _ends_open(versions: list[str], last: Item | None) -> bool:
    if last and not last.nodes[BASE]:
        writer = THEIRS if last.nodes[THEIRS] else OURS
        if last.node(writer).after is None:
            return is_open(versions[writer])
    return pick(*map(is_open, versions))


def _match(pieces: list[list[str]]) -> tuple[Matching, Matching]:
    """Identify the lines. A paragraph that both sides edited and one wrapped anew counts as one line."""
    outlines = base, ours, theirs = [Outline(each) for each in pieces]
    matchings = Matching(base, ours), Matching(base, theirs)
    paragraphs = [_paragraphs(outline) for outline in outlines]
    joined: list[dict[Node, list[Node]]] = [{}, {}, {}]
    for first, lines in paragraphs[BASE].items():
        if first is not lines[0]:
            continue
        found = [lines]
        for matching, own in zip(matchings, paragraphs[1:], strict=True):
            twins = (matching.twin.get(line) for line in lines)
            found.append(next((own[twin] for twin in twins if twin in own), []))
        old, one, other = ([line.text for line in each] for each in found)
        if one and other and one != old != other and (is_rewrapped(old, one) or is_rewrapped(old, other)):
            for chosen, each in zip(joined, found, strict=True):
                chosen[each[0]] = each
    if not joined[BASE]:
        return matchings
    base, ours, theirs = map(Outline, map(Outline.pieces, outlines, joined))
    return Matching(base, ours), Matching(base, theirs)


def _paragraphs(outline: Outline) -> dict[Node, list[Node]]:
    found: dict[Node, list[Node]] = {}
    for node in outline.lines:
        if node.kind is Kind.PROSE and not node.gap and node.before in found:
            found[node] = found[node.before]
            found[node].append(node)
        elif node.kind in (Kind.PROSE, Kind.ITEM):
            found[node] = [node]
    return found


def _merge(
    matchings: tuple[Matching, Matching], versions: list[str], winner: Callable[[Key], int]
) -> tuple[str, Tree, Item | None]:
    disputes = Disputes(winner)
    tree = Tree(*matchings, disputes)
    if not tree.has_cycle():
        lines = layout.arrange(tree)
        pieces = layout.join(lines, tree.outlines)
        tree.doubt_additions()
        tree.doubt_removals()
        checks.doubt_survivors(tree)
        if not disputes.found:
            checks.doubt_structure(tree, lines, pieces)
        if disputes.found or checks.words_add_up(tree, lines):
            return "\n".join([*pieces, ""]), tree, lines[-1] if lines else None
    disputes.found.clear()
    disputes.about_place.clear()
    return versions[disputes.decide(tree.root)], tree, None


def _grouped(disputes: Disputes) -> list[list[Key]]:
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


def _describe(tree: Tree, groups: list[list[Key]], versions: list[str]) -> list[MergeConflict]:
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
