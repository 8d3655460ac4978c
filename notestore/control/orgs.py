"""What an org sets for all of its workspaces. An org exists by being named."""

from notestore.control.database import Control
from notestore.control.workspaces import check_name


class Orgs:
    def __init__(self, control: Control) -> None:
        self._control = control

    def retention_days(self, org: str | None) -> int | None:
        row = self._control.connection.execute(
            "SELECT retention_days FROM orgs WHERE name = ?", (org,)
        ).fetchone()
        return row[0] if row else None

    def set_retention_days(self, org: str, days: int | None) -> None:
        self._control.connection.execute(
            "INSERT INTO orgs (name, retention_days) VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET retention_days = excluded.retention_days",
            (check_name(org, "org"), days),
        )
