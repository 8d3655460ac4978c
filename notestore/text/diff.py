"""Line diffs, as ranges and in git's unified form."""

from collections import Counter
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import compress, pairwise
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.text.large_text_lock import turn_for
from notestore.text.lines import Lines, count_lines

NO_NEWLINE = "\\ No newline at end of file\n"
_CONTEXT = 3
_PART = 1 << 13
"""Bytes for one call. A small request waits for the GIL a dozen times, each time for several such calls."""
_MANY_LINES = 250_000
_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {ord('"'): '\\"', ord("\\"): "\\\\"}


class Hunk(NamedTuple):
    """Old lines that gave way to new lines. Ranges are 0-based and half-open."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def hunks(old: bytes, new: bytes, *, max_cells: int) -> list[Hunk]:
    """Where two UTF-8 texts differ, in order and without context."""
    if old == new:
        return []
    head, tail = _common_lines(old, new)
    skipped = old.count(b"\n", 0, head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_lines, new_lines = count_lines(old), count_lines(new)
    # libgit2 holds the GIL and has no bound of its own, so the budget comes first.
    if old_lines * new_lines > max_cells:
        raise TooLarge(
            f"Comparing {old_lines:,} lines with {new_lines:,} is over the budget of {max_cells:,} cells.",
            hint="Read the two revisions and compare them yourself, or choose revisions closer together.",
            diffTruncated=True,
        )
    if old_lines * new_lines <= 1:
        return [Hunk(skipped, skipped + old_lines, skipped, skipped + new_lines)]
    with turn_for(old, new):
        if new_lines > max(_MANY_LINES, 100 * old_lines):
            return _lopsided(old, new, skipped)
        if old_lines > max(_MANY_LINES, 100 * new_lines):
            return [Hunk(*each[2:], *each[:2]) for each in _lopsided(new, old, skipped)]
        return _compared(old, new, skipped)


def _lopsided(short: bytes, long: bytes, skipped: int) -> list[Hunk]:
    """Show libgit2 only the lines of the long text that could match. Millions would stop every thread."""
    lines = BytesIO(short).readlines()
    room = {line: count + _MANY_LINES // 2 // len(lines) for line, count in Counter(lines).items()}
    kept: list[tuple[int, bytes]] = []
    source, total = BytesIO(long), 0
    while part := source.readlines(_PART):
        for number, line in compress(enumerate(part, total), map(room.__contains__, part)):
            kept.append((number, line))
            room[line] -= 1
            if not room[line]:
                del room[line]
        total += len(part)
    changes = _compared(short, b"".join(line for _, line in kept), 0)
    pairs, at, kept_at = [(-1, -1)], 0, 0
    for each in (*changes, Hunk(len(lines), 0, 0, 0)):
        pairs += ((at + step, kept[kept_at + step][0]) for step in range(each.old_start - at))
        at, kept_at = each.old_end, each.new_end
    return [
        Hunk(skipped + one + 1, skipped + next_one, skipped + other + 1, skipped + next_other)
        for (one, other), (next_one, next_other) in pairwise([*pairs, (len(lines), total)])
        if (next_one, next_other) != (one + 1, other + 1)
    ]


def _compared(old: bytes, new: bytes, skipped: int) -> list[Hunk]:
    # Loading it would be a sixth of the time of a command that compares nothing.
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    found = []
    for hunk in Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT, context_lines=0).hunks:
        # A header counts from 1, except that an empty range names the line before it.
        old_start = skipped + hunk.old_start - bool(hunk.old_lines)
        new_start = skipped + hunk.new_start - bool(hunk.new_lines)
        found.append(Hunk(old_start, old_start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return found


def unified_diff(old: str | None, new: str | None, *, old_file: str, new_file: str, max_cells: int) -> str:
    """A diff for `git apply`, or "" if nothing differs. None stands for a file that does not exist."""
    if old is None:
        old_file = new_file
    elif new is None:
        new_file = old_file
    if old == new and old_file == new_file:
        return ""
    source, target = _quoted(f"a/{old_file}"), _quoted(f"b/{new_file}")
    out = [f"diff --git {source} {target}\n"]
    if old is None:
        source = "/dev/null"
        out.append("new file mode 100644\n")
    elif new is None:
        target = "/dev/null"
        out.append("deleted file mode 100644\n")
    elif old_file != new_file:
        out.append(f"rename from {_quoted(old_file)}\nrename to {_quoted(new_file)}\n")
    old, new = old or "", new or ""
    if changes := hunks(old.encode(), new.encode(), max_cells=max_cells):
        # The tab tells a reader where a name with spaces ends.
        out += (
            f"{mark} {name}\t\n" if " " in name else f"{mark} {name}\n"
            for mark, name in (("---", source), ("+++", target))
        )
        old_lines, new_lines = Lines(old), Lines(new)
        for group in _sharing_context(changes):
            out += _printed(group, old_lines, new_lines)
    return "".join(out)


def _common_lines(old: bytes, new: bytes) -> tuple[int, int]:
    """How many bytes of whole lines the texts share at their start, and then at their end."""
    view, room = memoryview(new), min(len(old), len(new))
    head = _longest(room, lambda low, high: old.startswith(view[low:high], low))
    head = old.rfind(b"\n", 0, head) + 1
    tail = _longest(
        room - head, lambda low, high: old.endswith(view[len(new) - high : len(new) - low], 0, len(old) - low)
    )
    if not all(len(text) == tail or text.endswith(b"\n", 0, len(text) - tail) for text in (old, new)):
        feed = old.find(b"\n", len(old) - tail)
        tail = 0 if feed < 0 else len(old) - feed - 1
    return head, tail


def _longest(limit: int, agree: Callable[[int, int], bool]) -> int:
    """The length of the agreeing run, found by halving so that the bytes are compared in C."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        if agree(low, middle):
            low = middle
        else:
            high = middle - 1
    return low


def _quoted(name: str) -> str:
    escaped = name.translate(_ESCAPES)
    return name if escaped == name else f'"{escaped}"'


def _sharing_context(changes: list[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in changes:
        if groups and hunk.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _printed(group: list[Hunk], old: Lines, new: Lines) -> Iterator[str]:
    first, last = group[0], group[-1]
    lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, old.count - last.old_end)
    at = first.old_start - lead
    source, target = _range(at, last.old_end + trail), _range(first.new_start - lead, last.new_end + trail)
    yield f"@@ -{source} +{target} @@\n"
    for hunk in group:
        yield from _marked(" ", old.cut(at, hunk.old_start))
        yield from _marked("-", old.cut(hunk.old_start, hunk.old_end))
        yield from _marked("+", new.cut(hunk.new_start, hunk.new_end))
        at = hunk.old_end
    yield from _marked(" ", old.cut(at, at + trail))


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: str) -> Iterator[str]:
    if lines:
        yield mark
        # In parts, since no other thread runs during one call.
        bare = lines.removesuffix("\n")
        yield from (bare[at : at + _PART].replace("\n", f"\n{mark}") for at in range(0, len(bare), _PART))
        yield "\n" if lines.endswith("\n") else f"\n{NO_NEWLINE}"
