"""Who is asking, and what they may do."""

import getpass
import os
from typing import NamedTuple

from pydantic import SecretStr

from notestore.change import Actor, ActorKind, Revision, one_line
from notestore.control.keys import RANKS, KeyKind, KeyRecord, Role
from notestore.errors import Conflict, Forbidden
from notestore.paths import Kind

_ACTORS: dict[KeyKind, ActorKind] = {"key": "apiKey", "member": "user", "connection": "mcp"}


class Context(NamedTuple):
    ip: str | None
    user_agent: str | None


class PreconditionFailed(Conflict):
    """The note is not as an HTTP request's If-Match or If-None-Match requires."""


class Precondition(NamedTuple):
    """What must be at a path, under the lock, for a change to be made."""

    path: str
    kind: Kind
    exists: bool
    revisions: tuple[int, ...] | None = None
    """The head must be one of these."""

    def check(self, head: Revision | None) -> None:
        seq = head.seq if head and not head.tombstone else None
        if self.exists != (seq is not None) or (self.revisions is not None and seq not in self.revisions):
            state = "does not exist" if seq is None else f"is at revision {seq}"
            raise PreconditionFailed(f"{self.path} {state}.", hint="Read it again, and redo your change.")


class Caller(NamedTuple):
    actor: Actor
    role: Role
    folder: str = ""
    """All that the caller can see; empty for the whole workspace."""
    context: Context | None = None
    run: str | None = None
    """Tags the writes that name no run of their own."""
    precondition: Precondition | None = None
    credential: SecretStr | None = None
    """The secret that it showed."""
    write_paths: tuple[str, ...] | None = None
    """The only notes and folders that it may change."""
    owner: str | None = None
    """The person who answers for its key, or who made its connection."""

    @classmethod
    def of_key(
        cls, key: KeyRecord, context: Context | None = None, credential: str | None = None
    ) -> "Caller":
        return cls(
            Actor(_ACTORS[key.kind], key.label, key.prefix),
            key.role,
            key.folder or "",
            context,
            credential=SecretStr(credential) if credential else None,
            write_paths=key.write_paths,
            owner=key.owner,
        )

    @classmethod
    def local(cls) -> "Caller":
        """Whoever can open the data folder is its master."""
        try:
            name = getpass.getuser()
        except (KeyError, OSError):
            name = ""
        return cls(Actor("user", one_line(name) or f"uid {os.getuid()}", "local"), "master")

    @property
    def key(self) -> str | None:
        """The prefix of its key, or its id as a member. None for the operator, who has the data folder."""
        return None if self.actor.prefix == "local" else self.actor.prefix

    @property
    def is_member(self) -> bool:
        return self.actor.prefix.startswith("usr_")

    def may(self, role: Role) -> bool:
        return RANKS[self.role] >= RANKS[role]

    def require(self, role: Role) -> None:
        if not self.may(role):
            if self.is_member:
                raise Forbidden(f"You have the role {self.role}.", hint=f"Ask a master for the role {role}.")
            raise Forbidden(f"This key has the role {self.role}.", hint=f"Use a key with the role {role}.")


MAINTENANCE = Caller(Actor("sync", "notestore", "local", trigger="scheduled"), "master")
