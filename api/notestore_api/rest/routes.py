"""Every REST route."""

from collections import defaultdict

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from notestore.operations import (
    activity,
    batch,
    corrections,
    history,
    keys,
    listing,
    moving,
    orgs,
    reading,
    restoring,
    retention,
    search,
    settings,
    workspaces,
    writing,
)
from notestore.operations.rollback.plan import rollback
from notestore.rewrite.redaction import redact
from notestore_api.rest import export, files, sources, view_links
from notestore_api.rest.endpoint import WORKSPACE, WORKSPACES, Endpoint, always
from notestore_api.rest.events import stream_events

_NOTE = WORKSPACE + "/notes/{path:any}"
_ORG = "/api/v0/orgs/{org}"

# Routes are tried in order, so the busiest come first.
ENDPOINTS = [
    Endpoint("GET", _NOTE, reading.read, markdown=True),
    Endpoint("PUT", _NOTE, writing.write, creates=lambda write: not write.base_revision, markdown=True),
    Endpoint("PATCH", _NOTE, writing.edit),
    Endpoint("DELETE", _NOTE, moving.delete),
    Endpoint("GET", WORKSPACE + "/notes", listing.list_notes),
    Endpoint("POST", WORKSPACE + "/move", moving.move),
    Endpoint("DELETE", WORKSPACE + "/folders/{folder:any}", moving.delete_folder),
    Endpoint("POST", WORKSPACE + "/restore", restoring.restore),
    Endpoint("POST", WORKSPACE + "/batch", batch.batch),
    Endpoint("POST", WORKSPACE + "/corrections", corrections.correct),
    Endpoint("POST", WORKSPACE + "/corrections/{id}/resolve", corrections.resolve),
    Endpoint("GET", WORKSPACE + "/history", history.history),
    Endpoint("GET", WORKSPACE + "/activity", activity.activity),
    Endpoint("GET", WORKSPACE + "/activity/retention", retention.retention),
    Endpoint("GET", WORKSPACE + "/activity/{id}", activity.entry),
    Endpoint(
        "GET", WORKSPACE + "/events", activity.follow, handler=stream_events, gives=("text/event-stream",)
    ),
    Endpoint("POST", WORKSPACE + "/rollback", rollback),
    Endpoint("GET", WORKSPACE + "/search", search.search),
    *files.ENDPOINTS,
    *export.ENDPOINTS,
    *sources.ENDPOINTS,
    *view_links.ENDPOINTS,
    Endpoint("GET", WORKSPACE + "/keys", keys.list_keys),
    Endpoint("POST", WORKSPACE + "/keys", keys.create_key, creates=always),
    Endpoint("DELETE", WORKSPACE + "/keys/{prefix}", keys.revoke_key),
    Endpoint("PATCH", WORKSPACE + "/settings", settings.change_settings),
    Endpoint("POST", WORKSPACE + "/redact", redact),
    Endpoint("POST", WORKSPACE + "/reactivate", retention.reactivate),
    Endpoint("GET", WORKSPACE, settings.describe),
    Endpoint("GET", WORKSPACES, workspaces.list_workspaces),
    Endpoint("POST", WORKSPACES, workspaces.create_workspace, creates=always),
    Endpoint("PATCH", WORKSPACE, workspaces.set_workspace),
    Endpoint("DELETE", WORKSPACE, workspaces.delete_workspace),
    Endpoint("GET", _ORG, orgs.get_org),
    Endpoint("PATCH", _ORG, orgs.set_org),
]


def rest_routes() -> list[Route]:
    by_path: defaultdict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in ENDPOINTS:
        by_path[endpoint.path][endpoint.method] = endpoint
    # Reading alone, so that a delete whose path came out empty cannot reach the workspace itself.
    by_path[WORKSPACE + "/"]["GET"] = by_path[WORKSPACE]["GET"]
    return [Route(path, _ByMethod(endpoints), methods=list(endpoints)) for path, endpoints in by_path.items()]


class _ByMethod:
    """An ASGI application, which Starlette calls without the layers that it puts around a function."""

    def __init__(self, endpoints: dict[str, Endpoint]) -> None:
        self._endpoints = endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints["GET" if scope["method"] == "HEAD" else scope["method"]]
        response = await endpoint.respond(Request(scope, receive, send))
        await response(scope, receive, send)
