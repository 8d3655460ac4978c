"""What the operator does with workspaces."""

from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field

from notestore.control.idleness import Idleness
from notestore.control.workspaces import NAME, Plan, WorkspaceRecord, check_name
from notestore.errors import Corrupt, NotFound
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.issuing import Issuing
from notestore.operations.models import Positive, Tag, Time
from notestore.operations.operation import operator_action
from notestore.operations.retention import Idle, Removal, removal_in
from notestore.settings import Days
from notestore.store import Store
from notestore.times import format_time


class Summary(Model):
    workspace: str
    plan: Plan
    org: str | None
    created_at: Time
    retention_days: int | None
    storage_cap_bytes: int | None
    """Its own cap, which takes the place of its plan's."""
    idle: Idle | None
    """Null on a plan that never expires."""

    @classmethod
    def of(cls, record: WorkspaceRecord, **more: object) -> Self:
        fields = {
            "workspace": record.name,
            "plan": record.plan,
            "org": record.org,
            "created_at": format_time(record.created),
            "retention_days": record.settings.retention_days,
            "storage_cap_bytes": record.storage_cap,
            "idle": Idle.of(record),
        }
        return cls.model_validate(fields | more)


class NewWorkspace(Summary):
    key: str
    """The master key. It is shown only now."""


class Usage(Summary):
    notes: int | None
    """Null, like storageBytes, if the workspace cannot be read."""
    storage_bytes: int | None
    last_used_at: Time
    """To the hour."""


class ListWorkspaces(Model):
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] | None = None
    """Without it, all of them."""
    cursor: str | None = None
    """From the page before."""


class Summaries(Model):
    items: list[Usage]
    cursor: str | None


class Named(Model):
    workspace: str


class CreateWorkspace(Named, Issuing):
    plan: Plan = "pro"
    org: Tag | None = None


@operator_action("createWorkspace")
def create_workspace(request: CreateWorkspace, store: Store) -> NewWorkspace:
    """Create a workspace and its first master key."""
    with store.control.transaction():
        record = store.create_workspace(request.workspace, request.plan, request.org)
        secret, _ = store.keys.add(record.id, "master", "master", store.clock())
    return NewWorkspace.of(record, key=secret)


@operator_action("listWorkspaces")
def list_workspaces(request: ListWorkspaces, store: Store) -> Summaries:
    """List the workspaces by name, with what each holds."""
    (after,) = ("",) if request.cursor is None else read_cursor(request.cursor, f"({NAME})")
    records = store.workspaces.all(after, request.limit and request.limit + 1)
    page = records[: request.limit]
    cursor = make_cursor(page[-1].name) if len(records) > len(page) else None
    return Summaries(items=[_usage(store, record) for record in page], cursor=cursor)


def _usage(store: Store, record: WorkspaceRecord) -> Usage:
    def count() -> tuple[str | None, int]:
        return store.unattended(record).read(lambda view: (view.index.state.tip, view.index.count("note")))

    notes = size = None
    with suppress(Corrupt, NotFound):
        notes = store.cluster.remembered_count(record, count) if store.cluster else count()[1]
        size = store.log(record).size()
    return Usage.of(record, notes=notes, storage_bytes=size, last_used_at=format_time(record.idleness.used))


class SetWorkspace(Named):
    plan: Plan | None = None
    org: Tag | None = None
    """Null takes it out of its org."""
    retention_days: Days | None = None
    """Null leaves it to the org, then to the environment."""
    storage_cap_bytes: Positive | None = None
    """Null leaves it to the plan."""
    dry_run: bool = False
    """Give the reply and change nothing."""


class WorkspaceSet(Removal, Summary):
    pass


@operator_action("setWorkspace")
def set_workspace(request: SetWorkspace, store: Store) -> WorkspaceSet:
    """Change what is sent of a workspace's plan, org, retention and storage cap."""
    sent = request.model_fields_set
    with store.control.transaction():
        record = store.workspaces.named(request.workspace)
        if request.plan and request.plan != record.plan:
            record = record._replace(plan=request.plan, idleness=Idleness(store.clock()))
        if "org" in sent:
            record = record._replace(org=request.org and check_name(request.org, "org"))
        if "storage_cap_bytes" in sent:
            record = record._replace(storage_cap=request.storage_cap_bytes)
        if "retention_days" in sent:
            settings = record.settings.model_copy(update={"retention_days": request.retention_days})
            record = record._replace(settings=settings)
        if not request.dry_run:
            store.workspaces.save(record)
    return WorkspaceSet.of(record, **dict(removal_in(store, record)))


@operator_action("deleteWorkspace")
def delete_workspace(request: Named, store: Store) -> Summary:
    """Delete a workspace with all its notes, history and keys. This cannot be undone."""
    record = store.workspaces.named(request.workspace)
    store.delete_workspace(record)
    return Summary.of(record)
