"""Applying a unified diff: every hunk in its one right place, or none of them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.text.edit import AnchorMismatch, occurrences
from notestore.text.lines import is_open, line_end, split_lines, with_line_ends, without_end
from notestore.text.patch_syntax import PatchHunk, invalid_patch, parse_patch
from notestore.text.turns import turn_for

_FEW_PLACES = 16
_MAX_SCANNED_CHARS = 2**27


class _Splice(NamedTuple):
    start: int
    end: int
    lines: list[str]


def apply_patch(text: str, patch: str, *, rebasing: bool) -> str:
    """The patched text. File names in the patch are ignored.

    A hunk goes where its header says if its lines are there, and otherwise to the only place that
    has them. When `rebasing`, the patch was made from another text and its numbers count for nothing.
    """
    with turn_for(text, patch):
        return _patched(text, patch, rebasing)


def _patched(text: str, patch: str, rebasing: bool) -> str:
    parsed = parse_patch(patch)
    if parsed.creates and text:
        raise AnchorMismatch("The patch creates the note, but the note already has text.")
    note = _Note(text)
    splices: list[_Splice] = []
    ends_open = is_open(text)
    for number, hunk in enumerate(parsed.hunks, 1):
        start = note.place(hunk, f"hunk {number}", rebasing=rebasing)
        splices += note.splices(hunk, start)
        # Writers forget the marker, so the final newline changes only where the two sides differ on it.
        if start + len(hunk.old) == len(note.lines) and _ends_open(hunk.old) != _ends_open(hunk.new):
            ends_open = _ends_open(hunk.new)
    patched = _joined(_spliced(note.lines, splices), note.end or "\n", ends_open=ends_open)
    if parsed.deletes and patched:
        raise AnchorMismatch("The patch deletes the note, but the note has text that it does not name.")
    if parsed.hunks and patched == text:
        raise AnchorMismatch("The patch would leave the note as it is.")
    return patched


class _Note:
    """A note's lines, searched without regard to their ends."""

    def __init__(self, text: str) -> None:
        self.lines = split_lines(text)
        self.end = line_end(text)
        self._bare = [without_end(line) for line in self.lines]
        self._scanned = 0

    def place(self, hunk: PatchHunk, name: str, *, rebasing: bool) -> int:
        wanted = [without_end(line) for line in hunk.old]
        if not rebasing:
            if hunk.start is not None and self._holds(wanted, hunk.start):
                return hunk.start
            if _ends_open(hunk.old) and self.lines[-len(wanted) :] == hunk.old:
                return len(self.lines) - len(wanted)
        if not wanted:
            if self.lines:
                raise AnchorMismatch(f"There is no context in {name} to say where its lines go.")
            return 0
        found = self._search(wanted)
        if len(found) != 1:
            raise AnchorMismatch.counted(f"The context of {name}", len(found))
        return found[0]

    def splices(self, hunk: PatchHunk, start: int) -> Iterator[_Splice]:
        """The hunk's runs of changed lines. Context is left out, so it keeps the note's own bytes."""
        here = self.lines[start : start + len(hunk.old)]
        # A hunk that has the note's line ends right also means the ones that it adds.
        agree = [
            said == line
            for said, line in zip(hunk.old, here, strict=True)
            if said.endswith("\n") and line.endswith("\n")
        ]
        literal = bool(agree) and all(agree)
        for is_context, group in groupby(hunk.lines, key=lambda line: line[0] == " "):
            run = list(group)
            end = None if literal else line_end("".join(self.lines[start : start + 1])) or self.end
            added = [with_line_ends(text, end) for mark, text in run if mark == "+"]
            stop = start + len(run) - len(added)
            if not is_context:
                yield _Splice(start, stop, added)
            start = stop

    def _holds(self, wanted: list[str], start: int) -> bool:
        return 0 <= start <= len(self._bare) and self._bare[start : start + len(wanted)] == wanted

    def _search(self, wanted: list[str]) -> list[int]:
        offset = min(range(len(wanted)), key=lambda index: len(self._places[wanted[index]]))
        rarest = self._places[wanted[offset]]
        if len(rarest) <= _FEW_PLACES:
            return [place - offset for place in rarest if self._holds(wanted, place - offset)]
        # Trying each of many places would cost their number times the hunk's length; a scan is linear.
        self._scanned += len(self._flat)
        if self._scanned > _MAX_SCANNED_CHARS:
            raise TooLarge(
                "The patch has too many hunks whose lines all stand many times in the note.",
                hint="Send it against the head revision with the right line numbers, or in smaller parts.",
            )
        found = occurrences(self._flat, "\n".join(["", *wanted, ""]))
        return [self._flat.count("\n", 0, at) for at in found]

    @cached_property
    def _places(self) -> defaultdict[str, list[int]]:
        places = defaultdict(list)
        for index, line in enumerate(self._bare):
            places[line].append(index)
        return places

    @cached_property
    def _flat(self) -> str:
        return "\n".join(["", *self._bare, ""])


def _ends_open(lines: list[str]) -> bool:
    return bool(lines) and is_open(lines[-1])


def _spliced(lines: list[str], splices: list[_Splice]) -> list[str]:
    out: list[str] = []
    previous = _Splice(-1, 0, [])
    for splice in sorted(splices):
        if splice.start < previous.end or splice.end == previous.start:
            raise invalid_patch("Two hunks of the patch change the same place.")
        out += lines[previous.end : splice.start]
        out += splice.lines
        previous = splice
    return out + lines[previous.end :]


def _joined(lines: list[str], end: str, *, ends_open: bool) -> str:
    ended = [line if line.endswith("\n") else line + end for line in lines]
    if ends_open and lines:
        # A blank line is nothing but its end, and would vanish without it.
        ended[-1] = without_end(lines[-1]) or lines[-1]
    return "".join(ended)
