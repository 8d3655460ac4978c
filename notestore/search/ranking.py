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

Weights = tuple[float, float, float, float]

_TEXT: Weights = (8, 8, 1, 0)
"""Of a word in the path, the title, the body and the folders."""
_FOLDERS: Weights = (0, 0, 0, 1)
# The constants of FTS5's bm25().
_K1, _B = 1.2, 0.75
_ENDLESS = 1e30

_MATCHING = "FROM words WHERE words MATCH :expression"
_AMONG = "rowid >= :oldest AND +rowid IN (SELECT value FROM json_each(:entries))"


def best_matches(
    connection: Connection, view: View, terms: Sequence[Term], folder: str, limit: int
) -> list[Revision]:
    # The longer a word, the rarer it tends to be, and the more it says of a note.
    longest = sorted(terms, key=lambda term: -len("".join(term.words)))
    scored = [term.expression for term in longest[:SCORED_TERMS]]
    scope = f'"{folder_word(folder)}"' if folder else ""
    entries = _candidates(connection, " ".join([*(term.expression for term in terms), scope]), scored)
    if len(entries) > 1:
        among = {"oldest": min(entries), "entries": json.dumps(entries)}
        if view.caller.folder:
            scores = _scores_within(connection, scope, scored, among)
            entries = heapq.nlargest(limit, scores, key=lambda entry: (scores[entry], entry))
        else:
            query = f"SELECT rowid {_MATCHING} AND {_AMONG} ORDER BY {_bm25(_TEXT)}, rowid DESC LIMIT :limit"
            rows = connection.execute(query, among | {"expression": " ".join(scored), "limit": limit})
            entries = [entry for (entry,) in rows]
    return [_head(view, entry) for entry in entries]


def _candidates(connection: Connection, expression: str, scored: Sequence[str]) -> list[int]:
    """All matches; or where they are too many, the newest, and the newest with a term in path or title."""
    most = MOST_SCORES // len(scored)

    def newest(expression: str) -> list[int]:
        query = f"SELECT rowid {_MATCHING} ORDER BY rowid DESC LIMIT :most"
        return [entry for (entry,) in connection.execute(query, {"expression": expression, "most": most})]

    if len(entries := newest(expression)) < most:
        return entries
    return sorted({*entries, *newest(f"({expression}) AND {{path title}}: ({' OR '.join(scored)})")})


def _scores_within(
    connection: Connection, scope: str, scored: Sequence[str], among: dict[str, object]
) -> dict[int, float]:
    """BM25 from one folder's figures alone.

    FTS5 weighs a word by how many notes of the whole workspace hold it, so the order of two notes
    would tell a key what other folders say. It offers no plain counts, but they follow from its
    scores: each note holds its folder's word exactly once, which gives that note's length factor.
    """
    factors = {entry: 1 / odds for entry, odds in _odds(connection, scope, _FOLDERS, among).items()}
    lengths = {entry: factor / _K1 - (1 - _B) for entry, factor in factors.items()}
    mean = statistics.fmean(lengths.values())
    notes, scores = _count(connection, scope), dict.fromkeys(factors, 0.0)
    for term in scored:
        holding = _count(connection, f"{term} {scope}")
        rarity = math.log(1 + (notes - holding + 0.5) / (holding + 0.5))
        for entry, odds in _odds(connection, term, _TEXT, among).items():
            count = round(odds * factors[entry])
            scores[entry] += rarity * count / (count + _K1 * (1 - _B + _B * lengths[entry] / mean))
    return scores


def _odds(connection: Connection, term: str, weights: Weights, among: dict[str, object]) -> dict[int, float]:
    """For each note, the term's weighted count over the note's length factor.

    A score is `ceiling * count / (count + factor)`, and endless weights give the ceiling itself.
    """
    values = among | {"expression": term}
    endless = _bm25([weight * _ENDLESS for weight in weights])
    (ceiling,) = connection.execute(f"SELECT {endless} {_MATCHING} LIMIT 1", values).fetchone()
    rows = connection.execute(f"SELECT rowid, {_bm25(weights)} {_MATCHING} AND {_AMONG}", values)
    return {entry: score / (ceiling - score) for entry, score in rows}


def _count(connection: Connection, expression: str) -> int:
    return int(connection.execute(f"SELECT count(*) {_MATCHING}", {"expression": expression}).fetchone()[0])


def _bm25(weights: Sequence[float]) -> str:
    return f"bm25(words, {', '.join(map(str, weights))})"


def _head(view: View, entry: int) -> Revision:
    found = view.index.entry(entry)
    if not (isinstance(found, Revision) and found.blob and view.sees(found.file)):
        raise sqlite3.DatabaseError(f"The search file holds the entry {entry}, which cannot be a match.")
    return found
