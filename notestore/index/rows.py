"""The rows that a change makes in the index's tables, many changes at a time."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from notestore.change import Change, Header, Remark, Revision
from notestore.paths import folded
from notestore.sqlite import Connection

THINNED = "thinned"
"""Stands for the op of a thinned entry among the scopes, so that only those who ask find it."""


class State(NamedTuple):
    """How far the index has come with one change."""

    tip: str | None
    change: int
    entry: int
    time: int


Entered = tuple[int, Header, Revision | Remark]
"""An entry, after the position and the header of its change."""


def read_state(connection: Connection) -> State:
    return State(*connection.execute("SELECT tip, change, entry, time FROM state").fetchone())


def write_state(connection: Connection, state: State) -> None:
    connection.execute("UPDATE state SET tip = ?, change = ?, entry = ?, time = ?", state)


def add_changes(connection: Connection, changes: Sequence[tuple[State, Change]]) -> None:
    """Without their entries. Each takes the place of any row that `add_header` made for it."""
    connection.executemany(
        "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                *(state.change, *_header_row(change.header)),
                *(bytes.fromhex(state.tip or ""), state.entry, change.pushed, change.clock),
            )
            for state, change in changes
        ],
    )
    if receipts := [change.receipt for _, change in changes if change.receipt]:
        connection.executemany("INSERT OR IGNORE INTO receipts VALUES (?, ?, ?)", receipts)
    if retired := [(oid,) for _, change in changes for oid in change.retired]:
        connection.executemany("INSERT OR IGNORE INTO retired VALUES (?)", retired)


def add_header(connection: Connection, position: int, header: Header) -> None:
    """For a change that has no commit yet."""
    connection.execute(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL)",
        (position, *_header_row(header)),
    )


def add_entries(connection: Connection, entries: Sequence[Entered]) -> None:
    revisions, arrivals = [], []
    for position, _, entry in entries:
        if isinstance(entry, Remark):
            _add_remark(connection, position, entry)
        else:
            revisions.append(_revision_row(position, entry))
            if begins_stay(entry):
                arrivals.append(entry)
    connection.executemany("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", revisions)
    if arrivals:
        _begin_stays(connection, arrivals)


def begins_stay(revision: Revision) -> bool:
    return revision.op in ("add", "delete") or revision.origin is not None


def _header_row(header: Header) -> tuple[object, ...]:
    return (
        *(header.id, header.time, *header.actor),
        *(header.reason, header.run, header.context, header.rollback, header.source),
        header.approved_by and json.dumps(header.approved_by, ensure_ascii=False),
    )


def _revision_row(position: int, revision: Revision) -> tuple[object, ...]:
    undoes = json.dumps(revision.undoes) if revision.undoes else None
    return (
        *(revision.entry, revision.op, revision.note, revision.seq, revision.file),
        *((bytes.fromhex(revision.blob.oid), revision.blob.size) if revision.blob else (None, None)),
        *(revision.origin, revision.restored, undoes, int(revision.thinned), position),
    )


def _begin_stays(connection: Connection, revisions: list[Revision]) -> None:
    connection.executemany(
        "INSERT INTO stays VALUES (?, NULL, ?, ?, ?, ?, ?, ?)",
        [
            (each.entry, each.note, each.kind, each.tombstone, each.path, each.file, folded(each.file))
            for each in revisions
        ],
    )
    connection.executemany(
        "UPDATE stays SET until = ? WHERE note = ? AND until IS NULL AND since < ?",
        [(each.entry, each.note, each.entry) for each in revisions],
    )


def _add_remark(connection: Connection, position: int, remark: Remark) -> None:
    if remark.correction and not remark.blob:
        connection.execute(
            "UPDATE remarks SET resolved = ? WHERE correction = ?", (remark.entry, remark.correction)
        )
    connection.execute(
        "INSERT INTO remarks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (
            *(remark.entry, remark.op, remark.note, remark.seq, remark.file, remark.correction),
            *(remark.blob or (None, None)),
            *(remark.thinned, position),
        ),
    )
