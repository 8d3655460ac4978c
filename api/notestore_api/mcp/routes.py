"""MCP over streamable HTTP. It keeps no sessions, so any worker can answer any request."""

from dataclasses import replace
from functools import cache
from importlib import import_module

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from notestore.store import Access
from notestore.threads import in_thread
from notestore_api.http.bodies import read_body
from notestore_api.http.callers import authenticate, bearer, store_of
from notestore_api.http.inputs import check_json_values
from notestore_api.mcp.hosts import require_known_hosts


async def _respond(request: Request) -> Response:
    settings = store_of(request).settings
    require_known_hosts(request.headers, settings)
    access = _as_agent(await authenticate(request, bearer(request), None))
    body = await read_body(request, settings.max_body_bytes)
    check_json_values(body, settings)
    await in_thread(_load_sdk)
    from notestore_api.mcp.exchange import Exchange

    return Exchange(access, body)


@cache
def _load_sdk() -> None:
    """It takes longer to import than all the rest of the server, so the first agent waits, not the start."""
    import_module("notestore_api.mcp.exchange")


def _as_agent(access: Access) -> Access:
    caller = access.caller
    key = access.store.keys.by_prefix(caller.actor.prefix)
    actor = caller.actor._replace(kind="mcp", via=key.owner if key else None)
    return replace(access, caller=caller._replace(actor=actor))


# The SDK refuses GET and DELETE, but only a known caller should get that far.
ROUTES: list[BaseRoute] = [
    Route(path, _respond, methods=["GET", "POST", "DELETE"]) for path in ("/mcp", "/mcp/")
]
