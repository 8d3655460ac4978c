"""Which files a folder holds, and what is in them. A *file* is a name in NFC, as a workspace spells it."""

import hashlib
import os
import re
import stat
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.durable import opened
from notestore.paths import folders_of
from notestore.sync.report import Problem

_TEMPORARY = re.compile(
    r"(?:^|/)(?:#[^/]*#|~\$[^/]*|4913|sed[A-Za-z0-9]{6}|Thumbs\.db|desktop\.ini|Icon\r)$"
    r"|(?:~|\.(?:tmp|temp|swp|swx|crswap|crdownload|part|kate-swp)|___jb_\w+___"
    r"|\.tmp[.-]?[0-9a-f.-]+|\.sb-[\w-]+)$"
)
_SECOND = 1_000_000_000
_is_composed = partial(unicodedata.is_normalized, "NFC")


def is_temporary(file: str) -> bool:
    """Whether editors, browsers or file managers use such a name for their own purposes."""
    return bool(_TEMPORARY.search(file))


class Found(NamedTuple):
    name: str
    """Relative to the folder, as the disk spells it."""
    stamp: int
    """Changes when the file does."""
    size: int
    inode: int
    modified: int
    changed: int
    """Unlike `modified`, it also counts a rename."""

    @classmethod
    def of(cls, name: str, status: os.stat_result) -> "Found":
        # SQLite's integers are signed.
        size, inode = status.st_size, status.st_ino & (1 << 63) - 1
        modified, changed = status.st_mtime_ns, status.st_ctime_ns
        # Not through the constructor, which a scan of many files would spend a tenth of its time in.
        return tuple.__new__(
            cls, (name, hash((size, inode, modified, changed)), size, inode, modified, changed)
        )

    def is_stamp_reliable(self) -> bool:
        """A second write within the resolution of the disk's clock could leave the same stamp."""
        resolution = _SECOND // 20 if self.modified % _SECOND else 2 * _SECOND
        return abs(time.time_ns() - self.modified) >= resolution


@dataclass
class _Listing:
    stamp: int = 0
    files: dict[str, str] = field(default_factory=dict)
    """For each name in the folder, the file under which the tree has it."""


