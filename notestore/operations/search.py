"""Finding notes by their words."""

from functools import partial
from typing import Annotated

from pydantic import Field

from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.operation import action
from notestore.search.indexing import with_index
from notestore.search.ranking import best_matches
from notestore.search.snippets import snippet
from notestore.search.terms import Term, parse_query
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.workspace.view import View

_SNIPPET_CHARS = 4_200_000
"""How much text one search reads through for its snippets, shared among its long notes."""


class Search(Model):
    q: Annotated[str, Field(max_length=1000)]
    """Words that must all be in the note. "Quotes" make a phrase, and a final * matches any ending."""
    folder: str | None = None
    """Only notes in this folder, at any depth."""
    limit: Annotated[int, Field(ge=1, le=100), NOT_BOOLEAN] = 20


class Match(Model):
    path: str
    id: str
    revision: int
    snippet: str
    """One line of plain text from around a match."""


class Matches(Model):
    items: list[Match]


@action("search", "read")
def search(request: Search, access: Access) -> Matches:
    """Find notes by the words in their path and text, best first. Case and accents do not matter."""
    return with_index(access, partial(_find, request, parse_query(request.q)))


def _find(request: Search, terms: list[Term], connection: Connection, view: View) -> Matches:
    folder = view.scope(request.folder)
    heads = best_matches(connection, view, terms, folder, request.limit) if terms else []
    long = sum(head.blob.size * len(heads) > _SNIPPET_CHARS for head in heads if head.blob)
    reach = _SNIPPET_CHARS // max(1, long)
    return Matches(
        items=[
            Match(
                path=head.path,
                id=head.note,
                revision=head.seq,
                snippet=snippet(view.text(head), terms, reach),
            )
            for head in heads
        ]
    )
