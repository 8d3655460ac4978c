"""Finding the links and tags in a block's text, and its words without Markdown's signs.

One pass from left to right, as in CommonMark, so that code and HTML hide what stands in them.
"""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection

from notestore.markdown.blocks import ATTRIBUTE, DEFINITION, HTML_TAG, TITLE, Block, cells
from notestore.markdown.links import WIKI_LINK, Link, address_link, unescaped, wiki_link
from notestore.text.work_budget import spend

# Letters, marks and emoji of any script, but no punctuation other than - _ /, and not digits alone.
_TAG_LETTER = (
    r"[^\s\x00-,.:-@\[-^`{-\xbf\u2000-\u200c\u200e-\u206f\u2e00-\u2e7f\u3000-\u3004\u3008-\u3020"
    r"\uff01-\uff0f\uff1a-\uff20]"
)
TAG = re.compile(rf"#(?![0-9/-]*+(?!{_TAG_LETTER}))({_TAG_LETTER}++)")
BLOCK_ID = re.compile(r"(?<!\S)\^([A-Za-z0-9-]++)[ \t]*+\Z")

_MAX_PARENTHESES = 16
_EFFORT_OF_A_SIGN = 3
_SIGN = re.compile(r"[\\`<\[\]#]|!\[")
_BACKTICKS = re.compile(r"`+")
_HTML_TAG = re.compile(HTML_TAG)
_ATTRIBUTE = re.compile(ATTRIBUTE)
_LINKING_TAG = re.compile(r"<(a|img)(?=\s)", re.IGNORECASE)
_ANCHOR = re.compile(r"<(/?)a[\s>]", re.IGNORECASE)
_AUTOLINK = re.compile(r"<([a-zA-Z][a-zA-Z0-9+.-]{1,31}:[^\s<>]*+|[\w.+-]++@[\w.-]++)>")
_GAP = r"[ \t]*+(?:\n[ \t>]*+)?"
_OPENING = re.compile(rf"\({_GAP}(?:<((?:[^<>\\\n]|\\.)*+)>)?")
_IN_AN_ADDRESS = r"[^\x00- \x7f()\\]++|\\[!-~]?"
# An address without <>, whose parentheses are balanced.
_BARE = re.compile("(?!<)" + rf"(?:{_IN_AN_ADDRESS}|\(" * _MAX_PARENTHESES + r"\))*+" * _MAX_PARENTHESES)
_CLOSING = re.compile(rf"{_GAP}(?:(?<=[\s>])(?:{TITLE}){_GAP})?\)")
_LABEL = re.compile(r"\[([^\[\]]{0,999})\]")
_EMPHASIS = re.compile(
    r"(?<![*\\])\*++(?=\S)|(?<=[^\s*\\])\*++|(?<![\w\\])_++(?=\S)|(?<=[^\s_\\])_++(?!\w)|~~|==(?=\w)|(?<=\w)=="
)
_LEADING_SIGNS = re.compile(r"\[[ xX]\][ \t]|\[![\w-]+\][+-]?")
_QUOTE_SIGNS = re.compile(r"\n[ \t>]+")


def label_key(label: str) -> str:
    """The form in which the labels of reference links are compared."""
    return " ".join(label.split()).casefold()


