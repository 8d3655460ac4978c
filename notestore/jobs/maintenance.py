"""The periodic jobs: idle expiry, retention and thinning, and packing."""

import logging
import sqlite3
import subprocess
import threading
from collections.abc import Iterator

from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import NotestoreError, storage_failure
from notestore.git.packing import repack
from notestore.git.program import complaint
from notestore.jobs.expiry import Verdict, expire
from notestore.model import Model
from notestore.operations.retention import will_remove
from notestore.rewrite.routine import is_unfinished
from notestore.rewrite.thinning import thin
from notestore.settings import DAY
from notestore.store import Store
from notestore.workspace.workspace import repository_path

_LOOK_SECONDS = 60
_RETRY = DAY // 24

log = logging.getLogger(__name__)


class Maintained(Model):
    workspace: str
    removed: int = 0
    """Revisions; in a dry run, those that would be."""
    idle: Verdict = "active"
    error: str | None = None


def maintain(store: Store, record: WorkspaceRecord, *, dry_run: bool = False) -> Maintained:
    """A failure is reported, not raised, so that one workspace cannot hold up the rest."""
    try:
        return _maintain(store, record, dry_run=dry_run)
    except subprocess.CalledProcessError as error:
        message = f"git failed: {complaint(error)}"
    except (OSError, sqlite3.Error) as error:
        message = storage_failure(error).message
    except NotestoreError as error:
        message = error.message
    return Maintained(workspace=record.name, idle=record.idleness.stage, error=message)


def _maintain(store: Store, record: WorkspaceRecord, *, dry_run: bool) -> Maintained:
    access = store.unattended(record)
    if (idle := expire(access, dry_run=dry_run)) == "deleted":
        return Maintained(workspace=record.name, idle=idle)
    if dry_run:
        return Maintained(workspace=record.name, idle=idle, removed=will_remove(store, record))
    removed = len(thin(access).revisions)
    repack(access.workspace.repository.path)
    with store.control.transaction():
        store.workspaces.save(store.workspaces.get(record.id)._replace(maintained=store.clock()))
    return Maintained(workspace=record.name, idle=idle, removed=removed)


def keep_maintained(store: Store, stop: threading.Event) -> None:
    """Once a day for each workspace, since a rewrite makes every clone of it catch up."""
    failed: dict[str, int] = {}
    while True:
        store.sweep_scratch()
        for record in _waiting(store):
            if stop.is_set():
                return
            if abs(store.clock() - failed.get(record.id, 0)) < _RETRY:
                continue
            error = maintain(store, record).error
            store.monitor.job_ran("maintain", ok=error is None)
            if error:
                log.error("Maintenance of %s failed: %s", record.name, error)
                failed[record.id] = store.clock()
        if stop.wait(_LOOK_SECONDS):
            return


def _waiting(store: Store) -> Iterator[WorkspaceRecord]:
    for record in store.workspaces.all():
        if abs(store.clock() - record.maintained) >= DAY or is_unfinished(
            repository_path(store.data, record.name)
        ):
            yield record
