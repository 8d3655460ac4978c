"""Every web page."""

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from notestore.errors import NotFound
from notestore_api.web.pages import (
    activity,
    browsing,
    consent,
    editing,
    history,
    links,
    organising,
    proposals,
    reference,
    search,
    settings,
    sign_in,
    trash,
    undoing,
    view_links,
)
from notestore_api.web.templating import STATIC
from notestore_api.web.visit import Visit, page


class _BrowsersOnly(Route):
    """Leaves every other client, and every address of the API, to the API's own errors."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        browsing = scope.get("method") == "GET" and "text/html" in Headers(scope=scope).get("accept", "")
        if not browsing or scope["path"].startswith(("/api/", "/git/", "/mcp", "/.well-known/")):
            return Match.NONE, {}
        return super().matches(scope)


def _not_found(visit: Visit) -> Response:
    raise NotFound("There is no page at this address.", hint="Check the address, or start from the top.")


_NOT_FOUND = page("/{address:any}", _not_found, role=None)

ROUTES: list[BaseRoute] = [
    *browsing.ROUTES,
    *history.ROUTES,
    *links.ROUTES,
    *editing.ROUTES,
    *organising.ROUTES,
    *activity.ROUTES,
    *proposals.ROUTES,
    *trash.ROUTES,
    *undoing.ROUTES,
    *search.ROUTES,
    *settings.ROUTES,
    *view_links.ROUTES,
    *sign_in.ROUTES,
    *consent.ROUTES,
    *reference.ROUTES,
    Mount("/static", StaticFiles(directory=STATIC)),
    _BrowsersOnly(_NOT_FOUND.path, _NOT_FOUND.endpoint),
]
