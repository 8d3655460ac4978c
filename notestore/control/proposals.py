"""Proposals: changes that wait for review. Whoever changes an open one holds its workspace's lock."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from notestore.change import Actor, Receipt
from notestore.control.database import Control
from notestore.settings import MIB

State = Literal["open", "accepted", "rejected", "withdrawn"]
Happening = Literal["opened", "updated", "accepted", "rejected", "withdrawn"]

CLOSED_FOR_A_KEY = 1000
CLOSED_BYTES = 64 * MIB

_COLUMNS = (
    "id, workspace, prefix, run, actor, closer, folder, moved_folders, state, created, updated, requests,"
    " verdict, receipt"
)
_NOTE_COLUMNS = "note, seq, origin, file, edited, relink, reasons, accepted"
_OF_PROPOSALS = "FROM proposed_notes n JOIN proposals p ON p.id = n.proposal WHERE p.workspace = ?"


class ProposalRecord(NamedTuple):
    id: str
    workspace: str
    run: str | None
    actor: Actor
    folder: str
    created: int
    updated: int
    """For a closed one, when it was closed."""
    state: State = "open"
    moved_folders: tuple[tuple[str, str], ...] = ()
    requests: int = 0
    closer: Actor | None = None
    verdict: str | None = None
    """The reason that its closer gave."""
    receipt: Receipt | None = None

    @property
    def change_id(self) -> str:
        """The id that accepting gives its change. So git alone tells whether it has been accepted."""
        return hashlib.sha256(self.id.encode()).hexdigest()[:32]


class Item(NamedTuple):
    """What a proposal does to one note or attachment, all of its requests taken together."""

    note: str
    seq: int
    """The revision that it starts from; 0 for a new note."""
    origin: str | None
    """Where the note stood then. None if it is created."""
    file: str | None
    """None if it is deleted."""
    edited: bool = False
    relink: bool = True
    reasons: tuple[str, ...] = ()
    accepted: bool = False

    @property
    def files(self) -> list[str]:
        return [file for file in dict.fromkeys((self.file, self.origin)) if file]


class Texts(NamedTuple):
    """An edited note before and after. The base is a copy, since retention may remove its revision."""

    base: bytes
    content: bytes

    @property
    def size(self) -> int:
        return len(self.base) + len(self.content)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(hashlib.sha256(self.base).digest() + self.content).hexdigest()


class ProposalEvent(NamedTuple):
    number: int
    proposal: str
    kind: Happening


def _record(row: Any) -> ProposalRecord:
    id_, workspace, _, run, actor, closer, folder, moved, state, created, updated, requests, *last = row
    verdict, receipt = last
    return ProposalRecord(
        *(id_, workspace, run or None, Actor(*json.loads(actor)), folder, created, updated, state),
        moved_folders=tuple(map(tuple, json.loads(moved))),
        requests=requests,
        closer=closer and Actor(*json.loads(closer)),
        verdict=verdict,
        receipt=receipt and Receipt(*receipt.split(" ")),
    )


def _item(row: Any) -> Item:
    note, seq, origin, file, edited, relink, reasons, accepted = row
    return Item(
        note, seq, origin, file, bool(edited), bool(relink), tuple(json.loads(reasons)), bool(accepted)
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class Proposals:
    """Those of one workspace."""

    def __init__(self, control: Control, workspace: str) -> None:
        self.control = control
        self._workspace = workspace

    def get(self, id_: str) -> ProposalRecord | None:
        return next(iter(self._where("id = ?", id_)), None)

    def all(self) -> list[ProposalRecord]:
        return self._where("1 = 1 ORDER BY created, id")

    def open(self, prefix: str | None = None) -> list[ProposalRecord]:
        if prefix is None:
            return self._where("state = 'open'")
        return self._where("state = 'open' AND prefix = ?", prefix)

    def page(self, state: State | None, before: tuple[int, str], limit: int) -> list[ProposalRecord]:
        """Newest first. `before` is the time and id of the last one seen."""
        order = "(created, id) < (?, ?) ORDER BY created DESC, id DESC LIMIT ?"
        if state is None:
            return self._where(order, *before, limit)
        return self._where(f"state = ? AND {order}", state, *before, limit)

    def items(self, id_: str) -> list[Item]:
        query = f"SELECT {_NOTE_COLUMNS} FROM proposed_notes WHERE proposal = ?"
        return sorted(map(_item, self._execute(query, id_)), key=lambda item: (item.files, item.note))

    def open_items(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        query = (
            f"SELECT proposal, {_NOTE_COLUMNS.replace('note', 'n.note')} {_OF_PROPOSALS} AND state = 'open'"
        )
        for id_, *row in self._execute(query, self._workspace):
            found[id_].append(_item(row))
        return found

    def texts(self, id_: str, note: str) -> tuple[Texts, bool] | None:
        """And whether they match their checksum. None if none are kept."""
        query = "SELECT base, content, checksum FROM proposed_notes WHERE proposal = ? AND note = ?"
        row = self._execute(query, id_, note).fetchone()
        if row is None or row[1] is None:
            return None
        texts = Texts(bytes(row[0]), bytes(row[1]))
        return texts, texts.checksum == row[2]

    def sizes(self, id_: str) -> dict[str, int]:
        query = "SELECT note, size FROM proposed_notes WHERE proposal = ?"
        return dict(self._execute(query, id_).fetchall())

    def open_bytes(self, prefix: str | None = None) -> int:
        query = f"SELECT coalesce(sum(size), 0) {_OF_PROPOSALS} AND state = 'open'"
        if prefix is None:
            return int(self._execute(query, self._workspace).fetchone()[0])
        return int(self._execute(f"{query} AND prefix = ?", self._workspace, prefix).fetchone()[0])

    def recount(self) -> None:
        """In the transaction that changed what is open."""
        query = "UPDATE workspaces SET proposed_bytes = ? WHERE id = ?"
        self._execute(query, self.open_bytes(), self._workspace)

    def save(self, record: ProposalRecord) -> None:
        names = _COLUMNS.split(", ")
        self._execute(
            f"INSERT INTO proposals ({_COLUMNS}) VALUES ({', '.join('?' * len(names))}) ON CONFLICT (id)"
            f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names[2:])}",
            *(record.id, record.workspace, record.actor.prefix, record.run or "", _json(record.actor)),
            *(record.closer and _json(record.closer), record.folder, _json(record.moved_folders)),
            *(record.state, record.created, record.updated, record.requests, record.verdict),
            record.receipt and " ".join(record.receipt),
        )

    def put(self, id_: str, item: Item, texts: Texts | None) -> None:
        self.drop(id_, item.note)
        self._execute(
            f"INSERT INTO proposed_notes (proposal, {_NOTE_COLUMNS}, size, checksum, base, content)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(id_, *item[:6], _json(item.reasons), item.accepted),
            *((texts.size, texts.checksum, *texts) if texts else (0, None, None, None)),
        )

    def drop(self, id_: str, note: str) -> None:
        self._execute("DELETE FROM proposed_notes WHERE proposal = ? AND note = ?", id_, note)

    def choose(self, id_: str, notes: Iterable[str]) -> None:
        """Mark the notes that accepting takes. The marks mean nothing while the proposal is open."""
        self._execute("UPDATE proposed_notes SET accepted = 0 WHERE proposal = ?", id_)
        self.control.connection.executemany(
            "UPDATE proposed_notes SET accepted = 1 WHERE proposal = ? AND note = ?",
            [(id_, note) for note in notes],
        )

    def close(self, record: ProposalRecord) -> None:
        """Save it in its last state, announce that, and keep the closed ones within their bounds."""
        assert record.state != "open"
        with self.control.transaction():
            self.save(record)
            self.announce(record.id, record.state, record.updated)
            closed = self._execute(
                "SELECT id FROM proposals WHERE workspace = ? AND prefix = ? AND state != 'open'"
                " ORDER BY updated DESC",
                *(self._workspace, record.actor.prefix),
            ).fetchall()
            self.remove([id_ for (id_,) in closed[CLOSED_FOR_A_KEY:]])
            self._shed_texts()
            self.recount()

    def closed_before(self, time: int) -> list[str]:
        return [each.id for each in self._where("state != 'open' AND updated < ?", time)]

    def remove(self, ids: Sequence[str]) -> None:
        if ids:
            with self.control.transaction() as connection:
                connection.executemany("DELETE FROM proposals WHERE id = ?", [(id_,) for id_ in ids])

    def receipt(self, key: str) -> Receipt | None:
        row = self._execute("SELECT id, payload, reply FROM proposal_receipts WHERE id = ?", key).fetchone()
        return Receipt(*row) if row else None

    def add_receipt(self, id_: str, receipt: Receipt) -> None:
        query = "INSERT INTO proposal_receipts (proposal, id, payload, reply) VALUES (?, ?, ?, ?)"
        self._execute(query, id_, *receipt)

    def announce(self, id_: str, kind: Happening, now: int) -> None:
        """In a transaction. A proposal keeps only its last `updated`."""
        number = max(self.last_event() + 1, now)
        if kind == "updated":
            self._execute("DELETE FROM proposal_events WHERE proposal = ? AND kind = 'updated'", id_)
        query = "INSERT INTO proposal_events (workspace, number, proposal, kind) VALUES (?, ?, ?, ?)"
        self._execute(query, self._workspace, number, id_, kind)

    def last_event(self) -> int:
        query = "SELECT coalesce(max(number), 0) FROM proposal_events WHERE workspace = ?"
        return int(self._execute(query, self._workspace).fetchone()[0])

    def events(self, after: int, limit: int) -> list[ProposalEvent]:
        query = "SELECT number, proposal, kind FROM proposal_events WHERE workspace = ? AND number > ?"
        rows = self._execute(f"{query} ORDER BY number LIMIT ?", self._workspace, after, limit)
        return [ProposalEvent(*row) for row in rows]

    def announced_to(self, webhook: str) -> int:
        query = "SELECT announced, created - 1 FROM webhooks WHERE id = ?"
        return int(max(self._execute(query, webhook).fetchone() or (0,)))

    def owes_events(self, webhook: str) -> bool:
        return self.last_event() > self.announced_to(webhook)

    def set_announced(self, webhook: str, number: int) -> None:
        self._execute("UPDATE webhooks SET announced = ? WHERE id = ?", number, webhook)

    def _shed_texts(self) -> None:
        """Closed proposals do not count towards the cap, so the oldest lose their texts."""
        query = (
            f"SELECT p.id, sum(size) {_OF_PROPOSALS} AND state != 'open' AND size > 0"
            " GROUP BY p.id, p.updated ORDER BY p.updated DESC"
        )
        kept = 0
        for id_, size in self._execute(query, self._workspace).fetchall():
            if (kept := kept + size) > CLOSED_BYTES:
                blank = "size = 0, checksum = NULL, base = NULL, content = NULL"
                self._execute(f"UPDATE proposed_notes SET {blank} WHERE proposal = ?", id_)

    def _where(self, condition: str, *values: object) -> list[ProposalRecord]:
        query = f"SELECT {_COLUMNS} FROM proposals WHERE workspace = ? AND {condition}"
        return [_record(row) for row in self._execute(query, self._workspace, *values)]

    def _execute(self, query: str, *values: object) -> Any:
        return self.control.connection.execute(query, values)


def webhooks_owed_events(control: Control) -> set[str]:
    query = (
        "SELECT id FROM webhooks h WHERE EXISTS (SELECT 1 FROM proposal_events e"
        " WHERE e.workspace = h.workspace AND number > h.announced AND number >= h.created)"
    )
    return {id_ for (id_,) in control.connection.execute(query)}
