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
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from notestore.durable import opened, sync, sync_folder
from notestore.paths import folded, folders_of, portable
from notestore.sync.atomic import exchange, rename_to_free
from notestore.sync.reading import Reader, Seen
from notestore.sync.report import ConflictCopy, Problem, Tally
from notestore.sync.scanning import Found, Tree, hash_of
from notestore.sync.state import STATE_FOLDER, Base, State, Swap

SET_ASIDE = ".notestore-set-aside"
KEPT_SECONDS = 60

_STAGED_AT_ONCE = 500
_SYNCS_AT_ONCE = 16
_NAME_BYTES = 255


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


class Placer:
    """For one pass."""

    def __init__(self, tree: Tree, reader: Reader, state: State, tally: Tally) -> None:
        self._tree, self._reader, self._state, self._tally = tree, reader, state, tally
        self.who = ""
        """Whose text a conflict's copy holds."""
        self._root = tree.root
        self._slots = tree.root / STATE_FOLDER / "files"
        self._staged: list[tuple[Swap, Placement]] = []
        self._touched: set[str] = set()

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
        base = json.dumps(placement.base)
        swap = Swap(
            secrets.token_hex(8),
            placement.file,
            expected,
            placement.secret,
            time.time(),
            placement.hash,
            base,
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

    def remove(self, removals: list[tuple[Seen, Base, bool]]) -> None:
        """Take files away, and forget their bases. The flag tells one that may hold redacted text."""
        swaps = [
            Swap(secrets.token_hex(8), seen.file, base.hash, secret, time.time())
            for seen, base, secret in removals
        ]
        for swap in swaps:
            self._state.swaps.put(swap)
        self._commit()
        for swap, (seen, base, _) in zip(swaps, removals, strict=True):
            with self._trying(seen.file):
                if self._is_as_seen(seen):
                    os.rename(self._root / seen.found.name, self._paths(swap)[1])
                    self._vacated(seen.found.name)
                    self._state.forget(base.id)
                    self._tally.count(self._tally.received, "deleted")
        self._commit()
        self.sweep([swap.slot for swap in swaps])

    def move(self, seen: Seen, base: Base, to: str) -> None:
        """If this is cut short, the next pass finds that both sides have made the same move."""
        with self._trying(seen.file):
            name, base = self._tree.name_for(to), base._replace(file=to)
            rename_to_free(self._root / seen.found.name, self._made_room(name, exactly=True))
            self._vacated(seen.found.name)
            self._state.rebase(base)
            self._tally.count(self._tally.received, "moved")
            if seen.stamp:
                self._spare_reading(seen._replace(file=to, found=seen.found._replace(name=name)), base)

    def obstacle(self, file: str) -> str | None:
        """What keeps a new file from its place: a name that is taken, in any case that the disk ignores."""
        for folder in folders_of(file):
            if folder in self._tree.unusable:
                return folder
            if folder not in self._tree.folders:
                if not os.path.lexists(self._root / self._tree.name_for(folder)):
                    return None
                if folder in self._tree.files or not self._take_over(folder):
                    return folder
        if file in self._tree.folders:
            with suppress(OSError):
                os.rmdir(self._root / self._tree.folders[file])
        return file if os.path.lexists(self._root / self._tree.name_for(file)) else None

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
            rename_to_free(new, self._made_room(name, exactly=True))
        elif self._is_as_seen(over):
            target = self._made_room(name)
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
            self._tally.merged.append(placement.file)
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
                rename_to_free(old, self._made_room(self._tree.name_for(swap.file)))
        self._state.swaps.put(swap._replace(expected="", staged=None, base=None))

    def _bring_back(self, swap: Swap) -> None:
        name = self._tree.name_for(swap.file)
        if swap.secret:
            name = f"{SET_ASIDE}/{name}"
        try:
            self._made_room(name)
        except (FileExistsError, NotADirectoryError):
            # A file has taken the place of its folder.
            name = f"{SET_ASIDE}/" * swap.secret + name.rpartition("/")[2]
            self._made_room(name)
        for candidate in _names_beside(name, self.who):
            with suppress(FileExistsError):
                rename_to_free(self._paths(swap)[1], self._root / candidate)
                break
        if not swap.secret and candidate != name:
            self._tally.conflicts.append(ConflictCopy(path=swap.file, copy_path=candidate))
        self._tally.steps += 1

    def _take_over(self, folder: str) -> bool:
        """Respell a folder that the disk takes for this one, if it holds no file that is synced."""
        twin = next((each for each in self._tree.folders if folded(each) == folded(folder)), None)
        name = self._tree.name_for(folder)
        if twin is None:
            return False
        if any(file.startswith(f"{twin}/") for file in (*self._tree.files, *self._tree.unusable)):
            return False
        os.rename(self._root / self._tree.folders.pop(twin), self._root / name)
        self._tree.folders[folder] = name
        self._tree.forget([name])
        return True

    def _is_as_seen(self, seen: Seen) -> bool:
        name = seen.found.name
        if Found.of(name, (self._root / name).lstat()).stamp == seen.found.stamp:
            return True
        self._reader.changed_meanwhile(seen.file)
        return False

    def _made_room(self, name: str, *, exactly: bool = False) -> Path:
        """Make the folders above a name that is about to change.

        With `exactly`, one that is there but was not seen is refused: it may be spelled in another case.
        """
        self._touched.update(["", *folders_of(name)])
        for folder in folders_of(name):
            key = unicodedata.normalize("NFC", folder)
            (self._root / folder).mkdir(exist_ok=not exactly or key in self._tree.folders)
            self._tree.folders[key] = folder
        self._tree.forget([name])
        return self._root / name

    def _vacated(self, name: str) -> None:
        """Remove the folders that a file has left empty."""
        self._touched.update(["", *folders_of(name)])
        self._tree.forget([name])
        with suppress(OSError):
            for folder in reversed([*folders_of(name)]):
                os.rmdir(self._root / folder)

    def _commit(self) -> None:
        """Names are durable first. Otherwise a power cut could make a file look deleted or changed."""
        if self._touched:
            self._tree.forget_only(self._touched)
            for folder in (*(self._root / each for each in self._touched), self._slots):
                with suppress(FileNotFoundError, NotADirectoryError):
                    sync_folder(folder)
            self._touched.clear()
        self._state.commit()

    def _paths(self, swap: Swap) -> tuple[Path, Path]:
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


def _sync_file(path: Path) -> None:
    with opened(path) as descriptor:
        sync(descriptor)


def _hash_at(path: Path) -> str | None:
    """None for what is no plain file."""
    if not stat.S_ISREG(path.lstat().st_mode):
        return None
    with path.open("rb") as stream:
        return hash_of(stream)


def _names_beside(name: str, who: str) -> Iterator[str]:
    """The name itself, then the names for a conflict's copy."""
    yield name
    folder, slash, last = name.rpartition("/")
    stem, extension = os.path.splitext(last)
    who = portable(who.replace("/", "-").replace("\\", "-"))[:32]
    for number in count(1):
        ending = f" (conflict, {who}, {date.today()}{f', {number}' if number > 1 else ''}){extension}"
        room = max(1, _NAME_BYTES - len(ending.encode()))
        yield folder + slash + stem.encode()[:room].decode(errors="ignore") + ending
