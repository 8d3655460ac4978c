"""Which documents match, and how well: BM25, from the figures of the searched folder alone."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from itertools import islice
from typing import NamedTuple

from notestore.search import word_index
from notestore.search.query import Query, Term, all_of
from notestore.search.tables import Layout, layout_of
from notestore.search.word_index import LENGTH_BITS, LENGTH_MASK, LENGTHS, NAME_MARK, OFFSET_BITS
from notestore.sqlite import Connection

MOST_SCORED = 40_000
"""Terms are scored from the rarest on, until they have this many documents between them."""
SHORTLIST = 50
"""How many of the best notes have their passages scored."""

_OFFSET_MASK = (1 << OFFSET_BITS) - 1
_K1, _B = 1.2, 0.75
_SORTED_FIRST = 128
_PASSAGE_WORDS = 120
_NAME = 0.5
"""What a word in the path or title adds to the note, and again to its best passage. Mentions give under 1."""
_WHOLE_NAME = 1.0
"""The share by which a score grows when the query and the note's name have the same words."""
_ALL_IN_NAME = 1.25
"""The factor for a note whose name has every word, and again if it spells them as the query does."""
_SIDE_BY_SIDE = 0.25
"""What two words add when they stand in the note as they do in the query."""
_COMPLETE = 1.25
"""The factor for a note that has every word."""


class _Scored(NamedTuple):
    order: int
    """The term's place in the query."""
    rarity: float
    positions: list[int]


def _best_first(scores: Mapping[int, float]) -> Iterator[int]:
    """Of equals, the newest first. Few callers go far, so only the best are sorted at first."""
    least = min(heapq.nlargest(_SORTED_FIRST, scores.values()), default=0)
    for part in (
        (entry for entry, score in scores.items() if score >= least),
        (entry for entry, score in scores.items() if score < least),
    ):
        yield from sorted(sorted(part, reverse=True), key=scores.__getitem__, reverse=True)


