"""What a rewrite does to each change. This base class changes nothing; each kind of rewrite extends it."""

import json
from dataclasses import replace
from typing import TypeVar

from notestore.change import Actor, Blob, Change, Header, Receipt, Remark, Revision
from notestore.workspace.sealing import seal, unseal

Entry = TypeVar("Entry", bound=Revision | Remark)

REMOVED = "(removed)"


class Edit:
    def __init__(self, sealing_secret: bytes) -> None:
        self.sealing_secret = sealing_secret
        self._touched: set[str | None] = set()

    def thins(self, entry: Revision | Remark) -> bool:
        return False

    def disowns(self, entry: Revision | Remark) -> bool:
        """Whether the entry no longer needs its change's author and reason, which go once none does."""
        return entry.thinned

    def drops_push(self, change: Change) -> bool:
        """Whether its pushed commits must go, even if nothing before them has changed."""
        return False

    def blob(self, entry: Revision | Remark) -> Blob | None:
        """What an entry that is kept holds afterwards."""
        return entry.blob

    def content(self, data: bytes) -> bytes:
        """The content of the blob that `blob` gave in place of another."""
        return data

    def time(self, change: Change) -> int:
        return change.header.time

    def header(self, header: Header) -> Header:
        return header

    def apply(self, change: Change) -> Change:
        """Call it on each change in turn, oldest first."""
        entries = tuple(self._entry(entry) for entry in change.entries)
        header, receipt = replace(change.header, time=self.time(change)), change.receipt
        if entries and all(map(self.disowns, entries)):
            # The prefix and the run stay, so that an undo of either can say what it is too late for.
            actor = Actor(header.actor.kind, REMOVED, header.actor.prefix)
            header = replace(header, actor=actor, reason=REMOVED, context=None, approved_by=None)
        if receipt and header.rollback:
            receipt = self._without_quotes(receipt)
        return replace(change, header=self.header(header), entries=entries, receipt=receipt)

    def _entry(self, entry: Entry) -> Entry:
        if entry.thinned:
            return entry
        if self.thins(entry):
            edited = replace(entry, blob=None, thinned=True)
            if isinstance(edited, Remark):
                edited = replace(edited, correction=None)
        else:
            edited = replace(entry, blob=self.blob(entry))
        if edited != entry and isinstance(entry, Revision):
            self._touched.add(entry.note)
        return edited

    def _without_quotes(self, receipt: Receipt) -> Receipt:
        """A rollback's reply is kept for replay, and quotes the notes in its plan."""
        if (opened := unseal(self.sealing_secret, receipt.reply)) is None:
            return receipt
        reply = json.loads(opened)
        for note in reply["plan"]["notes"]:
            note["diff"] = None if note["id"] in self._touched else note["diff"]
        for conflict in reply["plan"]["conflicts"]:
            conflict["hunks"] = [] if conflict["id"] in self._touched else conflict["hunks"]
        if reply == json.loads(opened):
            return receipt
        return receipt._replace(reply=seal(self.sealing_secret, json.dumps(reply).encode()))