class InlineScanner:
    """Gathers the links and tags of the blocks that it is given. `labels` are the defined references."""

    def __init__(self, source: str, labels: Collection[str] = ()) -> None:
        self.links: list[Link] = []
        self.tags: list[str] = []
        self._source = source
        self._labels = labels
        self._shown: list[tuple[int, int, str]] | None = None
        """While plain text is made: spans of markup, each with what a reader sees in its place."""
        self._end = 0
        self._openers: list[tuple[int, int, int]] = []
        """Each [ or ![ that is still open, with the numbers of links and tags found before it."""
        self._last_link = -1
        self._open_anchors = 0
        """How many HTML links the text stands in. What looks like a tag there is part of the link."""
        self._backticks: dict[int, list[int]] | None = None
        self._comments_close = True

    def scan(self, block: Block) -> None:
        if block.kind == "definition":
            if found := DEFINITION.match(self._source, block.start):
                form = "bare" if found["bare"] else "angled"
                self._add(address_link(found[form], found.start(form), "bare" if found["bare"] else "angled"))
        elif block.kind != "code" and _SIGN.search(self._source, block.start, block.end):
            for start, end in self._spans(block):
                self._scan(start, end, only_html=block.kind == "html")

    def plain(self, block: Block) -> str:
        """What a reader sees of a block."""
        source = self._source
        if block.kind in ("code", "definition"):
            return source[block.start : block.end] if block.kind == "code" else ""
        pieces = []
        for at, end in self._spans(block):
            if block.depth and (signs := _LEADING_SIGNS.match(source, at, end)):
                at = signs.end()
            if block_id := BLOCK_ID.search(source, max(at, end - 200), end):
                end = block_id.start()
            self._shown = []
            self._scan(at, end, only_html=block.kind == "html")
            for start, stop, shown in [*sorted(self._shown), (end, end, " ")]:
                between = source[at:start]
                if block.kind == "html":
                    between = html.unescape(between)
                elif between:
                    # Emphasis is told by what stands beside it, which may be code or a link.
                    between = unescaped(_EMPHASIS.sub("", f"\0{between}\0")[1:-1])
                pieces += [_QUOTE_SIGNS.sub("\n", between) if block.depth else between, shown]
                at = stop
        self._shown = None
        return " ".join("".join(pieces).split())

    def _spans(self, block: Block) -> list[tuple[int, int]]:
        if block.kind == "row":
            return cells(self._source, block.start, block.end)[: block.level]
        return [(block.start, block.end)]

    def _scan(self, start: int, end: int, *, only_html: bool) -> None:
        source, at = self._source, start
        self._end, self._openers, self._backticks, self._comments_close = end, [], None, True
        self._open_anchors = 0
        while found := _SIGN.search(source, at, end):
            spend(_EFFORT_OF_A_SIGN)
            sign, at = found[0], found.start()
            if sign == "<":
                at = self._html(at)
            elif only_html:
                at += 1
            elif sign == "\\":
                at += 2
            elif sign == "`":
                at = self._code(at)
            elif sign == "]":
                at = self._close_bracket(at)
            elif sign == "#":
                starts_word = at == start or source[at - 1].isspace() or source[at - 1] in "*~"
                if starts_word and not self._open_anchors and (tag := TAG.match(source, at, end)):
                    self.tags.append(tag[1])
                at += 1
            elif wiki := WIKI_LINK.match(source, at, end):
                self._add(link := wiki_link(wiki))
                self._show(at, wiki.end(), (wiki["text"] or "").strip() or link.target)
                self._last_link = self._last_link if link.embed else at
                at = wiki.end()
            else:
                self._openers.append((at, len(self.links), len(self.tags)))
                at = found.end()

    def _code(self, at: int) -> int:
        if self._backticks is None:
            self._backticks = defaultdict(list)
            for run in _BACKTICKS.finditer(self._source, at, self._end):
                self._backticks[len(run[0])].append(run.start())
        size = len(opening[0]) if (opening := _BACKTICKS.match(self._source, at, self._end)) else 1
        runs = self._backticks[size]
        if (index := bisect_right(runs, at)) == len(runs):
            return at + size
        self._show(at, runs[index] + size, self._source[at + size : runs[index]])
        return runs[index] + size

    def _html(self, at: int) -> int:
        source = self._source
        if source.startswith("<!--", at) and self._comments_close:
            close = source.find("-->", at + 2, self._end)
            self._comments_close = close >= 0
            return self._show(at, close + 3) if close >= 0 else at + 1
        if autolink := _AUTOLINK.match(source, at, self._end):
            return self._show(at, autolink.end(), autolink[1])
        if not (tag := _HTML_TAG.match(source, at, self._end)):
            return at + 1
        if anchor := _ANCHOR.match(source, at):
            self._open_anchors += -1 if anchor[1] else 1
        if linking := _LINKING_TAG.match(source, at):
            wanted = "href" if linking[1] in "aA" else "src"
            attributes = _ATTRIBUTE.finditer(source, linking.end(), tag.end())
            found = next((each for each in attributes if each[1].lower() == wanted), None)
            if found and (value := found.lastindex or 1) > 1:
                self._add(address_link(found[value], found.start(value), "html", embed=wanted == "src"))
        return self._show(at, tag.end(), " " if tag[0][1:3].lower() in ("br", "td", "li") else "")

    def _close_bracket(self, at: int) -> int:
        if not self._openers:
            return at + 1
        opener, links_before, tags_before = self._openers.pop()
        image = self._source[opener] == "!"
        # A link holds no other link, so the outer brackets are only text.
        if not image and opener < self._last_link:
            return at + 1
        text_start = opener + 1 + image
        link, end = self._destination(at + 1, image) or (None, self._reference(text_start, at))
        if not end:
            return at + 1
        del self.tags[tags_before:]
        if image:
            del self.links[links_before:]
        else:
            self._last_link = opener
        self._add(link)
        self._show(opener, text_start)
        return self._show(at, end)

    def _destination(self, at: int, image: bool) -> tuple[Link | None, int] | None:
        """The link that `(address "title")` at an offset makes, and where that ends."""
        source = self._source
        if not (opening := _OPENING.match(source, at, self._end)):
            return None
        bare = None if opening[1] is not None else _BARE.match(source, opening.end(), self._end)
        if not (closing := _CLOSING.match(source, (bare or opening).end(), self._end)):
            return None
        if bare:
            return address_link(bare[0], bare.start(), "bare", embed=image), closing.end()
        return address_link(opening[1] or "", opening.start(1), "angled", embed=image), closing.end()

    def _reference(self, text_start: int, at: int) -> int:
        """Where the reference link ends whose text closes at an offset, or 0 if it is none."""
        if not self._labels:
            return 0
        second = _LABEL.match(self._source, at + 1, self._end)
        label = (second and second[1]) or self._source[text_start : min(at, text_start + 1000)]
        return 0 if label_key(label) not in self._labels else second.end() if second else at + 1

    def _add(self, link: Link | None) -> None:
        if link and link.name:
            self.links.append(link)

    def _show(self, start: int, end: int, text: str = "") -> int:
        if self._shown is not None:
            self._shown.append((start, end, text))
        return end
