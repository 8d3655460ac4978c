"""The forms of a link: reading the name that one holds, and spelling another name in its place."""

import html
import json
import re
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

Spelling = Literal["wiki", "single-quoted", "double-quoted", "bare", "angled", "html"]
"""A [[name]], in the text or in a quoted YAML value; or an address: bare, in <>, or in an HTML attribute."""

# [[1]](address) is an ordinary link whose text has brackets.
WIKI_LINK = re.compile(
    r"(?P<embed>!?)\[\[(?P<target>[^\[\]|\n]{1,1024}?)(?:\\?\|(?P<text>[^\[\]\n]{0,1024}))?\]\](?!\()"
)

_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_PATH = re.compile(r"(?:&#[xX]?[0-9a-fA-F]{1,7};|\\[^#?]|[^#?\\]|\\$)*+")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#?\w{1,32};")
_NOT_IN_AN_ADDRESS = re.compile(r"""[\s%#?&<>()\[\]"'`|:\\]""")
_NOT_IN_A_WIKI_LINK = re.compile(r"[\[\]|#]|^\s|\s$")


class Link(NamedTuple):
    """A link to something in the workspace."""

    name: str
    """The path or name that it asks for, decoded."""
    anchor: str
    """What follows the first #, decoded: `Heading`, `A#B` or `^block`."""
    target: str
    """The name and the anchor as they are written."""
    start: int
    end: int
    """The span of the name as it is written, which is all that a move replaces."""
    spelling: Spelling
    embed: bool

    @property
    def wiki(self) -> bool:
        return self.spelling in ("wiki", "single-quoted", "double-quoted")

    def spell(self, name: str) -> str | None:
        """What to write in place of this link's name, or None if this form of link cannot hold it."""
        if not self.wiki:
            kept = " ()" if self.spelling == "angled" else ""
            return _NOT_IN_AN_ADDRESS.sub(lambda sign: quote(sign[0], safe=kept), name)
        if _NOT_IN_A_WIKI_LINK.search(name):
            return None
        if self.spelling == "double-quoted":
            return name.replace('"', '\\"')
        return name.replace("'", "''") if self.spelling == "single-quoted" else name


def wiki_link(found: re.Match[str], spelling: Spelling = "wiki") -> Link:
    """For a match of `WIKI_LINK`. The name is empty in a link within the note, such as [[#Heading]]."""
    target = found["target"].strip()
    start = found.end("target") - len(found["target"].lstrip())
    written, _, anchor = target.partition("#")
    name = written = written.rstrip()
    if spelling == "single-quoted":
        name, anchor = name.replace("''", "'"), anchor.replace("''", "'")
    elif spelling == "double-quoted":
        with suppress(ValueError):
            name, anchor = json.loads(f'["{name}", "{anchor}"]')
            name = name.encode(errors="replace").decode()
    return Link(name, anchor.strip(), target, start, start + len(written), spelling, bool(found["embed"]))


def address_link(target: str, start: int, spelling: Spelling, *, embed: bool = False) -> Link | None:
    """For an address that is written at an offset. None if it leads to another site."""
    start, target = start + len(target) - len(target.lstrip()), target.strip()
    written = found[0] if (found := _PATH.match(target)) else ""
    unescape = html.unescape if spelling == "html" else unescaped
    if _ELSEWHERE.match(path := unescape(written)):
        return None
    anchor = unescape(target[len(written) :]).partition("#")[2]
    return Link(unquote(path), unquote(anchor), target, start, start + len(written), spelling, embed)


def unescaped(text: str) -> str:
    """Resolve Markdown's backslash escapes and entities."""
    return _ESCAPE.sub(lambda found: found[1] or html.unescape(found[0]), text)
