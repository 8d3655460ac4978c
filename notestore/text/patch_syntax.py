"""Reading a unified diff, as git writes it or as a language model does.

unidiff needs file headers and trusts a hunk's counts, dropping the lines beyond them without a
word. So each hunk is cut out and recounted here before unidiff sees it.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from unidiff.patch import PatchSet

from notestore.errors import InvalidPatch
from notestore.text.diff import NO_NEWLINE
from notestore.text.lines import is_open, split_lines, with_line_ends

_NUMBERS = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@")
_HINT = (
    "Give a unified diff of one note: a line `@@`, then lines that each start with a space (context), "
    "`-` (removed) or `+` (added). Or use expect and replace."
)


@dataclass(frozen=True, slots=True)
class PatchHunk:
    start: int | None
    """The 0-based line that its header names, if it names one."""
    lines: list[tuple[str, str]]
    """Each line's mark and text."""
    old: list[str]
    new: list[str]


@dataclass(frozen=True, slots=True)
class ParsedPatch:
    hunks: list[PatchHunk]
    creates: bool
    deletes: bool


def invalid_patch(message: str) -> InvalidPatch:
    return InvalidPatch(message, hint=_HINT)


def parse_patch(patch: str) -> ParsedPatch:
    lines = _unwrapped(patch)
    starts = [index for index, line in enumerate(lines) if line.startswith("@@")]
    header = lines[: starts[0]] if starts else lines

    def stated(*prefixes: str) -> int:
        return sum(line.startswith(prefixes) for line in header)

    if max(stated("diff "), stated("--- "), stated("+++ ")) > 1:
        raise invalid_patch("The patch changes more than one file.")
    creates = bool(stated("--- /dev/null", "new file mode "))
    deletes = bool(stated("+++ /dev/null", "deleted file mode "))
    # This is how git writes a plain rename, and the creation or deletion of an empty file.
    needs_no_hunk = stated("diff --git ") and (creates or deletes or stated("rename to "))
    if not starts and not needs_no_hunk:
        raise invalid_patch("The patch has no hunk: no line starts with @@.")
    if stated("-", "+") > stated("--- ", "+++ ") or stated("Binary files ", "GIT binary patch"):
        raise invalid_patch("The patch has changes outside any hunk.")
    hunks = [
        _hunk(lines[start], lines[start + 1 : end], last=end == len(lines))
        for start, end in pairwise([*starts, len(lines)])
    ]
    changing = [hunk for hunk in hunks if hunk.old != hunk.new]
    if hunks and not changing:
        raise invalid_patch("The patch changes nothing.")
    return ParsedPatch(changing, creates, deletes)


def _unwrapped(patch: str) -> list[str]:
    """The patch's lines, each ended, without what it picked up on the way."""
    # Carriage returns on a hunk header come from the sender's platform, not from the note.
    if re.search(r"^@@.*\r\n", patch, re.MULTILINE):
        patch = with_line_ends(patch, "\n")
    if patch.lstrip().startswith("```"):
        patch = re.sub(r"^```+\Z", "", patch.rstrip(), flags=re.MULTILINE)
    return split_lines(patch + "\n" if is_open(patch) else patch)


def _hunk(header: str, body: list[str], *, last: bool) -> PatchHunk:
    numbers = _NUMBERS.match(header)
    claimed = (int(numbers[2] or 1), int(numbers[3] or 1)) if numbers else (0, 0)
    # Editors strip the space from an empty context line. At a hunk's end such a line is padding,
    # unless the header counts it.
    padding = 0
    while body and body[-1] == "\n":
        body.pop()
        padding += 1
    body = [" \n" if line == "\n" else NO_NEWLINE if line.startswith("\\ ") else line for line in body]
    for line in body:
        if line.startswith("diff "):
            raise invalid_patch("The patch changes more than one file.")
        if line[0] not in " -+" and line != NO_NEWLINE:
            raise invalid_patch(f"The hunk line {line[:-1][:60]!r} starts with none of a space, - and +.")
    old_count, new_count = sum(line[0] in " -" for line in body), sum(line[0] in " +" for line in body)
    if 0 <= (missing := claimed[0] - old_count) <= padding and missing == claimed[1] - new_count:
        body += [" \n"] * missing
        old_count, new_count = claimed
    elif not last and [line[:4] for line in body[-2:]] == ["--- ", "+++ "]:
        raise invalid_patch("The patch changes more than one file.")
    lines = _parsed(body, old_count, new_count)
    old = [text for mark, text in lines if mark != "+"]
    new = [text for mark, text in lines if mark != "-"]
    if any(is_open(text) for side in (old, new) for text in side[:-1]):
        raise invalid_patch("The patch goes on after a line that it marks as the last.")
    # An empty range names the line before it. A header that claims lines where the hunk has none
    # could mean either side of that line.
    start = int(numbers[1]) - bool(old) if numbers and (old or not claimed[0]) else None
    return PatchHunk(start, lines, old, new)


def _parsed(body: list[str], old_count: int, new_count: int) -> list[tuple[str, str]]:
    (file,) = PatchSet(["--- a\n", "+++ b\n", f"@@ -1,{old_count} +1,{new_count} @@\n", *body])
    lines: list[tuple[str, str]] = []
    for line in file[0]:
        if line.line_type != "\\":
            lines.append((line.line_type, line.value))
        elif lines and lines[-1][1].endswith("\n") and lines[-1][1] != "\n":
            mark, text = lines.pop()
            lines.append((mark, text[:-1]))
        else:
            raise invalid_patch("A `\\ No newline` marker follows no line of text.")
    return lines
