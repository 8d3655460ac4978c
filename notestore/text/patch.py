"""Applying a unified diff: every hunk in its one right place, or none of them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from notestore.text.edit import AnchorMismatch, occurrences
from notestore.text.large_text_lock import turn_for
from notestore.text.lines import Lines, is_open, line_end, split_lines, with_line_ends, without_end
from notestore.text.patch_syntax import PatchHunk, invalid_patch, parse_patch
from notestore.text.work_budget import spend

_FEW_PLACES = 16
_FEW_HUNKS = 8
_EFFORT_OF_A_LINE = 2
_EFFORT_OF_A_HUNK = 20


class _Splice(NamedTuple):
    start: int
    end: int
    lines: list[str]


def apply_patch(text: str, patch: str, *, rebasing: bool) -> str:
    """The patched text. File names in the patch are ignored.

    A hunk goes where its header says if its lines are there, and otherwise to the only place that
    has them. When `rebasing`, the patch was made from another text and its numbers count for nothing.
    """
    spend(_EFFORT_OF_A_LINE * patch.count("\n") + _EFFORT_OF_A_HUNK * patch.count("\n@@"))
    with turn_for(patch):
        return _patched(text, patch, rebasing)


def _patched(text: str, patch: str, rebasing: bool) -> str:
    parsed = parse_patch(patch)
    if parsed.creates and text:
        raise AnchorMismatch("The patch creates the note, but the note already has text.")
    note = _Note(text, indexed=len(parsed.hunks) > _FEW_HUNKS)
    splices: list[_Splice] = []
    ends_open = is_open(text)
    for number, hunk in enumerate(parsed.hunks, 1):
        start = note.place(hunk, f"hunk {number}", rebasing=rebasing)
        splices += note.splices(hunk, start)
        # Writers forget the marker, so the final newline changes only where the two sides differ on it.
        if start + len(hunk.old) == note.lines.count and _ends_open(hunk.old) != _ends_open(hunk.new):
            ends_open = _ends_open(hunk.new)
    patched = _joined(_spliced(note.lines, splices), note.end or "\n", ends_open=ends_open)
    if parsed.deletes and patched:
        raise AnchorMismatch("The patch deletes the note, but the note has text that it does not name.")
    if parsed.hunks and patched == text:
        raise AnchorMismatch("The patch would leave the note as it is.")
    return patched


class _Note:
    """A note's lines, searched without regard to their ends."""

    def __init__(self, text: str, *, indexed: bool) -> None:
        """With `indexed`, lines are looked up in a table, which pays only for a patch of many hunks."""
        self.lines = Lines(text)
        self.end = line_end(text)
        # Each line stands between two line feeds, so line n here is the note's line n - 1.
        self._flat = Lines("\n" + with_line_ends(text, "\n") + "\n" * is_open(text))
        self._indexed = indexed

    def place(self, hunk: PatchHunk, name: str, *, rebasing: bool) -> int:
        wanted = [without_end(line) for line in hunk.old]
        flat = "\n".join(["", *wanted, ""])
        if not rebasing:
            if hunk.start is not None and self._holds(flat, hunk.start):
                return hunk.start
            last = self.lines.count - len(wanted)
            if _ends_open(hunk.old) and self._holds(flat, last) and self._lines(hunk, last) == hunk.old:
                return last
        if not wanted:
            if self.lines.count:
                raise AnchorMismatch(f"There is no context in {name} to say where its lines go.")
            return 0
        starts = self._likely_starts(wanted) if self._indexed else None
        if starts is None:
            found = occurrences(self._flat.text, flat)
        else:
            found = [start for start in starts if self._holds(flat, start)]
        if len(found) != 1:
            raise AnchorMismatch.counted(f"The context of {name}", len(found))
        return self._flat.text.count("\n", 0, found[0]) if starts is None else found[0]

    def splices(self, hunk: PatchHunk, start: int) -> Iterator[_Splice]:
        """The hunk's runs of changed lines. Context is left out, so it keeps the note's own bytes."""
        # A hunk that has the note's line ends right also means the ones that it adds.
        agree = [
            said == line
            for said, line in zip(hunk.old, self._lines(hunk, start), strict=True)
            if said.endswith("\n") and line.endswith("\n")
        ]
        literal = bool(agree) and all(agree)
        for is_context, group in groupby(hunk.lines, key=lambda line: line[0] == " "):
            run = list(group)
            end = None if literal else line_end(self.lines.text, self.lines.offset(start + 1) - 1)
            added = [with_line_ends(text, end) for mark, text in run if mark == "+"]
            stop = start + len(run) - len(added)
            if not is_context:
                yield _Splice(start, stop, added)
            start = stop

    def _lines(self, hunk: PatchHunk, start: int) -> list[str]:
        return split_lines(self.lines.cut(start, start + len(hunk.old)))

    def _holds(self, flat: str, start: int) -> bool:
        if not 0 <= start <= self.lines.count:
            return False
        return self._flat.text.startswith(flat, self._flat.offset(start + 1) - 1)

    def _likely_starts(self, wanted: list[str]) -> list[int] | None:
        """Where a hunk may start, by its rarest line. None if there are too many places to try each."""
        offset = min(range(len(wanted)), key=lambda index: len(self._places[wanted[index]]))
        rarest = self._places[wanted[offset]]
        spend(min(len(rarest), _FEW_PLACES) * _EFFORT_OF_A_LINE)
        return [place - offset for place in rarest] if len(rarest) <= _FEW_PLACES else None

    @cached_property
    def _places(self) -> defaultdict[str, list[int]]:
        places = defaultdict(list)
        with turn_for(self._flat.text):
            for index, line in enumerate(self._flat.text.split("\n")[1:-1]):
                places[line].append(index)
        return places


def _ends_open(lines: list[str]) -> bool:
    return bool(lines) and is_open(lines[-1])


def _spliced(lines: Lines, splices: list[_Splice]) -> list[str]:
    """The text with the splices made, as runs of whole lines of which none is empty."""
    runs: list[str] = []
    previous = _Splice(-1, 0, [])
    for splice in sorted(splices):
        if splice.start < previous.end or splice.end == previous.start:
            raise invalid_patch("Two hunks of the patch change the same place.")
        runs += [lines.cut(previous.end, splice.start), *splice.lines]
        previous = splice
    return [run for run in (*runs, lines.cut(previous.end, lines.count)) if run]


def _joined(runs: list[str], end: str, *, ends_open: bool) -> str:
    ended = [run if run.endswith("\n") else run + end for run in runs]
    if ends_open and runs:
        # A blank line is nothing but its end, and would vanish without it.
        bare = without_end(runs[-1])
        ended[-1] = bare if is_open(bare) else runs[-1]
    return "".join(ended)
