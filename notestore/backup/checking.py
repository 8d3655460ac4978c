"""Checking a backup without recovering it."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from notestore.backup.loading import load_control, load_repository
from notestore.backup.pieces import receive
from notestore.backup.snapshots import Snapshot, read_snapshots, require_snapshots, snapshot_names
from notestore.errors import Corrupt
from notestore.progress import Progress, unwatched
from notestore.storage.blobs import Destination
from notestore.verify.finding import Finding


def verify_backup(source: Destination, progress: Progress = unwatched) -> list[Finding]:
    """Rehearse the newest snapshot, and compare every other piece with its checksum. It only reads."""
    names = require_snapshots(source)
    found: dict[str, tuple[str, Finding]] = {}
    seen: set[str] = set()
    for name, snapshot in read_snapshots(source, names[::-1]):
        if isinstance(snapshot, Corrupt):
            found[name] = name, Finding.of(snapshot)
            continue
        if name == names[-1]:
            # There may be no data folder on this machine, or only a damaged one.
            with TemporaryDirectory(prefix="notestore-") as scratch:
                problems = list(rehearse(source, snapshot, Path(scratch), progress))
            found |= {problem.file: (name, problem) for problem in problems}
            if not problems:
                seen.update(piece.file for piece in snapshot.pieces())
        for piece in snapshot.pieces():
            if piece.file not in seen:
                seen.add(piece.file)
                try:
                    deque(receive(source, piece, progress), maxlen=0)
                except Corrupt as error:
                    found.setdefault(piece.file, (name, Finding.of(error)))
    # What a prune has removed meanwhile is not missing.
    remaining = set(snapshot_names(source))
    return [problem for name, problem in found.values() if name in remaining]


def rehearse(source: Destination, snapshot: Snapshot, scratch: Path, progress: Progress) -> Iterator[Finding]:
    """Read and check all that a recovery would, with room for only one workspace at a time."""
    try:
        with TemporaryDirectory(dir=scratch) as folder:
            load_control(source, snapshot, Path(folder), progress).connection.close()
    except Corrupt as error:
        yield Finding.of(error)
    for history in snapshot.workspaces:
        try:
            with TemporaryDirectory(dir=scratch) as folder:
                load_repository(source, history, Path(folder), progress)
        except Corrupt as error:
            yield Finding.of(error).model_copy(update={"workspace": history.name})
