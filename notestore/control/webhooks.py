"""The receivers of each workspace's events, and how far each has come in its log."""

import secrets
from dataclasses import dataclass, field

from notestore.change import new_id
from notestore.control.database import Control

_SELECT = (
    "SELECT h.id, workspace, w.name, url, folder, h.secret, h.created,"
    " position, settled, delivered, failures, error, retry, maker"
    " FROM webhooks h JOIN workspaces w ON w.id = workspace WHERE deleting = 0"
)


@dataclass(frozen=True, slots=True)
class WebhookRecord:
    id: str
    workspace: str
    workspace_name: str
    url: str = field(repr=False)
    folder: str
    secret: bytes = field(repr=False)
    created: int
    position: int
    settled: str | None
    delivered: int | None
    failures: int
    error: str | None
    retry: int | None
    maker: str | None
    """The prefix of the key that added it. None for the operator's own."""


class Webhooks:
    def __init__(self, control: Control) -> None:
        self._control = control

    def add(
        self,
        workspace: str,
        url: str,
        folder: str,
        position: int,
        commit: str | None,
        now: int,
        maker: str | None,
    ) -> WebhookRecord | None:
        """None if that address already gets those events."""
        self._control.connection.execute(
            "INSERT INTO webhooks (id, workspace, url, folder, secret, created, position, settled, maker)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (
                id_ := new_id("wh"),
                workspace,
                url,
                folder,
                secrets.token_bytes(32),
                now,
                position,
                commit,
                maker,
            ),
        )
        return self.get(id_)

    def get(self, id_: str) -> WebhookRecord | None:
        return next(iter(self._where("h.id = ?", id_)), None)

    def of(self, workspace: str) -> list[WebhookRecord]:
        return self._where("workspace = ? ORDER BY h.rowid", workspace)

    def not_waiting(self, now: int, horizon: int) -> list[WebhookRecord]:
        """A retry beyond the horizon was set by a clock that has since been put back."""
        return self._where("(retry IS NULL OR retry NOT BETWEEN ? AND ?)", now + 1, horizon)

    def count_failing(self) -> int:
        """How many, in all workspaces, failed at their last try."""
        return len(self._where("failures > 0"))

    def remove(self, id_: str) -> None:
        self._control.connection.execute("DELETE FROM webhooks WHERE id = ?", (id_,))

    def advance(self, id_: str, position: int, now: int) -> bool:
        """Record a delivery. False if the webhook has been removed."""
        values = "position = ?, settled = NULL, delivered = ?, failures = 0, error = NULL, retry = NULL"
        return self._set(id_, values, position, now)

    def settle(self, id_: str, position: int, commit: str | None) -> None:
        self._set(
            id_, "position = ?, settled = ?, failures = 0, error = NULL, retry = NULL", position, commit
        )

    def postpone(self, id_: str, error: str, until: int) -> None:
        self._set(id_, "settled = NULL, failures = failures + 1, error = ?, retry = ?", error, until)

    def unsettle_all(self) -> None:
        """Have each look at its log again, though no branch has moved."""
        self._control.connection.execute("UPDATE webhooks SET settled = NULL")

    def hasten(self, id_: str) -> None:
        self._set(id_, "retry = NULL")

    def _where(self, condition: str, *values: object) -> list[WebhookRecord]:
        rows = self._control.connection.execute(f"{_SELECT} AND {condition}", values)
        return [WebhookRecord(*row) for row in rows]

    def _set(self, id_: str, assignments: str, *values: object) -> bool:
        query = f"UPDATE webhooks SET {assignments} WHERE id = ?"
        return bool(self._control.connection.execute(query, (*values, id_)).rowcount)
