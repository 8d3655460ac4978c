"""The keys under which the link tables file a link, so that a file's possible backlinks are one look-up.

A link is filed under each path that it tries, as `/path`, and under the name that it searches every
folder for. Keys ignore case and Markdown's endings, so they find too much rather than too little.
"""

import posixpath
import unicodedata
from collections.abc import Set
from typing import NamedTuple

from notestore.paths import MARKDOWN, folded


class Mention(NamedTuple):
    """What a link asks for."""

    name: str
    wiki: bool
    """Written as [[name]], which is also looked for at the top, in any folder, and among aliases."""
    embed: bool = False
    """An image, which is also looked for in any folder."""

    @property
    def searches(self) -> bool:
        return self.wiki or self.embed

    def places(self, folder: str) -> list[str]:
        """The paths that it tries from a folder, in order. One that would leave the workspace is left out."""
        name = unicodedata.normalize("NFC", self.name)
        bases = dict.fromkeys([folder, ""] if self.searches else [folder])
        paths = (posixpath.normpath(posixpath.join(base, name).lstrip("/")) for base in bases)
        return ["" if path == "." else path for path in paths if path.partition("/")[0] != ".."]

    def keys(self, folder: str) -> set[str]:
        keys = {path_key(place) for place in self.places(folder)}
        # A search for the name finds a file at the top first, so that path needs no key of its own.
        if self.searches and not {"", ".", ".."}.intersection(self.name.split("/")):
            return keys - {path_key(self.name)} | {name_key(self.name)}
        return keys | {name_key(self.name)} if self.wiki else keys


class Lookup(NamedTuple):
    key: str
    skipped: Set[str] = frozenset()
    """Folders whose links with this key are known to find a nearer file."""


def path_key(path: str) -> str:
    return f"/{name_key(path)}"


def name_key(name: str) -> str:
    key = folded(name)
    end = len(key)
    while found := MARKDOWN.search(key, max(0, end - len(".markdown")), end):
        end = found.start()
    return key[:end]


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]
