"""Who changed a workspace's keys, members, links, webhooks and settings."""

from typing import NamedTuple

from notestore.change import Actor
from notestore.control.database import Control

_COLUMNS = "seq, created, prefix, label, action, target, detail"


class AuditRecord(NamedTuple):
    seq: int
    created: int
    prefix: str
    label: str
    action: str
    target: str | None
    detail: str | None


class Audit:
    def __init__(self, control: Control, workspace: str) -> None:
        self._control = control
        self._workspace = workspace

    def add(self, now: int, by: Actor, action: str, target: str | None, detail: str | None = None) -> None:
        with self._control.transaction() as connection:
            query = "SELECT coalesce(max(seq), 0) + 1 FROM audit WHERE workspace = ?"
            (seq,) = connection.execute(query, (self._workspace,)).fetchone()
            connection.execute(
                f"INSERT INTO audit (workspace, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (self._workspace, seq, now, by.prefix, by.label, action, target, detail),
            )

    def newest(self, before: int = 1 << 62, limit: int = 1 << 62) -> list[AuditRecord]:
        rows = self._control.connection.execute(
            f"SELECT {_COLUMNS} FROM audit WHERE workspace = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
            (self._workspace, before, limit),
        )
        return [AuditRecord(*row) for row in rows]

    def labels(self) -> list[str]:
        query = "SELECT DISTINCT label FROM audit WHERE workspace = ?"
        return [label for (label,) in self._control.connection.execute(query, (self._workspace,))]
