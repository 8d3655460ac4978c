"""The addresses that an OAuth client calls. The one that a person opens is `web/pages/consent.py`."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from notestore.errors import Forbidden, TooLarge
from notestore.operations.oauth.errors import OAuthRefusal
from notestore.settings import LOOPBACK
from notestore.threads import Threads
from notestore_api.http.bodies import read_body
from notestore_api.http.callers import store_of
from notestore_api.mcp.hosts import require_known_hosts
from notestore_api.rest.view_links import origin_of

RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"

_BODY_BYTES = 16 * 1024
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# Their own, since these requests need no key.
_THREADS = Threads(4)


def issuer_of(request: Request) -> str:
    """This server's name in OAuth. Codes and tokens never cross a network in the clear."""
    require_known_hosts(request.headers, store_of(request).settings)
    origin = origin_of(request)
    if not origin.startswith("https:") and urlsplit(origin).hostname not in LOOPBACK:
        raise Forbidden(
            "Assistants can sign in only over https, or on localhost.",
            hint="Use a key, or have the operator set NOTESTORE_PUBLIC_URL to this server's https address.",
        )
    return origin


def _answer(name: str, request: Request, body: bytes) -> Response:
    # It imports the SDK, which the start of the server does not wait for.
    messages = import_module("notestore_api.oauth.messages")
    answer: Callable[[object], Response] = getattr(messages, name)
    return answer(messages.Call(store_of(request), issuer_of(request), request.headers, body))


async def _respond(name: str, request: Request) -> Response:
    try:
        response = await _THREADS.run(_answer, name, request, await read_body(request, _BODY_BYTES))
    except TooLarge:
        response = _refusal(OAuthRefusal("invalid_request", f"The body is over {_BODY_BYTES} bytes."))
    except OAuthRefusal as refusal:
        response = _refusal(refusal)
    response.headers.update(_HEADERS)
    return response


def _refusal(refusal: OAuthRefusal) -> Response:
    body = {"error": refusal.error, "error_description": refusal.message}
    if refusal.error == "invalid_client":
        return JSONResponse(body, 401, {"WWW-Authenticate": 'Basic realm="notestore"'})
    return JSONResponse(body, 400)


ROUTES = [
    Route(path, partial(_respond, name), methods=[method], name=name)
    for method, path, name in (
        ("GET", RESOURCE_METADATA, "describe_resource"),
        ("GET", RESOURCE_METADATA.removesuffix("/mcp"), "describe_resource"),
        ("GET", "/.well-known/oauth-authorization-server", "describe_server"),
        ("POST", "/oauth/register", "register"),
        ("POST", "/oauth/token", "token"),
        ("POST", "/oauth/revoke", "revoke"),
    )
]
