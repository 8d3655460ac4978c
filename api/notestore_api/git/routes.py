"""Git's smart HTTP protocol at /git/{workspace}.git."""

import base64
import binascii
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from notestore.control.keys import Role
from notestore.errors import InvalidRequest, NotestoreError, Unauthorized
from notestore.fetch import require_whole_workspace
from notestore.store import Access
from notestore_api.git import fetching, pushing
from notestore_api.git.packets import as_text
from notestore_api.http.callers import authenticate, bearer
from notestore_api.http.errors import STATUS, error_headers
from notestore_api.http.negotiation import NO_SNIFF, TEXT

_Handler = Callable[[Request, Access], Awaitable[Response]]


class _Service(NamedTuple):
    role: Role
    advertise: _Handler
    answer: _Handler


_SERVICES = {
    "git-upload-pack": _Service("read", fetching.advertise, fetching.answer),
    "git-receive-pack": _Service("write", pushing.advertise, pushing.answer),
}
_HEADERS = NO_SNIFF | {"Cache-Control": "no-store"}


async def _respond(request: Request) -> Response:
    try:
        return await _serve(request, await _admit(request))
    except NotestoreError as error:
        # Git prints the body of a refusal only if it is plain text.
        headers = _HEADERS | error_headers(error)
        if isinstance(error, Unauthorized):
            headers["WWW-Authenticate"] = 'Basic realm="notestore"'
        return Response(as_text([error.message, error.hint]), STATUS[error.code], headers, TEXT)


async def _serve(request: Request, access: Access) -> Response:
    posted = request.path_params.get("service")
    name = posted or request.query_params.get("service", "")
    if name not in _SERVICES:
        raise InvalidRequest(
            "Only git's smart protocol is served here.", hint="Use git clone, fetch or push."
        )
    service = _SERVICES[name]
    access.caller.require(service.role)
    # No form can send this type, so a page cannot push with a password that the browser remembers.
    if posted and request.headers.get("content-type") != (expected := f"application/x-{name}-request"):
        raise InvalidRequest("The body is not of git's type.", hint=f"Send Content-Type: {expected}.")
    response = await (service.answer if posted else service.advertise)(request, access)
    media_type = f"application/x-{name}-{'result' if posted else 'advertisement'}"
    response.headers.update(_HEADERS | {"Content-Type": media_type})
    return response


async def _admit(request: Request) -> Access:
    try:
        access = await authenticate(
            request, bearer(request) or _password(request), request.path_params["workspace"]
        )
    except Unauthorized as error:
        raise Unauthorized(error.message, hint="Give a key as the password, with any user name.") from None
    require_whole_workspace(access.caller)
    return access


def _password(request: Request) -> str:
    """With no password, the user name: `https://KEY@host` is how people are used to giving a token."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        user, _, password = (
            base64.b64decode(encoded.encode("latin-1")).decode(errors="replace").partition(":")
        )
    except binascii.Error:
        return ""
    return password or user if scheme.lower() == "basic" else ""


ROUTES: list[BaseRoute] = [
    Route("/git/{workspace}.git/info/refs", _respond),
    Route("/git/{workspace}.git/{service}", _respond, methods=["POST"]),
]
