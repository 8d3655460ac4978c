"""Which workspaces there are, and how each is set."""

import json
import re
import secrets
import sqlite3
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from notestore.clocks import TrustedTime
from notestore.control.database import Control
from notestore.control.idleness import Idleness
from notestore.errors import Exists, InvalidRequest, NotFound
from notestore.model import Model
from notestore.settings import Days

Plan = Literal["pro", "free"]

NAME = "[a-z0-9][a-z0-9-]{0,62}"

_LEAP = 10**12
_STORED = (
    "plan, org, entry_floor, storage_cap, maintained, clock_trusted, clock_doubted,"
    " used, stage, stage_ran, stage_seen, synced, settings"
)
_SELECT = f"SELECT id, name, secret, created, redactions, proposed_bytes, {_STORED} FROM workspaces"


class WorkspaceSettings(Model):
    read_only_paths: tuple[str, ...] = ()
    """Notes and folders that only a master key may change."""
    read_only_fields: tuple[str, ...] = ()
    """Front matter keys that only a master key may set, change or remove."""
    retention_days: Days | None = None
    """How long a replaced revision is kept. Null leaves it to the org, then to the operator."""
    language: str = "english"
    """The Snowball stemmer by which search matches the forms of a word."""


class WorkspaceRecord(NamedTuple):
    id: str
    """Tells a workspace from an earlier one of the same name."""
    name: str
    secret: bytes
    created: int
    redactions: int
    """How many there have been. `Fingerprints.add` counts them, and `save` leaves this alone."""
    proposed_bytes: int
    """What its open proposals hold. `Proposals.recount` sets it, and `save` leaves it alone."""
    plan: Plan
    org: str | None
    entry_floor: int
    """New entry ids and revision numbers start above this. It is 0 until a recovery, and new after each."""
    storage_cap: int | None
    maintained: int
    clock: TrustedTime
    idleness: Idleness
    synced: tuple[str, ...]
    """The folders that sources keep, and that no one else may change."""
    settings: WorkspaceSettings

    @property
    def expired(self) -> bool:
        return self.idleness.stage == "expired"


def check_name(name: str, what: str = "workspace") -> str:
    if not re.fullmatch(NAME, name):
        raise InvalidRequest(
            f"{name[:80]!a} is not a valid {what} name.",
            hint="Use up to 63 lowercase letters, digits and hyphens, and do not start with a hyphen.",
        )
    return name


@lru_cache(maxsize=1024)
def _record(row: Any) -> WorkspaceRecord:
    return WorkspaceRecord._make(
        (
            *row[:-8],
            TrustedTime(*row[-8:-6]),
            Idleness(*row[-6:-2]),
            tuple(json.loads(row[-2])),
            WorkspaceSettings.model_validate_json(row[-1]),
        )
    )


def _floor(highest: int, then: int, now: int) -> int:
    """The time in microseconds, which is exact in JSON until the year 2255.

    No workspace takes a million entries a second. So that is above all that a lost machine issued, and
    above all that any earlier recovery issued, of which a snapshot can know nothing.
    """
    if now >= then and now * 1000 > highest:
        return now * 1000
    # Some clock is wrong. Only chance can then keep two recoveries apart.
    return max(highest, then * 1000) + _LEAP + secrets.randbelow(_LEAP)


class Workspaces:
    def __init__(self, control: Control) -> None:
        self._control = control

    def all(self, after: str = "", limit: int | None = None) -> list[WorkspaceRecord]:
        """In the order of their names."""
        query = f"{_SELECT} WHERE deleting = 0 AND name > ? ORDER BY name LIMIT ?"
        rows = self._control.connection.execute(query, (after, limit or sys.maxsize))
        return [_record(row) for row in rows]

    def named(self, name: str) -> WorkspaceRecord:
        query = f"{_SELECT} WHERE name = ? AND deleting = 0"
        if row := self._control.connection.execute(query, (check_name(name),)).fetchone():
            return _record(row)
        raise NotFound(f"There is no workspace {name}.", hint=f"Create it: notestore workspace create {name}")

    def get(self, id_: str) -> WorkspaceRecord:
        if row := self._control.connection.execute(
            f"{_SELECT} WHERE id = ? AND deleting = 0", (id_,)
        ).fetchone():
            return _record(row)
        raise NotFound("The workspace has been deleted.", hint="Ask the operator.")

    def remembered(self, id_: str) -> WorkspaceRecord:
        """Like `get`, and as current, but quicker while the control tables stay unchanged."""
        memo, key = self._control.memo(), (WorkspaceRecord, id_)
        record: WorkspaceRecord = memo.get(key) or memo.setdefault(key, self.get(id_))
        return record

    def add(self, name: str, plan: Plan, org: str | None, now: int) -> WorkspaceRecord:
        row = (
            secrets.token_hex(8),
            check_name(name),
            plan,
            org and check_name(org, "org"),
            secrets.token_bytes(32),
        )
        added = self._control.connection.execute(
            "INSERT INTO workspaces (id, name, plan, org, secret, created, used, clock_trusted)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (*row, now, now, now),
        )
        if not added.rowcount:
            raise Exists(f"The workspace {name} exists.", hint="Choose another name.")
        return self.get(row[0])

    def save(self, record: WorkspaceRecord) -> None:
        """Call it in the transaction that read the record."""
        self._control.connection.execute(
            f"UPDATE workspaces SET ({_STORED}) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (
                *(
                    record.plan,
                    record.org,
                    record.entry_floor,
                    record.storage_cap,
                    record.maintained,
                    *record.clock,
                    *record.idleness,
                ),
                *(json.dumps(record.synced), record.settings.model_dump_json(), record.id),
            ),
        )

    def note_use(self, record: WorkspaceRecord, now: int) -> None:
        """Costs a write once an hour at most. A full disk must not stop the read that it is about."""
        if record.idleness.is_worth_recording(now):
            with suppress(sqlite3.OperationalError):
                self._control.connection.execute(
                    "UPDATE workspaces SET used = ?, stage_seen = ?, stage_ran = 0,"
                    " stage = CASE stage WHEN 'expired' THEN stage ELSE 'active' END WHERE id = ?",
                    (now, now, record.id),
                )

    def raise_floor(self, id_: str, highest: int, then: int, now: int) -> None:
        """After writes were lost, keep their entry ids and revision numbers from being given again.

        `highest` is the last entry that is known, and `then` a time at which it had been given.
        """
        with self._control.transaction():
            record = self.get(id_)
            self.save(record._replace(entry_floor=_floor(max(highest, record.entry_floor), then, now)))

    def mark_deleting(self, id_: str) -> None:
        self._control.connection.execute("UPDATE workspaces SET deleting = 1 WHERE id = ?", (id_,))

    def deleting(self) -> list[str]:
        return [
            name
            for (name,) in self._control.connection.execute("SELECT name FROM workspaces WHERE deleting = 1")
        ]

    def forget(self, name: str) -> None:
        self._control.connection.execute("DELETE FROM workspaces WHERE name = ? AND deleting = 1", (name,))
