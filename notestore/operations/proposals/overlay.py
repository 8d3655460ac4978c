"""The notes as a proposer sees them: today's, with its own open proposal laid over them."""

from dataclasses import replace

from notestore.change import Header, Remark, Revision
from notestore.control.proposals import Item, ProposalRecord, Proposals, Texts
from notestore.errors import NotFound
from notestore.git.pack import blob_of
from notestore.index.snapshot import NEWEST
from notestore.operations.proposals.stored import texts_of
from notestore.paths import printed
from notestore.text.merge import merge
from notestore.workspace.view import View

_EMPTY = blob_of(b"")


class Overlay:
    def __init__(self, view: View, proposals: Proposals, record: ProposalRecord) -> None:
        self.record = record
        self.items = {item.note: item for item in proposals.items(record.id)}
        self.in_conflict: set[str] = set()
        """Of the notes whose text has been asked for, those that do not merge with today's."""
        self._view = view
        self._proposals = proposals
        self._newest = view.index.state.entry

    def head(self, note: str) -> Revision | None:
        """The note's real head."""
        return self._view.index.head(note, self._newest)

    def texts(self, item: Item) -> Texts | None:
        return texts_of(self._proposals, self.record.id, item)

    def text(self, revision: Revision) -> str | None:
        """The proposed text, merged with a real revision's. None if the proposal does not edit the note."""
        item = self.items.get(revision.note)
        if revision.tombstone or item is None or (texts := self.texts(item)) is None:
            return None
        proposed = texts.content.decode()
        if item.origin is None:
            return None if self._is_alive(item) else proposed
        real = revision if revision.entry <= self._newest else self.head(item.note)
        merged = merge(texts.base.decode(), proposed, View.text(self._view, real))
        if not merged.conflicts:
            return merged.text
        self.in_conflict.add(item.note)
        return proposed

    def rearranged(self) -> list[Revision]:
        """What it deletes, moves and creates, as far as that still fits. Each has its head's number."""
        found = [each for item in self.items.values() if (each := self._supposed(item))]
        while blocked := self._blocked(found):
            found = [each for each in found if each.note not in blocked]
        return sorted(found, key=lambda each: not each.tombstone)

    def _is_alive(self, item: Item) -> bool:
        return (head := self.head(item.note)) is not None and not head.tombstone

    def _supposed(self, item: Item) -> Revision | None:
        if item.origin == item.file:
            return None
        head = self.head(item.note)
        if item.origin is None:
            assert item.file
            seq = head.seq if head else self.first_number(item.file)
            return (
                None if self._is_alive(item) else Revision(NEWEST, "add", item.note, seq, item.file, _EMPTY)
            )
        if head is None or head.tombstone or head.file != item.origin:
            return None
        if item.file is None:
            return Revision(NEWEST, "delete", item.note, head.seq, head.file, None)
        return Revision(NEWEST, "move", item.note, head.seq, item.file, head.blob, origin=head.file)

    def first_number(self, file: str) -> int:
        """What a new note has in place of a head's number: above all that really stood at its path."""
        last = self._view.index.last_at(file, self._newest)
        return max(last.seq if last else 0, self._view.workspace.entry_floor) + 1

    def _blocked(self, supposed: list[Revision]) -> set[str]:
        leaving = {each.note for each in supposed}
        return {
            each.note
            for each in supposed
            if not each.tombstone
            and (there := self._view.index.at_file(each.file))
            and not there.tombstone
            and there.note not in leaving
        }


class ProposersView(View):
    """For a read by path. Set `overlay` before use."""

    overlay: Overlay
    shows_proposed = False

    def find(self, file: str, entry: int = NEWEST) -> Revision:
        supposed = {each.note: each for each in self.overlay.rearranged()}
        if arrived := next((each for each in supposed.values() if each.blob and each.file == file), None):
            self.shows_proposed = True
            return arrived
        head = super().find(file, entry)
        if left := supposed.get(head.note):
            what = "deletes it" if left.tombstone else f"moves it to {left.path}"
            raise NotFound(
                f"{printed(file)} is still there, but your proposal {what}.",
                hint="Read it with another run to see it as others do.",
                proposalId=self.overlay.record.id,
            )
        return head

    def text(self, revision: Revision | None) -> str:
        if revision and (proposed := self.overlay.text(revision)) is not None:
            self.shows_proposed = True
            return proposed
        return super().text(revision)

    def header(self, entry: Revision | Remark) -> Header:
        record = self.overlay.record
        if isinstance(entry, Revision) and self.shows_proposed:
            return Header(record.change_id, record.updated, record.actor, "", record.run)
        return super().header(entry)


def numbered_as_head(overlay: Overlay, revision: Revision) -> Revision:
    head = overlay.head(revision.note)
    return replace(revision, seq=head.seq if head else overlay.first_number(revision.file))
