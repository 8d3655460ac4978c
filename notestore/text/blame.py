"""Following the lines of a text into an older version of it."""

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from notestore.text.diff import hunks
from notestore.text.lines import close_last_lines, count_lines
from notestore.text.work_budget import spend

Numbers: TypeAlias = "array[int]"
"""One for each line. An array takes a tenth of a list's memory, and a note can have millions of lines."""

_UNTRACED = -1
_PART = 10_000


def numbers(values: Iterable[int] = ()) -> Numbers:
    return array("q", values)


@dataclass(slots=True)
class Trace:
    """Some lines of one version. Each has an heir: the line of the newest version that it lives on as."""

    heirs: Numbers
    count: int

    @classmethod
    def of_all(cls, lines: int) -> "Trace":
        heirs = numbers()
        # In parts, since no other thread runs during one call.
        for start in range(0, lines, _PART):
            heirs.extend(range(start, min(lines, start + _PART)))
        return cls(heirs, lines)

    @classmethod
    def of_none(cls, lines: int) -> "Trace":
        return cls(numbers([_UNTRACED]) * lines, 0)

    def lines(self) -> Iterator[tuple[int, int]]:
        """Each traced line's index, and its heir."""
        left, at = self.count, 0
        untraced = numbers([_UNTRACED]) * 64
        while left:
            # Most revisions write few lines of many, so blocks without any are passed over in C.
            if (block := self.heirs[at : at + len(untraced)]) != untraced:
                found = [(line, heir) for line, heir in enumerate(block, at) if heir != _UNTRACED]
                left -= len(found)
                yield from found
            at += len(untraced)

    def through(
        self, older: bytes, newer: bytes, max_cells: int, *, edited: bool = False
    ) -> tuple["Trace", "Trace"]:
        """Split a trace of `newer` by a diff: the lines that `older` has too, as it has them, and the rest.

        With `edited`, a changed line counts as the one that it replaced.
        """
        found, rest, at = numbers(), Trace.of_none(len(self.heirs)), 0
        for hunk in hunks(*close_last_lines(older, newer), max_cells=max_cells):
            removed = hunk.old_end - hunk.old_start
            paired = min(removed, hunk.new_end - hunk.new_start) if edited else 0
            start, end = hunk.new_start + paired, hunk.new_end
            found += self.heirs[at:start] + numbers([_UNTRACED]) * (removed - paired)
            rest.heirs[start:end] = added = self.heirs[start:end]
            rest.count += len(added) - added.count(_UNTRACED)
            at = end
        return Trace(found + self.heirs[at:], self.count - rest.count), rest

    def by_content(self, older: bytes, newer: bytes) -> tuple["Trace", "Trace"]:
        """Like `through`, but a line is found wherever `older` has its text."""
        spend((count_lines(older) + len(self.heirs)) // 4)
        texts = newer.split(b"\n")
        wanted: defaultdict[bytes, deque[int]] = defaultdict(deque)
        for line, _ in self.lines():
            wanted[texts[line].removesuffix(b"\r")].append(line)
        found, rest = Trace.of_none(count_lines(older)), Trace(self.heirs[:], self.count)
        for index, text in enumerate(older.split(b"\n")[: len(found.heirs)]):
            if lines := wanted.get(text.removesuffix(b"\r")):
                line = lines.popleft()
                found.heirs[index], rest.heirs[line] = rest.heirs[line], _UNTRACED
                found.count, rest.count = found.count + 1, rest.count - 1
        return found, rest

    def absorb(self, other: "Trace") -> list[tuple[int, int]]:
        """Take in another trace of the same version. Where both have a line, return their two heirs."""
        twins = []
        for line, heir in other.lines():
            if self.heirs[line] == _UNTRACED:
                self.heirs[line] = heir
                self.count += 1
            else:
                twins.append((heir, self.heirs[line]))
        return twins
