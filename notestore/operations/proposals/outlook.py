"""What accepting a proposal would do to today's notes. Showing and accepting both ask here."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic_core import to_json

from notestore.change import Revision
from notestore.control.proposals import Item, ProposalRecord, Proposals, Texts
from notestore.errors import Conflict, Exists
from notestore.operations.base_revision import earlier_base
from notestore.operations.merging_ahead import MergesAhead
from notestore.operations.proposals.stored import texts_of
from notestore.paths import folded, folders_of, is_inside, printed
from notestore.text.merge import MergeConflict
from notestore.workspace.names import require_no_twin
from notestore.workspace.view import View

Action = Literal["create", "edit", "move", "delete"]
Obstacle = Literal["overlap", "changed", "deleted", "replaced", "moved", "exists"]


class Outlook(NamedTuple):
    """For one note."""

    item: Item
    head: Revision | None
    """What the new revision follows."""
    origin: str | None
    file: str | None
    old: str | None = None
    new: str | None = None
    """Both are None if the text stays as it is. In a conflict, they are as they were proposed."""
    obstacle: Obstacle | None = None
    hunks: Sequence[MergeConflict] = ()
    is_done: bool = False
    """The note is as proposed already."""

    @property
    def path(self) -> str:
        return printed(self.file or self.origin or "")

    @property
    def action(self) -> Action:
        if self.origin is None:
            return "create"
        return "delete" if self.file is None else "edit" if self.file == self.origin else "move"


def as_proposed(item: Item, texts: Texts | None, head: Revision | None = None) -> Outlook:
    old = texts.base.decode() if texts and item.origin else None
    return Outlook(item, head, item.origin, item.file, old, texts.content.decode() if texts else None)


def outlooks(
    view: View,
    proposals: Proposals,
    record: ProposalRecord,
    items: list[Item],
    merges: MergesAhead | None = None,
) -> list[Outlook]:
    merges = merges or MergesAhead()
    found = [_outlook(view, record, item, texts_of(proposals, record.id, item), merges) for item in items]
    return with_room(view, found)


def with_room(view: View, found: list[Outlook]) -> list[Outlook]:
    """Mark those that arrive where something stands that none of these takes away."""
    leaving = {
        each.origin for each in found if each.origin and each.origin != each.file and not each.obstacle
    }
    marked, arriving = [], set()
    for each in found:
        if each.file and each.file != each.origin and not each.obstacle:
            if folded(each.file) in arriving or _is_taken(view, each.file, leaving):
                each = each._replace(obstacle="exists")
            arriving.add(folded(each.file or ""))
        marked.append(each)
    # One that cannot leave is in the way of the next.
    return marked if marked == found else with_room(view, marked)


def digest(record: ProposalRecord, found: list[Outlook]) -> str:
    summed = hashlib.sha256(to_json([record.id, record.state]))
    for each in found:
        # An attachment has no text to compare.
        blob = each.head.blob if each.head and each.file is None else None
        summed.update(to_json([each.item.note, each.item.relink, *each[2:7], each.is_done, blob]))
    return summed.hexdigest()[:32]


def _is_taken(view: View, file: str, leaving: set[str]) -> bool:
    for name in (*folders_of(file), file):
        if any(there == name and there not in leaving for _, there in view.index.files_named_like(name)):
            return True
    if any(head.file not in leaving for head in view.index.descendants(file)):
        return True
    try:
        require_no_twin(view, file, leaving.__contains__)
    except Exists:
        return True
    return False


def _outlook(
    view: View, record: ProposalRecord, item: Item, texts: Texts | None, merges: MergesAhead
) -> Outlook:
    head, proposed = view.index.head(item.note), as_proposed(item, texts)
    if item.origin is None:
        if head and not head.tombstone:
            return proposed._replace(obstacle="exists")
        return proposed._replace(head=head)
    if head is None or head.tombstone:
        return proposed._replace(obstacle="deleted") if item.file else proposed._replace(is_done=True)
    # An edit follows its note, but not to where the proposer or this caller cannot look.
    in_sight = is_inside(head.file, record.folder) and view.sees(head.file)
    if not in_sight or (item.file != item.origin and head.file not in item.files):
        return proposed._replace(obstacle="moved")
    if head.seq != item.seq and _is_written_anew(view, head, item.seq):
        return proposed._replace(head=head, obstacle="replaced")
    if item.file is None:
        base = view.index.revision(item.note, item.seq)
        old = view.text(head) if head.kind == "note" else None
        same = base is not None and base.blob == head.blob
        return Outlook(item, head, head.file, None, old, obstacle=None if same else "changed")
    file = head.file if item.file == item.origin else item.file
    if texts is None:
        return Outlook(item, head, head.file, file, is_done=file == head.file)
    today = view.text(head)
    merged = merges.merge(texts.base.decode(), texts.content.decode(), today)
    if merged.conflicts:
        return proposed._replace(head=head, obstacle="overlap", hunks=merged.conflicts)
    is_done = (file, merged.text) == (head.file, today)
    return Outlook(item, head, head.file, file, today, merged.text, is_done=is_done)


def _is_written_anew(view: View, head: Revision, seq: int) -> bool:
    with suppress(Conflict):
        earlier_base(view, head, seq)
        return False
    return True
