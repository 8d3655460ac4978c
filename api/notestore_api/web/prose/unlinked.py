"""What the worker process hands back: HTML whose links do not lead anywhere yet."""

import re
import unicodedata
from typing import Literal, NamedTuple

from notestore.markdown.links import Link
from notestore.markdown.sections import slug

MAX_HTML_CHARS = 6_000_000
PICTURE = re.compile(r"\.(avif|bmp|gif|jpe?g|png|svg|webp)$", re.IGNORECASE)

GapKind = Literal["link", "image", "embed", "tag", "id"]


class Gap(NamedTuple):
    """A place in the HTML that depends on the reader: a whole embedded note, or else one attribute."""

    kind: GapKind
    name: str
    """The path or name of a note or file, an address on another site, a tag or an id."""
    anchor: str = ""
    wiki: bool = False
    external: bool = False
    label: str = ""
    """What an embed says where it is shown as a link."""

    @classmethod
    def of(cls, kind: GapKind, link: Link, label: str = "") -> "Gap":
        return cls(kind, link.name, link.anchor, link.wiki, label=label)


class Unlinked(NamedTuple):
    """HTML that is the same for every reader. A gap stands between each two pieces."""

    pieces: list[str]
    gaps: list[Gap]

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces)) + sum(
            len(gap.name + gap.anchor + gap.label) + 100 for gap in self.gaps
        )


def heading_id(heading: str) -> str:
    return slug(unicodedata.normalize("NFC", heading))


def plain_id(written: str) -> str:
    """An id without case and most punctuation, so that `#Q&A` finds the heading as well as `#qa` does."""
    return re.sub(r"[^\w\-/:^]", "", unicodedata.normalize("NFC", written).lower())


def anchor_id(anchor: str) -> str:
    """The id in a rendered note for a link's `Heading`, `Parent#Child` or `^block`."""
    if anchor.startswith("^"):
        return anchor.lower()
    return "/".join(heading_id(part) for part in anchor.split("#") if part.strip())


def wiki_label(found: re.Match[str]) -> str:
    """What a reader sees of a match of `WIKI_LINK`."""
    return (found["text"] or "").strip() or " > ".join(
        filter(None, map(str.strip, found["target"].split("#")))
    )
