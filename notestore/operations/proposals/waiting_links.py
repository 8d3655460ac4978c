"""Keeping a proposal's own links right. The moves that were made while it waited could not see them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from notestore.change import Revision
from notestore.control.proposals import ProposalRecord, Proposals
from notestore.index.snapshot import NEWEST
from notestore.links.keys import Mention, folder_of
from notestore.links.relinking import Astray, Relinked, relink_found
from notestore.links.resolver import Destination, Names, Resolver
from notestore.links.tables import LinkTables, mention_of
from notestore.markdown.note import ParsedNote
from notestore.operations.proposals.outlook import Outlook
from notestore.operations.proposals.stored import texts_of
from notestore.workspace.draft import Draft
from notestore.workspace.view import View


class _Added(NamedTuple):
    """The links that a proposal adds to one note."""

    outlook: Outlook
    mentions: set[Mention]


def has_waited_through_moves(view: View, record: ProposalRecord) -> bool:
    return next(view.index.entry_ids("", ["move"], after=_start(view, record)), None) is not None


def follow_moves(
    draft: Draft, proposals: Proposals, record: ProposalRecord, applied: Sequence[Outlook]
) -> Relinked:
    """Edit the links that the proposal has just added, so that they lead where they did for its writer."""
    added = []
    for each in applied:
        if texts := texts_of(proposals, record.id, each.item):
            proposed = _mentions(texts.content.decode())
            if more := proposed and proposed - _mentions(texts.base.decode()):
                added.append(_Added(each, set(more)))
    if not added:
        return Relinked([], [])
    return relink_found(draft, lambda tables: _Planner(draft, tables, record).plan(added), refusing=False)


def _start(view: View, record: ProposalRecord) -> int:
    return view.index.entry_at(record.created - 1)


def _mentions(text: str) -> Counter[Mention]:
    return Counter(map(mention_of, ParsedNote(text).links))


class _Planner:
    def __init__(self, draft: Draft, tables: LinkTables, record: ProposalRecord) -> None:
        self._draft = draft
        own, start = draft.revisions_so_far, _start(draft, record)
        self._arrived = {each.file for each in own if each.op in ("add", "move")}
        ids = draft.index.entry_ids("", ["move"], after=start, newest_first=False)
        moves = [each for each in map(draft.index.entry, ids) if isinstance(each, Revision)]
        heads = filter(None, map(draft.index.head, {each.note for each in moves}))
        self._names = Names(draft, tables.aliased, [*moves, *heads])
        self._now = Resolver(self._names, NEWEST)
        # Each link was written at some moment from the first request to the last.
        last = min(draft.index.entry_at(record.updated), own[0].entry - 1)
        self._moments = {entry: Resolver(self._names, entry) for entry in (last, start)}

    def plan(self, added: list[_Added]) -> Astray:
        planned = []
        for outlook, mentions in added:
            head, others = self._draft.find_id(outlook.item.note), _mentions(outlook.old or "")
            wanted = {
                each: to
                for each in mentions & _mentions(self._draft.text(head)).keys()
                if (to := self._lost_destination(outlook, each, is_shared=each in others))
            }
            if wanted:
                planned.append((head, wanted))
        return planned

    def _lost_destination(self, outlook: Outlook, mention: Mention, *, is_shared: bool) -> Destination | None:
        """`is_shared` if today's text has the same link, whose writer may mean what it finds today."""
        now = self._now.resolve(folder_of(outlook.file or ""), mention)
        meant = [self._meant(outlook, mention, entry) for entry in self._moments]
        if not now.is_file:
            return next(filter(None, meant), None)
        # Another file has taken the name. Only where it is certain that the writer did not mean that one.
        if is_shared or now.file in self._arrived or meant[0] is None or meant[0] != meant[-1]:
            return None
        return None if meant[0].file == now.file else meant[0]

    def _meant(self, outlook: Outlook, mention: Mention, entry: int) -> Destination | None:
        """Today's place of the file that the link led to as of an entry."""
        item = outlook.item
        stood = item.file == item.origin and self._names.file_of(item.note, entry)
        for file in [stood] if stood else item.files:
            was = self._moments[entry].resolve(folder_of(file), mention)
            if was.is_file:
                there = self._names.last_file(was.file, entry)
                return was._replace(file=there) if there and self._draft.sees(there) else None
        return None
