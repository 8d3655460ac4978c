"""How long a workspace keeps its history, and waking one that has expired."""

from typing import Self

from notestore.control.idleness import Idleness, Stage
from notestore.control.workspaces import WorkspaceRecord
from notestore.index.retention import Due, Policy, due
from notestore.model import Model
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action
from notestore.store import Access, Store
from notestore.times import format_time


class Retention(Model):
    workspace_days: int | None
    org_days: int | None
    env_days: int | None
    effective_days: int | None
    """The first of the three that is set. Null means for ever."""


def retention_of(store: Store, record: WorkspaceRecord, org_days: int | None) -> Retention:
    workspace_days, env_days = record.settings.retention_days, store.settings.retention_days
    effective = workspace_days or org_days or env_days
    return Retention(
        workspace_days=workspace_days, org_days=org_days, env_days=env_days, effective_days=effective
    )


def policy_under(store: Store, record: WorkspaceRecord, org_days: int | None) -> Policy:
    return Policy(retention_of(store, record, org_days).effective_days, thins=record.plan == "free")


def policy_of(store: Store, record: WorkspaceRecord) -> Policy:
    return policy_under(store, record, store.orgs.retention_days(record.org))


def due_under(store: Store, record: WorkspaceRecord, policy: Policy) -> Due:
    """What the next run would remove. The policy need not have been saved."""
    if policy.keeps_everything:
        return Due()
    return store.unattended(record).read(lambda view: due(view.index, policy, store.clock()))


def will_remove(store: Store, record: WorkspaceRecord) -> int:
    return len(due_under(store, record, policy_of(store, record)).revisions)


@action("retention", "read")
def retention(request: Nothing, access: Access) -> Retention:
    """Say how many days a replaced revision is kept, and who set that."""
    record = access.store.workspaces.get(access.record.id)
    return retention_of(access.store, record, access.store.orgs.retention_days(record.org))


class Idle(Model):
    """The times are the earliest possible, should no one use the workspace."""

    state: Stage
    last_used_at: Time
    read_only_at: Time | None
    """Null once it is read-only."""
    deleted_at: Time

    @classmethod
    def of(cls, record: WorkspaceRecord) -> Self | None:
        if record.plan != "free":
            return None
        idleness = record.idleness
        return cls(
            state=idleness.stage,
            last_used_at=format_time(idleness.used),
            read_only_at=None if idleness.expires is None else format_time(idleness.expires),
            deleted_at=format_time(idleness.deleted),
        )


class Reactivated(Model):
    idle: Idle | None
    """Null on a plan that never expires."""


@action("reactivate", "master")
def reactivate(request: Nothing, access: Access) -> Reactivated:
    """Make an expired workspace writable again, and restart its count of idle days."""
    workspaces = access.store.workspaces
    with access.store.control.transaction():
        record = workspaces.get(access.record.id)._replace(idleness=Idleness(access.store.clock()))
        workspaces.save(record)
    return Reactivated(idle=Idle.of(record))
