"""Which files a folder holds, and what is in them. A *file* is a name in NFC, as a workspace spells it."""

import hashlib
import os
import re
import stat
import time
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.paths import folders_of
from notestore.sync.report import Problem

_TEMPORARY = re.compile(
    r"(?:^|/)(?:#[^/]*#|~\$[^/]*|4913|sed[A-Za-z0-9]{6}|Thumbs\.db|desktop\.ini|Icon\r)$"
    r"|(?:~|\.(?:tmp|temp|swp|swx|crswap|crdownload|part|kate-swp)|___jb_\w+___"
    r"|\.tmp[.-]?[0-9a-f.-]+|\.sb-[\w-]+)$"
)
_SECOND = 1_000_000_000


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
        facts = (status.st_size, status.st_ino & (1 << 63) - 1, status.st_mtime_ns, status.st_ctime_ns)
        return cls(name, hash(facts), *facts)

    def is_stamp_reliable(self) -> bool:
        """A second write within the resolution of the disk's clock could leave the same stamp."""
        resolution = _SECOND // 20 if self.modified % _SECOND else 2 * _SECOND
        return abs(time.time_ns() - self.modified) >= resolution


@dataclass
class _Listing:
    stamp: int
    files: dict[str, Found] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    unusable: dict[str, Problem | None] = field(default_factory=dict)


class Tree:
    """Links are not followed, and dot-files are not seen. A folder is listed again only after `forget`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, Found] = {}
        self.folders: dict[str, str] = {}
        """The disk's spelling of each."""
        self.unusable: dict[str, Problem | None] = {}
        """What is neither a file nor a folder that can be read. Links and special files have no problem."""
        self._listings: dict[str, _Listing] = {}

    def forget(self, names: Iterable[str] | None = None) -> None:
        """Say which names have changed. By default, any may have."""
        if names is None:
            self._listings.clear()
            return
        for name in names:
            self._listings.pop(name.rpartition("/")[0], None)
            self._forget_folder(name)

    def forget_only(self, folders: Iterable[str]) -> None:
        """Say which folders have gained or lost a name."""
        for name in folders:
            self._listings.pop(name, None)

    def scan(self) -> None:
        self.files, self.folders, self.unusable = {}, {}, {}
        waiting, listings = [("", "")], {}
        while waiting:
            folder, name = waiting.pop()
            try:
                listing = listings[name] = self._listings.get(name) or self._list(name)
            except OSError as error:
                if not name:
                    raise
                self.unusable[folder] = unreadable(folder, error)
                continue
            self.files |= listing.files
            self.folders |= listing.folders
            self.unusable |= listing.unusable
            waiting += listing.folders.items()
        self._listings = listings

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

    def _forget_folder(self, name: str) -> None:
        if listing := self._listings.pop(name, None):
            for inner in listing.folders.values():
                self._forget_folder(inner)

    def _list(self, folder: str) -> _Listing:
        listing = _Listing(Found.of(folder, os.stat(self.root / folder)).stamp)
        prefix = f"{folder}/" if folder else ""
        with os.scandir(self.root / folder) as children:
            # Of two spellings of one name, the composed one counts.
            ordered = sorted(children, key=lambda child: not unicodedata.is_normalized("NFC", child.name))
        for child in ordered:
            if child.name[0] == ".":
                continue
            file = name = prefix + child.name
            if not name.isascii():
                file = unicodedata.normalize("NFC", name)
                if problem := _misspelt(name, file in listing.files or file in listing.folders):
                    listing.unusable[name] = problem
                    continue
            try:
                status = child.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            except OSError as error:
                listing.unusable[file] = unreadable(file, error)
                continue
            if stat.S_ISREG(status.st_mode):
                listing.files[file] = Found.of(name, status)
            elif stat.S_ISDIR(status.st_mode):
                listing.folders[file] = name
            else:
                listing.unusable[file] = None
        return listing


def _misspelt(name: str, has_twin: bool) -> Problem | None:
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
