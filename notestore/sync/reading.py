"""Reading the files that may have changed, once their editors have finished with them."""

import os
import time
from typing import NamedTuple

from notestore.git.pack import blob_of
from notestore.operations.syncing import SyncLimits
from notestore.paths import kind_of
from notestore.sync.report import Problem
from notestore.sync.scanning import Found, Tree, hash_of, unreadable
from notestore.sync.state import Base

_QUIET_SECONDS = 0.2
_RESTLESS_SECONDS = 3
"""A file that is written without a pause, such as a log, is taken as it is after this long."""
_NEW_AND_EMPTY_SECONDS = 2
_EMPTIED_SECONDS = 30
_MISSING_SECONDS = 1


class Seen(NamedTuple):
    file: str
    found: Found
    hash: str
    stamp: int
    """0 where the file's stamp cannot be relied on yet."""


class Reader:
    """It lasts from pass to pass. `waits` and `problems` are those since the last `begin`."""

    def __init__(self, tree: Tree) -> None:
        self.waits: dict[str, float] = {}
        """For each file that is not ready, the seconds until it may be."""
        self.problems: dict[str, Problem] = {}
        self._tree = tree
        self._seen: dict[str, Seen] = {}
        self._seen_before: dict[str, Seen] = {}
        self._since: dict[tuple[str, str], float] = {}
        self._since_before: dict[tuple[str, str], float] = {}

    def begin(self) -> None:
        self.waits, self.problems = {}, {}
        self._seen_before, self._seen = self._seen, {}
        self._since_before, self._since = self._since, {}

    def look(self, file: str, base: Base | None, limits: SyncLimits) -> Seen | None:
        """None for a file that must wait, or has a problem."""
        found = self._tree.files[file]
        if base and base.stamp == found.stamp:
            return Seen(file, found, base.hash, found.stamp)
        seen = self._seen_before.get(file)
        if not seen or seen.stamp != found.stamp:
            seen = None if self._must_wait(file, found, base) else self._hashed(file, found, limits)
        if seen:
            self._seen[file] = seen
        return seen

    def remember(self, seen: Seen) -> None:
        """A file that the pass itself has written need not come to rest first."""
        self._seen[seen.file] = seen

    def read(self, seen: Seen) -> bytes | None:
        """None if it has changed since it was seen."""
        try:
            with self._tree.open(seen.found.name) as stream:
                data = stream.read(seen.found.size + 1)
            if blob_of(data).oid == seen.hash:
                return data
        except OSError:
            # The next look at it tells whether it is gone or unreadable.
            self._seen.pop(seen.file, None)
        self.changed_meanwhile(seen.file)
        return None

    def changed_meanwhile(self, file: str) -> None:
        self._tree.forget([self._tree.name_for(file)])
        self.waits[file] = _QUIET_SECONDS

    def stays_missing(self, file: str) -> bool:
        """Some editors move a file away before they write it anew."""
        if (left := _MISSING_SECONDS - self._lasted("missing", file)) > 0:
            self.waits[file] = left
        return left <= 0

    def _must_wait(self, file: str, found: Found, base: Base | None) -> bool:
        def age(moment: int) -> float:
            seconds = (time.time_ns() - moment) / 1e9
            # The disk may have another clock than this machine.
            return seconds if seconds >= 0 else self._lasted(str(found.stamp), file)

        left = min(_QUIET_SECONDS - age(found.changed), _RESTLESS_SECONDS - self._lasted("restless", file))
        if found.size == 0 and not (base and base.hash == blob_of(b"").oid):
            # Many editors empty a file before they write it.
            left = max(left, (_EMPTIED_SECONDS if base else _NEW_AND_EMPTY_SECONDS) - age(found.modified))
        if left > 0:
            self.waits[file] = left
        else:
            self._since.pop(("restless", file), None)
        return left > 0

    def _lasted(self, condition: str, file: str) -> float:
        """For how long every look at a file has met a condition."""
        key, now = (condition, file), time.monotonic()
        return now - self._since.setdefault(key, self._since_before.get(key, now))

    def _hashed(self, file: str, found: Found, limits: SyncLimits) -> Seen | None:
        kind = kind_of(file)
        if found.size > (limit := limits.note_bytes if kind == "note" else limits.attachment_bytes):
            hint = f"Split it, or raise NOTESTORE_MAX_{kind.upper()}_BYTES where the workspace is."
            self.problems[file] = Problem.of(file, f"It is larger than the limit of {limit:,} bytes.", hint)
            return None
        stamp = found.stamp if found.is_stamp_reliable() else 0
        try:
            with self._tree.open(found.name) as stream:
                data = stream.read(found.size + 1) if kind == "note" else b""
                hashed = blob_of(data).oid if kind == "note" else hash_of(stream)
                if Found.of(found.name, os.fstat(stream.fileno())).stamp == found.stamp:
                    data.decode()
                    return Seen(file, found, hashed, stamp)
            self.changed_meanwhile(file)
        except FileNotFoundError:
            self.changed_meanwhile(file)
        except OSError as error:
            self.problems[file] = unreadable(file, error)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            self.problems[file] = Problem.of(
                file, f"It is not UTF-8 text, in line {line}.", "Save it as UTF-8."
            )
        return None
