"""Merging two edits of one line, or of one paragraph that was wrapped anew."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from notestore.text.diff import Hunk
from notestore.text.merge.sequences import differences, pick

# Scripts that put no space between words: each character counts as a word.
_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_SYLLABLES = "\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff\u3040-\u30ff"
_UNSPACED = f"{_IDEOGRAPHS}{_SYLLABLES}\u3001-\u303f\uff01-\uff65"
WORD = re.compile(rf"([^\s|{_UNSPACED}]+|\S)")
_TERM = re.compile(rf"[^\W{_UNSPACED}]+")
_UNSPACED_PAIR = re.compile(rf"(?=([{_IDEOGRAPHS}{_SYLLABLES}]{{2}}))")
_IDEOGRAPH, _SYLLABLE = re.compile(f"[{_IDEOGRAPHS}]"), re.compile(f"[{_SYLLABLES}]")
_MARKER = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[.\][ \t]+)?|#{1,6}[ \t]+)?")
_STRAY_QUOTES = re.compile(r"(?<=[^>\s] )>(?!\S)"), re.compile(r"^> *$", re.MULTILINE)
"""A quote's sign within a line, and one with nothing after it."""
CELL_BORDER = re.compile(r"(?<!\\)\|")
_WHOLE_WORD = 4
_LONGEST_WORD = 6
_JOINTS_TRIED = 100


def terms(text: str) -> set[str]:
    """What two lines are compared by: words without case, and pairs of unspaced characters."""
    found = set(_TERM.findall(text.casefold()))
    return found if text.isascii() else found.union(_UNSPACED_PAIR.findall(text))


@dataclass(slots=True)
class LineMerge:
    """The merged line, with ours and with theirs in the words that conflict."""

    ours: str = ""
    theirs: str = ""
    shared: list[tuple[str, str]] = field(default_factory=list)
    """The old and the new text of each change that both sides made."""

    def add(self, base: str, ours: str, theirs: str) -> None:
        """Append a part that only one side may change."""
        self.ours += pick(base, ours, theirs)
        self.theirs += pick(base, theirs, ours)
        if ours == theirs != base:
            self.shared.append((base, ours))


def merge_whole(base: str, ours: str, theirs: str) -> LineMerge:
    """For a line that only one side may change, such as one of code."""
    merged = LineMerge()
    merged.add(base, ours, theirs)
    return merged


def merge_cells(base: str, ours: str, theirs: str) -> LineMerge:
    rows = [CELL_BORDER.split(row) for row in (base, ours, theirs)]
    if len({len(row) for row in rows}) > 1:
        return merge_whole(base, ours, theirs)
    merged = LineMerge()
    for at, cells in enumerate(zip(*rows, strict=True)):
        merged.add(*["|" if at else ""] * 3)
        old, one, other = (cell.strip() for cell in cells)
        # Padding a cell is no edit of it.
        if one == old or other in (old, one):
            cell = cells[2] if one == old != other else pick(*cells) if one == old else cells[1]
            merged.add(cell, cell, cell)
            merged.shared += [(old, one)] * (one == other != old)
        else:
            merged.add(*cells)
    return merged


class _Words(NamedTuple):
    words: list[str]
    spaces: list[str]
    """What stands before each word, and after the last."""

    def between(self, start: int, end: int) -> str:
        """The words of a range, with the space on both sides."""
        spaced = zip(self.spaces[start:end], self.words[start:end], strict=True)
        return "".join(space + word for space, word in spaced) + self.spaces[end]


class _Change(NamedTuple):
    start: int
    end: int
    side: int
    growth: int


