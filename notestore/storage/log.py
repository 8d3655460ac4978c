"""A workspace's log: its line of commits, and the only ways to lock, extend and replace that line.

This is the form for one machine, where the log is a bare repository and the lock is `flock` on its folder.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Protocol

from notestore.durable import sync_folder
from notestore.spare_files import SpareFiles
from notestore.storage.file_locks import locked
from notestore.storage.ref import BRANCH, Ref

__all__ = ["BRANCH", "Log", "NewPacks"]


class NewPacks(Protocol):
    """The objects that an append adds."""

    adopted: list[Path]
    """Finished packs, each with its index beside it."""

    def encoded(self) -> tuple[str, bytes, bytes]:
        """The name, the bytes and the index of one pack with all the others."""

    def write(self, folder: str, meanwhile: Callable[[], object], spares: SpareFiles | None) -> None: ...


class Log:
    is_shared = False
    """Other machines append to it too, so the repository may be behind."""

    def __init__(self, repository: Path, spares: SpareFiles | None = None) -> None:
        self.on_packs: Callable[[int], None] = lambda count: None
        """Is told how many packs have arrived in the repository."""
        self._repository = repository
        self._packs = repository / "objects" / "pack"
        self._spares = spares
        self._ref = Ref(repository, spares)
        self._sizes: dict[str, int] = {}

    def head(self) -> str:
        """The newest commit in the repository."""
        return self._ref.read()

    def latest(self) -> str:
        """The newest commit of the log. The repository has it after `pull`."""
        return self.head()

    def is_level(self) -> bool:
        """Whether there is nothing to pull."""
        return True

    def lock(self) -> AbstractContextManager[object]:
        """Held by whoever changes the log."""
        return self.lock_copy()

    def lock_copy(self) -> AbstractContextManager[object]:
        """Held by whoever changes this machine's repository or its index. `lock` includes it."""
        return locked(self._repository)

    def pull(self) -> None:
        """Bring the repository level with the log, under either lock."""

    def sync(self) -> None:
        """A writer that died may have moved the ref without making that durable."""
        self._ref.sync()

    @contextmanager
    def append(self, tip: str, packs: NewPacks, meanwhile: Callable[[], object]) -> Iterator[None]:
        """Make `tip` the head, under `lock`. Inside the block it is durable, and `is_publishing` holds.

        `meanwhile` is called while the disk is at work. If it raises, nothing is appended.
        """
        with self._moved_to(tip, lambda: packs.write(str(self._packs), meanwhile, self._spares)):
            yield
        self.on_packs(1)

    def set_head(self, tip: str) -> None:
        """For a repository that is still being built, and already has the objects of `tip`."""
        with self._moved_to(tip, lambda: None):
            pass

    def point_at(self, tip: str) -> None:
        """For a private copy that need not survive a crash."""
        (self._repository / BRANCH).write_text(f"{tip}\n")

    def pack_files(self) -> list[Path]:
        return sorted(self._packs.glob("*.pack"))

    def prepare_replacement(self, new: "Log") -> None:
        """Do as much of `replace` as can be done before the lock is taken."""

    @contextmanager
    def replace(self, new: "Log") -> Iterator[None]:
        """Like `append`, but take over another log whole, and afterwards remove every object of this one."""
        objects = self._packs.parent
        # The operator's git may have left summaries of the packs, and fails on one that outlives them.
        _remove(objects.glob("info/**/*"), self._packs.glob("multi-pack-index*"))
        files = sorted(new._packs.iterdir(), key=lambda file: file.suffix == ".idx")
        arrived = {file.replace(self._packs / file.name) for file in files}
        with self._moved_to(new.head(), lambda: sync_folder(self._packs)):
            yield
        _remove(file for file in objects.rglob("*") if file not in arrived)

    def is_publishing(self) -> bool:
        """Whether the head is ahead of the index by changes that nobody has been told of yet."""
        try:
            with locked(self._ref.folder, shared=True, wait=False):
                return False
        except BlockingIOError:
            return True

    def compact(self) -> None:
        """Compress what is kept outside the repository, without waiting for anyone else who is at it."""

    def size(self) -> int:
        """The bytes that the log takes on disk."""
        known, names = self._sizes, set(os.listdir(self._packs))
        # A pack never changes once it has its name, so only new ones are measured.
        sizes = {name: known[name] for name in names & known.keys()}
        for name in names - known.keys():
            if not name.startswith("tmp_"):
                with suppress(FileNotFoundError):
                    sizes[name] = os.stat(self._packs / name).st_size
        self._sizes = sizes
        return sum(sizes.values())

    @contextmanager
    def _moved_to(self, tip: str, write_packs: Callable[[], object]) -> Iterator[None]:
        with self._ref.claim(tip) as claim:
            write_packs()
            with locked(self._ref.folder):
                # The ref moves last: a crash before this line leaves only unreachable objects.
                self._ref.advance_to(claim)
                yield


def _remove(*lists: Iterable[Path]) -> None:
    files = [file for file in chain(*lists) if not file.is_dir()]
    # An index is what makes git see a pack, so those go first.
    for file in sorted(files, key=lambda file: file.suffix != ".idx"):
        file.unlink(missing_ok=True)
    for folder in {file.parent for file in files}:
        sync_folder(folder)
