"""Every REST route."""

from collections import defaultdict

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from notestore.library.routes import WORKSPACE
from notestore.operations import (
    activity,
    audit,
    batch,
    corrections,
    history,
    keys,
    links,
    listing,
    members,
    moving,
    orgs,
    reading,
    restoring,
    retention,
    search,
    settings,
    syncing,
    trash,
    workspaces,
    writing,
)
from notestore.operations.proposals import deciding, showing
from notestore.operations.rollback.plan import rollback
from notestore.rewrite.redaction import redact
from notestore.webhooks import receivers
from notestore_api.rest import export, files, sources, view_links
from notestore_api.rest.endpoint import Endpoint, always
from notestore_api.rest.events import stream_events
from notestore_api.rest.notes import serve_note

# Routes are tried in order, so the busiest come first.
ENDPOINTS = [
    Endpoint(reading.read, markdown=True, handler=serve_note),
    Endpoint(
        writing.write, creates=lambda write: not (write.base_revision or write.overwrite), markdown=True
    ),
    Endpoint(writing.edit),
    Endpoint(moving.delete),
    Endpoint(listing.list_notes),
    Endpoint(moving.move),
    Endpoint(moving.delete_folder),
    Endpoint(restoring.restore),
    Endpoint(batch.batch),
    Endpoint(corrections.list_corrections),
    Endpoint(corrections.correct),
    Endpoint(corrections.resolve),
    Endpoint(history.history),
    Endpoint(activity.activity),
    Endpoint(retention.retention),
    Endpoint(activity.entry),
    Endpoint(activity.follow, handler=stream_events, gives=("text/event-stream",)),
    Endpoint(rollback),
    Endpoint(listing.list_tags),
    Endpoint(links.backlinks),
    Endpoint(links.outlinks),
    Endpoint(links.resolve),
    Endpoint(links.read_link),
    Endpoint(syncing.list_changes),
    Endpoint(syncing.read_contents),
    Endpoint(syncing.apply_steps),
    Endpoint(showing.list_proposals),
    Endpoint(showing.show_proposal),
    Endpoint(deciding.accept_proposal),
    Endpoint(deciding.reject_proposal),
    Endpoint(trash.trash),
    Endpoint(trash.restore_folder),
    Endpoint(search.search),
    *files.ENDPOINTS,
    *export.ENDPOINTS,
    *sources.ENDPOINTS,
    *view_links.ENDPOINTS,
    Endpoint(receivers.list_webhooks),
    Endpoint(receivers.add_webhook, creates=always),
    Endpoint(receivers.remove_webhook),
    Endpoint(receivers.retry_webhook),
    Endpoint(keys.list_keys),
    Endpoint(keys.create_key, creates=always),
    Endpoint(keys.revoke_key),
    Endpoint(keys.list_connections),
    Endpoint(keys.disconnect),
    Endpoint(members.list_members),
    Endpoint(members.add_member, creates=always),
    Endpoint(members.change_member),
    Endpoint(members.remove_member),
    Endpoint(audit.audit),
    Endpoint(settings.change_settings),
    Endpoint(redact),
    Endpoint(retention.reactivate),
    Endpoint(settings.describe),
    Endpoint(workspaces.list_workspaces),
    Endpoint(workspaces.create_workspace, creates=always),
    Endpoint(workspaces.set_workspace),
    Endpoint(workspaces.delete_workspace),
    Endpoint(orgs.get_org),
    Endpoint(orgs.set_org),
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
