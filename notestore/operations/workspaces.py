"""What the operator does with workspaces."""

from typing import Self

from notestore.control.workspaces import Plan, WorkspaceRecord
from notestore.model import Model
from notestore.operations.fields import Nothing, Tag, Time
from notestore.operations.operation import operator_action
from notestore.store import Store
from notestore.times import format_time

DEFAULT = "default"


class Summary(Model):
    workspace: str
    plan: Plan
    org: str | None
    created_at: Time

    @classmethod
    def of(cls, record: WorkspaceRecord, **more: object) -> Self:
        fields = {"workspace": record.name, "plan": record.plan, "org": record.org}
        return cls.model_validate(fields | {"created_at": format_time(record.created)} | more)


class NewWorkspace(Summary):
    key: str
    """The master key. It is shown only now."""


class Summaries(Model):
    items: list[Summary]


class Named(Model):
    workspace: str


class CreateWorkspace(Named):
    plan: Plan = "pro"
    org: Tag | None = None


@operator_action("createWorkspace")
def create_workspace(request: CreateWorkspace, store: Store) -> NewWorkspace:
    """Create a workspace and its first master key."""
    with store.control.transaction():
        record = store.create_workspace(request.workspace, request.plan, request.org)
        secret, _ = store.keys.add(record.id, "master", "master", store.clock())
    return NewWorkspace.of(record, key=secret)


def create_default(store: Store) -> None:
    """Create `default`, without a key, where there is no workspace at all."""
    if not store.workspaces.all():
        with store.control.transaction():
            if not store.workspaces.all():
                store.create_workspace(DEFAULT)


def first_key(store: Store) -> str | None:
    """Make a master key for `default` if it has never had a key."""
    with store.control.transaction():
        for record in store.workspaces.all():
            if record.name == DEFAULT and not store.keys.of(record.id):
                return store.keys.add(record.id, "master", "master", store.clock())[0]
    return None


@operator_action("listWorkspaces")
def list_workspaces(request: Nothing, store: Store) -> Summaries:
    """List all workspaces."""
    return Summaries(items=[Summary.of(record) for record in store.workspaces.all()])


class SetWorkspace(Named):
    plan: Plan | None = None
    org: Tag | None = None
    """Null takes it out of its org."""


@operator_action("setWorkspace")
def set_workspace(request: SetWorkspace, store: Store) -> Summary:
    """Change a workspace's plan or org."""
    with store.control.transaction():
        record = store.workspaces.named(request.workspace)
        org = request.org if "org" in request.model_fields_set else record.org
        record = record._replace(plan=request.plan or record.plan, org=org)
        store.workspaces.save(record)
    return Summary.of(record)


@operator_action("deleteWorkspace")
def delete_workspace(request: Named, store: Store) -> Summary:
    """Delete a workspace with all its notes, history and keys. This cannot be undone."""
    record = store.workspaces.named(request.workspace)
    store.delete_workspace(record.name)
    return Summary.of(record)
