"""Walking only the part of a tree that is new, within a budget.

Eleven small trees can name ten billion files, so the walk counts names, not objects.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notestore.errors import TooLarge
from notestore.git.tree import Read
from notestore.push.refusals import too_large
from notestore.settings import MIB

FOLDER = b"40000"

_ROW = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_ONE_TREE_BYTES = 16 * MIB
_TREE_BYTES = 4096 * MIB

_Row = tuple[bytes, bytes, bytes]


class Item(NamedTuple):
    name: str
    """Bytes that are not UTF-8 are lone surrogates."""
    mode: bytes
    oid: str


class TreeListing(NamedTuple):
    prefix: str
    """Empty, or a path with a final slash."""
    names: list[bytes]
    """All that it holds."""
    new: list[Item]
    """What no earlier tree has in that place. Remove a folder from this list to keep the walk out of it."""


class Walker:
    def __init__(self, read: Read, limit: int) -> None:
        self._read = read
        self._limit = limit
        self._items = self._bytes = 0

    def walk(self, tree: str, earlier: Sequence[str]) -> Iterator[TreeListing]:
        waiting = [("", tree, set(earlier))]
        while waiting:
            prefix, oid, before = waiting.pop()
            rows = self._rows(oid)
            new = set(rows)
            folders: dict[str, set[str]] = {}
            for old in map(self._rows, before):
                new.difference_update(old)
                for mode, name, child in set(old).difference(rows):
                    if mode == FOLDER:
                        folders.setdefault(decoded(name), set()).add(child.hex())
            self._items += len(new)
            if self._items > self._limit:
                message = f"The push's commits touch over {self._limit:,} files and folders."
                raise too_large(message, self._limit)
            items = sorted(Item(decoded(name), mode, child.hex()) for mode, name, child in new)
            yield TreeListing(prefix, [row[1] for row in rows], items)
            waiting += [
                (f"{prefix}{item.name}/", item.oid, folders.get(item.name, set()))
                for item in reversed(items)
                if item.mode == FOLDER
            ]

    def _rows(self, oid: str) -> list[_Row]:
        data = self._read(oid)
        if len(data) > _ONE_TREE_BYTES:
            message = f"The names in one folder take over {_ONE_TREE_BYTES:,} bytes."
            raise TooLarge(message, hint="Spread its files over several folders.", limit=_ONE_TREE_BYTES)
        self._bytes += len(data)
        if self._bytes > _TREE_BYTES:
            raise too_large("The push changes very large folders too many times.", _TREE_BYTES)
        return _ROW.findall(data)


def names_in(tree: bytes) -> list[bytes]:
    return [name for _, name, _ in _ROW.findall(tree)]


def decoded(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
