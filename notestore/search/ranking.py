"""Which notes match, best first. Ties go to the note written last."""

import sqlite3
from collections.abc import Sequence

from notestore.change import Revision
from notestore.search.database import folder_word
from notestore.search.terms import Term
from notestore.sqlite import Connection
from notestore.workspace.view import View

_SCORE = "bm25(words, 8, 8, 1, 0)"


def best_matches(
    connection: Connection, view: View, terms: Sequence[Term], folder: str, limit: int
) -> list[Revision]:
    expression = " ".join(term.expression for term in terms) + (f' "{folder_word(folder)}"' if folder else "")
    query = f"SELECT rowid FROM words WHERE words MATCH ? ORDER BY {_SCORE}, rowid DESC LIMIT ?"
    return [_head(view, entry) for (entry,) in connection.execute(query, (expression, limit)).fetchall()]


def _head(view: View, entry: int) -> Revision:
    found = view.index.entry(entry)
    if not (isinstance(found, Revision) and found.blob and view.sees(found.file)):
        raise sqlite3.DatabaseError(f"The search file holds the entry {entry}, which cannot be a match.")
    return found
