"""The search page: notes by their words, tags and fields, and text that was removed."""

import re
from functools import partial
from typing import Any

from starlette.responses import Response

from notestore.errors import InvalidPath, InvalidRequest, TooLarge
from notestore.operations.listing import list_notes, list_tags
from notestore.operations.search import search
from notestore.search.filters import field_of
from notestore.search.snippets import marked
from notestore_api.web.prose.linking import IDS
from notestore_api.web.prose.unlinked import heading_id
from notestore_api.web.visit import Visit, page
from notestore_api.web.word_diff import Piece

_ROWS = 30
_TAGS = 100
_BETWEEN_COMMAS = re.compile(r'(?:"[^"]*"|[^,])+')


def _search(visit: Visit) -> Response:
    filters = {name: _listed(visit[name]) for name in ("tag", "where")} | visit.given("folder")
    try:
        if visit["q"].strip():
            return visit.page("search", **_matches(visit, filters))
        if not visit["removed"] and (visit["tag"].strip() or visit["where"].strip()):
            fields = ",".join(map(field_of, _listed(visit["where"])))
            listing = list_notes(visit.access, limit=_ROWS, fields=fields, **filters, **visit.given("cursor"))
            return visit.page("search", listing=listing)
        return visit.page("search", tags=list_tags(visit.access, **visit.given("folder")).items[:_TAGS])
    except (InvalidPath, InvalidRequest, TooLarge) as error:
        # Shown under the form, which still has what was typed.
        return visit.page("search", error)


def _listed(typed: str) -> list[str]:
    return [each.strip() for each in _BETWEEN_COMMAS.findall(typed) if each.strip()]


def _matches(visit: Visit, filters: dict[str, Any]) -> dict[str, Any]:
    offset = visit.number("offset", 0)
    given = visit.given("q", "match", "removed")
    return {
        "found": search(visit.access, limit=_ROWS, offset=offset, **given, **filters),
        "offset": offset,
        "previous": max(0, offset - _ROWS) or None,
        "lit": partial(_lit, visit),
        "anchor": lambda section: IDS + "/".join(map(heading_id, section.split(" > "))),
    }


def _lit(visit: Visit, text: str) -> list[Piece]:
    parts = marked(text, visit["q"], visit.access.record.settings.language)
    return [Piece(part, "changed" if is_match else "same") for part, is_match in parts]


ROUTES = [page("/search", _search)]
