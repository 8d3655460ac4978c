"""Removing the chains that newer ones replace, and with them the text that a rewrite took out."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from notestore.backup.checking import rehearse
from notestore.backup.destination import Destination
from notestore.backup.folder import PARTIAL
from notestore.backup.loading import load_control
from notestore.backup.pieces import send_control
from notestore.backup.snapshots import (
    PIECE_FILE,
    SNAPSHOT_FILE,
    History,
    Snapshot,
    read_snapshot,
    read_snapshots,
    snapshot_names,
    time_of,
    write_snapshot,
)
from notestore.errors import Corrupt
from notestore.model import Model
from notestore.progress import Progress
from notestore.settings import DAY

_OURS = re.compile(rf"(?:{PIECE_FILE}|{SNAPSHOT_FILE})(?:{PARTIAL})?")


class Pruned(Model):
    snapshots: int
    bytes_removed: int
    deleted_workspaces: list[str]
    """Those that are gone from the data folder, and that the remaining snapshots still hold."""


def prune(destination: Destination, keep_days: int | None, scratch: Path, progress: Progress) -> Pruned:
    """The caller is alone at the destination, and has just made its newest snapshot."""
    *older, last = snapshot_names(destination)
    newest = read_snapshot(destination, last)
    chains = {history.id: history.chain for history in newest.workspaces}
    needed = _files_of(last, newest)
    unwanted: list[str] = []
    to_cut: list[tuple[Snapshot, list[History]]] = []
    deleted: set[str] = set()
    for done, (name, snapshot) in enumerate(read_snapshots(destination, older[::-1])):
        progress("Reading snapshots", done, len(older))
        too_old = keep_days is not None and time_of(name) < time_of(last) - keep_days * DAY
        if isinstance(snapshot, Corrupt) or too_old:
            unwanted.append(name)
            continue
        # A deleted workspace keeps its last snapshot: a mistaken deletion is what a backup is for.
        last_of = [each.name for each in snapshot.workspaces if each.id not in chains]
        deleted.update(last_of)
        current = [
            each for each in snapshot.workspaces if chains.setdefault(each.id, each.chain) == each.chain
        ]
        if len(current) == len(snapshot.workspaces):
            needed.update(_files_of(name, snapshot))
            continue
        unwanted.append(name)
        if last_of:
            to_cut.append((snapshot, current))

    if unwanted and (problem := next(rehearse(destination, newest, scratch, progress), None)):
        raise Corrupt(
            f"Nothing was pruned, because the new snapshot could not be recovered. {problem.message}",
            hint="Run notestore verify, then notestore backup --full --prune.",
            file=problem.file,
        )
    for snapshot, current in to_cut:
        needed.update(_cut_down(destination, snapshot, current, scratch, progress))
    files = [file for folder in ("snapshots", "control", "workspaces") for file in destination.files(folder)]
    spare = [file for file in files if file.name not in needed and _OURS.fullmatch(file.name)]
    progress("Pruning", 0, None)
    # Snapshots go before their pieces, so that a run that is cut short leaves none that lacks one.
    destination.remove(unwanted)
    destination.remove(file.name for file in spare)
    return Pruned(
        snapshots=len(unwanted) - len(to_cut),
        bytes_removed=sum(file.size for file in spare),
        deleted_workspaces=sorted(deleted),
    )


def _cut_down(
    destination: Destination, snapshot: Snapshot, keep: list[History], scratch: Path, progress: Progress
) -> set[str]:
    """Write the snapshot again with only some of its workspaces, and return the files that this needs."""
    with TemporaryDirectory(dir=scratch) as folder:
        control = load_control(destination, snapshot, Path(folder), progress)
        piece = send_control(control, {history.id for history in keep}, destination, progress)
    pruned = (*snapshot.pruned, *(history.name for history in snapshot.workspaces if history not in keep))
    smaller = snapshot.model_copy(update={"control": piece, "workspaces": tuple(keep), "pruned": pruned})
    name, _ = write_snapshot(destination, smaller)
    return _files_of(name, smaller)


def _files_of(name: str, snapshot: Snapshot) -> set[str]:
    return {name, *(piece.file for piece in snapshot.pieces())}
