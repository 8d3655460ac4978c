"""What the worker process hands back: HTML whose links do not lead anywhere yet."""

import re
from typing import NamedTuple

WIKI = "wiki"
"""The scheme under which a [[wiki link]] travels."""
ID_PREFIX = "in-note-"
"""Keeps a note's ids apart from the page's."""
MAX_HTML_CHARS = 6_000_000
PICTURE = re.compile(r"\.(avif|bmp|gif|jpe?g|png|svg|webp)$", re.IGNORECASE)


class Address(NamedTuple):
    written: str
    image: bool


class Unlinked(NamedTuple):
    """Between each two pieces belongs an attribute for one address. The HTML is the same for any reader."""

    pieces: list[str]
    addresses: list[Address]

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces)) + sum(len(each.written) + 100 for each in self.addresses)


def slug(heading: str) -> str:
    """The name that code hosts give a heading, so that links written for them work."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
