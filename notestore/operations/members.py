"""Members: people who sign in with an account at the operator's OpenID Connect provider."""

import re
import string
from typing import NamedTuple, Self

from notestore.change import Actor, fitted
from notestore.control.audit import Audit
from notestore.control.keys import KeyRecord, Role
from notestore.control.members import MemberRecord, Members
from notestore.errors import Conflict, Exists, Forbidden, InvalidRequest, NotFound
from notestore.model import Model
from notestore.operations.audit import audited
from notestore.operations.models import Nothing, Time
from notestore.operations.operation import action
from notestore.operations.revocation import Made, Revoking, left_proposals, revoke
from notestore.operations.rights import Rights, WritePaths, checked_rights
from notestore.store import Access, Store
from notestore.times import format_time

_EMAIL = re.compile(r"[^\s@<>,;]{1,64}@[^\s@<>,;]{1,255}")
# str.lower would also turn the Kelvin sign into k, and so one person's address into another's.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NO_PROVIDER = "Members can sign in only where the server has NOTESTORE_OIDC_ISSUER, and it is not set here."


def normal_email(address: str) -> str:
    return address.strip(" ").translate(_LOWER)


class Member(Model):
    id: str
    """Names the member in history and activity."""
    email: str | None
    """Null once the member is removed."""
    name: str
    """As the provider gave it at the last sign-in. Until then, the address."""
    role: Role
    folder: str | None
    write_paths: tuple[str, ...] | None
    joined: bool
    """Whether a sign-in has bound the member to an account."""
    created_by: str | None
    created_at: Time

    @classmethod
    def of(cls, key: KeyRecord, member: MemberRecord | None, **more: object) -> Self:
        return cls.model_validate(
            {name: getattr(key, name) for name in Rights._fields}
            | {"id": key.prefix, "name": key.label, "created_by": key.maker}
            | {"email": member and member.email, "joined": bool(member and member.subject)}
            | {"created_at": format_time(key.created), **more}
        )


class SavedMember(Member):
    notice: str | None
    """Says so if a path does not exist, or if nobody can sign in."""


class RemovedMember(Member):
    made: list[Made]
    """What they made that worked until now. Their connections always end; the rest, with cascade."""


class MemberList(Model):
    items: list[Member]


class AddMember(Model):
    email: str
    """The first sign-in with this address, verified by the provider, becomes this member."""
    role: Role = "write"
    folder: str | None = None
    """The only folder that they can see."""
    write_paths: WritePaths | None = None
    """The only notes and folders that they may change."""


@action("addMember", "master")
def add_member(request: AddMember, access: Access) -> SavedMember:
    """Let a person sign in to this workspace. No mail is sent."""
    store, email = access.store, normal_email(request.email)
    if not (_EMAIL.fullmatch(email) and email.isprintable()):
        raise InvalidRequest("email is not an address.", hint="Give an address alone.", field="email")
    rights, notice = checked_rights(access, Rights(request.role, request.folder, request.write_paths))
    members = Members(store.control)
    with audited(access) as record:
        if same := [each.id for each in members.of(access.record.id) if each.email == email]:
            raise Exists(f"{email} is a member already.", hint="Change their rights instead.", id=same[0])
        _, key = store.keys.add(
            access.record.id,
            fitted(email, store.settings.max_label_chars),
            rights.role,
            store.clock(),
            folder=rights.folder,
            write_paths=rights.write_paths,
            kind="member",
            maker=access.caller.key,
        )
        members.add(key.prefix, email)
        record("addMember", key.prefix, rights.summary)
        notices = [notice, None if store.settings.oidc_issuer else _NO_PROVIDER]
        return SavedMember.of(key, members.get(key.prefix), notice=" ".join(filter(None, notices)) or None)


@action("listMembers", "master")
def list_members(request: Nothing, access: Access) -> MemberList:
    """List the workspace's members, oldest first."""
    members = Members(access.store.control).of(access.record.id)
    keys = {key.prefix: key for key in access.store.keys.of(access.record.id)}
    return MemberList(items=[Member.of(keys[member.id], member) for member in members])


class ChangeMember(Model):
    id: str
    role: Role | None = None
    folder: str | None = None
    """Null lets them see the whole workspace."""
    write_paths: WritePaths | None = None
    """Null lets them change all that they see."""


@action("changeMember", "master")
def change_member(request: ChangeMember, access: Access) -> SavedMember:
    """Replace the rights that are sent, and keep the others. Their connections are held to them at once."""
    key, members = _named(access, request.id), Members(access.store.control)
    sent = request.model_fields_set
    rights, notice = checked_rights(
        access,
        Rights(
            request.role or key.role,
            request.folder if "folder" in sent else key.folder,
            request.write_paths if "write_paths" in sent else key.write_paths,
        ),
    )
    with audited(access) as record:
        if (member := members.get(key.prefix)) is None:
            raise NotFound("That member has been removed.", hint="Add them again.")
        if _named(access, key.prefix) != key:
            raise Conflict("The member was changed during this request.", hint="Look at them, and try again.")
        if (changed := key._replace(**rights._asdict())) != key:
            access.store.keys.save(changed)
            record("changeMember", key.prefix, rights.summary)
    return SavedMember.of(changed, member, notice=notice)


class RemoveMember(Revoking):
    id: str


@action("removeMember", "master")
def remove_member(request: RemoveMember, access: Access) -> RemovedMember:
    """End a member's sign-ins and connections, at once and in every process."""
    with audited(access) as record:
        key = _named(access, request.id)
        made = revoke(access, key, request.cascade, record)
    return RemovedMember.of(key, None, made=made + left_proposals(access, key, request.cascade))


def _named(access: Access, id_: str) -> KeyRecord:
    key = access.store.keys.by_prefix(id_)
    if key is None or key.workspace != access.record.id or key.kind != "member":
        raise NotFound("This workspace has no member with that id.", hint="List the members to find it.")
    return key


class Person(NamedTuple):
    """Someone for whom the provider has just vouched."""

    issuer: str
    subject: str
    name: str
    email: str
    verified: bool


def recognise(store: Store, person: Person) -> list[MemberRecord]:
    """The person's memberships, with those that waited for their address. Refused if there are none."""
    members, email = Members(store.control), normal_email(person.email)
    with store.control.transaction():
        joined = {each.workspace for each in members.bound_to(person.issuer, person.subject)}
        new = [
            each for each in members.waiting_for(email) if person.verified and each.workspace not in joined
        ]
        for member in new:
            members.bind(member.id, person.issuer, person.subject)
        found = members.bound_to(person.issuer, person.subject)
        for member in found:
            key = store.keys.by_prefix(member.id)
            assert key
            name = fitted(person.name, store.settings.max_label_chars) or key.label
            store.keys.save(key._replace(label=name))
            if any(each.id == member.id for each in new):
                by = Actor("user", name, member.id)
                Audit(store.control, member.workspace).add(store.clock(), by, "join", member.id)
    if found:
        return found
    if not person.verified:
        raise Forbidden(
            "Your provider gave no verified address for this account.",
            hint="Verify your address there, and sign in again.",
        )
    raise Forbidden(
        f"This account ({fitted(email, 320)}) is not a member of any workspace here.",
        hint="Ask the workspace's owner to add that address, or sign in with another account.",
    )


def memberships(access: Access) -> list[MemberRecord]:
    """All of the caller's, in any workspace. A key has none."""
    members = Members(access.store.control)
    me = members.get(access.caller.actor.prefix)
    return members.bound_to(me.issuer, me.subject) if me and me.issuer and me.subject else []
