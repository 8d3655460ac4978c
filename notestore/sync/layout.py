"""The names in a synced folder: which are free, and making and removing the folders above them."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import count
from pathlib import Path

from notestore.durable import sync_folder
from notestore.paths import folded, folders_of, portable
from notestore.sync.scanning import Tree

_NAME_BYTES = 255


class Layout:
    """For one pass. It tells the tree of every name that it prepares for a change."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._root = tree, tree.root
        self._made: set[str] = set()
        self._touched: set[str] = set()

    def obstacle(self, file: str) -> str | None:
        """What keeps a new file from its place: a name that is taken, in any case that the disk ignores."""
        tree = self._tree
        for folder in folders_of(file):
            if folder in tree.unusable:
                return folder
            if folder not in tree.folders:
                if not os.path.lexists(self._root / tree.name_for(folder)):
                    return None
                if folder in tree.files or not self._take_over(folder):
                    return folder
        if name := tree.folders.get(file):
            with suppress(OSError):
                os.rmdir(self._root / name)
                tree.forget([name])
        return file if os.path.lexists(self._root / tree.name_for(file)) else None

    def make_room(self, name: str, *, exactly: bool = False) -> Path:
        """Make the folders above a name that is about to change.

        With `exactly`, one that is there but was not seen is refused: it may be spelled in another case.
        """
        self._touch(name)
        for folder in folders_of(name):
            known = folder in self._made or unicodedata.normalize("NFC", folder) in self._tree.folders
            (self._root / folder).mkdir(exist_ok=known or not exactly)
            self._made.add(folder)
        return self._root / name

    def vacate(self, name: str) -> None:
        """Remove the folders that a file has left empty."""
        self._touch(name)
        with suppress(OSError):
            for folder in reversed([*folders_of(name)]):
                os.rmdir(self._root / folder)
                self._made.discard(folder)

    def make_durable(self) -> bool:
        """Sync the folders whose names have changed. False if there were none."""
        touched, self._touched = self._touched, set()
        for folder in touched:
            with suppress(FileNotFoundError, NotADirectoryError):
                sync_folder(self._root / folder)
        return bool(touched)

    def _touch(self, name: str) -> None:
        self._touched.update(["", *folders_of(name)])
        self._tree.forget([name])

    def _take_over(self, folder: str) -> bool:
        """Respell a folder that the disk takes for this one, if it holds no file that is synced."""
        tree = self._tree
        twin = next((each for each in tree.folders if folded(each) == folded(folder)), None)
        if twin is None or any(file.startswith(f"{twin}/") for file in (*tree.files, *tree.unusable)):
            return False
        old, new = tree.folders[twin], tree.name_for(folder)
        os.rename(self._root / old, self._root / new)
        tree.forget([old, new])
        tree.scan()
        return True


def names_beside(name: str, who: str) -> Iterator[str]:
    """The name itself, then the names for a conflict's copy."""
    yield name
    folder, slash, last = name.rpartition("/")
    stem, extension = os.path.splitext(last)
    who = portable(who.replace("/", "-").replace("\\", "-"))[:32]
    for number in count(1):
        ending = f" (conflict, {who}, {date.today()}{f', {number}' if number > 1 else ''}){extension}"
        room = max(1, _NAME_BYTES - len(ending.encode()))
        yield folder + slash + stem.encode()[:room].decode(errors="ignore") + ending
