"""The three-way merge of a note. It gives the right text or a conflict.

`base` is the text that both sides started from, and `ours` and `theirs` are what they made of it.

1. `line_ends` sets aside how each version was saved.
2. A long note is made short: `lone_edits` applies the edits that nothing of the other side comes near,
   and `long_lines` and `folding` hide the text that no side changed.
3. `outline` reads each version as a tree of lines. `matching`, with `regrouping` and `paragraphs`, finds
   which line of a side is which line of the base, wherever it now stands.
4. Three things are merged apart: what a line says (`words`), whether it stays and under what (`tree`),
   and the order (`layout`). What cannot be decided is a dispute (`items`).
5. `passages` keeps lines that nobody moved in their order, also where both sides changed their parents.
6. `doubts` looks for edits that do not go together, and `checks` and `nesting` test the result as a whole.
7. `conflicts` describes the disputes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from notestore.text.large_text_lock import turn_for
from notestore.text.merge import checks, layout
from notestore.text.merge.conflicts import MergeConflict, describe, grouped, later_edit
from notestore.text.merge.doubts import find_doubts
from notestore.text.merge.folding import Folded, fold
from notestore.text.merge.items import OURS, THEIRS, Disputes, Item, Key
from notestore.text.merge.line_ends import LineEnds
from notestore.text.merge.lone_edits import apply_lone_edits
from notestore.text.merge.long_lines import LongLines
from notestore.text.merge.matching import Matching
from notestore.text.merge.nesting import doubt_nesting
from notestore.text.merge.paragraphs import match_lines
from notestore.text.merge.passages import Passages
from notestore.text.merge.sequences import pick
from notestore.text.merge.tree import Tree
from notestore.text.work_budget import spend, spend_on_bytes

__all__ = ["MergeConflict", "Merged", "Side", "later_edit", "merge"]

Side = Literal["ours", "theirs"]

_EFFORT_OF_A_LINE = 10
_CHARS_IN_A_UNIT = 3
_MANY_LINES = 6000
"""With more lines than this left to read in the three versions, lone edits are applied first."""
_MOST_LINES = 450_000
"""With more than this left even then, reading them would take too much memory, so the note conflicts."""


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
    # One more of a line that is there already is the only change that two sides may mean twice.
    if ours == theirs and set(base.splitlines()) != set(ours.splitlines()):
        return Merged(ours, [])
    saved = LineEnds(base, ours, theirs)
    long_lines = LongLines(saved.plain)
    texts, applied = long_lines.shortened, None
    pieces = fold(*texts, most_lines=_MANY_LINES)
    if sum(map(len, pieces)) > _MANY_LINES:
        applied = apply_lone_edits(texts)
        pieces = fold(*(texts := applied.texts))
    if sum(map(len, pieces)) > _MOST_LINES:
        takes_theirs = (prefer if isinstance(prefer, str) else next(iter(prefer), "ours")) == "theirs"
        return Merged(theirs if takes_theirs else ours, [MergeConflict(base, ours, theirs, 1, 1, 1)])
    unfolded = "\n".join(
        line for each in pieces for line in each if not isinstance(line, Folded) and line.strip()
    )
    spend(_EFFORT_OF_A_LINE * unfolded.count("\n") + len(unfolded) // _CHARS_IN_A_UNIT)
    with turn_for(unfolded):
        matchings = match_lines(pieces)
        default = THEIRS if prefer == "theirs" else OURS
        text, tree, last = _merge(matchings, texts, lambda _: default)
        groups = grouped(tree.disputes)
        if applied and groups:
            shown = [long_lines.expand(each) for each in texts]
            conflicts = [_renumbered(each, applied.line_before) for each in describe(tree, groups, shown)]
        else:
            conflicts = describe(tree, groups, saved.versions)
        if not isinstance(prefer, str) and "theirs" in prefer:
            chosen = zip(groups, prefer, strict=False)
            theirs_win = {key for keys, side in chosen if side == "theirs" for key in keys}
            text, _, last = _merge(matchings, texts, lambda key: THEIRS if key in theirs_win else OURS)
        tree.release()
    return Merged(saved.restore(long_lines.expand(text), last), conflicts)


def _merge(
    matchings: tuple[Matching, Matching], versions: list[str], winner: Callable[[Key], int]
) -> tuple[str, Tree, Item | None]:
    """The merged text, its tree and its last line. If the result is unsound, the whole note conflicts."""
    disputes = Disputes(winner)
    tree = Tree(*matchings, disputes)
    if not tree.has_cycle():
        lines = layout.arrange(tree)
        find_doubts(tree, lines)
        passages = Passages(tree, lines)
        if mended := passages.torn and passages.mended():
            lines = mended
        elif passages.torn:
            disputes.doubt_place(*passages.torn)
        pieces = layout.join(lines, tree.outlines, passages.spacing())
        if not disputes.found:
            checks.doubt_structure(tree, lines, pieces, regrouped=bool(mended))
        for check in (checks.doubt_order, doubt_nesting):
            if not disputes.found:
                check(tree, lines)
        if disputes.found or checks.words_add_up(tree, lines):
            return "\n".join([*pieces, ""]), tree, lines[-1] if lines else None
    disputes.found.clear()
    disputes.about_place.clear()
    return versions[disputes.decide(tree.root)], tree, None


def _renumbered(conflict: MergeConflict, line_before: Callable[[int, int], int]) -> MergeConflict:
    base, ours, theirs = map(
        line_before, range(3), (conflict.base_line, conflict.ours_line, conflict.theirs_line)
    )
    return replace(conflict, base_line=base, ours_line=ours, theirs_line=theirs)
