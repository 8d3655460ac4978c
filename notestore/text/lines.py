"""Lines and their ends. Only a line feed ends a line, so `str.splitlines` is never right here."""

from bisect import bisect_right

from notestore.text.work_budget import spend_on_bytes

_BLOCK_CHARS = 1024


class Lines:
    """A text's lines by number, from 0. A string for each of millions would cost a second and 300 MB."""

    def __init__(self, text: str) -> None:
        spend_on_bytes(len(text))
        self.text = text
        self._offsets: list[int] = []
        self._numbers: list[int] = []
        at = number = 0
        while at < len(text):
            self._offsets.append(at)
            self._numbers.append(number)
            end = text.find("\n", at + _BLOCK_CHARS) + 1 or len(text)
            at, number = end, number + text.count("\n", at, end)
        self.count = number + is_open(text)

    def offset(self, number: int) -> int:
        """Where a line starts. Those past the last start at the text's end."""
        if number >= self.count:
            return len(self.text)
        index = bisect_right(self._numbers, number) - 1
        at = self._offsets[index]
        block = self.text[at : at + _BLOCK_CHARS]
        return at + len(block) - len(block.split("\n", number - self._numbers[index])[-1])

    def cut(self, start: int, end: int) -> str:
        return self.text[self.offset(start) : self.offset(end)] if start < end else ""


def split_lines(text: str) -> list[str]:
    """The lines of `text` with their ends kept."""
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + (data[-1:] not in (b"", b"\n"))


def is_open(text: str) -> bool:
    """Whether the last line lacks its end."""
    return text[-1:] not in ("", "\n")


def without_end(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")


def line_end(text: str, at: int | None = None) -> str | None:
    """The end of the line that holds offset `at`, else the last in `text`, or None if it has none."""
    feed = -1 if at is None else text.find("\n", at)
    if feed < 0:
        feed = text.rfind("\n")
    if feed < 0:
        return None
    return "\r\n" if text.endswith("\r", 0, feed) else "\n"


def with_line_ends(text: str, end: str | None) -> str:
    return text if end is None else text.replace("\r\n", "\n").replace("\n", end)


def close_last_lines(*versions: bytes) -> list[bytes]:
    """The versions of a note, each with an end on its last line.

    An append has to end the line before it, which is no edit of that line. So an open line gets
    the end that it has in the other versions, and compares equal to itself there.
    """
    ends = {b"": b""}
    closed = []
    for version in versions:
        last = version[version.rfind(b"\n") + 1 :]
        if last not in ends:
            sample = version if b"\n" in version else b"".join(versions)
            crlf = sample.endswith(b"\r", 0, max(sample.rfind(b"\n"), 0))
            likely = (b"\r\n", b"\n") if crlf else (b"\n", b"\r\n")
            seen = (end for end in likely for other in versions if b"\n" + last + end in b"\n" + other)
            ends[last] = next(seen, likely[0])
        closed.append(version + ends[last])
    return closed
