"""Which person each member is. A member's name and rights are its row among the keys."""

from typing import NamedTuple

from notestore.control.database import Control


class MemberRecord(NamedTuple):
    id: str
    workspace: str
    workspace_name: str
    email: str
    issuer: str | None
    subject: str | None
    """The provider's lasting name for the person. None until the first sign-in."""


class Members:
    """Removed members are left out of every answer."""

    def __init__(self, control: Control) -> None:
        self._control = control

    def add(self, id_: str, email: str) -> None:
        self._control.connection.execute("INSERT INTO members (key, email) VALUES (?, ?)", (id_, email))

    def bind(self, id_: str, issuer: str, subject: str) -> None:
        query = "UPDATE members SET issuer = ?, subject = ? WHERE key = ?"
        self._control.connection.execute(query, (issuer, subject, id_))

    def forget_removed(self) -> None:
        """The addresses and accounts of removed members. Their names stay, as history has them too."""
        self._control.connection.execute(
            "DELETE FROM members WHERE key IN"
            " (SELECT prefix FROM keys WHERE kind = 'member' AND revoked IS NOT NULL)"
        )

    def get(self, id_: str) -> MemberRecord | None:
        return next(iter(self._where("m.key = ?", id_)), None)

    def of(self, workspace: str) -> list[MemberRecord]:
        return self._where("k.workspace = ?", workspace)

    def waiting_for(self, email: str) -> list[MemberRecord]:
        return self._where("m.email = ? AND m.subject IS NULL", email)

    def bound_to(self, issuer: str, subject: str) -> list[MemberRecord]:
        return self._where("m.issuer = ? AND m.subject = ?", issuer, subject)

    def _where(self, condition: str, *values: object) -> list[MemberRecord]:
        rows = self._control.connection.execute(
            "SELECT m.key, w.id, w.name, m.email, m.issuer, m.subject FROM members m"
            " JOIN keys k ON k.prefix = m.key JOIN workspaces w ON w.id = k.workspace"
            f" WHERE k.revoked IS NULL AND w.deleting = 0 AND {condition} ORDER BY m.rowid",
            values,
        )
        return [MemberRecord(*row) for row in rows]