class Ranking:
    """Documents are known by their entry. `among` limits which of them are found, and changes no score."""

    def __init__(
        self, connection: Connection, query: Query, folder: str, *, match_all: bool, among: Set[int] | None
    ) -> None:
        self._connection = connection
        self._query = query
        self._scope = word_index.in_folder(folder)
        self._complete = self._matching(all_of(query.whole))
        self._inside = set(word_index.matching(connection, self._scope)) if folder else None
        """The rowids in the folder."""
        required = (
            self._complete if match_all else self._matching(all_of(query.phrases)) if query.phrases else None
        )
        limits = [set(each) for each in (required, among) if each is not None]
        self._passing = set.intersection(*limits) if limits else None
        self._passages: dict[int, tuple[float, int]] = {}
        self._scored: list[_Scored] = []
        self._unscored: list[Term] = []
        self._named: dict[Term, dict[int, int]] = {}
        self.rarities: dict[Term, float] = {}
        self.scores = self._score()

    def admitted(self) -> Set[int] | None:
        """The entries in the folder that pass the filters and have what the query requires. None for all."""
        if self._inside is None:
            return self._passing
        inside = {rowid >> LENGTH_BITS for rowid in self._inside}
        return inside if self._passing is None else inside & self._passing

    def is_complete(self, entry: int) -> bool:
        return entry in self._complete

    def is_weak(self, score: float) -> bool:
        """Whether a passage with this score has less than about a quarter of the query."""
        return score < sum(self.rarities.values()) / (1 + _K1) / 4

    def add_passages(self) -> None:
        """Raise the best notes by their best passage, and by how much of their name the query is."""
        minor = (self._matching(term.expression(NAME_MARK), scoped=False) for term in self._query.minor)
        named = [*self._named.values(), *minor]
        for entries in (named, [self._matching(all_of(self._query.spelled, NAME_MARK))]):
            first, *others = entries or [{}]
            for entry in [each for each in set(first).intersection(*others) if each in self.scores]:
                self.scores[entry] *= _ALL_IN_NAME
        for entry in list(islice(_best_first(self.scores), SHORTLIST)):
            layout = layout_of(self._connection, entry)
            name = sum(self.rarities[term] for term, entries in self._named.items() if entry in entries)
            passage = self.best_passage(entry, layout)[0] + _NAME * name
            passage *= _COMPLETE if entry in self._complete else 1
            shared = sum(entry in each for each in named)
            likeness = shared / len(named) * min(1, shared / max(1, layout.names))
            self.scores[entry] = (self.scores[entry] + passage) * (1 + _WHOLE_NAME * likeness)

    def best_passage(self, entry: int, layout: Layout) -> tuple[float, int]:
        """Its score and its number. The score is 0 if no passage has a scored word."""
        if entry not in self._passages:
            self._passages[entry] = self._best_passage(entry, layout)
        return self._passages[entry]

    def _best_passage(self, entry: int, layout: Layout) -> tuple[float, int]:
        low, high = entry << (LENGTH_BITS + OFFSET_BITS), (entry + 1) << (LENGTH_BITS + OFFSET_BITS)
        offsets, scores = layout.offsets, defaultdict[int, float](float)
        before: tuple[_Scored, set[int]] | None = None
        for term in self._scored:
            found = term.positions[bisect_left(term.positions, low) : bisect_left(term.positions, high)]
            places = found and [at for each in found if (at := each & _OFFSET_MASK) >= offsets[0]]
            if not places:
                continue
            counts: dict[int, int] = {}
            for at in places:
                number = bisect_right(offsets, at) - 1
                counts[number] = counts.get(number, 0) + 1
            for number, count in counts.items():
                length = (offsets[number + 1] - offsets[number]) / _PASSAGE_WORDS
                scores[number] += term.rarity * count / (count + _K1 * (1 - _B + _B * max(0.5, length)))
            if before and before[0].order == term.order - 1:
                for number in {bisect_right(offsets, at) - 1 for at in places if at - 1 in before[1]}:
                    scores[number] += _SIDE_BY_SIDE * min(term.rarity, before[0].rarity)
            before = term, set(places)
        best = max(sorted(scores), key=scores.__getitem__, default=0)
        return scores[best], best

    def in_order(self, scores: Mapping[int, float]) -> Iterator[int]:
        """Best first, and of equals the newest. Last come those that have only words too common to score."""
        yield from _best_first(scores)
        if self._unscored:
            rest = self._matching("(" + " OR ".join(term.expression() for term in self._unscored) + ")")
            admitted = rest if self._passing is None else self._passing
            yield from (entry for entry in reversed(rest) if entry not in scores and entry in admitted)

    def _scoped(self, expression: str) -> str:
        return " AND ".join(filter(None, [expression, self._scope]))

    def _matching(self, expression: str, *, scoped: bool = True) -> dict[int, int]:
        """The rowid of each entry that matches, oldest first. Unless `scoped`, also outside the folder."""
        rowids = word_index.matching(self._connection, self._scoped(expression) if scoped else expression)
        return {rowid >> LENGTH_BITS: rowid for rowid in rowids}

    def _score(self) -> dict[int, float]:
        connection, terms, inside = self._connection, self._query.terms, self._inside
        if self._inside is None:
            lengths = word_index.lengths(connection)
        else:
            lengths = Counter([rowid & LENGTH_MASK for rowid in self._inside])
        if not (total := lengths.total()):
            return {}
        mean = sum(LENGTHS[step] * count for step, count in sorted(lengths.items())) / total
        damping = [_K1 * (1 - _B + _B * length / mean) for length in LENGTHS]
        holding = [word_index.count_matching(connection, self._scoped(t.expression())) for t in terms]
        scores = defaultdict[int, float](float)
        spent = 0
        for order in sorted(range(len(terms)), key=holding.__getitem__):
            term, count = terms[order], holding[order]
            rarity = self.rarities[term] = term.weight * math.log(1 + (total - count + 0.5) / (count + 0.5))
            self._named[term] = self._matching(term.expression(NAME_MARK)) if count else {}
            for entry in self._named[term]:
                scores[entry] += _NAME * rarity
            if spent and spent + count > MOST_SCORED:
                self._unscored.append(term)
            elif count:
                spent += count
                positions = word_index.positions(connection, term)
                self._scored.append(_Scored(order, rarity, positions))
                for rowid, times in Counter([each >> OFFSET_BITS for each in positions]).items():
                    if inside is None or rowid in inside:
                        scores[rowid >> LENGTH_BITS] += (
                            rarity * times / (times + damping[rowid & LENGTH_MASK])
                        )
        self._scored.sort(key=lambda scored: scored.order)
        for entry in self._complete:
            scores[entry] *= _COMPLETE
        if (admitted := self._passing) is None:
            return dict(scores)
        return {entry: score for entry, score in scores.items() if entry in admitted}
