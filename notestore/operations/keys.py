"""Making, listing and revoking keys."""

from typing import Self

from pydantic import model_validator

from notestore.control.keys import KeyRecord, Role
from notestore.errors import InvalidRequest, NotFound
from notestore.model import Model
from notestore.operations.issuing import Issuing
from notestore.operations.models import Instant, Nothing, Time
from notestore.operations.operation import action
from notestore.paths import parse_folder
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.draft import checked_line


class Key(Model):
    prefix: str
    """Names the key in history and activity. It is not secret."""
    label: str
    role: Role
    folder: str | None
    owner: str | None
    created_at: Time
    expires_at: Time | None
    revoked_at: Time | None

    @classmethod
    def of(cls, record: KeyRecord, **more: object) -> Self:
        times = {"created_at": record.created, "expires_at": record.expires, "revoked_at": record.revoked}
        return cls.model_validate(
            {name: getattr(record, name) for name in ("prefix", "label", "role", "folder", "owner")}
            | {name: None if at is None else format_time(at) for name, at in times.items()}
            | more
        )


class NewKey(Key):
    key: str
    """The secret. It is shown only now."""
    notice: str | None = None
    """Says so if its folder does not exist."""


class Keys(Model):
    items: list[Key]


class CreateKey(Issuing):
    label: str
    """Who or what will use it, as history will show."""
    role: Role = "write"
    folder: str | None = None
    """The only folder that the key can see."""
    owner: str | None = None
    """The person who answers for it."""
    expires_at: Instant | None = None

    @model_validator(mode="after")
    def _a_master_sees_everything(self) -> Self:
        if self.role == "master" and self.folder is not None:
            raise ValueError("a master key cannot have a folder")
        return self


@action("createKey", "master")
def create_key(request: CreateKey, access: Access) -> NewKey:
    """Make a key. Its secret is in this reply and nowhere else."""
    store, limit = access.store, access.store.settings.max_label_chars
    if request.expires_at is not None and request.expires_at <= store.clock():
        raise InvalidRequest("expiresAt has passed.", hint="Give a time in the future.", field="expiresAt")
    folder = None if request.folder is None else parse_folder(request.folder, store.settings)
    notice = access.read(lambda view: view.unmatched(folder)) if folder else None
    secret, record = store.keys.add(
        access.record.id,
        checked_line(request.label, "label", limit),
        request.role,
        store.clock(),
        folder=folder,
        owner=None if request.owner is None else checked_line(request.owner, "owner", limit),
        expires=request.expires_at,
    )
    return NewKey.of(record, key=secret, notice=notice)


@action("listKeys", "master")
def list_keys(request: Nothing, access: Access) -> Keys:
    """List the workspace's keys, revoked ones too, oldest first."""
    return Keys(items=[Key.of(record) for record in access.store.keys.of(access.record.id)])


class RevokeKey(Model):
    prefix: str


@action("revokeKey", "master")
def revoke_key(request: RevokeKey, access: Access) -> Key:
    """Stop a key from working, at once and in every process."""
    if record := access.store.keys.revoke(access.record.id, request.prefix, access.store.clock()):
        return Key.of(record)
    raise NotFound("This workspace has no key with that prefix.", hint="List the keys to find it.")
