"""Searching the current text of notes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from notestore.change import Revision
from notestore.derived.tables import Damaged
from notestore.paths import is_inside
from notestore.search import word_index
from notestore.search.filters import Sql, entries_passing
from notestore.search.meaning.vectors import embedding_model, vector_file
from notestore.search.query import parse_query
from notestore.search.ranking import Ranking
from notestore.search.snippets import passage_snippet
from notestore.search.tables import layout_of, revision_of
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.workspace.view import View


class Hit(NamedTuple):
    head: Revision
    snippet: str
    section: str
    complete: bool


class Finder:
    """One query. It must have at least one word."""

    def __init__(
        self,
        access: Access,
        tables: Connection,
        view: View,
        q: str,
        folder: str,
        filters: Sequence[Sql],
        match_all: bool,
    ) -> None:
        self._tables, self._view = tables, view
        query = parse_query(q, view.workspace.settings.language, partial(word_index.forms_of, tables))
        among = entries_passing(tables, filters)
        self._ranking = ranking = Ranking(tables, query, folder, match_all=match_all, among=among)
        ranking.add_passages()
        self._scores, self._nearest = ranking.scores, dict[int, int]()
        self.meaning_pending = False
        """Some notes in the folder have no vectors yet."""
        if model := embedding_model(view.settings):
            from notestore.search.meaning.nearest import blend

            self._scores, self._nearest, embedded = blend(
                ranking.scores, q, model, vector_file(access), tables, view, ranking.admitted()
            )
            later = tables.execute("SELECT path FROM notes WHERE entry > ?", (embedded,))
            self.meaning_pending = any(is_inside(path, folder) for (path,) in later)

    def entries(self) -> Iterator[int]:
        """Best first."""
        return self._ranking.in_order(self._scores)

    def hit(self, entry: int) -> Hit:
        head, layout = revision_of(self._view, entry), layout_of(self._tables, entry)
        if not self._view.sees(head.file):
            raise Damaged(f"it has the entry {entry} in another folder than its own")
        score, number = self._ranking.best_passage(entry, layout)
        complete = self._ranking.is_complete(entry)
        # Where the words say little, the nearest passage is the better guess.
        if entry in self._nearest and self._ranking.is_weak(score) and not (complete and score):
            number = self._nearest[entry]
        passage = layout.passage(number)
        snippet = passage_snippet(self._view.text(head), passage, self._ranking.rarities)
        return Hit(head, snippet, passage.section, complete)
