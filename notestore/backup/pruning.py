"""Removing old snapshots, and taking out of the others each workspace that holds redacted content."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

from notestore.backup.checking import rehearse
from notestore.backup.loading import load_control
from notestore.backup.pieces import send_control
from notestore.backup.redacted import CHECKED, RedactionCheck
from notestore.backup.snapshots import (
    PIECE_FILE,
    SNAPSHOT_FILE,
    History,
    Piece,
    Snapshot,
    read_snapshots,
    snapshot_names,
    time_of,
    times_begun,
    write_snapshot,
)
from notestore.clocks import TrustedTime
from notestore.errors import Corrupt
from notestore.model import Model
from notestore.progress import Progress
from notestore.settings import DAY
from notestore.storage.blob_folder import PARTIAL
from notestore.storage.blobs import Destination
from notestore.times import format_time

_OURS = re.compile(rf"(?:{PIECE_FILE}|{SNAPSHOT_FILE})(?:{PARTIAL})?|{CHECKED}{PARTIAL}")


class Pruned(Model):
    snapshots: int
    bytes_removed: int
    taken_out: list[str]
    """The workspaces that were taken out of snapshots which stay."""
    deleted_workspaces: list[str]
    """Those that are gone from the data folder, and that the remaining snapshots still hold."""
    aged_until: str | None
    """If the clock has jumped ahead, the earlier time up to which the snapshots' ages were counted."""


def prune(
    destination: Destination,
    keep_days: int | None,
    redaction_times: Callable[[str], list[int]],
    scratch: Path,
    progress: Progress,
) -> Pruned:
    """The caller is alone at the destination, and has just made its newest snapshot.

    `redaction_times` gives those that a workspace's activity log has, by its id.
    """
    names = snapshot_names(destination)
    snapshots = _readable(destination, names, progress)
    newest = snapshots[names[-1]]
    first, *readings = (snapshot.reading for snapshot in snapshots.values())
    clock = reduce(TrustedTime.after, readings, TrustedTime(first))
    if keep_days is not None:
        times = times_begun(destination, names, newest.reading)
        young = {name for name in names if keep_days and times[name] >= clock.time - keep_days * DAY}
        snapshots = {name: each for name, each in snapshots.items() if name in young or each is newest}

    check = RedactionCheck(destination, scratch, progress)
    staying = _choose_workspaces(snapshots, check, cache(redaction_times), drop_replaced=keep_days is None)
    whole = {name for name, kept in staying.items() if len(kept) == len(snapshots[name].workspaces)}
    unwanted = [name for name in names if name not in whole]
    if unwanted and (problem := next(rehearse(destination, newest, scratch, progress), None)):
        raise Corrupt(
            f"Nothing was pruned, because the new snapshot could not be recovered. {problem.message}",
            hint="Run notestore verify, then notestore backup --full --prune.",
            file=problem.file,
        )

    remaining = {name: snapshots[name] for name in whole}
    controls: dict[tuple[str, ...], Piece] = {}
    taken_out: set[str] = set()
    for name, kept in staying.items():
        if kept and name not in whole:
            with _unless_lost():
                smaller = _cut_down(destination, snapshots[name], kept, controls, scratch, progress)
                remaining[write_snapshot(destination, smaller)[0]] = smaller
                taken_out.update(set(smaller.pruned) - set(snapshots[name].pruned))
    needed = {*remaining, *(piece.file for each in remaining.values() for piece in each.pieces())}
    folders = ("snapshots", "control", "workspaces", "pruning")
    files = [file for folder in folders for file in destination.files(folder)]
    spare = [file for file in files if file.name not in needed and _OURS.fullmatch(file.name)]
    progress("Pruning", 0, None)
    # Snapshots go before their pieces, so that a run that is cut short leaves none that lacks one.
    destination.remove(name for name in unwanted if name not in needed)
    destination.remove(file.name for file in spare)
    check.save()
    live = {history.id for history in newest.workspaces}
    held = (history for each in remaining.values() for history in each.workspaces)
    return Pruned(
        snapshots=len(names) - len(remaining),
        bytes_removed=sum(file.size for file in spare),
        taken_out=sorted(taken_out),
        deleted_workspaces=sorted({history.name for history in held if history.id not in live}),
        aged_until=format_time(clock.time) if keep_days and clock.doubted is not None else None,
    )


def _readable(destination: Destination, names: list[str], progress: Progress) -> dict[str, Snapshot]:
    """Oldest first, and the newest among them."""
    snapshots = {}
    for done, (name, snapshot) in enumerate(read_snapshots(destination, names)):
        progress("Reading snapshots", done, len(names))
        if isinstance(snapshot, Snapshot):
            snapshots[name] = snapshot
        elif name == names[-1] or not snapshot.details.get("lost"):
            raise snapshot
    return snapshots


def _choose_workspaces(
    snapshots: dict[str, Snapshot],
    check: RedactionCheck,
    redaction_times: Callable[[str], list[int]],
    *,
    drop_replaced: bool,
) -> dict[str, list[History]]:
    """What each snapshot keeps."""
    latest: dict[str, History] = {}
    staying: dict[str, list[History]] = {}
    fingerprinted_from: dict[str, int] = {}
    for name, snapshot in reversed(snapshots.items()):
        is_newest = not staying
        staying[name] = []
        for history in snapshot.workspaces:
            last = latest.setdefault(history.id, history)
            # A chain that a recovery left behind may be the only copy of the writes that it undid.
            if drop_replaced and history.chain != last.chain and history.floor in (None, last.floor):
                continue
            if history.floor is not None:
                fingerprinted_from[history.id] = time_of(name)
            elif history.chain != last.chain and any(
                time_of(name) <= time <= fingerprinted_from.get(history.id, time)
                for time in redaction_times(history.id)
            ):
                # The release that wrote no floor kept no fingerprint, so any of its older chains may hold it.
                continue
            holds = True
            with _unless_lost():
                holds = check.holds_redacted(snapshot, history)
            if is_newest or not holds:
                staying[name].append(history)
    return staying


def _cut_down(
    destination: Destination,
    snapshot: Snapshot,
    kept: list[History],
    controls: dict[tuple[str, ...], Piece],
    scratch: Path,
    progress: Progress,
) -> Snapshot:
    """The snapshot with only some of its workspaces. `controls` has the pieces written so far."""
    ids = [history.id for history in kept]
    if (key := (snapshot.control.file, *ids)) not in controls:
        with TemporaryDirectory(dir=scratch) as folder:
            control = load_control(destination, snapshot, Path(folder), progress)
            controls[key] = send_control(control, set(ids), destination, progress)
    pruned = (*snapshot.pruned, *(history.name for history in snapshot.workspaces if history not in kept))
    return snapshot.model_copy(update={"control": controls[key], "workspaces": tuple(kept), "pruned": pruned})


@contextmanager
def _unless_lost() -> Iterator[None]:
    """What needs a piece that is missing or has changed cannot be recovered, and need not be kept."""
    try:
        yield
    except Corrupt as error:
        if not error.details.get("lost"):
            raise
