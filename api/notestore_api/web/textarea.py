"""Restore the line ends and NULs that a textarea changes.

A textarea turns every line end, and a lone carriage return, into one kind, and NUL into U+FFFD.
"""

import re
from collections import defaultdict, deque

from notestore.errors import TooLarge
from notestore.text.diff import Hunk, hunks
from notestore.text.lines import line_end

_END = re.compile(r"(\r\n|\r|\n)")


def as_shown(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\x00", "\ufffd")


def as_stored(original: str, typed: str, max_cells: int) -> str:
    """`typed`, with the original bytes of every line that was not touched. Others end as their neighbour."""
    shown, typed = as_shown(original), as_shown(typed)
    if shown == original:
        return typed
    parts = _END.split(original)
    bodies, ends, lines = parts[::2], [*parts[1::2], ""], typed.split("\n")
    try:
        changes = hunks(f"{shown}\n".encode(), f"{typed}\n".encode(), max_cells=max_cells)
    except TooLarge:
        changes = [Hunk(0, len(bodies), 0, len(lines))]
    # A line that was moved is not touched either.
    left: defaultdict[str, deque[int]] = defaultdict(deque)
    for change in changes:
        for index in range(change.old_start, change.old_end):
            left[as_shown(bodies[index])].append(index)
    usual = line_end(original) or "\n"
    stored: list[tuple[str, str]] = []
    at = 0
    for change in changes:
        stored += zip(bodies[at : change.old_start], ends[at : change.old_start], strict=True)
        for offset, line in enumerate(lines[change.new_start : change.new_end]):
            if sources := left.get(line):
                stored.append((bodies[source := sources.popleft()], ends[source]))
            else:
                stored.append((line, ends[max(min(change.old_start + offset, change.old_end - 1), 0)]))
        at = change.old_end
    stored += zip(bodies[at:], ends[at:], strict=True)
    written = [""]
    for body, end in stored[:-1]:
        line = body + (end or usual)
        # A blank line's feed would join a lone carriage return before it, and the line be lost.
        written.append("\r\n" if line == "\n" and written[-1].endswith("\r") else line)
    return "".join(written) + stored[-1][0]
