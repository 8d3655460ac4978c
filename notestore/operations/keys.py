"""Making, listing and revoking keys, and the connections of assistants."""

from typing import Literal, Self

from notestore.control.keys import KeyRecord, Role
from notestore.errors import InvalidRequest, NotFound
from notestore.model import Model
from notestore.operations.audit import audited
from notestore.operations.issuing import Issuing
from notestore.operations.models import Instant, Nothing, Time
from notestore.operations.operation import action
from notestore.operations.revocation import Made, Revoking, left_proposals, revoke
from notestore.operations.rights import Rights, WritePaths, checked_rights
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.draft import checked_line

_AS_STORED = ("prefix", "kind", "label", "role", "folder", "write_paths", "owner")


class Key(Model):
    prefix: str
    """Names the key in history and activity. It is not secret."""
    kind: Literal["key", "connection"]
    """A connection is an assistant's, made by OAuth. It has at most its maker's present rights."""
    label: str
    role: Role
    folder: str | None
    write_paths: tuple[str, ...] | None
    owner: str | None
    created_by: str | None
    """The prefix or id of its maker. Null for the operator."""
    created_at: Time
    expires_at: Time | None
    revoked_at: Time | None

    @classmethod
    def of(cls, record: KeyRecord, **more: object) -> Self:
        times = {"created_at": record.created, "expires_at": record.expires, "revoked_at": record.revoked}
        return cls.model_validate(
            {name: getattr(record, name) for name in _AS_STORED}
            | {name: None if at is None else format_time(at) for name, at in times.items()}
            | {"created_by": record.maker}
            | more
        )


class NewKey(Key):
    key: str
    """The secret. It is shown only now."""
    notice: str | None = None
    """Says so if its folder, or one of its write paths, does not exist."""


class RevokedKey(Key):
    made: list[Made]
    """What it made that worked until now. Its connections always end; the rest, with cascade."""


class Keys(Model):
    items: list[Key]


class CreateKey(Issuing):
    label: str
    """Who or what will use it, as history will show."""
    role: Role = "write"
    folder: str | None = None
    """The only folder that the key can see."""
    write_paths: WritePaths | None = None
    """The only notes and folders that it may change. It still reads all that it sees."""
    owner: str | None = None
    """The person who answers for it."""
    expires_at: Instant | None = None


@action("createKey", "master")
def create_key(request: CreateKey, access: Access) -> NewKey:
    """Make a key. Its secret is in this reply and nowhere else."""
    store, limit = access.store, access.store.settings.max_label_chars
    if request.expires_at is not None and request.expires_at <= store.clock():
        raise InvalidRequest("expiresAt has passed.", hint="Give a time in the future.", field="expiresAt")
    rights, notice = checked_rights(access, Rights(request.role, request.folder, request.write_paths))
    with audited(access) as record:
        secret, key = store.keys.add(
            access.record.id,
            checked_line(request.label, "label", limit),
            rights.role,
            store.clock(),
            folder=rights.folder,
            write_paths=rights.write_paths,
            owner=None if request.owner is None else checked_line(request.owner, "owner", limit),
            expires=request.expires_at,
            maker=access.caller.key,
        )
        record("createKey", key.prefix, rights.summary)
    return NewKey.of(key, key=secret, notice=notice)


@action("listKeys", "master")
def list_keys(request: Nothing, access: Access) -> Keys:
    """List the workspace's keys and connections, revoked ones too, oldest first."""
    return Keys(items=[Key.of(key) for key in access.store.keys.of(access.record.id) if key.kind != "member"])


class OneKey(Model):
    prefix: str


class RevokeKey(Revoking, OneKey):
    pass


@action("revokeKey", "master")
def revoke_key(request: RevokeKey, access: Access) -> RevokedKey:
    """Stop a key and its connections from working, at once and in every process."""
    with audited(access) as record:
        made = revoke(access, _named(access, request.prefix), request.cascade, record)
        key = _named(access, request.prefix)
    return RevokedKey.of(key, made=made + left_proposals(access, key, request.cascade))


def _named(access: Access, prefix: str) -> KeyRecord:
    key = access.store.keys.by_prefix(prefix)
    if key is None or key.workspace != access.record.id or key.kind == "member":
        raise NotFound("This workspace has no key with that prefix.", hint="List the keys to find it.")
    return key


@action("listConnections", "read")
def list_connections(request: Nothing, access: Access) -> Keys:
    """List the assistants that you have connected, and that still work."""
    now = access.store.clock()
    return Keys(items=[Key.of(key) for key in _own_connections(access) if key.is_valid(now)])


@action("disconnect", "read")
def disconnect(request: OneKey, access: Access) -> Key:
    """End the connection of an assistant that you connected."""
    if not any(key.prefix == request.prefix for key in _own_connections(access)):
        raise NotFound("You have no connection with that prefix.", hint="List your connections to find it.")
    with audited(access) as record:
        revoke(access, _named(access, request.prefix), False, record)
        return Key.of(_named(access, request.prefix))


def _own_connections(access: Access) -> list[KeyRecord]:
    return [key for key in access.store.keys.made_by(access.caller.actor.prefix) if key.kind == "connection"]
