"""A node's data folder: which workspaces it has a copy of, and removing copies that nobody is using."""

import os
import secrets
import shutil
import socket
import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from notestore.durable import write_synced
from notestore.scratch import scratch_folder
from notestore.storage.file_locks import locked
from notestore.storage.postgres import Database

POSITION = "position"
"""The file in a copy that says how far it has come."""

_ID = "node"
_OUTDATED = """
FROM cached c LEFT JOIN heads h USING (workspace) WHERE (h.generation IS NULL OR h.generation > c.generation)
"""
_REMEASURE_SECONDS = 30


class Outdated(NamedTuple):
    """A copy that may hold what a rewrite or a deletion has removed."""

    workspace: str
    name: str
    generation: int | None
    """Today's; None once the workspace is deleted."""


class Use:
    """Keeps a copy from being removed, from `begin` until this object is gone."""

    def __init__(self, repository: Path, make: Callable[[Path], None]) -> None:
        self._repository = repository
        self._make = make
        self._descriptor: int | None = None

    def begin(self) -> None:
        """Make an empty copy if there is none."""
        # It may be removed between being opened and being locked.
        while self._descriptor is None or not os.fstat(self._descriptor).st_nlink:
            with suppress(FileNotFoundError), ExitStack() as held:
                if not self._repository.exists():
                    self._make(self._repository)
                file = self._repository / POSITION
                descriptor = held.enter_context(locked(file, shared=True))
                if os.fstat(descriptor).st_ino == file.stat().st_ino:
                    os.utime(descriptor)
                    self._descriptor = descriptor
                    # It has been in use until it is let go, however long ago it was opened or written.
                    held.callback(_touch, descriptor)
                    weakref.finalize(self, held.pop_all().close)


