"""Changing the folder so that neither a crash nor a save at the same instant loses anything.

A new content is staged in the state folder, recorded as a `Swap`, and exchanged with the file. The file that
comes out is kept for a while, since a program may still be writing to it. It is thrown away only if it then
has the content that was expected; otherwise it returns to the folder under another name.
"""

import errno
import json
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.durable import opened, sync, sync_folder
from notestore.sync.atomic import exchange, rename_to_free
from notestore.sync.layout import Layout, names_beside
from notestore.sync.reading import Reader, Seen
from notestore.sync.report import ConflictCopy, Problem, Tally
from notestore.sync.scanning import Found, Tree, hash_of
from notestore.sync.state import STATE_FOLDER, Base, State, Swap

SET_ASIDE = ".notestore-set-aside"
KEPT_SECONDS = 60

_STAGED_AT_ONCE = 500
_SYNCS_AT_ONCE = 16


class Placement(NamedTuple):
    file: str
    hash: str
    base: Base
    """The note's base once this content is in place."""
    over: Seen | None = None
    keep: bool = False
    """The file that it replaces is kept, as a conflict's copy."""
    secret: bool = False
    """The file that it replaces may hold redacted text. If it is kept, it is set aside."""


class Removal(NamedTuple):
    seen: Seen
    base: Base
    secret: bool
    """The file may hold redacted text."""


class Move(NamedTuple):
    seen: Seen
    base: Base
    to: str