def merge_words(base: str, ours: str, theirs: str) -> LineMerge:
    """For prose. The changes of both sides are grouped, and a group with changes of both conflicts."""
    merged = LineMerge()
    markers = [match[0] if (match := _MARKER.match(text)) else "" for text in (base, ours, theirs)]
    merged.add(*markers)
    parts = [WORD.split(text[len(mark) :]) for text, mark in zip((base, ours, theirs), markers, strict=True)]
    versions = [_Words(each[1::2], each[::2]) for each in parts]
    old = versions[0].words
    changes = sorted(
        _Change(*_reach(hunk, old, versions[side].words), side, _growth(hunk))
        for side in (1, 2)
        for hunk in differences(old, versions[side].words)
    )
    one, other = [merged.ours], [merged.theirs]
    at, shifts = 0, [0, 0, 0]
    gained: list[set[str]] = [set(), set(), set()]
    for group in [*_touching(changes, old), []]:
        start = group[0].start if group else len(old)
        # Between changes only the spaces can differ, as where a paragraph was wrapped anew.
        spaces = (each.spaces[at + by : start + by + 1] for each, by in zip(versions, shifts, strict=True))
        kept = _Words(old[at:start], list(map(pick, *spaces)))
        if len(one) > 1:
            kept.spaces[0] = ""
        if group:
            kept.spaces[-1] = ""
        one.append(kept.between(0, start - at))
        other.append(one[-1])
        if not group:
            break
        at = max(change.end for change in group)
        starts = [start + by for by in shifts]
        for change in group:
            shifts[change.side] += change.growth
        texts = [each.between(low, at + by) for each, low, by in zip(versions, starts, shifts, strict=True)]
        if len({change.side for change in group}) == 1:
            side = group[0].side
            texts[side] = _respaced(texts[side], texts[0], texts[3 - side])
            texts[3 - side] = texts[0]
            gained[side] |= terms(texts[side]) - terms(texts[0])
        elif WORD.findall(texts[1]) == WORD.findall(texts[2]):
            texts[2] = texts[1]
        part = merge_whole(*texts)
        one.append(part.ours)
        other.append(part.theirs)
        merged.shared += part.shared
    lost = (terms(before) - terms(after) for before, after in merged.shared)
    if any(is_mostly_in(each, found) for each in lost for found in gained):
        # Both took these words from their place, but one side only moved them along the line.
        return merge_whole(base, ours, theirs)
    merged.ours, merged.theirs = "".join(one), "".join(other)
    for stray in _STRAY_QUOTES if ">" in merged.ours else ():
        strays = [len(stray.findall(text)) for text in (merged.ours, ours, theirs)]
        if strays[0] > max(strays[1:]):
            # One side quoted the lines, and the other wrapped them anew.
            return merge_whole(base, ours, theirs)
    return merged


def is_mostly_in(lost: set[str], found: set[str]) -> bool:
    """Whether `found` has at least half of the `lost` terms, by length."""
    return 2 * sum(map(len, lost & found)) >= sum(map(len, lost)) > 0


def without_marker(line: str) -> str:
    """A line less its indent and its bullet, number, checkbox or heading signs."""
    return _MARKER.sub("", line, count=1)


def _respaced(changed: str, base: str, other: str) -> str:
    """Changed words, with the line breaks that the other side has put around them or taken away."""
    edges = [(text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]) for text in (base, other)]
    if edges[0] == edges[1] or not all((*edges[0], *edges[1])):
        return changed
    if not changed.strip():
        return changed and max(edges[1], key=lambda space: "\n" in space)
    return edges[1][0] + changed.strip() + edges[1][1]


def _growth(hunk: Hunk) -> int:
    return (hunk.new_end - hunk.new_start) - (hunk.old_end - hunk.old_start)


def _reach(hunk: Hunk, old: list[str], new: list[str]) -> tuple[int, int]:
    """The old words that a change may concern. Among repeated words, it could be any of them."""
    start, end = hunk.old_start, hunk.old_end
    if start < end and hunk.new_start < hunk.new_end:
        return start, end
    block = old[start:end] or new[hunk.new_start : hunk.new_end]
    while start and old[start - 1] == block[(start - 1 - hunk.old_start) % len(block)]:
        start -= 1
    while end < len(old) and old[end] == block[(end - hunk.old_end) % len(block)]:
        end += 1
    return start, end


def _touching(changes: list[_Change], old: list[str]) -> list[list[_Change]]:
    """Group the changes that have no whole word between them."""
    groups: list[list[_Change]] = []
    end = 0
    for change in changes:
        between = old[end : min(change.start, end + _WHOLE_WORD)]
        if groups and sum(map(_share_of_a_word, between)) < _WHOLE_WORD:
            groups[-1].append(change)
        else:
            groups.append([change])
        end = max(end, change.end)
    return groups


def _share_of_a_word(word: str) -> int:
    return 2 if _IDEOGRAPH.match(word) else 1 if _SYLLABLE.match(word) else _WHOLE_WORD


def is_rewrapped(old: list[str], new: list[str]) -> bool:
    """Whether words passed from one line of a paragraph to the next."""

    def joints(lines: list[str]) -> set[str]:
        return {_first_word(one[::-1])[::-1] + _first_word(other) for one, other in pairwise(lines)}

    def within(lines: list[str]) -> str:
        return "\n".join("".join(line.split()) for line in lines)

    if set(old) <= set(new) or set(new) <= set(old):
        return False
    sides = ((joints(old), within(old), within(new)), (joints(new), within(new), within(old)))
    return any(
        other.count(joint) > own.count(joint)
        for found, own, other in sides
        for joint in sorted(found)[:_JOINTS_TRIED]
    )


def _first_word(line: str) -> str:
    return line.split()[0][:_LONGEST_WORD]
