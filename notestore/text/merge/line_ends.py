"""How the three versions were saved: line ends, a byte order mark, a final newline.

The merge itself sees only lines that end with a line feed. These are taken off before it and merged apart.
"""

from notestore.text.lines import is_open, without_end
from notestore.text.merge.items import BASE, OURS, THEIRS, Item
from notestore.text.merge.sequences import pick

BOM = "\ufeff"


class LineEnds:
    def __init__(self, *texts: str) -> None:
        self._has_mark = pick(*(text.startswith(BOM) for text in texts))
        self._end = "\n"
        self.versions = [text.removeprefix(BOM) for text in texts]
        """The texts as conflicts show them."""
        plain = self.versions
        if any("\r" in text for text in texts) and (ends := _uniform_ends(self.versions)):
            # A text of one line has no line end of its own.
            known = [end for end in ends if end]
            self._end = pick(*known) if len(known) == 3 else max(known, key=lambda end: end != "\n")
            pairs = zip(self.versions, ends, strict=True)
            self.versions = [text.replace("\r", "\n") if end == "\r" else text for text, end in pairs]
            plain = [text.replace("\r\n", "\n") for text in self.versions]
        self.plain = [_closed(text, plain) if is_open(text) else text for text in plain]
        """The texts with every line ended by a line feed."""

    def restore(self, text: str, last: Item | None) -> str:
        """Give a merged text the merged way of saving. `last` is its last line."""
        if self._ends_open(last) and not text.endswith("\n\n"):
            keeps_return = any(each.endswith("\r") for each in self.versions)
            text = text.removesuffix("\n") if keeps_return else without_end(text)
        return BOM * self._has_mark + text.replace("\n", self._end)

    def _ends_open(self, last: Item | None) -> bool:
        if last and not last.nodes[BASE]:
            writer = THEIRS if last.nodes[THEIRS] else OURS
            if last.node(writer).after is None:
                return is_open(self.versions[writer])
        return pick(*map(is_open, self.versions))


def _uniform_ends(versions: list[str]) -> list[str] | None:
    """The line end of each version, or "" for a single line. None if a version mixes them."""
    ends = []
    for text in versions:
        feeds, pairs = text.count("\n"), text.count("\r\n")
        if pairs not in (0, feeds):
            return None
        ends.append("\r\n" if pairs else "\n" if feeds else "\r" if "\r" in text else "")
    # A carriage return that is a character of a line in one version ends no line in another.
    has_strays = any("\n" in text and "\r" in text.replace("\r\n", "") for text in versions)
    return None if has_strays and "\r" in ends else ends


def _closed(text: str, versions: list[str]) -> str:
    """In a note with mixed line ends, an open last line gets the end that it has in another version."""
    last = text[text.rfind("\n") + 1 :]
    return text + ("\r\n" if any(f"{last}\r\n" in other for other in versions) else "\n")
