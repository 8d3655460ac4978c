"""A workspace at one moment, as one caller may see it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeVar

from notestore import paths
from notestore.change import Blob, Header, Remark, Revision
from notestore.control.workspaces import WorkspaceRecord
from notestore.errors import Forbidden, NotFound, Thinned, TooLarge
from notestore.git.pack import ObjectType, blob_of
from notestore.git.repository import Repository
from notestore.hints import Advice
from notestore.index.snapshot import NEWEST, Snapshot
from notestore.index.times import require_dated
from notestore.paths import Kind
from notestore.settings import MIB, Settings
from notestore.text.large_text_lock import TURN
from notestore.text.work_budget import spend_on_bytes
from notestore.times import format_time
from notestore.workspace.caller import Caller, Context
from notestore.workspace.folders import has_held, refuse_near_miss
from notestore.workspace.reasons import header_for
from notestore.workspace.sealing import unseal

Entry = TypeVar("Entry", bound=Revision | Remark)
Recast = TypeVar("Recast", bound="View")

_GLANCE_BYTES = 16 * 1024
_MUCH_STAGED = 32 * MIB


class View:
    """`index` sees everything. The methods here keep to the caller's folder."""

    def __init__(
        self,
        index: Snapshot,
        repository: Repository,
        workspace: WorkspaceRecord,
        caller: Caller,
        settings: Settings,
        now: int,
        unwritten: Mapping[str, tuple[ObjectType, bytes]] | None = None,
    ) -> None:
        self.index = index
        self.workspace = workspace
        self.caller = caller
        self.settings = settings
        self._clock = now
        self.now = max(now, index.state.time)
        self._repository = repository
        self._unwritten = {} if unwritten is None else unwritten
        self._staged: dict[str, bytes] = {}
        self._staged_bytes = 0
        self.guarded_fields: dict[Blob | None, Any] = {}
        """For the rules: digests of the read-only fields in each text that they have read."""
        self.turn: ExitStack | None = None
        """Held once much is staged, so that only one change at a time fills the process's memory."""

    def recast(self, kind: "type[Recast]") -> "Recast":
        """The same moment for the same caller, as a kind of view that answers some questions otherwise."""
        return kind(self.index, self._repository, self.workspace, self.caller, self.settings, self._clock)

    def sees(self, file: str | None) -> bool:
        return paths.is_inside(file or "", self.caller.folder)

    def sees_entry(self, entry: Revision | Remark) -> bool:
        if isinstance(entry, Revision) and entry.op == "move":
            return self.sees(entry.file) or self.sees(entry.origin)
        return self.sees(entry.file)

    def as_seen(self, entry: Entry) -> Entry:
        """To a caller limited to a folder, a move in is an add and a move out a delete."""
        if not isinstance(entry, Revision) or entry.origin is None:
            return entry
        if not self.sees(entry.file):
            return replace(entry, op="delete", file=entry.origin, origin=None, blob=None)
        return entry if self.sees(entry.origin) else replace(entry, op="add", origin=None)

    def permit(self, file: str) -> str:
        if self.caller.folder and not self.sees(file):
            raise Forbidden(
                f"This key is limited to the folder {self.caller.folder}.",
                hint=f"Use a path that starts with {self.caller.folder}/.",
            )
        return file

    def file(self, path: str, kind: Kind = "note") -> str:
        return self.permit(paths.parse_file(path, kind, self.settings))

    def folder(self, path: str) -> str:
        folder = paths.parse_folder(path, self.settings)
        self.permit(f"{folder}/")
        return folder

    def scope(self, path: str | None) -> str:
        """The part of a folder that the caller can see; by default, all that it can. Refuses a near miss."""
        if not path:
            return self.caller.folder
        folder = paths.parse_folder(path, self.settings)
        if paths.is_inside(f"{self.caller.folder}/", folder):
            return self.caller.folder
        if not (self.sees(f"{folder}/") and has_held(self.index, folder)):
            refuse_near_miss(self.index, folder, self.caller.folder)
        return self.folder(folder)

    def unmatched(self, path: str | None) -> str | None:
        """What a reply must say about a folder that has never held anything."""
        if not path or has_held(self.index, folder := self.scope(path)):
            return None
        return f"There is no folder {folder}."

    def entry_at(self, time: int) -> int:
        """The last entry made at or before a time, or 0. Refused where a wrong clock has hidden that."""
        require_dated(self.index, time, self._clock, self.workspace.name)
        return self.index.entry_at(time)

    def find(self, file: str, entry: int = NEWEST) -> Revision:
        """The head of the note at a file, else of the last one deleted there."""
        if head := self.index.at_file(file, entry):
            return head
        when = "" if entry == NEWEST else " at that time"
        near = [name for _, name in self.index.files_named_like(file) if name != file and self.sees(name)]
        hint = f"Did you mean {paths.printed(near[0])}?" if near else Advice.FIND(what="path")
        if (bare := file.removesuffix(".md")) != file and paths.kind_of(bare) == "attachment":
            other = self.index.at_file(bare, entry)
            if other and not other.tombstone:
                hint = f"{bare} is an attachment, not a note."
        raise NotFound(
            f"There is no {paths.kind_of(file)} at {paths.printed(file)}{when}.",
            hint=self.whereabouts(file, entry) or hint,
        )

    def whereabouts(self, file: str, entry: int = NEWEST) -> str | None:
        """For a file that is free: where its last note had gone as of an entry, as a hint."""
        last = self.index.last_at(file)
        head = last and last.entry <= entry and self.index.head(last.note, entry)
        if not head or not self.sees(head.file):
            return None
        return f"It was moved to {head.path}{', and then deleted' if head.tombstone else ''}."

    def find_live(self, file: str, entry: int = NEWEST) -> Revision:
        return self.require_live(self.find(file, entry))

    def require_live(self, head: Revision) -> Revision:
        if head.tombstone:
            raise NotFound(
                f"{head.path} has been deleted.",
                hint=Advice.DELETED(revision=head.seq),
                head=self.describe(head),
            )
        return head

    def find_id(self, note: str) -> Revision:
        head = self.index.head(note)
        if head is None or not self.sees(head.file):
            raise NotFound("No note has that id.", hint=Advice.FIND(what="id"))
        return head

    def revisions(self, note: str, below: int = NEWEST) -> Iterator[Revision]:
        """Newest first: those that are kept, and that the caller may see."""
        found = self.index.revisions(note, below)
        return (revision for revision in found if not revision.thinned and self.sees(revision.file))

    def revision(self, head: Revision, seq: int) -> Revision:
        revision = self.index.revision(head.note, seq)
        if revision is None or not self.sees(revision.file):
            raise NotFound(f"{head.path} has no revision {seq}.", hint=Advice.SEE_HISTORY())
        return self.require_kept(revision)

    def require_kept(self, revision: Revision) -> Revision:
        if revision.thinned:
            raise Thinned(
                f"Revision {revision.seq} of {revision.path} has been removed from the history.",
                hint=Advice.SEE_HISTORY(),
            )
        return revision

    def header(self, entry: Revision | Remark) -> Header:
        return header_for(self.index.change_of(entry).header, self.caller.folder)

    def context(self, header: Header) -> Context | None:
        opened = header.context and unseal(self.workspace.secret, header.context)
        return Context(*json.loads(opened)) if opened else None

    def describe(self, head: Revision) -> dict[str, object]:
        """A head as errors show it."""
        header = self.header(head)
        where = {"revision": head.seq, "path": head.path, "id": head.note, "tombstone": head.tombstone}
        return where | {"label": header.actor.label, "at": format_time(header.time)}

    def data(self, blob: Blob, *, keep: bool = True) -> bytes:
        """Without `keep`, for a long walk that would only empty the cache of what others need."""
        # Paid for first, so that a job that cannot afford a text never holds it.
        spend_on_bytes(blob.size)
        if blob.oid in self._staged:
            return self._staged[blob.oid]
        if unwritten := self._unwritten.get(blob.oid):
            return unwritten[1]
        return self._repository.objects.blob(blob.oid, blob.size, keep=keep)

    def text(self, revision: Revision | None) -> str:
        """Empty for a tombstone, and for no revision."""
        blob = revision and self.require_kept(revision).blob
        return self.data(blob).decode() if blob else ""

    def stage(self, data: bytes, kind: Kind = "note") -> Blob:
        """Hold new content. It is stored only if a change comes to use it."""
        self.check_size(len(data), kind)
        self._staged_bytes += len(data)
        if self._staged_bytes > (limit := self.settings.max_change_bytes):
            message = f"The change would write over {limit:,} bytes at once."
            raise TooLarge(message, hint="Make it as several smaller changes.", limit=limit)
        if self._staged_bytes > _MUCH_STAGED and self.turn is None:
            self.turn = ExitStack()
            self.turn.enter_context(TURN)
        blob = blob_of(data)
        self._staged[blob.oid] = data
        return blob

    def let_go(self) -> None:
        """For whoever made the view. An error's traceback may keep the view itself alive for long."""
        self._staged.clear()
        if self.turn:
            self.turn.close()

    def disk_bytes(self) -> int:
        return self._repository.log.size()

    def check_size(self, size: int, kind: Kind) -> None:
        limit = self.settings.max_note_bytes if kind == "note" else self.settings.max_attachment_bytes
        if size > limit:
            message = f"The {kind} would be {size:,} bytes; the limit is {limit:,}."
            raise TooLarge(message, hint="Split it into smaller ones.", limit=limit)


class NotQuick(Exception):
    """This cannot be answered at a glance. Ask again from where waiting does no harm."""


class Glance(View):
    """A view for an event loop, which is spared the cost of a thread as long as little is read."""

    _bytes_read = 0

    def data(self, blob: Blob, *, keep: bool = True) -> bytes:
        self._bytes_read += blob.size
        if self._bytes_read > _GLANCE_BYTES:
            raise NotQuick
        return super().data(blob, keep=keep)
