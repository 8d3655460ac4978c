"""Which person each member is. A member's name and rights are its row among the keys."""

from typing import NamedTuple

from notestore.change import fitted
from notestore.control.database import Control

_NAMES = (("keys", "label", "prefix"), ("keys", "owner", "maker"), ("audit", "label", "prefix"))
"""Where a member's name is kept: the table, its column, and the column that has the member's id."""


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
        """The addresses and accounts of removed members. A name that is the address becomes the id."""
        connection = self._control.connection
        removed = connection.execute(
            "SELECT m.key, k.workspace, m.email FROM members m JOIN keys k ON k.prefix = m.key"
            " WHERE k.revoked IS NOT NULL"
        ).fetchall()
        for id_, workspace, email in removed:
            for table, column, whose in _NAMES:
                rows = f"workspace = ? AND {whose} = ?"
                names = connection.execute(
                    f"SELECT DISTINCT {column} FROM {table} WHERE {rows}", (workspace, id_)
                )
                for (name,) in names.fetchall():
                    if name and _is_address(name, email):
                        query = f"UPDATE {table} SET {column} = ? WHERE {rows} AND {column} = ?"
                        connection.execute(query, (id_, workspace, id_, name))
            connection.execute("DELETE FROM members WHERE key = ?", (id_,))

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


def _is_address(name: str, email: str) -> bool:
    """A long address is cut to fit a name."""
    return name.lower() == fitted(email, len(name)).lower()
