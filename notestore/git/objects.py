"""Reading objects while packs come and go, and naming the file at fault when that fails."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from notestore.cache import Cache
from notestore.durable import opened
from notestore.errors import RECOVERY_HINT, Corrupt
from notestore.git.pack import ObjectType, object_id
from notestore.git.program import run_git
from notestore.settings import MIB

if TYPE_CHECKING:
    import pygit2

_CHECK_SECONDS = 1.0
_CHECKSUM = 20
_LARGE = MIB
"""libgit2 would hold the GIL for milliseconds, so git reads a larger object."""

_early_reads = repeat(True, 12)
"""Loading libgit2 costs as much as running git twenty times, and most commands read only a few objects."""

recent: Cache[str, bytes] = Cache(32 * MIB, len)
"""Shared by all workspaces: an object's id is its content, so an entry is never stale."""


class Objects:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self._folder = repository / "objects" / "pack"
        self._database: pygit2.Odb | None = None
        self._sizes: dict[str, int] = {}
        self._checked = float("-inf")
        self._wary = threading.local()
        """Each thread's own, so that a long read does not look again for every other request."""

    def blob(self, oid: str, size: int, *, keep: bool = True) -> bytes:
        if (data := recent.get(oid)) is None:
            data = self.read(oid, size)
            if keep:
                recent.put(oid, data)
        return data

    def read(self, oid: str, size: int = 0) -> bytes:
        """Read past the cache. The content is checked against the id. Give its size, if it may be large."""
        by_program = size > _LARGE or ("pygit2" not in sys.modules and next(_early_reads, None))
        if by_program and (data := self._read_by_program(oid)) is not None:
            return data
        from notestore.git.libgit2 import pygit2

        for _ in range(4):
            try:
                return self._open().read(oid)[1]
            except (KeyError, OSError, ValueError, pygit2.GitError):
                # Packing may have removed a pack between libgit2 listing it and opening it.
                self._database = None
        self._check_packs()
        self.verify_packs()
        self._name_lost_half(oid)
        raise Corrupt(
            f"The object {oid} is missing from {self.repository.name}/objects.",
            hint=RECOVERY_HINT,
            file=f"{self.repository.name}/objects",
        )

    def has(self, oid: str) -> bool:
        return self._open().exists(oid)

    def check(self) -> None:
        """Notice damaged and removed packs. Cheap enough to call for every request."""
        self._wary.due = True
        if not self.is_checked():
            self._check_packs()
            self._checked = time.monotonic()

    def rest(self) -> None:
        """Unmap the packs, once the reads under way have ended."""
        self._database = None

    def is_checked(self) -> bool:
        return time.monotonic() - self._checked < _CHECK_SECONDS

    def verify_packs(self) -> None:
        """Read every pack through, and name the first that is not as it was written."""
        for pack in self._folder.glob("*.pack"):
            with suppress(FileNotFoundError):
                if pack.with_suffix(".idx").exists() and not matches_own_checksum(pack):
                    raise self._damaged(pack.name)

    def _read_by_program(self, oid: str) -> bytes | None:
        """None leaves the object to libgit2, which also finds out what is wrong, if anything is."""
        with suppress(OSError, subprocess.CalledProcessError):
            said = run_git(self.repository, "cat-file", "--batch", stdin=f"{oid}\n".encode())
            start = said.find(b"\n") + 1
            head, data = said[:start], said[start:-1]
            for kind in ObjectType:
                if f" {kind.name.lower()} ".encode() in head and object_id(kind, data) == oid:
                    return data
        return None

    def _open(self) -> "pygit2.Odb":
        if getattr(self._wary, "due", False):
            self._require_unshrunk()
        if (database := self._database) is None:
            from notestore.git.libgit2 import pygit2

            database = self._database = pygit2.Odb(str(self._folder.parent))
        return database

    def _require_unshrunk(self) -> None:
        """libgit2 maps packs into memory, and touching a part that has been cut off kills the process.

        So a request that goes past the cache looks at their sizes first, once.
        """
        for name, size in self._sizes.items():
            with suppress(FileNotFoundError):
                stem = f"{self._folder}/{name.removesuffix('.pack')}"
                if os.stat(f"{stem}.pack").st_size + os.stat(f"{stem}.idx").st_size < size:
                    self._checked = float("-inf")
                    raise self._damaged(name)
        self._wary.due = False

    def _name_lost_half(self, oid: str) -> None:
        """A crash may leave half a pair too, so that counts as a loss only when an object is missing."""
        for end, other in ((".idx", ".pack"), (".pack", ".idx")):
            for left in self._folder.glob(f"*{end}"):
                lost = left.with_suffix(other)
                with suppress(FileNotFoundError):
                    if not lost.exists() and (end == ".pack" or bytes.fromhex(oid) in left.read_bytes()):
                        file = f"{self.repository.name}/objects/pack/{lost.name}"
                        raise Corrupt(f"{file} is missing.", hint=RECOVERY_HINT, file=file)

    def _check_packs(self) -> None:
        sizes, folder = {}, str(self._folder)
        for stem in _stems(folder):
            name, pack, index = f"{stem}.pack", f"{folder}/{stem}.pack", f"{folder}/{stem}.idx"
            try:
                size = os.stat(pack).st_size + os.stat(index).st_size
                if self._sizes.get(name) != size and _tail(pack, 1) != _tail(index, 2):
                    raise self._damaged(name)
            except FileNotFoundError:
                continue
            sizes[name] = size
        if self._sizes.keys() - sizes.keys():
            # libgit2 never forgets a pack, and would hold on to the disk space of those that are gone.
            self._database = None
        self._sizes = sizes

    def _damaged(self, pack: str) -> Corrupt:
        file = f"{self.repository.name}/objects/pack/{pack}"
        return Corrupt(f"{file} or its .idx is damaged or cut short.", hint=RECOVERY_HINT, file=file)


def _stems(folder: str) -> list[str]:
    try:
        return [name.removesuffix(".idx") for name in os.listdir(folder) if name.endswith(".idx")]
    except FileNotFoundError:
        return []


def _tail(file: str, nth_last: int) -> bytes:
    """A pack ends with its checksum; its index ends with the same, then with its own."""
    with opened(file) as descriptor:
        return os.pread(descriptor, _CHECKSUM, max(0, os.fstat(descriptor).st_size - nth_last * _CHECKSUM))


def matches_own_checksum(pack: Path) -> bool:
    """Packs and their indexes both end with one."""
    digest = hashlib.sha1()
    with pack.open("rb") as stream:
        left = os.fstat(stream.fileno()).st_size - _CHECKSUM
        while left > 0 and (chunk := stream.read(min(left, MIB))):
            digest.update(chunk)
            left -= len(chunk)
        return stream.read() == digest.digest()
