"""Merging the many small packs that writes leave into a few compressed ones, beside live writes."""

import errno
import heapq
import logging
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path
from tempfile import NamedTemporaryFile

from notestore.durable import sync_folder
from notestore.git.pack import FRESH, object_list, objects_in_index
from notestore.git.program import complaint, run_git
from notestore.monitor import Monitor
from notestore.storage.file_locks import locked

FRESH_LIMIT = 64
"""Packing is due at this many fresh packs."""

_ROUGH, _SETTLED = "rough", "pack"
_LARGE_OBJECT = 16 * 1024
_LARGE_PACK = 8 * 1024 * 1024
_GROWTH = 2
_COMMIT = re.compile(rb"commit (.{40}\n)")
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

    def count_packs(self, count: int) -> None:
        """Note a new fresh pack. Never raises: the write that made them is already durable."""
        if self._fresh is None:
            self._fresh = len(list(self._repository.glob(f"objects/pack/{FRESH}-*.idx")))
        else:
            self._fresh += count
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
        repack(repository, hurried=True)
    except subprocess.CalledProcessError as error:
        # Ctrl-C and a service's stop reach git too.
        if -error.returncode not in (signal.SIGINT, signal.SIGTERM):
            log.error("Packing %s failed: %s", repository.name, complaint(error))
    except OSError as error:
        log.error("Packing %s failed: %s", repository.name, error)
    else:
        return True
    return False


def packing_lock(repository: Path, *, wait: bool = True) -> AbstractContextManager[int]:
    """Held by whoever removes packs. Without `wait`, raises BlockingIOError if that is someone else."""
    return locked(repository / "objects" / "pack", wait=wait)


def repack(repository: Path, *, hurried: bool = False) -> None:
    """Compress the fresh packs into one, then merge packs until each is far larger than the next.

    Objects are chosen by pack, never by what the ref reaches, so a write under way loses nothing.

    Looking for deltas is most of the work. So a hurried run looks briefly in the fresh packs and not at
    all in the later merges, and names its packs apart for a later run to improve.
    """
    kind = _ROUGH if hurried else _SETTLED
    with suppress(BlockingIOError), packing_lock(repository, wait=not hurried) as lock:
        _remove_leftovers(repository)
        merge = partial(_merge, repository, lock, kind)
        compressing, merging = (["--window=2"], ["--window=0"]) if hurried else ([], [])
        if fresh := _packs(repository, FRESH):
            # Large objects find their like by size alone, and large trees are what makes the walk slow.
            merge(fresh, "--no-reuse-object", *compressing, by_path=not (hurried and _are_large(fresh)))
        if not hurried and (rough := _packs(repository, _ROUGH)):
            merge(rough, by_path=True)
        sized = [(os.stat(f"{pack}.pack").st_size, pack) for pack in _packs(repository, kind)]
        # Fresh packs pile up during a long merge, and git slows down with their number.
        if len(small := _too_alike([each for each in sized if not hurried or each[0] < _LARGE_PACK])) > 1:
            merge(small, *merging, by_path=not hurried)


def _are_large(packs: list[str]) -> bool:
    count = sum(objects_in_index(os.stat(f"{pack}.idx").st_size) for pack in packs)
    return sum(os.stat(f"{pack}.pack").st_size for pack in packs) > count * _LARGE_OBJECT


def _packs(repository: Path, kind: str) -> list[str]:
    """The paths, less the suffix, of the packs of one kind that have an index."""
    names = set(os.listdir(folder := f"{repository}/objects/pack"))
    stems = [name[:-4] for name in names if name.startswith(f"{kind}-") and name.endswith(".idx")]
    return [f"{folder}/{stem}" for stem in stems if f"{stem}.pack" in names]


def _too_alike(sized: list[tuple[int, str]]) -> list[str]:
    """The smallest packs, up to the last that is not far larger than all before it together."""
    total = count = 0
    for place, (size, _) in enumerate(ordered := sorted(sized), 1):
        if size < total * _GROWTH:
            count = place
        total += size
    return [pack for _, pack in ordered[:count]]


def _merge(repository: Path, lock: int, kind: str, packs: list[str], *options: str, by_path: bool) -> None:
    folder = f"{repository}/objects/pack"
    # Listing them also checks each index, which git would trust.
    lists = [object_list(pack) for pack in packs]
    arguments = ["pack-objects", "--delta-base-offset", "--quiet", *options, f"{folder}/{kind}"]
    if by_path:
        names = "".join(f"{os.path.basename(pack)}.pack\n" for pack in packs).encode()
        with _short_walk(repository, b"".join(lists)) as shallow:
            said = run_git(repository, *shallow, *arguments, "--stdin-packs", stdin=names, holding=[lock])
    else:
        said = run_git(repository, *arguments, stdin=b"".join(lists), holding=[lock])
    made = f"{kind}-{said.decode().strip()}"
    if by_path and not _holds_all(object_list(f"{folder}/{made}"), lists):
        raise OSError(errno.EIO, f"git left objects out of {made}.pack")
    # The operator's git may have left a summary of the packs, and fails on one that outlives them.
    for summary in Path(folder).glob("multi-pack-index*"):
        summary.unlink(missing_ok=True)
    # Git has synced the new pack but not its name. The old ones go only after both.
    sync_folder(folder)
    old = {os.path.basename(pack) for pack in packs} - {made}
    # An index is what makes git see a pack, so those go first.
    for name in sorted(os.listdir(folder), key=lambda name: not name.endswith(".idx")):
        if name.partition(".")[0] in old:
            with suppress(FileNotFoundError):
                os.unlink(f"{folder}/{name}")


@contextmanager
def _short_walk(repository: Path, objects: bytes) -> Iterator[list[str]]:
    """Options that hide the parents of the commits among these. Git would walk the whole history."""
    typed = run_git(
        repository, "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)", stdin=objects
    )
    with NamedTemporaryFile(dir=repository / "objects" / "pack", prefix="tmp_shallow_") as commits:
        commits.writelines(sorted(_COMMIT.findall(typed)))
        commits.flush()
        yield ["--shallow-file", commits.name]


def _holds_all(whole: bytes, parts: list[bytes]) -> bool:
    """Whether `whole` has every id of `parts`. Each is sorted, and may be too long for a set."""
    rest = BytesIO(whole)
    return all(oid in rest for oid, _ in groupby(heapq.merge(*map(BytesIO, parts))))


def _remove_leftovers(repository: Path) -> None:
    """The temporary files of killed packers. Age tells them from those of a git that the operator runs."""
    for file in (repository / "objects" / "pack").glob("tmp_*_*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                file.unlink()
