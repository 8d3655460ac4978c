"""Which revision wrote each line of a note."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from notestore.cache import Cache
from notestore.change import Revision
from notestore.errors import TooLarge
from notestore.settings import MIB
from notestore.text.blame import Numbers, Trace, numbers
from notestore.text.lines import count_lines
from notestore.text.work_budget import spend
from notestore.workspace.view import View

_EFFORT_OF_A_REVISION = 80

# A commit's id covers all the history before it, so a rewrite that could change an answer changes its key.
_known: Cache[tuple[str, int, str], Numbers] = Cache(
    32 * MIB, lambda origins: len(origins) * origins.itemsize
)


def line_origins(view: View, newest: Revision) -> Numbers:
    """For each line, the number of the revision that wrote it.

    The number is negative where retention has removed the revisions that would prove it.
    """
    if newest.tombstone:
        return numbers()
    origins = _Walk(view, newest).run()
    _known.put(_key(view, newest), origins)
    return origins


def _key(view: View, revision: Revision) -> tuple[str, int, str]:
    return view.index.change_of(revision).oid, revision.entry, view.caller.folder


class _Walk:
    """Follows lines back through the revisions, newest first, until each has met the one that wrote it."""

    def __init__(self, view: View, newest: Revision) -> None:
        self._view = view
        self._data = lru_cache(4)(lambda revision: view.data(revision.blob, keep=False))
        total = count_lines(self._data(newest))
        spend(total // 4)
        self._origins = numbers([0]) * total
        self._waiting = {newest.seq: (newest, Trace.of_all(total))}
        self._order = [-newest.seq]
        self._twins: list[tuple[int, int]] = []

    def run(self) -> Numbers:
        while self._order:
            spend(_EFFORT_OF_A_REVISION)
            revision, trace = self._waiting.pop(-heapq.heappop(self._order))
            if (known := _known.get(_key(self._view, revision))) is not None:
                for line, heir in trace.lines():
                    self._origins[heir] = known[line]
            else:
                self._step(revision, trace)
        for heir, twin in reversed(self._twins):
            self._origins[heir] = self._origins[twin]
        return self._origins

    def _step(self, revision: Revision, trace: Trace) -> None:
        text, cells = self._data(revision), self._view.settings.max_diff_cells
        previous, gap = self._text_before(revision.note, revision.seq)
        sources = self._sources(revision)
        first, unsure = next(sources, (None, False))
        if first:
            # Before the previous revision, to which a line that an undone edit had moved would look new.
            with suppress(TooLarge):
                trace = self._hand_on(first, *trace.through(self._data(first), text, cells))
        if previous and trace.count:
            trace = self._hand_on(previous, *trace.through(self._data(previous), text, cells))
        if revision.undoes or revision.restored:
            source = first
            while trace.count and source:
                trace = self._hand_on(source, *trace.by_content(self._data(source), text))
                source, removed = next(sources, (None, False))
                unsure = unsure or removed
            if previous and trace.count and revision.undoes and not unsure:
                # What is left are lines with some words undone. They go to whoever changed the others.
                trace = self._hand_on(
                    previous, *trace.through(self._data(previous), text, cells, edited=True)
                )
        for _, heir in trace.lines():
            self._origins[heir] = -revision.seq if gap or unsure else revision.seq

    def _hand_on(self, revision: Revision, found: Trace, rest: Trace) -> Trace:
        """Leave the lines that were found in an earlier revision for its turn, and return the rest."""
        if found.count and revision.seq in self._waiting:
            self._twins += self._waiting[revision.seq][1].absorb(found)
        elif found.count:
            self._waiting[revision.seq] = revision, found
            heapq.heappush(self._order, -revision.seq)
        return rest

    def _sources(self, revision: Revision) -> Iterator[tuple[Revision | None, bool]]:
        """The texts that a restore or an undo may have brought lines back from, oldest first."""
        undone = set(revision.undoes)
        starts = [seq for seq in sorted(undone) if seq - 1 not in undone]
        for seq in [revision.restored + 1] if revision.restored else starts:
            source, gap = self._text_before(revision.note, seq)
            if source or gap:
                yield source, gap

    def _text_before(self, note: str, seq: int) -> tuple[Revision | None, bool]:
        """The last text below `seq` that the caller can have, and whether a removed one lies between."""
        gap = False
        for each in self._view.index.revisions(note, seq):
            # A note that was deleted and written again has its old lines back, not new ones.
            if self._view.sees(each.file) and not each.tombstone:
                if not each.thinned:
                    return each, gap
                gap = True
        return None, gap
