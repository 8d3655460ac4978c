"""Keys, and the rights of members and connections.

Only a secret's hash is stored. Secrets are random enough that a fast hash is safe.
"""

import hashlib
import json
import secrets
from typing import Literal, NamedTuple, get_args

from notestore.change import new_id
from notestore.control.database import Control
from notestore.paths import is_inside

Role = Literal["read", "propose", "write", "master"]
KeyKind = Literal["key", "member", "connection"]

RANKS: dict[Role, int] = {role: rank for rank, role in enumerate(get_args(Role))}

_COLUMNS = (
    "prefix, workspace, label, role, folder, owner, created, expires, revoked, kind, maker, write_paths"
)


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
    kind: KeyKind = "key"
    maker: str | None = None
    """The prefix of the key or member that made it."""
    write_paths: tuple[str, ...] | None = None

    def is_valid(self, now: int) -> bool:
        return self.revoked is None and (self.expires is None or now < self.expires)

    def within(self, maker: "KeyRecord") -> "KeyRecord | None":
        """A connection, cut down to its maker's present rights. None if they share no folder."""
        outer, inner = sorted((self.folder or "", maker.folder or ""), key=len)
        if not is_inside(f"{inner}/", outer):
            return None
        return self._replace(
            role=min(self.role, maker.role, key=RANKS.__getitem__),
            folder=inner or None,
            write_paths=maker.write_paths,
            owner=maker.owner or maker.label,
            expires=min((at for at in (self.expires, maker.expires) if at is not None), default=None),
            revoked=maker.revoked if self.revoked is None else self.revoked,
        )


def token_hash(secret: str) -> bytes:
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
        kind: KeyKind = "key",
        maker: str | None = None,
        write_paths: tuple[str, ...] | None = None,
    ) -> tuple[str, KeyRecord]:
        """Return the secret, which cannot be had again."""
        while True:
            prefix = new_id("usr") if kind == "member" else f"nsk_{secrets.token_hex(4)}"
            record = KeyRecord(
                prefix, workspace, label, role, folder, owner, now, expires, None, kind, maker, write_paths
            )
            secret = f"{prefix}_{secrets.token_hex(20)}"
            added = self._control.connection.execute(
                f"INSERT INTO keys ({_COLUMNS}, hash) VALUES ({'?, ' * len(record)}?)"
                " ON CONFLICT (prefix) DO NOTHING",
                (*record[:-1], write_paths and json.dumps(write_paths), token_hash(secret)),
            )
            if added.rowcount:
                return secret, record

    def save(self, key: KeyRecord) -> None:
        """Its label, rights and expiry. Read it in the same transaction."""
        paths = key.write_paths and json.dumps(key.write_paths)
        self._control.connection.execute(
            "UPDATE keys SET label = ?, role = ?, folder = ?, write_paths = ?, expires = ? WHERE prefix = ?",
            (key.label, key.role, key.folder, paths, key.expires, key.prefix),
        )

    def by_secret(self, secret: str) -> KeyRecord | None:
        return next(iter(self._where("hash = ?", token_hash(secret))), None)

    def by_prefix(self, prefix: str) -> KeyRecord | None:
        return next(iter(self._where("prefix = ?", prefix)), None)

    def of(self, workspace: str) -> list[KeyRecord]:
        """Of every kind."""
        return self._where("workspace = ? ORDER BY rowid", workspace)

    def made_by(self, maker: str) -> list[KeyRecord]:
        return self._where("maker = ? ORDER BY rowid", maker)

    def in_effect(self, key: KeyRecord) -> KeyRecord | None:
        """The rights that it has now, which for a connection depend on its maker's."""
        if key.kind != "connection":
            return key
        maker = self.by_prefix(key.maker or "")
        return maker and key.within(maker)

    def revoke(self, workspace: str, prefix: str, now: int) -> KeyRecord | None:
        """Its connections and its sign-ins end with it."""
        with self._control.transaction() as connection:
            rows = connection.execute(
                "UPDATE keys SET revoked = coalesce(revoked, ?)"
                " WHERE workspace = ? AND (prefix = ? OR (maker = ? AND kind = 'connection'))",
                (now, workspace, prefix, prefix),
            )
            if not rows.rowcount:
                return None
            connection.execute("DELETE FROM sign_ins WHERE key = ?", (prefix,))
            return self.by_prefix(prefix)

    def _where(self, condition: str, *values: object) -> list[KeyRecord]:
        rows = self._control.connection.execute(f"SELECT {_COLUMNS} FROM keys WHERE {condition}", values)
        return [KeyRecord._make((*row[:-1], row[-1] and tuple(json.loads(row[-1])))) for row in rows]
