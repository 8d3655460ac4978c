"""The periodic jobs: idle expiry, retention and thinning, and packing."""

import logging
import sqlite3
import subprocess
import threading
from collections.abc import Iterator

from notestore.clocks import TrustedTime
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import NotestoreError, storage_failure
from notestore.git.packing import repack
from notestore.git.program import complaint
from notestore.jobs.expiry import Verdict, expire
from notestore.model import Model
from notestore.operations.proposals.stored import proposals_of, still_open
from notestore.operations.retention import due_under, policy_of, retention_of
from notestore.rewrite.routine import is_unfinished
from notestore.rewrite.thinning import thin
from notestore.settings import DAY
from notestore.store import Store
from notestore.times import format_time
from notestore.workspace.workspace import repository_path

_LOOK_SECONDS = 60
_RETRY = DAY // 24

log = logging.getLogger(__name__)


class Maintained(Model):
    workspace: str
    removed: int = 0
    """Revisions; in a dry run, those that would be."""
    removed_corrections: int = 0
    removed_pushes: int = 0
    removed_proposals: int = 0
    idle: Verdict = "active"
    warning: str | None = None
    error: str | None = None


def maintain(
    store: Store, record: WorkspaceRecord, *, dry_run: bool = False, trust_clock: bool = False
) -> Maintained:
    """A failure is reported, not raised, so that one workspace cannot hold up the rest."""
    try:
        return _maintain(store, record, dry_run=dry_run, trust_clock=trust_clock)
    except subprocess.CalledProcessError as error:
        message = f"git failed: {complaint(error)}"
    except (OSError, sqlite3.Error) as error:
        message = storage_failure(error).message
    except NotestoreError as error:
        message = error.message
    return Maintained(workspace=record.name, idle=record.idleness.stage, error=message)


def _maintain(store: Store, record: WorkspaceRecord, *, dry_run: bool, trust_clock: bool) -> Maintained:
    access, reading = store.unattended(record), store.clock()
    record = store.workspaces.get(record.id)
    clock = TrustedTime(reading) if trust_clock else record.clock.after(reading)
    if (idle := expire(access, clock.time, dry_run=dry_run)) == "deleted":
        return Maintained(workspace=record.name, idle=idle)
    policy = policy_of(store, record)
    proposals, old = proposals_of(access), []
    if not dry_run and proposals.open():
        access.read(lambda view: still_open(view, proposals))
    if days := retention_of(store, record, store.orgs.retention_days(record.org)).effective_days:
        old = proposals.closed_before(clock.time - days * DAY)
    if dry_run:
        due = due_under(store, record, policy, clock.time)
    else:
        proposals.remove(old)
        due = thin(access, clock.time)
        if store.cluster:
            store.cluster.compact(store.cluster.log(record))
        if not store.cluster or store.cluster.cache.has(record.name):
            repack(access.workspace.repository.path)
        with store.control.transaction():
            store.workspaces.save(store.workspaces.get(record.id)._replace(maintained=reading, clock=clock))
    warning = (
        f"The clock has jumped from {format_time(clock.time)} to {format_time(reading)}, so ages are counted"
        " up to the earlier time until later runs bear it out."
        " If the clock is right, run: notestore maintain --trust-clock"
    )
    return Maintained(
        workspace=record.name,
        idle=idle,
        removed=len(due.revisions),
        removed_corrections=due.corrections,
        removed_pushes=len(due.pushes),
        removed_proposals=len(old),
        warning=None if clock.doubted is None or policy.keeps_everything else warning,
    )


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
            done = maintain(store, record)
            store.monitor.job_ran("maintain", ok=done.error is None)
            if done.warning:
                log.warning("%s: %s", record.name, done.warning)
            if done.error:
                log.error("Maintenance of %s failed: %s", record.name, done.error)
                failed[record.id] = store.clock()
        if stop.wait(_LOOK_SECONDS):
            return


def _waiting(store: Store) -> Iterator[WorkspaceRecord]:
    for record in store.workspaces.all():
        if abs(store.clock() - record.maintained) >= DAY or is_unfinished(
            repository_path(store.data, record.name)
        ):
            yield record
