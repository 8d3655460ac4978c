"""Planning one change from a source's files, without ever writing over what is not the source's."""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from notestore.change import Blob, Header, Op, Revision
from notestore.control.fingerprints import Recogniser
from notestore.errors import Exists, InvalidRequest, ReadOnly
from notestore.imports.content import Content, cleaned, without_redacted
from notestore.imports.report import Skipped
from notestore.index.rows import THINNED
from notestore.index.snapshot import Snapshot
from notestore.paths import kind_of
from notestore.workspace.draft import Draft
from notestore.workspace.names import require_room
from notestore.workspace.rules import Step, check_step

Replaces = Literal["none", "imported", "all"]
"""Which other notes take a source's text: those that only imports wrote, or all, deleted ones too."""

_IMPORTS = ("files ", "git ", "sync ")
"""How the `source` of a change starts if it copied files in."""


class Incoming(NamedTuple):
    file: str
    content: Content | None
    """None leaves the content as it is, as when the new one cannot be read. A rename still happens."""
    origin: str | None = None


class Batch(NamedTuple):
    """As much of a source as one change takes."""

    gone: Sequence[str]
    arrivals: Sequence[Incoming]
    size: int
    last: bool


class Ownership(NamedTuple):
    """Which existing notes a source may change, judged by the change that last touched each."""

    wrote: Callable[[Header], bool]
    """Whether that change came from this source."""
    follows: Callable[[Header], bool]
    """Whether the note is then to be edited, moved and deleted along with the source's file."""
    replaces: Replaces = "none"
    op: Op = "update"
    """For an edit to a note that follows."""
    renamed_redacted: Set[str] = frozenset()
    """The names that the source has since given to files that were redacted here whole."""


@dataclass
class Tally:
    ops: Counter[Op] = field(default_factory=Counter)
    changes: int = 0
    dates_moved: int = 0
    kept: dict[str, str] = field(default_factory=dict)
    """Why each of these files was left as it is."""
    refused: dict[str, Skipped] = field(default_factory=dict)
    cleaned: set[str] = field(default_factory=set)
    """The notes from which redacted text was taken out."""

    def add(self, other: "Tally") -> None:
        self.ops += other.ops
        self.changes += other.changes
        self.dates_moved += other.dates_moved
        self.kept |= other.kept
        self.refused |= other.refused
        self.cleaned |= other.cleaned


def departure(index: Snapshot, file: str) -> Revision | None:
    """The delete or move by which the last note left a file that is now free."""
    if (last := index.last_at(file)) is None:
        return None
    if last.tombstone:
        return last
    moved = next(index.entry_ids(last.note, ["move"], after=last.entry, newest_first=False), None)
    return index.head(last.note, moved) if moved else None


