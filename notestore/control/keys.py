"""Bearer keys. Only their hashes are stored; they are random enough that a fast hash is safe."""

import hashlib
import secrets
from typing import Literal, NamedTuple

from notestore.control.database import Control

Role = Literal["read", "propose", "write", "master"]

_SELECT = "SELECT prefix, workspace, label, role, folder, owner, created, expires, revoked FROM keys"


class KeyRecord(NamedTuple):
    prefix: str
    workspace: str
    label: str
    role: Role
    folder: str | None
    owner: str | None
    created: int
    expires: int | None = None
    revoked: int | None = None

    def is_valid(self, now: int) -> bool:
        return self.revoked is None and (self.expires is None or now < self.expires)


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


class Keys:
    def __init__(self, control: Control) -> None:
        self._control = control

    def add(
        self,
        workspace: str,
        label: str,
        role: Role,
        now: int,
        *,
        folder: str | None = None,
        owner: str | None = None,
        expires: int | None = None,
    ) -> tuple[str, KeyRecord]:
        """Return the secret, which cannot be had again."""
        while True:
            record = KeyRecord(
                f"nsk_{secrets.token_hex(4)}", workspace, label, role, folder, owner, now, expires
            )
            secret = f"{record.prefix}_{secrets.token_hex(20)}"
            added = self._control.connection.execute(
                "INSERT INTO keys"
                " (prefix, workspace, label, role, folder, owner, created, expires, revoked, hash)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (prefix) DO NOTHING",
                (*record, _hash(secret)),
            )
            if added.rowcount:
                return secret, record

    def by_secret(self, secret: str) -> KeyRecord | None:
        row = self._control.connection.execute(f"{_SELECT} WHERE hash = ?", (_hash(secret),)).fetchone()
        return KeyRecord(*row) if row else None

    def by_prefix(self, prefix: str) -> KeyRecord | None:
        row = self._control.connection.execute(f"{_SELECT} WHERE prefix = ?", (prefix,)).fetchone()
        return KeyRecord(*row) if row else None

    def of(self, workspace: str) -> list[KeyRecord]:
        rows = self._control.connection.execute(f"{_SELECT} WHERE workspace = ? ORDER BY rowid", (workspace,))
        return [KeyRecord(*row) for row in rows]

    def revoke(self, workspace: str, prefix: str, now: int) -> KeyRecord | None:
        rows = self._control.connection.execute(
            "UPDATE keys SET revoked = coalesce(revoked, ?) WHERE workspace = ? AND prefix = ?",
            (now, workspace, prefix),
        )
        return self.by_prefix(prefix) if rows.rowcount else None
