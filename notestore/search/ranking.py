"""Which notes match, best first by BM25. Ties go to the note written last."""

import heapq
import json
import math
import sqlite3
import statistics
from collections.abc import Sequence

from notestore.change import Revision
from notestore.search.database import folder_word
from notestore.search.terms import Term
from notestore.sqlite import Connection
from notestore.workspace.view import View

SCORED_TERMS = 6
MOST_SCORES = 30_000
"""Matches times scored terms. Finding a match is twenty times cheaper than scoring it."""

_NAME_WEIGHT = 8
"""Of a word in the path or the title, where one in the body weighs 1."""
_SHORTLIST = 200
_RESCORED_CHARS = 4_000_000
"""Shared among the shortlist and the terms."""
# The constants of FTS5's bm25().
_K1, _B = 1.2, 0.75

_MATCHING = "FROM words WHERE words MATCH ?"
_LISTED = "IN (SELECT value FROM json_each(?))"


def best_matches(
    connection: Connection, view: View, terms: Sequence[Term], folder: str, limit: int
) -> list[Revision]:
    # The longer a word, the rarer it tends to be, and the more it says of a note.
    scored = sorted(terms, key=lambda term: -len("".join(term.words)))[:SCORED_TERMS]
    scope = f'"{folder_word(folder)}"' if folder else ""
    entries = _candidates(connection, f"{_joined(terms)} {scope}", scored)
    if entries and view.caller.folder:
        entries = _best_within(connection, scope, scored, entries, limit)
    elif entries:
        entries = _best(connection, scored, entries, limit)
    return [_head(view, entry) for entry in entries]


def _candidates(connection: Connection, expression: str, scored: Sequence[Term]) -> list[int]:
    """All matches; or where they are too many, the newest, and the newest with a term in path or title."""
    most = MOST_SCORES // len(scored)

    def newest(expression: str) -> list[int]:
        query = f"SELECT json_group_array(rowid) FROM (SELECT rowid {_MATCHING} ORDER BY rowid DESC LIMIT ?)"
        return list(json.loads(connection.execute(query, (expression, most)).fetchone()[0]))

    if len(entries := newest(expression)) < most:
        return entries
    return list({*entries, *newest(f"({expression}) AND {{path title}}: ({_joined(scored, ' OR ')})")})


def _best(connection: Connection, scored: Sequence[Term], entries: Sequence[int], limit: int) -> list[int]:
    # The + keeps this one scan: a look-up for each rowid would count the term's notes anew each time.
    rows = connection.execute(
        f"SELECT rowid {_MATCHING} AND rowid BETWEEN ? AND ? AND +rowid {_LISTED}"
        f" ORDER BY bm25(words, {_NAME_WEIGHT}, {_NAME_WEIGHT}, 1, 0), rowid DESC LIMIT ?",
        (_joined(scored), min(entries), max(entries), json.dumps(sorted(entries)), limit),
    )
    return [entry for (entry,) in rows]


def _best_within(
    connection: Connection, scope: str, scored: Sequence[Term], entries: Sequence[int], limit: int
) -> list[int]:
    """BM25 from one folder's figures alone, for a key that must learn nothing of the others.

    FTS5 weighs each word by how many notes of the whole workspace hold it, which the order of two
    notes would give away. So it only makes a shortlist, for one term at a time, where that cancels out.
    """
    if len(entries) > _SHORTLIST:
        entries = list({entry for term in scored for entry in _best(connection, [term], entries, _SHORTLIST)})
    reach = _RESCORED_CHARS // (_SHORTLIST * len(scored))
    notes = connection.execute(
        f"SELECT rowid, path || ' . ' || title, substr(body, 1, ?) FROM words WHERE rowid {_LISTED}",
        (reach, json.dumps(entries)),
    ).fetchall()
    mean = statistics.fmean(len(name) + len(body) for _, name, body in notes)
    scores = dict.fromkeys(entries, 0.0)
    for term, rarity in zip(scored, _rarities(connection, scope, scored), strict=True):
        find = term.pattern.findall
        for entry, name, body in notes:
            count = max(1, _NAME_WEIGHT * len(find(name)) + len(find(body)))
            scores[entry] += rarity * count / (count + _K1 * (1 - _B + _B * (len(name) + len(body)) / mean))
    return heapq.nlargest(limit, scores, key=lambda entry: (scores[entry], entry))


def _rarities(connection: Connection, scope: str, scored: Sequence[Term]) -> list[float]:
    if len(scored) == 1:
        return [1.0]
    notes, *holding = (
        connection.execute(f"SELECT count(*) {_MATCHING}", (expression,)).fetchone()[0]
        for expression in (scope, *(f"{term.expression} {scope}" for term in scored))
    )
    return [math.log(1 + (notes - each + 0.5) / (each + 0.5)) for each in holding]


def _joined(terms: Sequence[Term], between: str = " ") -> str:
    return between.join(term.expression for term in terms)


def _head(view: View, entry: int) -> Revision:
    found = view.index.entry(entry)
    if not (isinstance(found, Revision) and found.blob and view.sees(found.file)):
        raise sqlite3.DatabaseError(f"The search file holds the entry {entry}, which cannot be a match.")
    return found
