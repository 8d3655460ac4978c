"""View links. Like a key, a link's token is stored only as a hash."""

import secrets
from typing import NamedTuple

from notestore.control.database import Control
from notestore.control.keys import token_hash

_COLUMNS = "id, workspace, place, note, label, created, expires, revoked, maker"


class LinkRecord(NamedTuple):
    id: str
    workspace: str
    place: str
    """A folder, or with `note` the file at which that note must be."""
    note: str | None
    label: str
    """Who made it."""
    created: int
    expires: int | None = None
    revoked: int | None = None
    maker: str | None = None
    """The prefix of the key or member that made it."""

    def is_valid(self, now: int) -> bool:
        return self.revoked is None and (self.expires is None or now < self.expires)


class Links:
    def __init__(self, control: Control) -> None:
        self._control = control

    def add(self, record: LinkRecord) -> str:
        """Return the token, which cannot be had again."""
        token = secrets.token_hex(20)
        self._control.connection.execute(
            f"INSERT INTO links ({_COLUMNS}, hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*record, token_hash(token)),
        )
        return token

    def by_token(self, token: str) -> LinkRecord | None:
        return next(iter(self._where("hash = ?", token_hash(token))), None)

    def of(self, workspace: str) -> list[LinkRecord]:
        return self._where("workspace = ? ORDER BY rowid", workspace)

    def revoke(self, workspace: str, id_: str, now: int) -> LinkRecord | None:
        self._control.connection.execute(
            "UPDATE links SET revoked = coalesce(revoked, ?) WHERE workspace = ? AND id = ?",
            (now, workspace, id_),
        )
        return next(iter(self._where("workspace = ? AND id = ?", workspace, id_)), None)

    def _where(self, condition: str, *values: object) -> list[LinkRecord]:
        rows = self._control.connection.execute(f"SELECT {_COLUMNS} FROM links WHERE {condition}", values)
        return [LinkRecord(*row) for row in rows]