class BatchWriter:
    def __init__(self, draft: Draft, ownership: Ownership, redacted: Recogniser) -> None:
        self._redacted = redacted
        self._draft = draft
        self._ownership = ownership
        self._tally = Tally()

    def write(self, batch: Batch) -> Tally:
        """Files leave before others arrive, since one may take the place of another, or of a folder."""
        for file in batch.gone:
            self._delete(file)
        arrivals = map(self._screened, batch.arrivals) if self._redacted else batch.arrivals
        staying = [arrival for arrival in arrivals if not self._move(arrival)]
        for file, content, _ in staying:
            if content:
                self._put(file, content)
        self._tally.changes = int(not self._draft.is_empty)
        return self._tally

    def _screened(self, arrival: Incoming) -> Incoming:
        """Keep out what was redacted. This is done under the lock, so that no redaction can slip between."""
        file, content, origin = arrival
        if (shown := cleaned(self._redacted, file)) != file:
            cause = InvalidRequest("Its name holds text that was redacted here.", hint="Rename it.")
            self._tally.refused[file] = Skipped.of(shown, cause)
            return Incoming(file, None)
        try:
            clean = content and without_redacted(file, content, self._redacted)
        except InvalidRequest as error:
            self._tally.refused[file] = Skipped.of(file, error)
            return Incoming(file, None, origin)
        if clean is not content:
            self._tally.cleaned.add(file)
        return Incoming(file, clean, origin)

    def _delete(self, file: str) -> None:
        if (head := self._live(file)) is None:
            return
        if self._follows(head):
            self._take(Step(head, file, None))
        else:
            self._tally.kept[file] = "The source has deleted or renamed it, but it was changed here."

    def _move(self, arrival: Incoming) -> bool:
        """A rename that cannot be a move is a delete, and then an arrival like any other."""
        file, content, origin = arrival
        if origin is None or (head := self._live(origin)) is None:
            return False
        if self._follows(head) and kind_of(origin) == kind_of(file):
            step = Step(head, file, content.blob if content else head.blob)
            if self._obstacle(step) is None:
                self._revise(step, content)
                return True
        self._delete(origin)
        return False

    def _put(self, file: str, content: Content) -> None:
        blob, ownership = content.blob, self._ownership
        head = self._draft.index.at_file(file)
        if head is None or head.tombstone:
            if file in ownership.renamed_redacted and ownership.replaces != "all":
                self._tally.kept[file] = "It was redacted here, under an earlier name."
            elif (left := departure(self._draft.index, file)) is None or not self._was_imported(left.note):
                self._take(Step(None, file, blob), content)
            elif ownership.replaces == "all" or ownership.wrote(self._draft.header(left)):
                self._take(Step(head if head == left else None, file, blob), content)
            else:
                self._tally.kept[file] = f"It was {'deleted' if left.tombstone else 'moved'} here."
        elif head.blob == blob:
            return
        elif ownership.replaces == "none" and head.blob == content.raw:
            # It came in as UTF-8, and this run names an encoding for the sake of other files.
            return
        elif self._follows(head):
            self._take(Step(head, file, blob, replacing=ownership.op), content)
        elif ownership.replaces != "all" and (why := self._why_keep(head, blob)):
            self._tally.kept[file] = why
        else:
            self._take(Step(head, file, blob, replacing="reload"), content)

    def _why_keep(self, head: Revision, blob: Blob) -> str | None:
        """Why a note must not take the source's text, which differs. None if nothing would be lost."""
        draft = self._draft
        same = [each for each in draft.revisions(head.note) if each.blob in (blob, head.blob)]
        headers = [draft.header(each) for each in same if each.blob == head.blob]
        if not any(map(self._ownership.wrote, headers)) and len(same) > len(headers):
            return "The source has an older revision of it."
        if not any((header.source or "").startswith(_IMPORTS) for header in headers):
            return f"It was written here, by {headers[0].actor.label}."
        return None if self._ownership.replaces == "imported" else "It differs from the source."

    def _take(self, step: Step, content: Content | None = None) -> None:
        if obstacle := self._obstacle(step):
            self._tally.refused[step.file] = Skipped.of(step.file, obstacle)
        else:
            self._revise(step, content)

    def _revise(self, step: Step, content: Content | None) -> None:
        match content and content.held:
            case Path() as pack:
                self._draft.adopt(pack)
            case bytes() as data:
                self._draft.stage(data, kind_of(step.file))
        self._tally.ops[self._draft.revise(step).op] += 1

    def _obstacle(self, step: Step) -> Exists | ReadOnly | None:
        """Why the draft would refuse a step. Checked first, since a refusal aborts the whole change."""
        try:
            check_step(self._draft, step)
            if step.op in ("add", "move"):
                require_room(self._draft, Revision(0, step.op, "", 0, step.file, step.blob))
        except (Exists, ReadOnly) as error:
            return error
        return None

    def _was_imported(self, note: str) -> bool:
        index = self._draft.index
        entries = map(index.entry, index.entry_ids(note, ["add", "reload", THINNED]))
        return any(entry and self._ownership.wrote(self._draft.header(entry)) for entry in entries)

    def _follows(self, head: Revision) -> bool:
        return self._ownership.follows(self._draft.header(head))

    def _live(self, file: str) -> Revision | None:
        head = self._draft.index.at_file(file)
        return None if head is None or head.tombstone else head
