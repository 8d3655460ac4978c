"""How long a workspace keeps its history, and waking one that has expired."""

from collections.abc import Sequence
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


def due_under(store: Store, record: WorkspaceRecord, policy: Policy, now: int | None = None) -> Due:
    """What a run at `now`, by default the clock's time, would remove. The policy may be unsaved."""
    if policy.keeps_everything:
        return Due()
    return store.unattended(record).read(lambda view: due(view.index, policy, now or store.clock()))


class Removal(Model):
    """What is old enough for the periodic jobs to remove."""

    will_remove: int
    """Revisions."""
    will_remove_corrections: int
    """Resolved corrections."""
    will_remove_notices: int
    """Entries of the activity log that tell of a redaction or of idleness."""
    will_remove_pushes: int
    """Pushes that lose their own commits. The changes that they made stay."""
    warning: str | None
    """All of that in words, with its effect on clones. Null if nothing will go."""

    @staticmethod
    def counting(dues: Sequence[Due]) -> "Removal":
        revisions = sum(len(each.revisions) for each in dues)
        corrections = sum(each.corrections for each in dues)
        # A correction has two entries: one opens it and one resolves it.
        notices = sum(len(each.remarks) for each in dues) - 2 * corrections
        pushes = sum(len(each.pushes) for each in dues)
        counts = [
            (revisions, "revision", "revisions"),
            (corrections, "resolved correction", "resolved corrections"),
            (notices, "notice in the activity log", "notices in the activity log"),
            (pushes, "push's own commits", "pushes' own commits"),
        ]
        what = ", ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count)
        warning = (
            f"The periodic jobs will remove {what}. That gives later commits new ids,"
            " so git clones have to catch up, and the next backup is a full one."
        )
        return Removal(
            will_remove=revisions,
            will_remove_corrections=corrections,
            will_remove_notices=notices,
            will_remove_pushes=pushes,
            warning=warning if what else None,
        )

    @property
    def total(self) -> int:
        return (
            self.will_remove
            + self.will_remove_corrections
            + self.will_remove_notices
            + self.will_remove_pushes
        )


def removal_in(store: Store, record: WorkspaceRecord) -> Removal:
    return Removal.counting([due_under(store, record, policy_of(store, record))])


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
