"""Filling a data folder from a snapshot. All is built and checked in scratch before any of it counts."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from notestore.backup.cluster_switching import publish
from notestore.backup.loading import load_control, load_repository
from notestore.backup.pieces import keep_workspaces
from notestore.backup.snapshots import (
    History,
    Snapshot,
    choose_snapshot,
    read_snapshot,
    read_snapshots,
    snapshot_names,
)
from notestore.backup.switching import add_workspace, replace_store, require_free, require_unused
from notestore.backup.withdrawals import Withdrawn, withdraw_again
from notestore.control.database import ControlFile
from notestore.control.webhooks import Webhooks
from notestore.control.workspaces import Workspaces
from notestore.index.catch_up import catch_up
from notestore.index.database import IndexFile
from notestore.index.rows import read_state
from notestore.model import Model
from notestore.progress import Progress, unwatched
from notestore.settings import Settings
from notestore.storage.blobs import Destination
from notestore.store import Store
from notestore.times import Clock, system_clock
from notestore.workspace.workspace import index_path


class Recovered(Model):
    at: str
    """When the snapshot was begun."""
    data: Path
    workspaces: list[str]
    failed: list[str]
    """The workspaces that this backup could not read. Each is as in the snapshot before, or absent."""
    pruned: list[str]
    """The workspaces that pruning had taken out of this snapshot."""
    withdrawn: list[Withdrawn]
    """For each workspace, what was revoked, removed or redacted after the snapshot, and stays so."""
    unread: list[str]
    """Later snapshots that are damaged, so that what they knew of that is unknown."""
    rewritten: list[str]
    """The workspaces that were rewritten since, by a release that kept no record of what it redacted."""


def recover(
    source: Destination,
    settings: Settings,
    *,
    at: int | None = None,
    workspace: str | None = None,
    clock: Clock = system_clock,
    progress: Progress = unwatched,
) -> Recovered:
    """The whole store into a data folder that has never held a note, or one workspace into any."""
    name = choose_snapshot(source, at, clock(), workspace)
    snapshot = read_snapshot(source, name)
    histories = [history for history in snapshot.workspaces if workspace in (None, history.name)]
    rewritten = _rewritten_since(source, name, histories)
    with _opened(settings, clock) as store, store.scratch() as scratch:
        if workspace is None:
            require_unused(store)
        else:
            require_free(store, workspace)
        # Opening a control database locks its folder, and the scratch folder is locked already.
        staged = scratch / "data"
        _stage(source, snapshot, histories, staged, clock, progress)
        with Store(settings.model_copy(update={"data": staged, "database_url": None}), clock) as recovered:
            withdrawn, unread = withdraw_again(source, name, snapshot.at, recovered, progress)
        assert isinstance(recovered.control, ControlFile)
        recovered.control.connection.close()
        names = [history.name for history in histories]
        if store.cluster:
            publish(store, staged, workspace)
        elif workspace is None:
            replace_store(store, staged, names)
        else:
            add_workspace(store, staged, workspace)
    return Recovered(
        at=snapshot.at,
        data=store.data,
        workspaces=names,
        failed=[each for each in snapshot.failed if workspace in (None, each)],
        pruned=[] if workspace else list(snapshot.pruned),
        withdrawn=withdrawn,
        unread=unread,
        rewritten=rewritten,
    )


def _rewritten_since(source: Destination, name: str, histories: list[History]) -> list[str]:
    """Only the release that wrote no floor made redactions that cannot be recognised."""
    waiting, found = {each.id: each for each in histories if each.floor is None}, []
    later = [each for each in snapshot_names(source) if each > name] if waiting else []
    for _, snapshot in read_snapshots(source, later):
        for history in snapshot.workspaces if isinstance(snapshot, Snapshot) else ():
            if history.id in waiting and history.chain != waiting[history.id].chain:
                found.append(waiting.pop(history.id).name)
            elif history.floor is not None:
                waiting.pop(history.id, None)
    return sorted(found)


def _stage(
    source: Destination,
    snapshot: Snapshot,
    histories: list[History],
    staged: Path,
    clock: Clock,
    progress: Progress,
) -> None:
    """Lay those workspaces out as a data folder."""
    (staged / "workspaces").mkdir(parents=True)
    control = load_control(source, snapshot, staged, progress)
    with closing(control.connection), control.transaction():
        keep_workspaces(control, {history.id for history in histories})
        Webhooks(control).unsettle_all()
        for history in histories:
            repository = load_repository(source, history, staged / "workspaces", progress)
            progress(f"Indexing {history.name}", 0, None)
            with closing(catch_up(IndexFile(index_path(staged, history.name)), repository)) as index:
                Workspaces(control).raise_floor(
                    history.id, read_state(index).entry, snapshot.reading, clock()
                )


@contextmanager
def _opened(settings: Settings, clock: Clock) -> Iterator[Store]:
    """After a failure, a folder that was absent or empty is so again."""
    data = settings.data.expanduser().resolve()
    existed = data.exists()
    was_empty = not existed or not any(data.iterdir())
    with Store(settings, clock) as store:
        try:
            yield store
        except BaseException:
            # Anything in scratch by now is another process's, as is any workspace.
            if (
                was_empty
                and isinstance(store.control, ControlFile)
                and not store.workspaces.all()
                and not any(data.glob("scratch/*"))
            ):
                store.control.connection.close()
                for folder in ("workspaces", "index", "scratch"):
                    shutil.rmtree(data / folder, ignore_errors=True)
                for file in data.glob(f"{store.control.path.name}*"):
                    file.unlink()
                if not existed and not any(data.iterdir()):
                    data.rmdir()
            raise