class Tree:
    """The folder as of the last scan. Links are not followed, and dot-files are not seen.

    A scan looks only at the names that `forget` was given, so it costs what has changed.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, Found] = {}
        self.folders: dict[str, str] = {}
        """The disk's spelling of each."""
        self.unusable: dict[str, Problem | None] = {}
        """What is neither a file nor a folder that can be read. Links and special files have no problem."""
        self._listings: dict[str, _Listing] = {}
        self._stale: set[str] = set()
        self._changed: list[str] = []

    def forget(self, names: Iterable[str]) -> None:
        """Have the next scan look at these names, and at all that lies below them."""
        self._stale.update(names)

    def forget_all(self) -> None:
        self._changed.extend(self.files)
        for each in (self.files, self.folders, self.unusable, self._listings):
            each.clear()

    def scan(self) -> None:
        due: defaultdict[str, set[str]] = defaultdict(set, {} if self._listings else {"": set()})
        for name in self._stale:
            folder, _, last = name.rpartition("/")
            while folder and not (folder in self._listings and self._is_folder(folder)):
                folder, _, last = folder.rpartition("/")
            due[folder].add(last)
        self._stale.clear()
        # Outer folders first, since they may take inner ones away.
        for folder in sorted(due):
            if not folder or folder in self._listings:
                self._read(folder, due[folder])

    def take_changed(self) -> list[str]:
        """The files that may have come, gone or changed since the last call."""
        changed, self._changed = self._changed, []
        return changed

    def is_current(self, name: str) -> bool:
        """Whether a name is as the last scan found it, as it is after the echo of a pass's own change."""
        file = unicodedata.normalize("NFC", name)
        try:
            status = os.lstat(self.root / name)
        except OSError:
            return not (file in self.files or file in self.folders or file in self.unusable)
        if stat.S_ISDIR(status.st_mode):
            listing = self._listings.get(name)
            return listing is not None and listing.stamp == Found.of(name, status).stamp
        found = self.files.get(file)
        return found is not None and found.stamp == Found.of(name, status).stamp and found.is_stamp_reliable()

    def is_hidden(self, file: str) -> bool:
        """Whether the scan could not tell what is at a file."""
        return bool(self.unusable) and any(name in self.unusable for name in (*folders_of(file), file))

    def name_for(self, file: str) -> str:
        """How to spell a file so that it lands in the folders that are there."""
        if found := self.files.get(file):
            return found.name
        for folder in reversed([*folders_of(file)]):
            if folder in self.folders:
                return self.folders[folder] + file[len(folder) :]
        return file

    def open(self, name: str) -> BinaryIO:
        # A link or a pipe may have taken the file's place since the scan.
        return open(os.open(self.root / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(self.root / name) and not os.path.islink(self.root / name)

    def _read(self, top: str, stale: set[str]) -> None:
        waiting = [(top, stale)]
        while waiting:
            folder, stale = waiting.pop()
            try:
                waiting += [(inner, set()) for inner in self._list(folder, stale)]
            except OSError as error:
                if not folder:
                    raise
                self._drop_inside(folder)
                file = unicodedata.normalize("NFC", folder)
                self.unusable[file] = unreadable(file, error)

    def _list(self, folder: str, stale: set[str]) -> list[str]:
        """Bring one folder's entries up to date, and give the folders in it that must be read anew."""
        listing = self._listings.setdefault(folder, _Listing())
        prefix = f"{folder}/" if folder else ""
        with opened(self.root / folder) as descriptor:
            listing.stamp = Found.of(folder, os.fstat(descriptor)).stamp
            # Only a listing tells how a name is spelled, on a disk that ignores case.
            names = set(os.listdir(descriptor))
            changed = stale | (names ^ listing.files.keys())
            due = _with_twins({name for name in changed if not name.startswith(".")}, names)
            for name in due & listing.files.keys():
                self._drop(listing.files.pop(name))
            inner = []
            # Of two spellings of one name, the composed one counts.
            for name in sorted(sorted(due & names), key=_is_composed, reverse=True):
                if file := self._enter(prefix + name, name, descriptor):
                    listing.files[name] = file
                    if file in self.folders:
                        inner.append(prefix + name)
        return inner

    def _enter(self, name: str, last: str, parent: int) -> str | None:
        """The file under which it was entered. None if it has gone."""
        file = name
        if not name.isascii():
            file = unicodedata.normalize("NFC", name)
            has_twin = file in self.files or file in self.folders or file in self.unusable
            if problem := _misspelt(name, has_twin=has_twin):
                self.unusable[name] = problem
                return name
        try:
            status = os.lstat(last, dir_fd=parent)
        except FileNotFoundError:
            return None
        except OSError as error:
            self.unusable[file] = unreadable(file, error)
            return file
        if stat.S_ISREG(status.st_mode):
            self.files[file] = Found.of(name, status)
            self._changed.append(file)
        elif stat.S_ISDIR(status.st_mode):
            self.folders[file] = name
        else:
            self.unusable[file] = None
        return file

    def _drop(self, file: str) -> None:
        self.unusable.pop(file, None)
        if self.files.pop(file, None):
            self._changed.append(file)
        elif folder := self.folders.pop(file, None):
            self._drop_inside(folder)

    def _drop_inside(self, folder: str) -> None:
        for file in self._listings.pop(folder, _Listing()).files.values():
            self._drop(file)


def _with_twins(due: set[str], names: set[str]) -> set[str]:
    """Adds the other spellings of each name, since which of them counts may have changed."""
    composed = {unicodedata.normalize("NFC", name) for name in due if not name.isascii()}
    if not composed:
        return due
    return due | {name for name in names if unicodedata.normalize("NFC", name) in composed}


def _misspelt(name: str, *, has_twin: bool) -> Problem | None:
    if re.search("[\ud800-\udfff]", name):
        return Problem.of(name, "Its name is not UTF-8.", "Rename it.")
    if has_twin:
        return Problem.of(
            name, "Another name here differs only in how its accents are encoded.", "Rename one."
        )
    return None


def unreadable(file: str, error: OSError) -> Problem:
    return Problem.of(file, f"It cannot be read: {error.strerror}.", "Check its owner and permissions.")


def hash_of(stream: BinaryIO) -> str:
    """A whole file's id as a git blob."""
    digest = hashlib.sha1(b"blob %d\0" % os.fstat(stream.fileno()).st_size)
    while piece := stream.read(1 << 20):
        digest.update(piece)
    return digest.hexdigest()
