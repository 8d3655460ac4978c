"""A repository as it stands at one moment, for long readers that must not hold up packing or a rewrite.

Git lets go of packs that it has opened, to bound its memory, and dies if one is gone when it comes back.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import RECOVERY_HINT, Corrupt
from notestore.git.pack import FRESH
from notestore.git.packing import packing_lock
from notestore.git.repository import Repository, empty_repository
from notestore.storage.log import Log
from notestore.store import Access, Store
from notestore.workspace.view import View
from notestore.workspace.workspace import repository_path

T = TypeVar("T")
_Place = Callable[[Path, Path], None]

_HOPEFUL_TRIES = 3


def pin(live: Path, folder: Path) -> Repository:
    """Link the object files into a repository of the same name in `folder`. Writers never wait for this."""
    return _pin(live, folder / live.name, _link_or_copy)


def pin_workspace(
    store: Store, record: WorkspaceRecord, folder: Path, *, from_copy: bool = True
) -> Repository:
    """The whole log as it is now. In a cluster it is downloaded, unless this node's copy may serve."""
    live = repository_path(store.data, record.name)
    if store.cluster is None:
        return pin(live, folder)
    log = store.cluster.log(record)
    if from_copy and live.exists():
        with log.lock_copy():
            log.pull()
        return pin(live, folder)
    pinned = empty_repository(folder / live.name)
    pinned.log.point_at(log.download(pinned.path / "objects" / "pack").tip)
    return pinned


@contextmanager
def read_pinned(access: Access, look: Callable[[View], T]) -> Iterator[tuple[T, Repository]]:
    """What `look` gives, and a repository that keeps every object of its view, whatever happens meanwhile."""
    while True:
        found, seen = access.read(lambda view: (look(view), view.index.state.tip))
        with ExitStack() as held:
            repository = access.workspace.repository
            # On a disk that is full, or has no hard links, the notes must still come out.
            with suppress(OSError):
                scratch = held.enter_context(access.store.scratch())
                repository = _pin(repository.path, scratch / repository.path.name, os.link)
            if _still_reaches(repository, seen):
                yield found, repository
                return


def _pin(live: Path, to: Path, place: _Place) -> Repository:
    # Packing can hold its lock for minutes, but removes files only for an instant of that.
    for _ in range(_HOPEFUL_TRIES):
        with suppress(FileNotFoundError, Corrupt):
            pinned, placed = _place_all(live, to, place)
            changed = placed ^ set(_object_files(live / "objects"))
            only_writes = all(file.name.startswith(FRESH) and file not in placed for file in changed)
            if only_writes and _still_reaches(Repository(live), pinned.log.head()):
                return pinned
    try:
        with packing_lock(live):
            return _place_all(live, to, place)[0]
    except FileNotFoundError as error:
        file_name = os.path.relpath(error.filename, live.parent)
        raise Corrupt(f"{file_name} is missing.", hint=RECOVERY_HINT, file=file_name) from None


def _still_reaches(repository: Repository, commit: str | None) -> bool:
    """Whether a commit is still on main. A rewrite replaces it."""
    return repository.line(repository.log.head(), after=commit) is not None


def _place_all(live: Path, to: Path, place: _Place) -> tuple[Repository, set[Path]]:
    shutil.rmtree(to, ignore_errors=True)
    pinned = empty_repository(to)
    # The ref comes first: whatever it reaches was in place before it moved.
    pinned.log.point_at(Log(live).head())
    files = set(_object_files(live / "objects"))
    for file in files:
        (target := to / file.relative_to(live)).parent.mkdir(mode=0o700, exist_ok=True)
        place(file, target)
    return pinned, files


def _object_files(objects: Path) -> Iterator[Path]:
    # A pack without an index is still being written, or was left by a crash. Git ignores it too.
    for index in (objects / "pack").iterdir():
        if index.suffix == ".idx" and (pack := index.with_suffix(".pack")).exists():
            yield from (pack, index)
    yield from objects.glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 38)


def _link_or_copy(file: Path, to: Path) -> None:
    try:
        os.link(file, to)
    except OSError:
        # Some file systems have no hard links.
        shutil.copyfile(file, to)
