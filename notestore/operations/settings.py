"""A workspace as its own keys see it, and what its master can set."""

import hashlib
from typing import Annotated

from pydantic import Field
from pydantic.alias_generators import to_camel

from notestore.control.keys import Role
from notestore.control.workspaces import Plan, WorkspaceSettings
from notestore.errors import Conflict, InvalidRequest
from notestore.model import Model
from notestore.operations.audit import audited
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action, query
from notestore.operations.retention import Idle, Removal, removal_in
from notestore.operations.rights import unmatched_fields, unmatched_paths
from notestore.paths import is_inside, parse_folder
from notestore.search.stems import Language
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
    write_paths: tuple[str, ...] | None


class Description(Model):
    workspace: str
    plan: Plan
    org: str | None
    created_at: Time
    notes: int
    attachments: int
    storage_bytes: int | None
    """Its size on disk, with its open proposals. Null for a key that is limited to a folder."""
    storage_cap_bytes: int | None
    idle: Idle | None
    """Null on a plan that never expires."""
    settings: WorkspaceSettings
    settings_revision: str | None
    """Changes with the settings. Null unless the key is a master."""
    key: You
    recovery: int
    """0 until the workspace is recovered from a backup, and another number after each recovery."""
    redactions: int
    """How many redactions there have been."""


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
        storage_bytes=None if caller.folder else view.disk_bytes() + record.proposed_bytes,
        storage_cap_bytes=storage_cap(record, view.settings),
        idle=Idle.of(record),
        settings=record.settings.model_copy(update={"read_only_paths": rules}),
        settings_revision=_revision(record.settings) if caller.may("master") else None,
        recovery=record.entry_floor,
        redactions=record.redactions,
        key=You(
            label=caller.actor.label,
            prefix=caller.actor.prefix,
            role=caller.role,
            folder=caller.folder or None,
            write_paths=caller.write_paths,
        ),
    )


class ChangeSettings(Model):
    read_only_paths: Names | None = None
    """Notes and folders that only a master key may change."""
    read_only_fields: Names | None = None
    """Front matter keys that only a master key may set, change or remove."""
    retention_days: Days | None = None
    """How long a replaced revision is kept. Null leaves it to the org, then to the operator."""
    language: Language | None = None
    """The Snowball stemmer by which search matches the forms of a word."""
    expected_revision: str | None = None
    """The settingsRevision that you read. If the settings have changed since: conflict."""
    dry_run: bool = False
    """Give the reply and change nothing."""


class ChangedSettings(Removal, WorkspaceSettings):
    settings_revision: str
    unmatched: list[str]
    """The read-only paths that were sent, and name nothing today."""
    unmatched_fields: list[str]
    """The read-only fields that were sent, and that no note has today."""


@action("settings", "master")
def change_settings(request: ChangeSettings, access: Access) -> ChangedSettings:
    """Replace the settings that are sent, and keep the others."""
    store = access.store
    changes: dict[str, object] = {}
    unmatched: list[str] = []
    if request.read_only_paths is not None:
        rules = changes["read_only_paths"] = tuple(
            parse_folder(path, store.settings) for path in request.read_only_paths
        )
        unmatched = access.read(
            lambda view: unmatched_paths(view, rules, view.workspace.settings.read_only_paths)
        )
    if request.read_only_fields is not None:
        changes["read_only_fields"] = tuple(map(_field_name, request.read_only_fields))
    if request.language is not None:
        changes["language"] = request.language
    if "retention_days" in request.model_fields_set:
        changes["retention_days"] = request.retention_days
    with audited(access) as audit:
        record = store.workspaces.get(access.record.id)
        if request.expected_revision not in (None, _revision(record.settings)):
            raise Conflict(
                "The settings have been changed since you read them.",
                hint="Look at them again, and make your change to what they are now.",
            )
        changed = [
            _change(name, value) for name, value in changes.items() if getattr(record.settings, name) != value
        ]
        record = record._replace(settings=record.settings.model_copy(update=changes))
        if changed and not request.dry_run:
            store.workspaces.save(record)
            audit("settings", None, ", ".join(changed))
    return ChangedSettings(
        **dict(record.settings),
        settings_revision=_revision(record.settings),
        unmatched=unmatched,
        unmatched_fields=unmatched_fields(
            access, record.settings.read_only_fields if request.read_only_fields else ()
        ),
        **dict(removal_in(store, record)),
    )


def _field_name(typed: str) -> str:
    """Copied from front matter with its colon, it would protect nothing."""
    if (name := typed.strip()).endswith(":"):
        hint = f"Use {name.rstrip(': ')}, without the colon."
        raise InvalidRequest(f"{name!r} is not a field's name.", hint=hint, field="readOnlyFields")
    return name


def _change(name: str, value: object) -> str:
    """For the audit list, which holds no paths."""
    return f"{to_camel(name)}: {f'{len(value)} listed' if isinstance(value, tuple) else value or 'not set'}"


def _revision(settings: WorkspaceSettings) -> str:
    return hashlib.sha256(settings.model_dump_json().encode()).hexdigest()[:16]