class NodeCache:
    def __init__(self, data: Path, database: Database, empty_repository: Callable[[Path], object]) -> None:
        self._place = f"{socket.gethostname()}:{data}:"
        self._data = data
        self._database = database
        self._empty_repository = empty_repository
        self._sizes: dict[str, tuple[float, float, int]] = {}
        self._guard = threading.Lock()
        self._oldest: deque[tuple[str, int]] = deque()
        """Each copy and its size, in the order in which they would go."""
        self._excess = 0
        """Bytes over the limit, as of the last trim. Each copy made since counts as one of the usual size."""
        self._usual = 0

    @property
    def node(self) -> str:
        """Its name. An id in the folder tells apart machines that have the same host name and settings."""
        file = self._data / _ID
        with suppress(FileNotFoundError):
            if id_ := file.read_text():
                return self._place + id_
        with locked(self._folder()):
            if not (file.exists() and file.read_text()):
                # The folder has been emptied. If those were another machine's copies, it records them again.
                self._database.execute_apart("DELETE FROM cached WHERE starts_with(node, %s)", (self._place,))
                write_synced(file, [secrets.token_hex(4).encode()])
            return self._place + file.read_text()

    def use(self, repository: Path) -> Use:
        return Use(repository, self._make)

    def has(self, name: str) -> bool:
        return self._repository(name).exists()

    def register(self, workspace: str, repository: Path) -> None:
        """Before the first download, so that no redaction can miss this node."""
        self._database.execute_apart(
            "INSERT INTO cached SELECT %s, workspace, %s, generation FROM heads WHERE workspace = %s"
            " ON CONFLICT DO NOTHING",
            (self.node, repository.stem, workspace),
        )

    def outdated(self) -> list[Outdated]:
        query = f"SELECT workspace, name, h.generation {_OUTDATED} AND node = %s"
        return [Outdated(*row) for row in self._database.execute(query, (self.node,))]

    def nodes_behind(self, workspace: str | None = None) -> list[str]:
        """Those that have an outdated copy of a workspace, or of any."""
        query = f"SELECT DISTINCT node {_OUTDATED} AND workspace = coalesce(%s, workspace) ORDER BY node"
        return [node for (node,) in self._database.execute(query, (workspace,))]

    def nodes(self) -> list[tuple[str, int, int]]:
        """Each node, how many copies it has, and how many of those are outdated."""
        outdated = "count(*) FILTER (WHERE h.generation IS NULL OR h.generation > c.generation)"
        query = f"SELECT node, count(*), {outdated} FROM cached c LEFT JOIN heads h USING (workspace)"
        return self._database.execute(f"{query} GROUP BY node ORDER BY node").fetchall()

    def forget(self, node: str) -> bool:
        return self._database.execute("DELETE FROM cached WHERE node = %s", (node,)).rowcount > 0

    def reconcile(self) -> None:
        """At start: remove the copies that are outdated, or on no record, as under another host name."""
        for copy in self.outdated():
            self.remove(copy.name)
        for name in self._recorded() ^ self._present():
            self.remove(name)

    def record_again(self) -> bool:
        """Put back the copies whose record was lost while this node ran, and say whether there were any.

        They may have missed a redaction, so they count as outdated.
        """
        added = 0
        for name in self._present() - self._recorded():
            # A copy that has no position yet holds nothing, and is about to be registered.
            with suppress(FileNotFoundError, IndexError):
                workspace = (self._repository(name) / POSITION).read_text().split()[0]
                added += self._database.execute(
                    "INSERT INTO cached VALUES (%s, %s, %s, 0) ON CONFLICT DO NOTHING",
                    (self.node, workspace, name),
                ).rowcount
        return added > 0

    def confirm(self, copy: Outdated) -> None:
        """Record that nothing older than the copy's generation is left here."""
        where, values = "WHERE node = %s AND workspace = %s", (self.node, copy.workspace)
        if copy.generation is None:
            self._database.execute(f"DELETE FROM cached {where}", values)
        else:
            self._database.execute(f"UPDATE cached SET generation = %s {where}", (copy.generation, *values))

    def remove(self, name: str) -> bool:
        """Remove a copy with all that was derived from it. False if it is in use."""
        node, repository = self.node, self._repository(name)
        with suppress(BlockingIOError), ExitStack() as held:
            discarded = held.enter_context(scratch_folder(self._data / "scratch"))
            # No copy of this name can be made meanwhile, so its row and its files go together.
            held.enter_context(locked(self._folder()))
            with suppress(FileNotFoundError):
                held.enter_context(locked(repository / POSITION, wait=False))
            for path in (*self._data.glob(f"index/{name}.*"), repository):
                with suppress(FileNotFoundError):
                    path.rename(discarded / path.name)
            shutil.rmtree(discarded)
            self._database.execute_apart("DELETE FROM cached WHERE node = %s AND name = %s", (node, name))
            return True
        return False

    def trim(self, limit: int) -> bool:
        """Remove the copies that were used longest ago, until the rest fit. Say whether any are new."""
        before, derived = self._sizes, self._derived()
        measured = (self._measured(each, derived[each.stem]) for each in self._folder().glob("*.git"))
        self._sizes = dict(filter(None, measured))
        sizes = {name: size for name, (_, _, size) in sorted(self._sizes.items(), key=lambda each: each[1])}
        present = self._present()
        with self._guard:
            self._usual = sum(sizes.values()) // max(1, len(sizes))
            self._oldest = deque((name, size) for name, size in sizes.items() if name in present)
            self._oldest += ((name, self._usual) for name in present - sizes.keys())
            self._excess = sum(size for _, size in self._oldest) - limit
        while self._shed():
            pass
        return not self._sizes.keys() <= before.keys()

    def _shed(self) -> bool:
        """Try to remove the oldest copy. False if the cache fits, or has nothing left to try."""
        with self._guard:
            if self._excess <= 0 or not self._oldest:
                return False
            name, size = self._oldest.popleft()
            self._excess -= size
        if not self.remove(name):
            with self._guard:
                self._excess += size
        return True

    def _derived(self) -> defaultdict[str, list[Path]]:
        """The files in `index`, by workspace."""
        files = defaultdict(list)
        for file in self._data.glob("index/*"):
            files[file.name.partition(".")[0]].append(file)
        return files

    def _recorded(self) -> set[str]:
        rows = self._database.execute("SELECT name FROM cached WHERE node = %s", (self.node,))
        return {name for (name,) in rows}

    def _present(self) -> set[str]:
        return {each.stem for each in self._folder().glob("*.git")}

    def _measured(self, repository: Path, derived: list[Path]) -> tuple[str, tuple[float, float, int]] | None:
        """When it was last used, when it was measured, and its size."""
        with suppress(FileNotFoundError):
            name, used = repository.stem, (repository / POSITION).stat().st_mtime
            known = self._sizes.get(name)
            # Its search tables go on growing for a while after its last change.
            if known and known[1] > used + _REMEASURE_SECONDS:
                return name, known
            files = [*repository.rglob("*"), *derived]
            return name, (used, time.time(), sum(map(_size, files)))
        return None

    def _make(self, repository: Path) -> None:
        # Whoever adds a copy makes room for it, so that many requests cannot outrun the trimming.
        for _ in range(2):
            self._shed()
        with locked(self._folder()):
            if not repository.exists():
                shutil.rmtree(partial := repository.with_suffix(".new"), ignore_errors=True)
                self._empty_repository(partial)
                (partial / POSITION).touch(mode=0o600)
                partial.rename(repository)
                with self._guard:
                    if self._usual:
                        self._oldest.append((repository.stem, self._usual))
                        self._excess += self._usual

    def _folder(self) -> Path:
        (folder := self._data / "workspaces").mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def _repository(self, name: str) -> Path:
        return self._data / "workspaces" / f"{name}.git"


def _touch(descriptor: int) -> None:
    with suppress(OSError):
        os.utime(descriptor)


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_blocks * 512
    return 0
