"""A workspace as its own keys see it, and what its master can set."""

from typing import Annotated

from pydantic import Field

from notestore.control.keys import Role
from notestore.control.workspaces import Plan, WorkspaceSettings
from notestore.model import Model
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action, query
from notestore.operations.retention import Idle, will_remove
from notestore.paths import is_inside, parse_folder
from notestore.settings import Days
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.capacity import storage_cap
from notestore.workspace.view import View

Names = Annotated[tuple[Annotated[str, Field(min_length=1, max_length=4096)], ...], Field(max_length=1000)]


class You(Model):
    label: str
    prefix: str
    role: Role
    folder: str | None


class Description(Model):
    workspace: str
    plan: Plan
    org: str | None
    created_at: Time
    notes: int
    attachments: int
    storage_bytes: int | None
    """Its size on disk. Null for a key that is limited to a folder."""
    storage_cap_bytes: int | None
    idle: Idle | None
    """Null on a plan that never expires."""
    settings: WorkspaceSettings
    key: You


@query("describe")
def describe(request: Nothing, view: View) -> Description:
    """Describe the workspace, and the key that asks."""
    record, caller = view.workspace, view.caller
    rules = tuple(
        rule
        for rule in record.settings.read_only_paths
        if view.sees(f"{rule}/") or is_inside(caller.folder, rule)
    )
    return Description(
        workspace=record.name,
        plan=record.plan,
        org=record.org,
        created_at=format_time(record.created),
        notes=view.index.count("note", caller.folder),
        attachments=view.index.count("attachment", caller.folder),
        storage_bytes=None if caller.folder else view.disk_bytes(),
        storage_cap_bytes=storage_cap(record, view.settings),
        idle=Idle.of(record),
        settings=record.settings.model_copy(update={"read_only_paths": rules}),
        key=You(
            label=caller.actor.label,
            prefix=caller.actor.prefix,
            role=caller.role,
            folder=caller.folder or None,
        ),
    )


class ChangeSettings(Model):
    read_only_paths: Names | None = None
    """Notes and folders that only a master key may change."""
    read_only_fields: Names | None = None
    """Front matter keys that only a master key may set, change or remove."""
    retention_days: Days | None = None
    """How long a replaced revision is kept. Null leaves it to the org, then to the operator."""
    dry_run: bool = False
    """Give the reply and change nothing."""


class ChangedSettings(WorkspaceSettings):
    will_remove: int
    """How many revisions the next run of the periodic jobs will remove."""


@action("settings", "master")
def change_settings(request: ChangeSettings, access: Access) -> ChangedSettings:
    """Replace the settings that are sent, and keep the others."""
    store = access.store
    changes: dict[str, object] = {}
    if request.read_only_paths is not None:
        changes["read_only_paths"] = tuple(
            parse_folder(path, store.settings) for path in request.read_only_paths
        )
    if request.read_only_fields is not None:
        changes["read_only_fields"] = request.read_only_fields
    if "retention_days" in request.model_fields_set:
        changes["retention_days"] = request.retention_days
    with store.control.transaction():
        record = store.workspaces.get(access.record.id)
        record = record._replace(settings=record.settings.model_copy(update=changes))
        if not request.dry_run:
            store.workspaces.save(record)
    return ChangedSettings(**dict(record.settings), will_remove=will_remove(store, record))