class Placer:
    """For one pass."""

    def __init__(self, tree: Tree, reader: Reader, state: State, tally: Tally) -> None:
        self.layout = Layout(tree)
        self.who = ""
        """Whose text a conflict's copy holds."""
        self._tree, self._reader, self._state, self._tally = tree, reader, state, tally
        self._root = tree.root
        self._slots = tree.root / STATE_FOLDER / "files"
        self._staged: list[tuple[Swap, Placement]] = []

    def recover(self) -> None:
        """Find out which swaps an interrupted pass made."""
        self._slots.mkdir(exist_ok=True)
        for swap in [swap for swap in self._state.swaps.rows.values() if swap.staged]:
            self._resolve(swap)
        self._commit()
        for path in self._slots.iterdir():
            if path.stem not in self._state.swaps.rows or path.suffix == ".new":
                path.unlink()

    def place(self, placement: Placement, write: Callable[[BinaryIO], bool]) -> None:
        """Stage a content, unless `write` says that it is not to be had. `flush` puts it in place."""
        over = placement.over
        expected = over.hash if over and not placement.keep else ""
        swap = _new_swap(placement.file, expected, secret=placement.secret)._replace(
            staged=placement.hash, base=json.dumps(placement.base)
        )
        new = self._paths(swap)[0]
        try:
            with new.open("xb") as stream:
                written = write(stream)
            # Any later write then changes the time, so the stamp is reliable from the start. Editors notice
            # a new text by a time that is later than the one before.
            moment = time.time() - (0.06 if over else 2)
            os.utime(new, (moment, moment))
        except BaseException:
            new.unlink(missing_ok=True)
            raise
        if not written:
            new.unlink()
            return
        self._staged.append((swap, placement))
        if len(self._staged) >= _STAGED_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        staged, self._staged = self._staged, []
        # Syncs that wait together share the disk's flushes.
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
            list(pool.map(_sync_file, [self._paths(swap)[0] for swap, _ in staged]))
        for swap, _ in staged:
            self._state.swaps.put(swap)
        if staged:
            sync_folder(self._slots)
        self._commit()
        for swap, placement in staged:
            with self._trying(placement.file):
                self._put_in(swap, placement)
            if self._state.swaps.rows.get(swap.slot) == swap:
                self._resolve(swap)
        self._commit()
        for swap, _ in staged:
            self._paths(swap)[0].unlink(missing_ok=True)
        self.sweep([swap.slot for swap, _ in staged])

    def remove(self, removals: list[Removal]) -> None:
        """Take files away, and forget their bases."""
        swaps = [_new_swap(seen.file, base.hash, secret=secret) for seen, base, secret in removals]
        for swap in swaps:
            self._state.swaps.put(swap)
        self._commit()
        for swap, (seen, base, _) in zip(swaps, removals, strict=True):
            with self._trying(seen.file):
                if self._is_as_seen(seen):
                    os.rename(self._root / seen.found.name, self._paths(swap)[1])
                    self.layout.vacate(seen.found.name)
                    self._state.forget(base.id)
                    self._tally.count(self._tally.received, "deleted")
        self._commit()
        self.sweep([swap.slot for swap in swaps])

    def move(self, seen: Seen, base: Base, to: str) -> None:
        """If this is cut short, the next pass finds that both sides have made the same move."""
        with self._trying(seen.file):
            name, base = self._tree.name_for(to), base._replace(file=to)
            rename_to_free(self._root / seen.found.name, self.layout.make_room(name, exactly=True))
            self.layout.vacate(seen.found.name)
            self._state.rebase(base)
            self._tally.count(self._tally.received, "moved")
            if seen.stamp:
                self._spare_reading(seen._replace(file=to, found=seen.found._replace(name=name)), base)

    def sweep(self, slots: list[str] | None = None, *, at_once: bool = False) -> None:
        """Bring back the files that were taken out with unexpected content, and drop the rest in time."""
        rows = self._state.swaps.rows
        for swap in [rows[slot] for slot in (list(rows) if slots is None else slots) if slot in rows]:
            old = self._paths(swap)[1]
            due = at_once or not 0 <= time.time() - swap.time < KEPT_SECONDS
            if os.path.lexists(old):
                if slots is None and not due and swap.expected and old.lstat().st_mtime < swap.time - 2:
                    continue
                if _hash_at(old) != swap.expected:
                    self._bring_back(swap)
                elif due:
                    old.unlink()
                else:
                    continue
            self._state.swaps.drop(swap.slot)
        self._commit()

    def _put_in(self, swap: Swap, placement: Placement) -> None:
        (new, old), over = self._paths(swap), placement.over
        name = self._tree.name_for(placement.file)
        staged = Found.of(name, new.lstat())
        reliable = staged.is_stamp_reliable()
        if over is None:
            rename_to_free(new, self.layout.make_room(name, exactly=True))
        elif self._is_as_seen(over):
            target = self.layout.make_room(name)
            with suppress(OSError):
                new.chmod(stat.S_IMODE(target.lstat().st_mode))
            if exchange(new, target):
                os.rename(new, old)
            else:
                os.rename(target, old)
                rename_to_free(new, target)
        else:
            return
        self._record(swap)
        self._tally.count(self._tally.received, "updated" if over else "added")
        if placement.hash != placement.base.hash:
            self._tally.merged.add(placement.file)
        if reliable:
            self._spare_reading(Seen(placement.file, staged, placement.hash, 0), placement.base)

    def _spare_reading(self, before: Seen, base: Base) -> None:
        """A rename has changed a file's stamp. If nothing else has, its hash is still known."""
        found = Found.of(before.found.name, (self._root / before.found.name).lstat())
        if (found.size, found.modified) != (before.found.size, before.found.modified):
            return
        if before.hash == base.hash:
            self._state.rebase(base._replace(inode=found.inode, stamp=found.stamp))
        else:
            self._reader.remember(before._replace(found=found, stamp=found.stamp))

    def _record(self, swap: Swap) -> None:
        self._state.rebase(Base(*json.loads(swap.base or "")))
        self._state.swaps.put(swap._replace(staged=None, base=None))

    def _resolve(self, swap: Swap) -> None:
        """Tell from its slot how far a swap has come, and finish it or take it back."""
        new, old = self._paths(swap)
        if os.path.lexists(new) and _hash_at(new) != swap.staged:
            os.rename(new, old)
        if not os.path.lexists(new):
            self._record(swap)
            return
        # On a disk that cannot exchange, the old file may be out already.
        if os.path.lexists(old):
            with suppress(OSError):
                rename_to_free(old, self.layout.make_room(self._tree.name_for(swap.file)))
        self._state.swaps.put(swap._replace(expected="", staged=None, base=None))

    def _bring_back(self, swap: Swap) -> None:
        name = self._tree.name_for(swap.file)
        if swap.secret:
            name = f"{SET_ASIDE}/{name}"
        try:
            self.layout.make_room(name)
        except (FileExistsError, NotADirectoryError):
            # A file has taken the place of its folder.
            name = f"{SET_ASIDE}/" * swap.secret + name.rpartition("/")[2]
            self.layout.make_room(name)
        for candidate in names_beside(name, self.who):
            with suppress(FileExistsError):
                rename_to_free(self._paths(swap)[1], self._root / candidate)
                break
        if not swap.secret and candidate != name:
            self._tally.conflicts.append(ConflictCopy(path=swap.file, copy_path=candidate))
        self._tally.steps += 1

    def _is_as_seen(self, seen: Seen) -> bool:
        name = seen.found.name
        if Found.of(name, (self._root / name).lstat()).stamp == seen.found.stamp:
            return True
        self._reader.changed_meanwhile(seen.file)
        return False

    def _commit(self) -> None:
        """Names are durable first. Otherwise a power cut could make a file look deleted or changed."""
        if self.layout.make_durable():
            sync_folder(self._slots)
        self._state.commit()

    def _paths(self, swap: Swap) -> tuple[Path, Path]:
        """Where the content that goes in is staged, and where the one that comes out is kept."""
        return self._slots / f"{swap.slot}.new", self._slots / f"{swap.slot}.old"

    @contextmanager
    def _trying(self, file: str) -> Iterator[None]:
        try:
            yield
        except (FileExistsError, FileNotFoundError):
            self._reader.changed_meanwhile(file)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            cause = f"It cannot be changed on the disk: {error.strerror}."
            self._reader.problems[file] = Problem.of(
                file, cause, "Check its name, and its folder's permissions."
            )


def _new_swap(file: str, expected: str, *, secret: bool) -> Swap:
    return Swap(secrets.token_hex(8), file, expected, secret, time.time())


def _sync_file(path: Path) -> None:
    with opened(path) as descriptor:
        sync(descriptor)


def _hash_at(path: Path) -> str | None:
    """None for what is no plain file."""
    if not stat.S_ISREG(path.lstat().st_mode):
        return None
    with path.open("rb") as stream:
        return hash_of(stream)
