"""View links over REST."""

from starlette.requests import Request
from starlette.responses import Response

from notestore.operations.view_links import create_link, list_links, revoke_link
from notestore.store import Access
from notestore_api.http import inputs
from notestore_api.http.bodies import read_json
from notestore_api.http.callers import store_of
from notestore_api.rest.endpoint import Endpoint, always, reply_response
from notestore_api.running import run


def origin_of(request: Request) -> str:
    """The address at which others reach this server, without a final slash."""
    return (store_of(request).settings.public_url or str(request.base_url)).rstrip("/")


async def _create(request: Request, access: Access, fields: dict[str, object]) -> Response:
    inputs.add_fields(fields, await read_json(request))
    outcome = await run(create_link, access, create_link.parse(fields))
    served = outcome._replace(reply=outcome.reply.served_from(origin_of(request)))
    return await reply_response(request, create_link, served, created=True)


ENDPOINTS = [
    Endpoint(list_links),
    Endpoint(create_link, creates=always, handler=_create),
    Endpoint(revoke_link),
]
