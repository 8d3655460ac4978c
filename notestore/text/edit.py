"""Edits that name their place by its text, and leave every byte outside it alone."""

from notestore.text.lines import Lines, is_open, line_end, with_line_ends
from notestore.text.work_budget import spend_on_bytes

MAX_MATCHES = 100


class AnchorMismatch(Exception):
    """The text that an edit names is missing or ambiguous. `matches` stops at `MAX_MATCHES`."""

    def __init__(self, message: str, matches: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.matches = matches

    @classmethod
    def counted(cls, subject: str, matches: int) -> "AnchorMismatch":
        if not matches:
            return cls(f"{subject} is not in the note.")
        times = f"at least {matches}" if matches >= MAX_MATCHES else matches
        return cls(f"{subject} stands in the note {times} times.", matches)


def occurrences(text: str, part: str) -> list[int]:
    """Where `part` starts, overlaps included. The cap keeps a repetitive text from costing its square."""
    spend_on_bytes(len(text))
    found: list[int] = []
    at = -1
    while len(found) < MAX_MATCHES and (at := text.find(part, at + 1)) >= 0:
        found.append(at)
    return found


def replace_once(text: str, expect: str, replace: str) -> str:
    """Replace the one place where `expect` stands, in the line ends that the note has there.

    An `expect` that spells out the note's carriage returns is taken literally, and so is its
    replacement: that is how a caller changes line ends on purpose.
    """
    literal = "\r" in expect and expect in text
    plain = text
    if not literal:
        plain, expect = with_line_ends(text, "\n"), with_line_ends(expect, "\n")
    found = occurrences(plain, expect)
    if len(found) != 1:
        raise AnchorMismatch.counted("The expected text", len(found))
    start, end = found[0], found[0] + len(expect)
    if len(plain) != len(text):
        start, end = _offset_in(text, plain, start), _offset_in(text, plain, end)
    if not literal:
        replace = with_line_ends(replace, line_end(text, start))
    return text[:start] + replace + text[end:]


def append(text: str, addition: str) -> str:
    """Add text on a new line, in the note's line ends."""
    end = line_end(text)
    if addition and is_open(text):
        text += end or line_end(addition, 0) or "\n"
    return text + with_line_ends(addition, end)


def _offset_in(text: str, plain: str, offset: int) -> int:
    """The offset in `text` with the line and column that `offset` has in its LF-only form."""
    column = offset - plain.rfind("\n", 0, offset) - 1
    return Lines(text).offset(plain.count("\n", 0, offset)) + column
