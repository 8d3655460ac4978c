"""Merging the many small packs that writes leave into a few compressed ones, beside live writes."""

import fcntl
import logging
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from pathlib import Path

from notestore.durable import locked, sync_folder
from notestore.git.pack import FRESH
from notestore.git.program import run_git
from notestore.monitor import Monitor

FRESH_LIMIT = 64
"""Packing is due at this many fresh packs."""

_GROWTH = 2
_ABANDONED_SECONDS = 3600


log = logging.getLogger(__name__)


class Packer:
    """Starts packing in the background when writes have left enough packs."""

    def __init__(self, repository: Path, background: Executor, monitor: Monitor) -> None:
        self._repository = repository
        self._background = background
        self._monitor = monitor
        self._fresh: int | None = None
        self._running: Future[None] | None = None

    def count_pack(self) -> None:
        """Never raises: the write that made the pack is already durable."""
        self._fresh = len(_packs(self._repository, FRESH)) if self._fresh is None else self._fresh + 1
        if self._fresh >= FRESH_LIMIT and (self._running is None or self._running.done()):
            self._fresh = 0
            # Once the process is shutting down, packing is left to the next one.
            with suppress(RuntimeError):
                self._running = self._background.submit(self._pack)

    def _pack(self) -> None:
        self._monitor.job_ran("pack", ok=try_repack(self._repository))


def try_repack(repository: Path) -> bool:
    """Pack unless someone else is. A failure loses nothing, so it is only logged."""
    try:
        repack(repository, wait=False)
    except subprocess.CalledProcessError as error:
        log.error("Packing %s failed: %s", repository.name, error.stderr.decode(errors="replace"))
    except OSError as error:
        log.error("Packing %s failed: %s", repository.name, error)
    else:
        return True
    return False


@contextmanager
def packing_lock(repository: Path, *, wait: bool = True) -> Iterator[int]:
    """Held by whoever removes packs. Without `wait`, raises BlockingIOError if that is someone else."""
    with locked(repository / "objects" / "pack", fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)) as lock:
        yield lock


def repack(repository: Path, *, wait: bool = True) -> None:
    """Compress the fresh packs into one, then merge packs until each is far larger than the next.

    Objects are chosen by pack, never by what the ref reaches, so a write under way loses nothing.
    """
    with suppress(BlockingIOError), packing_lock(repository, wait=wait) as lock:
        _remove_leftovers(repository)
        if fresh := _packs(repository, FRESH):
            _merge(repository, fresh, lock, "--no-reuse-object")
        if len(small := _too_alike(_packs(repository, "pack"))) > 1:
            _merge(repository, small, lock)


def _packs(repository: Path, start: str) -> list[Path]:
    packs = (index.with_suffix(".pack") for index in (repository / "objects" / "pack").glob(f"{start}-*.idx"))
    return [pack for pack in packs if pack.exists()]


def _too_alike(packs: list[Path]) -> list[Path]:
    """The smallest packs, up to the last that is not far larger than all before it together."""
    sized = sorted((pack.stat().st_size, pack) for pack in packs)
    total = count = 0
    for place, (size, _) in enumerate(sized, 1):
        if size < total * _GROWTH:
            count = place
        total += size
    return [pack for _, pack in sized[:count]]


def _merge(repository: Path, packs: list[Path], lock: int, *options: str) -> None:
    folder = repository / "objects" / "pack"
    names = "".join(f"{pack.name}\n" for pack in packs).encode()
    arguments = ["pack-objects", "--stdin-packs", "--delta-base-offset", "--quiet", *options]
    made = run_git(repository, *arguments, str(folder / "pack"), stdin=names, holding=[lock]).decode().strip()
    # Git has synced the new pack but not its name. The old ones go only after both.
    sync_folder(folder)
    for pack in packs:
        if pack.stem != f"pack-{made}":
            for suffix in (".idx", ".pack", ".rev", ".bitmap"):
                pack.with_suffix(suffix).unlink(missing_ok=True)


def _remove_leftovers(repository: Path) -> None:
    """The temporary files of killed packers. Age tells them from those of a git that the operator runs."""
    for file in (repository / "objects" / "pack").glob("tmp_*_*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                file.unlink()
