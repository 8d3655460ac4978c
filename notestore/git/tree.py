"""A git tree that stays in memory between commits, so that a commit costs only the folders it touches."""

import re
from bisect import bisect_left
from collections.abc import Callable

from pygit2.enums import ObjectType

from notestore.git.pack import PackBuilder

Read = Callable[[str], bytes]

_ROW = re.compile(rb"([0-7]+ ([^\0]+)\0.{20})", re.DOTALL)
_FILE, _FOLDER = b"100644", b"40000"


class Tree:
    """Git sorts a folder as if its name ended in a slash, so that is the key of its row."""

    def __init__(self) -> None:
        self.oid: str | None = None
        """None while there are changes that `write` has not seen."""
        self._keys: list[bytes] = []
        self._rows: list[bytes] = []
        self._children: dict[bytes, Tree] = {}
        self._changed: set[bytes] = set()

    def load(self, oid: str, read: Read) -> None:
        """Become the tree `oid`. Subtrees in memory are kept, and each is compared when next entered."""
        if oid == self.oid:
            return
        found = _ROW.findall(read(oid))
        self._rows = [row for row, _ in found]
        self._keys = [name + b"/" if row.startswith(_FOLDER) else name for row, name in found]
        self.oid = oid

    def put(self, file: str, oid: str, read: Read) -> None:
        *folders, name = file.encode().split(b"/")
        self._enter(folders, read)._set(name, b"%s %s\0%s" % (_FILE, name, bytes.fromhex(oid)))

    def remove(self, name: str, read: Read) -> None:
        """Remove a file, or with a final slash a folder, if it is there."""
        *folders, last = name.removesuffix("/").encode().split(b"/")
        key = last + b"/" if name.endswith("/") else last
        self._enter(folders, read)._set(key, None)

    def find(self, name: str, read: Read) -> str | None:
        """The id of a file, or with a final slash of a folder."""
        first, slash, rest = name.partition("/")
        key = (first + slash).encode()
        oid = self._oid_of(key)
        return self._child(key, read).find(rest, read) if oid and rest else oid

    def write(self, pack: PackBuilder) -> str:
        """Add the changed trees to the pack, and return this one's id."""
        self._settle(pack)
        self.oid = self.oid or pack.add(ObjectType.TREE, b"".join(self._rows))
        return self.oid

    def _settle(self, pack: PackBuilder) -> None:
        """Bring the rows of changed folders up to date. Git has no empty folders."""
        while self._changed:
            key = self._changed.pop()
            child = self._children[key]
            child._settle(pack)
            if child._rows:
                self._set(key, b"%s %s\0%s" % (_FOLDER, key[:-1], bytes.fromhex(child.write(pack))))
            else:
                self._set(key, None)
                del self._children[key]

    def _enter(self, folders: list[bytes], read: Read) -> "Tree":
        tree = self
        for folder in folders:
            key = folder + b"/"
            child = tree._child(key, read)
            tree._changed.add(key)
            tree.oid = None
            tree = child
        return tree

    def _child(self, key: bytes, read: Read) -> "Tree":
        if key not in self._changed:
            if oid := self._oid_of(key):
                self._children.setdefault(key, Tree()).load(oid, read)
            else:
                self._children[key] = Tree()
        return self._children[key]

    def _oid_of(self, key: bytes) -> str | None:
        at = bisect_left(self._keys, key)
        return self._rows[at][-20:].hex() if self._keys[at : at + 1] == [key] else None

    def _set(self, key: bytes, row: bytes | None) -> None:
        start = bisect_left(self._keys, key)
        end = start + (self._keys[start : start + 1] == [key])
        self._keys[start:end] = [key] if row else []
        self._rows[start:end] = [row] if row else []
        self.oid = None
