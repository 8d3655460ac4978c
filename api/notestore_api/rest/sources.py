"""Asking for a sync: with a key, or as the git host, with a signature."""

from starlette.requests import Request
from starlette.responses import Response

from notestore.operations.sources import NamedSource, source_hook, sync_source
from notestore.sources.hooks import HookCall
from notestore.store import Access
from notestore.threads import SOURCES
from notestore_api.http import inputs
from notestore_api.http.bodies import read_json
from notestore_api.http.callers import context_of, store_of
from notestore_api.rest.endpoint import Endpoint, reply_response


async def _sync(request: Request, access: Access, fields: dict[str, object]) -> Response:
    inputs.add_fields(fields, await read_json(request))
    outcome = await SOURCES.run(sync_source.run, access, sync_source.parse(fields))
    return await reply_response(request, sync_source, outcome)


async def _hook(request: Request) -> Response:
    store, name = store_of(request), request.path_params["name"]
    call = HookCall(store, request.path_params["workspace"], name, request.headers)
    if call.is_signed:
        async for piece in inputs.Body(request, store.settings.max_body_bytes):
            call.update(piece)
    outcome = await SOURCES.run(source_hook.run, call.admit(context_of(request)), NamedSource(name=name))
    return await reply_response(request, source_hook, outcome)


ENDPOINTS = [
    Endpoint(sync_source, handler=_sync),
    Endpoint(source_hook, signed=_hook, accepts="*/*"),
]
