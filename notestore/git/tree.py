"""A git tree that stays in memory between commits, so that a commit costs only the folders it touches."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

from notestore.git.pack import PackBuilder

Read = Callable[[str], bytes]

_ROW = re.compile(rb"([0-7]+ ([^\0]+)\0.{20})", re.DOTALL)
_KEY = re.compile(rb"[^/]+/?")
_FILE, _FOLDER = b"100644", b"40000"


class Tree:
    """Git sorts a folder as if its name ended in a slash, so that is the key of its row."""

    def __init__(self) -> None:
        self.oid: str | None = None
        """None while there are changes that `write` has not seen."""
        self._keys: list[bytes] = []
        self._rows: list[bytes] = []
        self._children: dict[bytes, Tree] = {}
        """Each is the tree that its row names, unless its key is in `_changed`."""
        self._changed: set[bytes] = set()
        self._earlier: dict[bytes, Tree] = {}
        """The children from before a `load`. Each is compared with its row when next entered."""
        self._written: str | None = None
        self._newest_row = b""
        """Most often all that has changed since the tree was `_written`."""

    def load(self, oid: str, read: Read) -> None:
        """Become the tree `oid`. Subtrees in memory are kept for reuse."""
        if oid == self.oid:
            return
        found = _ROW.findall(read(oid))
        self._rows = [row for row, _ in found]
        self._keys = [name + b"/" if row.startswith(_FOLDER) else name for row, name in found]
        self._earlier |= self._children
        self._children = {}
        self.oid = oid

    def put(self, file: str, oid: str, read: Read) -> None:
        *folders, name = file.encode().split(b"/")
        self._enter(folders, read)._set(name, b"%s %s\0%s" % (_FILE, name, bytes.fromhex(oid)))

    def remove(self, name: str, read: Read) -> None:
        """Remove a file, or with a final slash a folder, if it is there."""
        *folders, last = name.removesuffix("/").encode().split(b"/")
        key = last + b"/" if name.endswith("/") else last
        folder = self._enter(folders, read)
        folder._set(key, None)
        folder._children.pop(key, None)
        folder._changed.discard(key)

    def find(self, name: str, read: Read) -> str | None:
        """The id of a file, or with a final slash of a folder."""
        folders, last = _keys_of(name)
        tree = self
        for key in folders:
            if key not in tree._children and tree._row(key) is None:
                return None
            tree = tree._children.get(key) or tree._child(key, read)
        return row[-20:].hex() if (row := tree._row(last)) else None

    def has_room(self, file: str, read: Read) -> bool:
        """Whether no file or folder has that name, and no file the name of one of its folders."""
        *folders, last = file.encode().split(b"/")
        tree = self
        for name in folders:
            if tree._row(name):
                return False
            if tree._row(key := name + b"/") is None:
                return True
            tree = tree._child(key, read)
        return not (tree._row(last) or tree._row(last + b"/"))

    def write(self, pack: PackBuilder) -> str:
        """Add the changed trees to the pack, and return this one's id."""
        if self._changed:
            self._settle(pack)
        if self.oid is None:
            self.oid = self._written = pack.add_tree(b"".join(self._rows), self._written, self._newest_row)
        return self.oid

    def rows_held(self) -> int:
        """How many rows are in memory, those of subtrees included."""
        subtrees = (*self._children.values(), *self._earlier.values())
        return len(self._rows) + sum(tree.rows_held() for tree in subtrees)

    def _settle(self, pack: PackBuilder) -> None:
        """Bring the rows of changed folders up to date. Git has no empty folders."""
        while self._changed:
            key = self._changed.pop()
            child = self._children[key]
            if child._changed:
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
            child = tree._children.get(key) or tree._child(key, read)
            tree._changed.add(key)
            tree.oid = None
            tree = child
        return tree

    def _child(self, key: bytes, read: Read) -> "Tree":
        if (child := self._children.get(key)) is None:
            child = Tree()
            if row := self._row(key):
                child = self._earlier.pop(key, child)
                child.load(row[-20:].hex(), read)
            self._children[key] = child
        return child

    def _row(self, key: bytes) -> bytes | None:
        at = bisect_left(self._keys, key)
        return self._rows[at] if at < len(self._keys) and self._keys[at] == key else None

    def _set(self, key: bytes, row: bytes | None) -> None:
        at = bisect_left(self._keys, key)
        if at == len(self._keys) or self._keys[at] != key:
            if row:
                self._keys.insert(at, key)
                self._rows.insert(at, row)
        elif row:
            self._rows[at] = row
        else:
            del self._keys[at], self._rows[at]
        self.oid, self._newest_row = None, row or b""


@lru_cache(maxsize=16)
def _keys_of(name: str) -> tuple[list[bytes], bytes]:
    *folders, last = _KEY.findall(name.encode())
    return folders, last
