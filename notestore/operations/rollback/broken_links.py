"""The links that a rollback breaks by moving or deleting what they lead to. It never edits them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from notestore.index.snapshot import NEWEST
from notestore.links.keys import Mention, folder_of
from notestore.links.resolver import Names, Resolver
from notestore.links.tables import LinkTables, mention_of, with_links
from notestore.markdown.note import ParsedNote
from notestore.operations.rollback.models import BrokenLink
from notestore.operations.rollback.note_plan import NotePlan
from notestore.paths import printed
from notestore.text.work_budget import OverBudget, budget, spend
from notestore.workspace.view import View

# About a fifth of a second, during which the workspace's other writers may be waiting.
_MOST_EFFORT = 200_000
_EFFORT_OF_A_NOTE = 200
_EFFORT_OF_A_LINK = 25
_UNCHECKED = "There were too many links to check. Afterwards, list the broken links."


class LinkEffects(NamedTuple):
    broken: list[BrokenLink]
    warnings: list[str]


def may_break_links(notes: Sequence[NotePlan]) -> bool:
    """Whether `link_effects` would read the link tables."""
    return any(map(_leaves, notes)) and _cost(notes) < _MOST_EFFORT


def link_effects(view: View, acting: Sequence[NotePlan]) -> LinkEffects:
    """For a view that does not show the rollback yet."""
    if not any(map(_leaves, acting)):
        return LinkEffects([], [])
    if not may_break_links(acting):
        return LinkEffects([], [_UNCHECKED])
    try:
        with budget(_MOST_EFFORT):
            spend(_cost(acting))
            found = with_links(view, lambda tables: sorted(set(_Check(view, tables, acting).broken())))
    except OverBudget:
        # It may be the caller's own budget that has run out.
        spend(0)
        return LinkEffects([], [_UNCHECKED])
    folder = view.caller.folder
    return LinkEffects(
        [BrokenLink(path=path, to=to) for path, to in found],
        [f"Links outside {folder} were not checked."] if folder else [],
    )


def _leaves(note: NotePlan) -> bool:
    return not note.head.tombstone and _changes_place(note)


def _changes_place(note: NotePlan) -> bool:
    return note.head.tombstone or note.blob is None or note.file != note.head.file


def _cost(notes: Sequence[NotePlan]) -> int:
    return _EFFORT_OF_A_NOTE * sum(map(_changes_place, notes))


class _Check:
    def __init__(self, view: View, tables: LinkTables, acting: Sequence[NotePlan]) -> None:
        self._view, self._tables = view, tables
        self._plans = {note.head.file: note for note in acting if not note.head.tombstone}
        placed = [
            replace(note.head, entry=NEWEST, file=note.step.file, blob=note.blob, op=note.step.op)
            for note in acting
            if _changes_place(note)
        ]
        self._arrivals = {each.file for each in placed if each.blob}
        names = Names(view, tables.aliased, placed, planned=True)
        self._names, self._before, self._after = names, Resolver(names, 0), Resolver(names, NEWEST)
        self._mentions_after = cache(partial(_mentions_in, view))

    def broken(self) -> Iterator[tuple[str, str]]:
        for file, mention in self._suspects():
            spend(_EFFORT_OF_A_LINK)
            plan = self._plans.get(file)
            if not self._view.sees(file) or (plan and plan.blob is None):
                continue
            if plan and plan.blob != plan.head.blob and mention not in self._mentions_after(plan):
                continue
            place = plan.file if plan else file
            was = self._before.resolve(folder_of(file), mention)
            now = self._after.resolve(folder_of(place), mention)
            # A note that returns to its path is meant to get the links to that path.
            kept = now.file in self._arrivals or now.file == self._names.last_file(was.file, 0)
            if was.is_file and not (now.is_file and kept):
                yield printed(place), was.path

    def _suspects(self) -> Iterator[tuple[str, Mention]]:
        """The links to what leaves its path, and those in what moves."""
        for note in filter(_leaves, self._plans.values()):
            head = note.head
            for lookup in self._before.lookups(head.file, self._tables.aliases(head)):
                yield from ((row.file, row.mention) for row in self._tables.linking(lookup))
            if note.blob:
                yield from ((head.file, mention) for mention in self._tables.mentions_in(head))


def _mentions_in(view: View, plan: NotePlan) -> set[Mention]:
    assert plan.blob
    return set(map(mention_of, ParsedNote(view.data(plan.blob).decode()).links))
