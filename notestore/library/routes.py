"""The HTTP method and path of each operation, by its name. The server and the client both read them here."""

from typing import NamedTuple

WORKSPACES = "/api/v0/workspaces"
WORKSPACE = WORKSPACES + "/{workspace}"
OWN_WORKSPACE = "-"
"""In a path, the workspace that the request's key belongs to."""


class Route(NamedTuple):
    method: str
    path: str
    """`{name}` is a field of the request. `{name:any}` may hold slashes."""


ROUTES = {
    "read": Route("GET", WORKSPACE + "/notes/{path:any}"),
    "write": Route("PUT", WORKSPACE + "/notes/{path:any}"),
    "edit": Route("PATCH", WORKSPACE + "/notes/{path:any}"),
    "delete": Route("DELETE", WORKSPACE + "/notes/{path:any}"),
    "list": Route("GET", WORKSPACE + "/notes"),
    "move": Route("POST", WORKSPACE + "/move"),
    "deleteFolder": Route("DELETE", WORKSPACE + "/folders/{folder:any}"),
    "restore": Route("POST", WORKSPACE + "/restore"),
    "batch": Route("POST", WORKSPACE + "/batch"),
    "corrections": Route("GET", WORKSPACE + "/corrections"),
    "correct": Route("POST", WORKSPACE + "/corrections"),
    "resolve": Route("POST", WORKSPACE + "/corrections/{id}/resolve"),
    "history": Route("GET", WORKSPACE + "/history"),
    "activity": Route("GET", WORKSPACE + "/activity"),
    "retention": Route("GET", WORKSPACE + "/activity/retention"),
    "entry": Route("GET", WORKSPACE + "/activity/{id}"),
    "events": Route("GET", WORKSPACE + "/events"),
    "rollback": Route("POST", WORKSPACE + "/rollback"),
    "search": Route("GET", WORKSPACE + "/search"),
    "download": Route("GET", WORKSPACE + "/files/{path:any}"),
    "upload": Route("PUT", WORKSPACE + "/files/{path:any}"),
    "deleteFile": Route("DELETE", WORKSPACE + "/files/{path:any}"),
    "export": Route("GET", WORKSPACE + "/export"),
    "syncSource": Route("POST", WORKSPACE + "/sources/{name}/sync"),
    "sourceHook": Route("POST", WORKSPACE + "/sources/{name}/hook"),
    "listLinks": Route("GET", WORKSPACE + "/links"),
    "createLink": Route("POST", WORKSPACE + "/links"),
    "revokeLink": Route("DELETE", WORKSPACE + "/links/{id}"),
    "listWebhooks": Route("GET", WORKSPACE + "/webhooks"),
    "addWebhook": Route("POST", WORKSPACE + "/webhooks"),
    "removeWebhook": Route("DELETE", WORKSPACE + "/webhooks/{id}"),
    "retryWebhook": Route("POST", WORKSPACE + "/webhooks/{id}/retry"),
    "listProposals": Route("GET", WORKSPACE + "/proposals"),
    "showProposal": Route("GET", WORKSPACE + "/proposals/{id}"),
    "acceptProposal": Route("POST", WORKSPACE + "/proposals/{id}/accept"),
    "rejectProposal": Route("POST", WORKSPACE + "/proposals/{id}/reject"),
    "trash": Route("GET", WORKSPACE + "/trash"),
    "restoreFolder": Route("POST", WORKSPACE + "/trash/restore"),
    "tags": Route("GET", WORKSPACE + "/tags"),
    "backlinks": Route("GET", WORKSPACE + "/backlinks"),
    "outlinks": Route("GET", WORKSPACE + "/outlinks"),
    "resolveLink": Route("GET", WORKSPACE + "/resolve"),
    "readLink": Route("GET", WORKSPACE + "/resolve/note"),
    "syncChanges": Route("GET", WORKSPACE + "/sync/changes"),
    "syncContents": Route("POST", WORKSPACE + "/sync/contents"),
    "syncApply": Route("POST", WORKSPACE + "/sync/apply"),
    "listKeys": Route("GET", WORKSPACE + "/keys"),
    "createKey": Route("POST", WORKSPACE + "/keys"),
    "revokeKey": Route("DELETE", WORKSPACE + "/keys/{prefix}"),
    "listConnections": Route("GET", WORKSPACE + "/connections"),
    "disconnect": Route("DELETE", WORKSPACE + "/connections/{prefix}"),
    "listMembers": Route("GET", WORKSPACE + "/members"),
    "addMember": Route("POST", WORKSPACE + "/members"),
    "changeMember": Route("PATCH", WORKSPACE + "/members/{id}"),
    "removeMember": Route("DELETE", WORKSPACE + "/members/{id}"),
    "audit": Route("GET", WORKSPACE + "/audit"),
    "settings": Route("PATCH", WORKSPACE + "/settings"),
    "redact": Route("POST", WORKSPACE + "/redact"),
    "reactivate": Route("POST", WORKSPACE + "/reactivate"),
    "describe": Route("GET", WORKSPACE),
    "listWorkspaces": Route("GET", WORKSPACES),
    "createWorkspace": Route("POST", WORKSPACES),
    "setWorkspace": Route("PATCH", WORKSPACE),
    "deleteWorkspace": Route("DELETE", WORKSPACE),
    "getOrg": Route("GET", "/api/v0/orgs/{org}"),
    "setOrg": Route("PATCH", "/api/v0/orgs/{org}"),
}
