"""MCP over streamable HTTP. It keeps no sessions, so any worker can answer any request."""

from functools import cache
from importlib import import_module
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from notestore.control.connections import ACCESS_TOKEN_START
from notestore.errors import Unauthorized
from notestore.operations.oauth.consent import resource_of
from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.http.bodies import read_checked_json
from notestore_api.http.callers import as_agent, authenticate, bearer, context_of, metered, store_of
from notestore_api.http.errors import error_response
from notestore_api.mcp.hosts import require_known_hosts
from notestore_api.oauth.routes import RESOURCE_METADATA
from notestore_api.rest.view_links import origin_of


async def _respond(request: Request) -> Response:
    require_known_hosts(request.headers, store_of(request).settings)
    try:
        access = as_agent(await _admitted(request, bearer(request)))
    except Unauthorized as error:
        return _challenge(request, error)
    body = await read_checked_json(request)
    await in_thread(_load_sdk)
    from notestore_api.mcp.exchange import Exchange

    return Exchange(access, body)


async def _admitted(request: Request, secret: str) -> Access:
    if not secret.startswith(ACCESS_TOKEN_START):
        return await authenticate(request, secret, None)
    store, resource = store_of(request), resource_of(origin_of(request))
    return await metered(
        await in_thread(store.authenticate_connection, secret, resource, context_of(request))
    )


def _challenge(request: Request, error: Unauthorized) -> Response:
    """Tells an OAuth client where to begin."""
    metadata = quote(origin_of(request), safe=":/[]") + RESOURCE_METADATA
    response, invalid = error_response(request, error), 'error="invalid_token", ' * bool(bearer(request))
    response.headers["WWW-Authenticate"] = f'Bearer {invalid}resource_metadata="{metadata}"'
    return response


@cache
def _load_sdk() -> None:
    """It takes longer to import than all the rest of the server, so the first agent waits, not the start."""
    import_module("notestore_api.mcp.exchange")


# The SDK refuses GET and DELETE, but only a known caller should get that far.
ROUTES: list[BaseRoute] = [
    Route(path, _respond, methods=["GET", "POST", "DELETE"]) for path in ("/mcp", "/mcp/")
]
