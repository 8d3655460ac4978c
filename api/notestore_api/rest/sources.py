"""Asking for a sync: with a key, or as the git host, with a signature."""

import hmac
import secrets

from starlette.requests import Request
from starlette.responses import Response

from notestore.change import Actor
from notestore.control.sources import Sources
from notestore.errors import InvalidRequest, NotFound, Unauthorized
from notestore.sources.operations import NamedSource, hear_hook, sync_source
from notestore.store import Access
from notestore.workspace.caller import Caller
from notestore_api.http import inputs
from notestore_api.http.bodies import read_body
from notestore_api.http.callers import context_of, store_of
from notestore_api.rest.endpoint import WORKSPACE, Endpoint, reply_response
from notestore_api.waiting import on_source

_SIGNATURES = ("x-hub-signature-256", "x-gitea-signature", "x-forgejo-signature")
_TOKEN = "x-gitlab-token"


async def _sync(request: Request, access: Access, fields: dict[str, object]) -> Response:
    body = await read_body(request, access.store.settings.max_body_bytes)
    for name, value in inputs.json_fields(body).items():
        inputs.add_field(fields, name, value)
    outcome = await on_source(sync_source.run, access, sync_source.parse(fields))
    return reply_response(request, sync_source, outcome)


async def _hook(request: Request) -> Response:
    store, name = store_of(request), request.path_params["name"]
    try:
        record = store.workspaces.named(request.path_params["workspace"])
        secret = Sources(store.control).named(record.id, name).secret
    except (NotFound, InvalidRequest):
        # What does not exist is refused just as a wrong signature is, so no one can probe for names.
        record, secret = None, secrets.token_hex()
    if not await _is_signed(request, secret.encode()) or record is None:
        raise Unauthorized(
            "The signature is missing or wrong, or there is no such source.",
            hint="Give the git host the secret that notestore source add printed.",
        )
    caller = Caller(Actor("webhook", name, "hook"), "read", context=context_of(request))
    outcome = await on_source(hear_hook.run, Access(store, record, caller), NamedSource(name=name))
    return reply_response(request, hear_hook, outcome)


async def _is_signed(request: Request, secret: bytes) -> bool:
    headers = request.headers
    if (signature := next((headers[name] for name in _SIGNATURES if name in headers), None)) is None:
        return hmac.compare_digest(headers.get(_TOKEN, "").encode("latin-1"), secret)
    expected = hmac.new(secret, digestmod="sha256")
    async for piece in inputs.Body(request, store_of(request).settings.max_body_bytes):
        expected.update(piece)
    sent = signature.removeprefix("sha256=").encode("latin-1")
    return hmac.compare_digest(sent.lower(), expected.hexdigest().encode())


ENDPOINTS = [
    Endpoint("POST", WORKSPACE + "/sources/{name}/sync", sync_source, handler=_sync),
    Endpoint("POST", WORKSPACE + "/sources/{name}/hook", hear_hook, signed=_hook, accepts="*/*"),
]
