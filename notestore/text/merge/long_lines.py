"""Hiding the passages of a very long line that no side changed, so that its words need not be read."""

import re

from notestore.text.work_budget import spend_on_bytes

_LONG_LINE = 16_384
_PASSAGE = 512
_MARGIN = 40
"""Of each passage, so much stays at both ends: an edit beside it must not touch its stand-in."""
_NEAR = 4096
_WIDE = 1 << 16
_FAR_SEARCHES = 50
_NONCHARACTER = "\ufdd0"
_STAND_IN = re.compile(f"{_NONCHARACTER}([0-9]+){_NONCHARACTER}")


class LongLines:
    def __init__(self, texts: list[str]) -> None:
        self.shortened = texts
        """The three versions, with one word standing in for each hidden passage."""
        self._hidden: list[str] = []
        if (lines := _long_lines(texts[0])) and not any(_NONCHARACTER in text for text in texts):
            self._hide(texts, lines)

    def expand(self, text: str) -> str:
        return _STAND_IN.sub(lambda found: self._hidden[int(found[1])], text) if self._hidden else text

    def _hide(self, texts: list[str], lines: list[range]) -> None:
        base = texts[0]
        spend_on_bytes(12 * sum(map(len, lines)))
        parts: list[list[str]] = [[], [], []]
        spans: list[slice] = []
        done, far_searches = [0, 0, 0], _FAR_SEARCHES
        for start in (start for line in lines for start in line[:-_PASSAGE:_PASSAGE]):
            passage = base[start : start + _PASSAGE]
            # Among repeated text, a passage could be paired with the wrong copy.
            if base.count(passage[:_MARGIN], max(start - _NEAR, 0), start + _NEAR) > 1:
                continue
            starts = [start]
            for text, since in zip(texts[1:], done[1:], strict=True):
                expected = since + start - done[0]
                found = text.find(passage, max(since, expected - _NEAR), expected + _NEAR)
                if found < 0 and far_searches:
                    found, far_searches = text.find(passage, since), far_searches - 1
                if found >= 0 and (shift := abs(found - expected)) > _MARGIN:
                    # If the side edited this passage, what was found is a later copy of it.
                    reach = shift + _WIDE
                    found = -1 if base.count(passage, max(start - reach, 0), start + reach) > 1 else found
                starts.append(found)
            if min(starts) < 0:
                continue
            if spans and all(at == since + _MARGIN for at, since in zip(starts, done, strict=True)):
                # It follows the last passage in every version, so one stand-in serves both.
                first = spans.pop().start
            else:
                first, stand_in = start + _MARGIN, f"{_NONCHARACTER}{len(spans)}{_NONCHARACTER}"
                for part, text, since, at in zip(parts, texts, done, starts, strict=True):
                    part += [text[since : at + _MARGIN], stand_in]
            done = [at + _PASSAGE - _MARGIN for at in starts]
            spans.append(slice(first, done[0]))
        self._hidden = [base[span] for span in spans]
        self.shortened = [
            "".join(part) + text[at:] for part, text, at in zip(parts, texts, done, strict=True)
        ]


def _long_lines(text: str) -> list[range]:
    """The offsets of each long line. The text ends with a line feed."""
    found, start = [], 0
    while len(text) - start > _LONG_LINE:
        if (feed := text.rfind("\n", start, start + _LONG_LINE)) < 0:
            feed = text.index("\n", start)
            found.append(range(start, feed))
        start = feed + 1
    return found
