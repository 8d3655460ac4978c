"""Entering changes in the index. New writes and catching up both come through here."""

import json
from typing import NamedTuple

from notestore.change import Change, Header, Remark, Revision
from notestore.paths import folded, folders_of
from notestore.sqlite import Connection

_SCOPED_TOGETHER = 128

THINNED = "thinned"
"""Stands for the op of a thinned entry among the scopes, so that only those who ask find it."""


class State(NamedTuple):
    tip: str | None
    change: int
    entry: int
    time: int


def read_state(connection: Connection) -> State:
    return State(*connection.execute("SELECT tip, change, entry, time FROM state").fetchone())


class Ledger:
    """Works inside the caller's transaction. A change is `begin`, any number of `add`, then `end`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.state = read_state(connection)

    def record(self, oid: str, change: Change) -> None:
        self.begin(change.header)
        for entry in change.entries:
            self.add(change.header, entry)
        self.end(oid, change)

    def begin(self, header: Header) -> None:
        self.connection.execute(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
            (
                *(self.state.change + 1, header.id, header.time, *header.actor),
                *(header.reason, header.run, header.context, header.rollback, header.source),
            ),
        )

    def add(self, header: Header, entry: Revision | Remark) -> None:
        if isinstance(entry, Remark):
            self._add_remark(entry)
        else:
            self._add_revision(entry)
        self._add_scopes(header, entry)

    def end(self, oid: str, change: Change) -> None:
        entry = change.entries[-1].entry if change.entries else self.state.entry
        self.state = State(oid, self.state.change + 1, entry, change.header.time)
        self.connection.execute(
            "UPDATE changes SET oid = ?, entry = ?, pushed = ? WHERE position = ?",
            (oid, entry, change.pushed, self.state.change),
        )
        if change.receipt:
            self.connection.execute("INSERT OR IGNORE INTO receipts VALUES (?, ?, ?)", change.receipt)
        for retired in change.retired:
            self.connection.execute("INSERT OR IGNORE INTO retired VALUES (?)", (retired,))

    def commit(self) -> None:
        self.connection.execute("UPDATE state SET tip = ?, change = ?, entry = ?, time = ?", self.state)
        self.connection.commit()

    def _add_revision(self, revision: Revision) -> None:
        undoes = json.dumps(revision.undoes) if revision.undoes else None
        self.connection.execute(
            "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(revision.entry, revision.op, revision.note, revision.seq, revision.file),
                *(revision.blob or (None, None)),
                *(revision.origin, revision.restored, undoes, revision.thinned, self.state.change + 1),
            ),
        )
        if revision.op in ("add", "delete") or revision.origin:
            self.connection.execute(
                "UPDATE stays SET until = ? WHERE note = ? AND until IS NULL", (revision.entry, revision.note)
            )
            self.connection.execute(
                "INSERT INTO stays VALUES (?, NULL, ?, ?, ?, ?, ?, ?)",
                (
                    *(revision.entry, revision.note, revision.kind, revision.tombstone),
                    *(revision.path, revision.file, folded(revision.file)),
                ),
            )

    def _add_remark(self, remark: Remark) -> None:
        if remark.correction and not remark.blob:
            self.connection.execute(
                "UPDATE remarks SET resolved = ? WHERE correction = ?", (remark.entry, remark.correction)
            )
        self.connection.execute(
            "INSERT INTO remarks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                *(remark.entry, remark.op, remark.note, remark.seq, remark.file, remark.correction),
                *(remark.blob or (None, None)),
                remark.thinned,
                self.state.change + 1,
            ),
        )

    def _add_scopes(self, header: Header, entry: Revision | Remark) -> None:
        scopes = {"", entry.note or ""} | {
            f"{folder}/" for file in entry.files for folder in folders_of(file)
        }
        row = (THINNED if entry.thinned else entry.op, entry.entry, header.actor.prefix, header.run)
        self.connection.execute(
            "INSERT INTO scoped_lately SELECT value, ?, ?, ?, ? FROM json_each(?)",
            (*row, json.dumps(sorted(scopes))),
        )
        if entry.entry % _SCOPED_TOGETHER == 0:
            self.connection.execute("INSERT INTO scoped SELECT * FROM scoped_lately")
            self.connection.execute("DELETE FROM scoped_lately")
