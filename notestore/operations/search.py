"""Finding notes by their words, in their current text or in what was removed from them."""

from functools import partial
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from notestore.derived.tables import with_tables
from notestore.model import NOT_BOOLEAN, OMITTED_IF_NONE, Model
from notestore.operations.listing import Filtered
from notestore.operations.models import Count, Time
from notestore.operations.operation import action
from notestore.search.filters import Sql, parse_filters, passing
from notestore.search.finding import Finder
from notestore.search.meaning.vectors import embedding_model
from notestore.search.query import split_query
from notestore.search.removed import REMOVED, Removal, find_removed
from notestore.search.selecting import refuse_odd_dates, why_none_pass
from notestore.search.tables import SEARCH
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.times import format_time
from notestore.workspace.view import View

_NO_WORDS = "The query has no words; punctuation is not searched."


class Search(Filtered):
    q: Annotated[str, Field(max_length=1000)]
    """Keywords or a whole question. A "quoted phrase" is required, and a final * matches any ending."""
    match: Literal["best", "all"] = "best"
    """`best` also ranks notes that have only some of the words. `all` requires every word."""
    removed: bool = False
    """Search the text that is no longer there: replaced lines and deleted notes."""
    limit: Annotated[int, Field(ge=1, le=100), NOT_BOOLEAN] = 20
    offset: Count = 0
    """How many results to skip."""


class RemovedBy(Model):
    change_id: str
    """Roll this back to have the text again."""
    label: str
    at: Time
    reason: str


class Match(Model):
    path: str
    id: str
    revision: int
    """With `removed`, the last that had the text."""
    snippet: str
    """One line of plain text from the passage that answers best."""
    section: str | None
    """The headings above that passage, as `Parent > Child`."""
    complete: bool
    """The note has every word. With `removed`, the removed text has."""
    removed_by: RemovedBy | None = None
    """Only with `removed`, and null if the revision that took the text out has been thinned."""


class Matches(Model):
    items: list[Match]
    more: bool
    """There are further results: send `offset`."""
    meaning_pending: bool = False
    """Some notes are not embedded yet, and were ranked by their words alone."""
    notice: Annotated[str | None, OMITTED_IF_NONE] = None
    """Why there are no results, and what to try."""


@action("search", "read")
def search(request: Search, access: Access) -> Matches:
    """Find notes by keywords or a question, best first. Case, accents and word forms do not matter."""
    filters = parse_filters(request.tag, request.where)
    if not split_query(request.q):
        return access.read(
            lambda view: Matches(items=[], more=False, notice=view.unmatched(request.folder) or _NO_WORDS)
        )
    if not request.removed:
        # The first use loads it, which must not hold up the indexer.
        embedding_model(access.store.settings)
        return with_tables(access, SEARCH, partial(_current, request, filters, access))
    notes, why_none = (
        with_tables(access, SEARCH, partial(_passing, request, filters)) if filters else (None, None)
    )
    return with_tables(access, REMOVED, partial(_removed, request, notes, why_none))


def _current(request: Search, filters: list[Sql], access: Access, tables: Connection, view: View) -> Matches:
    folder = view.scope(request.folder)
    refuse_odd_dates(tables, folder, request.where)
    finder = Finder(access, tables, view, request.q, folder, filters, request.match == "all")
    entries = islice(finder.entries(), request.offset, None)
    items = [
        Match(
            path=head.path,
            id=head.note,
            revision=head.seq,
            snippet=snippet,
            section=section or None,
            complete=complete,
        )
        for head, snippet, section, complete in map(finder.hit, islice(entries, request.limit))
    ]
    return Matches(
        items=items,
        more=next(entries, None) is not None,
        meaning_pending=finder.meaning_pending,
        notice=None
        if items
        else _notice(request, view, why_none_pass(tables, folder, request.tag, request.where)),
    )


def _passing(
    request: Search, filters: list[Sql], tables: Connection, view: View
) -> tuple[set[str], str | None]:
    refuse_odd_dates(tables, view.scope(request.folder), request.where)
    condition, values = passing(filters)
    notes = {note for (note,) in tables.execute(f"SELECT note FROM notes WHERE {condition}", values)}
    return notes, why_none_pass(tables, view.scope(request.folder), request.tag, request.where)


def _removed(
    request: Search, notes: set[str] | None, why_none: str | None, tables: Connection, view: View
) -> Matches:
    found = find_removed(
        tables, view, request.q, view.scope(request.folder), notes, match_all=request.match == "all"
    )
    rest = islice(found, request.offset, None)
    items = [_removal(view, each) for each in islice(rest, request.limit)]
    return Matches(
        items=items,
        more=next(rest, None) is not None,
        notice=None if items else _notice(request, view, why_none),
    )


def _removal(view: View, removal: Removal) -> Match:
    snippet, section = removal.shown(view)
    by = removal.by and view.header(removal.by)
    return Match(
        path=removal.head.path,
        id=removal.head.note,
        revision=removal.last.seq,
        snippet=snippet,
        section=section or None,
        complete=removal.complete,
        removed_by=by
        and RemovedBy(change_id=by.id, label=by.actor.label, at=format_time(by.time), reason=by.reason),
    )


def _notice(request: Search, view: View, about_filters: str | None) -> str:
    if cause := view.unmatched(request.folder) or about_filters:
        return cause
    if request.offset:
        return f"There are no results past the first {request.offset}."
    tries = [
        (any(piece.quoted for piece in split_query(request.q)), "leave out the quotes"),
        (request.match == "all", "allow notes that have only some of the words"),
        (bool(request.tag or request.where), "leave out a tag or field"),
        (view.scope(request.folder) != view.caller.folder, "search outside the folder"),
        (True, "use other words for the same thing, or the start of a word and *"),
        (True, f"or search the {'current' if request.removed else 'removed'} text"),
    ]
    advice = "; ".join(words for applies, words in tries if applies)
    return f"{'No removed text' if request.removed else 'No note'} matches. {advice.capitalize()}."
