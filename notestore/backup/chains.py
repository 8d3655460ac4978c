"""Adding a workspace's new commits to its chain of bundles."""

import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path

from notestore.backup.pieces import send
from notestore.backup.snapshots import Bundle, History, stamp
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import Corrupt
from notestore.git.program import complaint, run_git
from notestore.git.reachability import descends
from notestore.pinning import pin_workspace
from notestore.progress import Progress
from notestore.storage.blobs import Destination
from notestore.storage.log import BRANCH
from notestore.store import Store

MAX_BUNDLES = 24
"""In one snapshot of one workspace. It bounds both the snapshot's size and the steps of a recovery."""


def extend_chain(
    store: Store,
    record: WorkspaceRecord,
    before: History | None,
    destination: Destination,
    at: int,
    progress: Progress,
) -> History:
    """Raises Corrupt for a workspace that cannot be read."""
    if before and before.bundles[-1].tip == store.log(record).latest():
        return before.model_copy(update={"floor": record.entry_floor})
    progress(f"Bundling {record.name}", 0, None)
    with store.scratch() as scratch:
        pinned = pin_workspace(store, record, scratch)
        if before and descends(pinned.path, BRANCH, before.bundles[-1].tip):
            chain, kept = before.chain, _built_on(before.bundles)
        else:
            chain, kept = f"{stamp(at)}-{secrets.token_hex(4)}", ()
        _bundle(pinned.path, file := scratch / "bundle", kept)
        piece = send(destination, file, f"workspaces/{record.name}/{chain}/{stamp(at)}-", ".bundle", progress)
        bundle = Bundle(**piece.model_dump(), tip=pinned.log.head())
    return History(
        name=record.name, id=record.id, chain=chain, bundles=(*kept, bundle), floor=record.entry_floor
    )


def _built_on(bundles: tuple[Bundle, ...]) -> tuple[Bundle, ...]:
    """The bundles that the next one builds on. In a full chain it replaces the small ones at the end.

    So a large bundle is sent again only once as much again has been added after it.
    """
    if len(bundles) < MAX_BUNDLES:
        return bundles
    keep, after = len(bundles) - 1, 0
    for place in reversed(range(len(bundles))):
        if bundles[place].size <= after:
            keep = place
        after += bundles[place].size
    return bundles[:keep]


def _bundle(repository: Path, file: Path, kept: Sequence[Bundle]) -> None:
    try:
        since = [f"^{bundle.tip}" for bundle in kept[-1:]]
        run_git(repository, "bundle", "create", "--quiet", str(file), "HEAD", BRANCH, *since)
        # Git copies packed objects into a bundle unread. Unpacking it keeps damage here out of the backup.
        run_git(repository, "bundle", "unbundle", str(file))
    except subprocess.CalledProcessError as error:
        said = complaint(error)
        raise Corrupt(
            f"{repository.name} could not be bundled: {said}",
            hint="Check that the data folder's disk has room, and run notestore verify.",
            file=repository.name,
        ) from error
