"""Comparing and merging the order of things."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from notestore.text.diff import Hunk

T = TypeVar("T", bound=Hashable)
Value = TypeVar("Value")

_MOST_CELLS = 40_000
_MOST_PASSES = 4
_MOST_REORDERED = 5_000


def pick(base: Value, ours: Value, theirs: Value) -> Value:
    """The value of the side that changed it, or ours if both did."""
    return theirs if ours == base else ours


def unique_pairs(old: Sequence[T], new: Sequence[T]) -> list[tuple[int, int]]:
    """The positions of each value that stands once in both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {value: at for at, value in enumerate(new)}
    return [(at, places[each]) for at, each in enumerate(old) if in_old[each] == 1 == in_new.get(each)]


def in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that do not cross, of pairs that are sorted by their first."""
    ends: list[int] = []
    last: list[int] = []
    previous = []
    for at, (_, second) in enumerate(pairs):
        length = bisect_left(ends, second)
        previous.append(last[length - 1] if length else -1)
        ends[length : length + 1], last[length : length + 1] = [second], [at]
    found = []
    at = last[-1] if last else -1
    while at >= 0:
        found.append(pairs[at])
        at = previous[at]
    return found[::-1]


def differences(old: Sequence[T], new: Sequence[T]) -> list[Hunk]:
    """Where two sequences differ. A long stretch with nothing unique in it counts as one difference."""
    return list(_differences(old, new, Hunk(0, len(old), 0, len(new)), _MOST_PASSES))


def _differences(old: Sequence[T], new: Sequence[T], within: Hunk, passes: int) -> Iterator[Hunk]:
    start, end, new_start, new_end = within
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    removed, added = old[start:end], new[new_start:new_end]
    if len(removed) * len(added) > _MOST_CELLS and passes:
        # Runs of three are unique where single words are not.
        runs = [list(zip(each, each[1:], each[2:], strict=False)) for each in (removed, added)]
        if anchors := in_order(unique_pairs(*runs)):
            at, new_at = start, new_start
            for one, other in [*anchors, (len(removed), len(added))]:
                if (at, new_at) != (start + one, new_start + other):
                    yield from _differences(
                        old, new, Hunk(at, start + one, new_at, new_start + other), passes - 1
                    )
                at, new_at = start + one + 1, new_start + other + 1
            return
    if 1 < len(removed) * len(added) <= _MOST_CELLS:
        for tag, one, two, three, four in SequenceMatcher(None, removed, added, False).get_opcodes():
            if tag != "equal":
                yield Hunk(start + one, start + two, new_start + three, new_start + four)
    elif removed or added:
        yield Hunk(start, end, new_start, new_end)


def reordered_stretches(base: list[T], ours: list[T], theirs: list[T]) -> Iterator[slice]:
    """Cut three orders of the same things wherever all have the same things before the cut."""
    places = {each: at for at, each in enumerate(base)}
    start = reach = 0
    for at, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        reach = max(reach, places[one], places[other])
        if reach == at:
            yield slice(start, at + 1)
            start = at + 1


def merge_order(base: list[T], ours: list[T], theirs: list[T]) -> list[T] | None:
    """The order in which every pair that either side swapped is swapped, if there is one.

    Comparing pairs needs no guess about which of two things was the one that moved.
    """
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if len(base) > _MOST_REORDERED:
        return None
    bits = {each: 1 << at for at, each in enumerate(base)}
    swapped = dict.fromkeys(base, 0)
    for side in (ours, theirs):
        earlier = 0
        for each in side:
            swapped[each] |= earlier ^ (bits[each] - 1)
            earlier |= bits[each]
    ranks = {(swapped[each] ^ (bits[each] - 1)).bit_count(): each for each in base}
    return [ranks[at] for at in range(len(base))] if len(ranks) == len(base) else None
