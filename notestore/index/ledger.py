"""Entering changes in the index. New writes and catching up both come through here.

Rows wait in memory until a question needs them or the transaction ends. So a group of edits costs a
few statements in all, and a change that is refused has usually touched no table.
"""

from notestore.change import Change, Header, Remark, Revision
from notestore.index import rows
from notestore.index.rows import Entered, State
from notestore.index.scopes import settle
from notestore.index.snapshot import NEWEST, Snapshot
from notestore.paths import folded, folders_of
from notestore.sqlite import Connection

_HEADS_KEPT = 2048
_SETTLED_TOGETHER = 128


class Ledger:
    """Between `start` and `prepare`, a change is `begin`, any number of `add`, then `end` or `take_back`.

    The caller holds the workspace's lock. After a failure the ledger is in no known state.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.state = State(None, 0, 0, 0)
        self.heads: dict[str, Revision] = {}
        """For files written lately, the live note there, whose number is also the highest there."""
        self.folders: set[str] = set()
        """Folders that are known to hold a live file."""
        self.unused: str | None = None
        """A file that is known never to have had a revision."""
        self._started = self.state
        self._changes: list[tuple[State, Change]] = []
        self._entries: list[Entered] = []
        """The entries of `_changes`."""
        self._header: Header | None = None
        self._added: list[Entered] = []
        """The entries of the change under way."""
        self._has_savepoint = False
        self._waiting: set[str] = set()
        """The files, folded names and idempotency keys that the waiting rows concern."""

    def start(self) -> None:
        self.connection.execute("BEGIN IMMEDIATE")
        state = rows.read_state(self.connection)
        if state != self.state:
            self.forget()
        self.state = self._started = state

    def record(self, oid: str, change: Change) -> None:
        """A whole change, as git has it."""
        self._added = [(self.state.change + 1, change.header, entry) for entry in change.entries]
        self.forget()
        self.end(oid, change)
        # In bulk a rebuild would end sooner, but it is in SQLite's calls that other requests get the GIL.
        self.flush()

    def begin(self, header: Header) -> None:
        self._header = header

    def add(self, entry: Revision | Remark) -> None:
        assert self._header, "begin comes first"
        self._added.append((self.state.change + 1, self._header, entry))
        if isinstance(entry, Revision):
            for file in entry.files:
                self._waiting.add(file)
                self.heads.pop(file, None)
            self.unused = None
            if rows.begins_stay(entry):
                self._note_names(entry)
            if entry.blob:
                self.heads[entry.file] = entry
            if len(self.heads) > _HEADS_KEPT or len(self.folders) > _HEADS_KEPT:
                self.forget()

    def forget(self) -> None:
        """Drop what is remembered to spare the tables a question."""
        self.heads.clear()
        self.folders.clear()
        self.unused = None

    def _note_names(self, revision: Revision) -> None:
        for file in revision.files:
            self._waiting.update((name := folded(file), *folders_of(name)))
        if revision.origin or not revision.blob:
            self.folders.clear()
        if revision.blob:
            self.folders.update(folders_of(revision.file))

    def end(self, oid: str, change: Change) -> None:
        entry = change.entries[-1].entry if change.entries else self.state.entry
        self.state = State(oid, self.state.change + 1, entry, change.header.time)
        self._changes.append((self.state, change))
        self._entries += self._added
        if change.receipt:
            self._waiting.add(change.receipt.key)
        self._leave_change()

    def take_back(self) -> None:
        if self._has_savepoint:
            self.connection.execute("ROLLBACK TO change")
        if self._has_savepoint or self._added:
            self.forget()
        self._leave_change()

    def flush(self, about: str | None = None) -> Connection:
        """Put the waiting rows in the tables, unless a question is `about` something that none concerns."""
        if about is not None and about not in self._waiting:
            return self.connection
        if self._changes:
            rows.add_changes(self.connection, self._changes)
            rows.add_entries(self.connection, self._entries)
            self._changes, self._entries = [], []
        if self._added:
            if not self._has_savepoint:
                self.connection.execute("SAVEPOINT change")
                self._has_savepoint = True
                rows.add_header(self.connection, *self._added[0][:2])
            rows.add_entries(self.connection, self._added)
            self._added = []
        self._waiting.clear()
        return self.connection

    def prepare(self) -> None:
        """Leave nothing to do but to commit the connection."""
        rows.write_state(self.flush(), self.state)
        # So many entries would slow every reader until they were settled.
        if self.state.entry - self._started.entry > _SETTLED_TOGETHER:
            settle(self.connection)

    def settle_if_due(self) -> None:
        """After the commit, so that the callers need not wait for it."""
        if self.state.entry // _SETTLED_TOGETHER > self._started.entry // _SETTLED_TOGETHER:
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                settle(self.connection)

    def _leave_change(self) -> None:
        if self._has_savepoint:
            self.connection.execute("RELEASE change")
        self._header, self._added, self._has_savepoint = None, [], False


class LedgerSnapshot(Snapshot):
    """Shows all that the ledger has been told, the change under way included."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.connection, ledger.state)
        self._ledger = ledger

    def at_file(self, file: str, entry: int = NEWEST) -> Revision | None:
        head = self._ledger.heads.get(file)
        return head if head and head.entry <= entry else super().at_file(file, entry)

    def highest_seq(self, file: str) -> int:
        if head := self._ledger.heads.get(file):
            return head.seq
        if file != self._ledger.unused and (highest := super().highest_seq(file)):
            return highest
        self._ledger.unused = file
        return 0

    def has_folder(self, folder: str) -> bool:
        return folder in self._ledger.folders or super().has_folder(folder)

    def _tables(self, about: str | None = None) -> Connection:
        return self._ledger.flush(about)
