"""Who is asking, and what they may do."""

import getpass
import os
from typing import NamedTuple

from notestore.change import Actor, one_line
from notestore.control.keys import KeyRecord, Role
from notestore.errors import Forbidden

_RANKS: dict[Role, int] = {"read": 0, "write": 1, "master": 2}


class Context(NamedTuple):
    ip: str | None
    user_agent: str | None


class Caller(NamedTuple):
    actor: Actor
    role: Role
    folder: str = ""
    """All that the caller can see; empty for the whole workspace."""
    context: Context | None = None
    run: str | None = None
    """Tags the writes that name no run of their own."""

    @classmethod
    def of_key(cls, key: KeyRecord, context: Context | None = None) -> "Caller":
        return cls(Actor("apiKey", key.label, key.prefix), key.role, key.folder or "", context)

    @classmethod
    def local(cls) -> "Caller":
        """Whoever can open the data folder is its master."""
        try:
            name = getpass.getuser()
        except (KeyError, OSError):
            name = ""
        return cls(Actor("user", one_line(name) or f"uid {os.getuid()}", "local"), "master")

    def may(self, role: Role) -> bool:
        return _RANKS[self.role] >= _RANKS[role]

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"This key has the role {self.role}.", hint=f"Use a key with the role {role}.")


MAINTENANCE = Caller(Actor("sync", "notestore", "local", trigger="scheduled"), "master")
