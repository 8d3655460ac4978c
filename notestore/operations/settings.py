"""A workspace as its own keys see it, and what its master can set."""

from typing import Annotated

from pydantic import Field

from notestore.control.keys import Role
from notestore.control.workspaces import Plan, WorkspaceSettings
from notestore.model import Model
from notestore.operations.fields import Nothing, Time
from notestore.operations.operation import action, query
from notestore.paths import is_inside, parse_folder
from notestore.store import Access
from notestore.times import format_time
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


@action("settings", "master")
def change_settings(request: ChangeSettings, access: Access) -> WorkspaceSettings:
    """Replace the settings that are sent, and keep the others."""
    store = access.store
    changes = request.model_dump(by_alias=False, exclude_none=True)
    if request.read_only_paths is not None:
        changes["read_only_paths"] = tuple(
            parse_folder(path, store.settings) for path in request.read_only_paths
        )
    with store.control.transaction():
        record = store.workspaces.get(access.record.id)
        settings = record.settings.model_copy(update=changes)
        store.workspaces.save(record._replace(settings=settings))
    return settings
