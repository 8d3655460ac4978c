"""One change while it is being planned, under the workspace's lock."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic_core import to_json

from notestore.change import Actor, Blob, Change, Header, Op, Receipt, Remark, Revision, new_id, one_line
from notestore.clocks import TOLERANCE
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import InvalidRequest, idempotency_mismatch
from notestore.git.commits import commit_body
from notestore.git.objects import recent
from notestore.git.pack import ObjectType
from notestore.git.repository import Line, Repository
from notestore.hints import Advice
from notestore.index.ledger import Ledger, LedgerSnapshot
from notestore.settings import Settings
from notestore.workspace.caller import Caller, Context
from notestore.workspace.capacity import is_exempt, require_active, require_space, storage_cap
from notestore.workspace.names import require_room
from notestore.workspace.rules import Step, check_step
from notestore.workspace.sealing import digest, seal, unseal
from notestore.workspace.view import View


class Draft(View):
    """A view that already shows the change so far. If the plan raises, all of it is taken back."""

    def __init__(
        self,
        ledger: Ledger,
        line: Line,
        repository: Repository,
        workspace: WorkspaceRecord,
        caller: Caller,
        settings: Settings,
        now: int,
    ) -> None:
        super().__init__(
            LedgerSnapshot(ledger), repository, workspace, caller, settings, now, line.pack.objects
        )
        self.change_id = os.urandom(16).hex()
        self._clock_behind = now if now < self.now - TOLERANCE else None
        self._ledger = ledger
        self._line = line
        self._header: Header | None = None
        self._entries: list[Revision | Remark] = []
        self._before: dict[str, Revision | None] = {}
        self._receipt: Receipt | None = None
        self._merged: str | None = None
        self._packs: list[Path] = []
        self._is_trial = False
        self.chosen_ids: dict[str, str] = {}
        """By file, the id to give a note that is created there."""
        self.retext: Callable[[Revision], str | None] | None = None
        """For a trial: gives the text that is to be seen in place of a revision's own."""

    def begin(
        self,
        reason: str,
        *,
        run: str | None = None,
        time: int | None = None,
        rollback: str | None = None,
        source: str | None = None,
        proposer: Actor | None = None,
    ) -> Header:
        """Say why, before the first entry. A time is kept between the newest entry's and now."""
        context = self.caller.context
        self._header = Header(
            id=self.change_id,
            time=self.now if time is None else max(self.index.state.time, min(time, self.now)),
            actor=proposer or self.caller.actor,
            reason=checked_line(reason, "reason", self.settings.max_reason_chars),
            run=None if run is None else checked_line(run, "run", self.settings.max_tag_chars),
            context=context and seal(self.workspace.secret, _encoded(context)),
            rollback=rollback,
            source=source,
            approved_by=proposer and self.caller.actor,
        )
        self._ledger.begin(self._header)
        return self._header

    def make_trial(self) -> None:
        """Whatever is planned from here on is checked as usual, and then taken back."""
        self._is_trial = True

    def suppose(self, revision: Revision) -> None:
        """In a trial, enter a revision unchecked and under its own number."""
        assert self._is_trial
        self._enter(replace(revision, entry=self._next_entry()))

    def text(self, revision: Revision | None) -> str:
        if self.retext and revision and (text := self.retext(revision)) is not None:
            return text
        return super().text(revision)

    @property
    def revisions_so_far(self) -> list[Revision]:
        return [entry for entry in self._entries if isinstance(entry, Revision)]

    def require_space(self, adding: int) -> None:
        cap, proposed = storage_cap(self.workspace, self.settings), self.workspace.proposed_bytes
        if cap and self._line.size() + proposed + adding > cap:
            require_space(self._repository, cap, self._line.pack.size + adding, proposed)

    def revise(self, step: Step) -> Revision:
        if (op := step.op) == "move":
            # The note may be moving into the room that it leaves.
            return self.revise_all([step])[0]
        revision = self._numbered(step, op)
        # The tree in memory spares the index's queries, but does not show this change's earlier steps.
        if op == "add" and (self._entries or not self._line.has_room(revision.file)):
            require_room(self, revision)
        return self._take(step, revision)

    def revise_all(self, steps: Iterable[Step]) -> list[Revision]:
        """Take steps, one for each note, as if at once: a note may arrive where another leaves."""
        # Tombstones first, so that the numbers at a path rise in the order of what stood there.
        ordered = sorted(steps, key=lambda step: step.blob is not None)
        revisions = [self._take(step, self._numbered(step, step.op)) for step in ordered]
        for revision in revisions:
            if revision.op in ("add", "move"):
                require_room(self, revision)
        return revisions

    def remark(
        self, op: Op, about: Revision | None, correction: str | None = None, blob: Blob | None = None
    ) -> Remark:
        note, seq, file = (about.note, about.seq, self.permit(about.file)) if about else (None, None, None)
        remark = Remark(self._next_entry(), op, note, seq, file, correction, blob)
        self._enter(remark)
        return remark

    def adopt(self, pack: Path) -> None:
        """Bring in a synced pack, with its index beside it, that holds objects which the change uses."""
        self._packs.append(pack)

    def merge(self, commit: str) -> None:
        """Keep a pushed commit as the second parent."""
        self._merged = commit

    def recall(self, key: str, payload: bytes) -> bytes | None:
        """The reply that this caller got for this idempotency key, if it has used it."""
        asked = self._receipt = self.receipt_for(key, payload)
        if (kept := self.index.receipt(asked.key)) is None:
            return None
        if kept.payload != asked.payload:
            raise idempotency_mismatch()
        return unseal(self.workspace.secret, kept.reply)

    def remember(self, reply: bytes) -> None:
        """Keep the reply for the key that `recall` did not know."""
        assert self._receipt
        self._receipt = Receipt(*self._receipt[:2], seal(self.workspace.secret, reply))

    def finish(self) -> tuple[Change, bytes] | None:
        """For the writer alone: the change and its commit's body, if it keeps the rules as a whole."""
        if self.is_empty or self._is_trial:
            return None
        assert self._header
        require_active(self.workspace)
        if storage_cap(self.workspace, self.settings):
            blobs = {entry.blob for entry in self._entries if entry.blob and entry.blob.oid in self._staged}
            adding = sum(blob.size for blob in blobs) + sum(pack.stat().st_size for pack in self._packs)
            if not is_exempt(self._entries, adding):
                self.require_space(adding)
        change = Change(
            self._header, tuple(self._entries), self._receipt, self._merged, clock=self._clock_behind
        )
        return change, commit_body(change)

    def commit(self, change: Change, body: bytes) -> None:
        """For the writer alone: add the commit to its line. A failure here fails the whole group."""
        for entry in self._entries:
            if entry.blob and (data := self._staged.get(entry.blob.oid)) is not None:
                self._line.pack.add(ObjectType.BLOB, data, entry.blob.oid)
                recent.put(entry.blob.oid, data)
        for pack in self._packs:
            self._line.pack.adopt(pack)
        self._ledger.end(self._line.add(change, self._before, body), change)

    @property
    def is_empty(self) -> bool:
        return not self._entries and not self._merged

    def _numbered(self, step: Step, op: Op) -> Revision:
        check_step(self, step)
        # No revision number is above its entry id, so the floor is also above all that a lost machine gave.
        previous, floor = step.previous, self.workspace.entry_floor
        return Revision(
            entry=self._next_entry(),
            op=op,
            note=previous.note if previous else self.chosen_ids.pop(step.file, "") or new_id("nt"),
            seq=max(previous.seq if previous else 0, self.index.highest_seq(step.file), floor) + 1,
            file=step.file,
            blob=step.blob,
            origin=previous.file if previous and previous.file != step.file else None,
            restored=step.restored,
            undoes=step.undoes,
        )

    def _take(self, step: Step, revision: Revision) -> Revision:
        self._before.setdefault(revision.note, step.previous)
        self._enter(revision)
        return revision

    def _next_entry(self) -> int:
        last = self._entries[-1].entry if self._entries else self.index.state.entry
        return max(last, self.workspace.entry_floor) + 1

    def _enter(self, entry: Revision | Remark) -> None:
        self._ledger.add(entry)
        self._entries.append(entry)

    def receipt_for(self, key: str, payload: bytes) -> Receipt:
        if len(key) > self.settings.max_tag_chars:
            raise _too_long("idempotencyKey", self.settings.max_tag_chars)
        secret, owned = self.workspace.secret, f"{self.caller.actor.prefix}\0{key}".encode()
        return Receipt(digest(secret, "key", owned), digest(secret, "payload", owned + b"\0" + payload), "")


@lru_cache(maxsize=256)
def _encoded(context: Context) -> bytes:
    return to_json(context)


def checked_line(text: str, field: str, limit: int) -> str:
    if len(text) > limit:
        raise _too_long(field, limit)
    if line := one_line(text):
        return line
    raise InvalidRequest(f"{field} is blank.", hint=Advice.BLANK(field=field), field=field)


def _too_long(field: str, limit: int) -> InvalidRequest:
    return InvalidRequest(
        f"{field} is over {limit} characters.", hint="Shorten it.", field=field, limit=limit
    )
