"""Removing the chains that newer ones replace, and with them the text that a rewrite took out."""

import re
from pathlib import Path

from notestore.errors import Corrupt
from notestore.model import Model
from notestore.transfer.backup.checking import rehearse
from notestore.transfer.backup.destination import Destination
from notestore.transfer.backup.folder import PARTIAL
from notestore.transfer.backup.snapshots import (
    PIECE_FILE,
    SNAPSHOT_FILE,
    read_snapshot,
    read_snapshots,
    snapshot_names,
    time_of,
)
from notestore.transfer.progress import Progress

_DAY = 86_400_000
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
    live = {history.id for history in newest.workspaces}
    chains = {history.id: history.chain for history in newest.workspaces}
    needed = {last, *(piece.file for piece in newest.pieces())}
    unwanted: list[str] = []
    deleted: set[str] = set()
    for done, (name, snapshot) in enumerate(read_snapshots(destination, older[::-1])):
        progress("Reading snapshots", done, len(older))
        if isinstance(snapshot, Corrupt):
            unwanted.append(name)
            continue
        # A deleted workspace keeps its last chain: a mistaken deletion is what a backup is for.
        replaced = [
            each for each in snapshot.workspaces if chains.setdefault(each.id, each.chain) != each.chain
        ]
        if replaced or (keep_days is not None and time_of(name) < time_of(last) - keep_days * _DAY):
            unwanted.append(name)
        else:
            needed.update([name, *(piece.file for piece in snapshot.pieces())])
            deleted.update(history.name for history in snapshot.workspaces if history.id not in live)

    if unwanted and (problem := next(rehearse(destination, newest, scratch, progress), None)):
        raise Corrupt(
            f"Nothing was pruned, because the new snapshot could not be recovered. {problem.message}",
            hint="Run notestore verify, then notestore backup --full --prune.",
            file=problem.file,
        )
    files = [file for folder in ("snapshots", "control", "workspaces") for file in destination.files(folder)]
    spare = [file for file in files if file.name not in needed and _OURS.fullmatch(file.name)]
    progress("Pruning", 0, None)
    # Snapshots go before their pieces, so that a run that is cut short leaves none that lacks one.
    destination.remove(unwanted)
    destination.remove(file.name for file in spare)
    return Pruned(
        snapshots=len(unwanted),
        bytes_removed=sum(file.size for file in spare),
        deleted_workspaces=sorted(deleted),
    )
